"""The verdicts on the paper's claims, recomputed from the published scores of the small suite."""

import json
from statistics import fmean

import numpy as np
import pandas as pd
import pytest
from helpers import PUBLISHED, published_results
from scipy import stats

from aiayn.report import answer
from aiayn.results import claims, comparisons, evidence, verdicts
from aiayn.results.frame import Results, Selection

METRICS = json.loads((PUBLISHED / "small/metrics.json").read_text())


def judged(results):
    return {each.id: each for each in verdicts.judge(results)}


def with_scores(results, scores):
    return Results(results.suite, results.facts, scores, results.curves)


@pytest.fixture(scope="module")
def results():
    return published_results("small")


@pytest.fixture(scope="module")
def found(results):
    return judged(results)


def test_most_claims_are_decided_and_no_interval_is_absurd(found):
    stored = json.loads((PUBLISHED / "small/report/claims.json").read_text())
    assert [each.model_dump(exclude_unset=True) for each in found.values()] == stored
    assert sum(each.verdict in ("holds", "fails") for each in found.values()) >= 13
    assert max(each.high - each.low for each in found.values() if each.unit == "BLEU" and each.high) < 8
    assert all(each.reason for each in found.values() if each.verdict == "not run")
    assert "image captions" in found["added-trees"].reason


def test_a_claim_that_fails_on_a_small_model_is_not_seen_at_this_size(found):
    lstm = found["beats-lstm"]
    assert (lstm.verdict, lstm.wording, lstm.paper_effect_excluded) == ("fails", "not seen at this size", True)
    assert found["one-head"].paper_effect_excluded is False and found["short-paths"].paper_effect_excluded is None


def test_an_effect_is_the_difference_between_the_means_of_the_seeds(found):
    lstm = fmean(METRICS[run]["test"]["sacrebleu"] for run in ("en-de-lstm", "en-de-lstm-seed2", "en-de-lstm-seed3"))
    base = fmean(METRICS[run]["test"]["sacrebleu"] for run in ("en-de-base", "en-de-seed2", "en-de-seed3"))
    assert found["beats-lstm"].effect == pytest.approx(lstm - base, abs=1e-3)


def test_the_interval_of_a_perplexity_is_that_of_an_analysis_of_variance(found):
    rows = pd.read_csv(PUBLISHED / "small/scores.csv").query("checkpoint == 'last' and metric == 'perplexity'")
    groups = {name: np.log(seeds.value) for name, seeds in rows.groupby("group") if len(seeds) == 3}
    means = [group.mean() for group in groups.values()]
    within = 3 * np.var(means, ddof=1) / stats.f_oneway(*groups.values()).statistic
    change = groups["table3-d1"].mean() - groups["en-de-base"].mean()
    ends = stats.t.interval(0.95, 2 * len(groups), change, np.sqrt(within * 2 / 3))
    claim = found["dropout-perplexity"]
    assert len(groups) == 9 and [claim.low, claim.high] == pytest.approx(100 * np.expm1(ends), abs=1e-3)


def test_the_first_seed_stands_alone_until_all_are_finished(results):
    unfinished = with_scores(results, results.scores[results.scores.run != "en-de-bytenet-seed3"])
    claim = judged(unfinished)["beats-bytenet"]
    assert (claim.seeds, claim.ours) == (1, METRICS["en-de-bytenet"]["test"]["sacrebleu"])


def test_three_seeds_of_base_are_enough_to_judge_table_3_and_one_is_not(results):
    scores = results.scores
    one_seed = scores.run == scores.group
    claim = judged(with_scores(results, scores[one_seed | (scores.group == "en-de-base")]))["one-head"]
    assert (claim.seeds, claim.covers) == (1, "seeds and sentences")
    claim = judged(with_scores(results, scores[one_seed]))["beats-bytenet"]
    assert (claim.verdict, claim.covers, claim.paper_effect_excluded) == ("unclear", "sentences", None)


def test_a_claim_on_any_two_runs_is_one_entry(results, monkeypatch):
    two = evidence.TwoRuns("en-fr-big", "en-fr-base", Selection("dev"))
    monkeypatch.setattr(verdicts, "CLAIMS", [claims.Claim("big", "6.1", "Big", "Big is better.", "higher", two)])
    [claim] = verdicts.judge(results)
    expected = METRICS["en-fr-big"]["dev"]["sacrebleu"] - METRICS["en-fr-base"]["dev"]["sacrebleu"]
    assert claim.effect == pytest.approx(expected, abs=1e-3) and claim.low < claim.effect < claim.high


def test_an_ensemble_is_one_seed_except_against_its_own_members(results):
    compared = comparisons.with_baselines(results, Selection("test", corpus="multi30k-en-de"))
    assert {run: each.fewest_seeds for run, each in compared.items()} == {"en-de-ensemble": 3, "en-de-tuned-search": 1}
    assert compared["en-de-tuned-search"].theirs.mean.value == pytest.approx(
        METRICS["en-de-base"]["test"]["sacrebleu"], abs=1e-3
    )


@pytest.mark.parametrize(
    ("on_bleu", "covers", "of_a_study", "gist"),
    [
        ("holds", "seeds", "holds", "The paper reproduces here"),
        ("holds", "seeds", "unclear", "in part"),
        ("fails", "seeds", "unclear", "does not reproduce"),
        ("not seen at this size", "seeds", "holds", "are not seen at this size:"),
        ("unclear", "seeds", "fails", "It is unclear"),
        ("unclear", "sentences", "holds", "One seed cannot"),
        ("not run", "", "holds", "too early"),
    ],
)
def test_the_answer_says_no_more_than_the_verdicts_and_can_say_no(results, found, on_bleu, covers, of_a_study, gist):
    def changed(name, wording, **more):
        verdict = "fails" if wording == verdicts.NOT_SEEN else wording
        return found[name].model_copy(update={"wording": wording, "verdict": verdict, **more})

    entries = [changed("one-head", on_bleu, covers=covers, testable=False), changed("short-paths", of_a_study)]
    assert gist in answer.of_claims(results, entries).sentence


def test_a_run_that_makes_another_change_tests_nothing():
    changes = {
        "table3-a1": {"model": {"h": 2}},
        "table3-e1": {"train": {"clip_norm": 1}},
        "en-de-lstm": {"train": {"steps": 9000}},
    }
    found = judged(published_results("small", runs=changes))
    for name, reason in (
        ("one-head", "does not differ from base as"),
        ("learned-positions", "does not differ from base as"),
        ("beats-lstm", "number of tokens"),
    ):
        assert found[name].verdict == "not run" and reason in found[name].reason


def test_the_cost_of_a_level_is_read_off_the_curve():
    curve = pd.DataFrame({"dev_perplexity": [50, 10, 6, 7], "flops": [1, 2, 3, 4]})
    assert [evidence.flops_until(curve, level) for level in (60, 8, 6)] == [1, 2.5, 3]


@pytest.mark.parametrize(("factor", "verdict"), [(1.05, "fails"), (3, "holds")])
def test_a_rival_with_bases_curves_costs_what_its_flops_say(factor, verdict):
    results = published_results("small")
    rivals = dict(zip(results.groups["en-de-base"], results.groups["en-de-lstm"], strict=True))
    copies = results.curves[results.curves.run.isin(rivals)].replace({"run": rivals})
    results.curves = pd.concat([results.curves[~results.curves.run.isin(rivals.values())], copies])
    for base, rival in rivals.items():
        results.model(rival).training = results.training(base).model_copy()
        results.training(rival).flops *= factor
    claim = judged(results)["cheaper-than-lstm"]
    assert claim.effect == pytest.approx(100 * (factor - 1), abs=1e-3) and claim.low > 0 and claim.verdict == verdict


@pytest.mark.parametrize(
    ("low", "high", "higher", "lower", "no_difference"),
    [
        (0.6, 2.0, "holds", "fails", "fails"),
        (-1.8, -0.2, "fails", "holds", "unclear"),
        (-0.4, 0.4, "fails", "fails", "holds"),
        (-0.2, 1.0, "unclear", "fails", "unclear"),
        (-3.0, 3.0, "unclear", "unclear", "unclear"),
    ],
)
def test_what_an_interval_lets_us_say(low, high, higher, lower, no_difference):
    found = [verdicts.verdict(low, high, claimed, 0.5) for claimed in ("higher", "lower", "no difference")]
    assert found == [higher, lower, no_difference]
