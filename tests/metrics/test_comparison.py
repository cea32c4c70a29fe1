"""The comparison of two systems, against tables and textbook cases. test_calibration.py has its error rates."""

import math

import numpy as np
import pytest
from scipy import stats

from aiayn.metrics.bootstrap import Estimate
from aiayn.metrics.comparison import Pair, System, judge
from aiayn.report import display, evidence, findings

seeds = System.without_sentences
ZERO = System(seeds([0]).scores, is_fixed=True)


def alone(pair):
    return judge({"only": pair})["only"]


def with_p(p, count=3):
    """Seeds whose one-sample t-test against zero gives this p."""
    scores = np.arange(count) - (count - 1) / 2
    return Pair(seeds(scores + stats.t.isf(p / 2, count - 1) * stats.sem(scores)), ZERO)


def test_against_a_fixed_figure_it_is_students_test():
    difference = alone(Pair(seeds([1, 2, 3]), ZERO))
    half = 4.303 / math.sqrt(3)
    assert difference.interval() == pytest.approx((2 - half, 2 + half), abs=1e-3)
    assert difference.p == pytest.approx(stats.ttest_1samp([1, 2, 3], 0).pvalue)


def test_between_two_runs_it_is_a_little_stricter_than_welchs():
    ours, theirs = [3.1, 4.0, 5.2, 4.4], [2.0, 2.4, 2.1]
    welch = stats.ttest_ind(ours, theirs, equal_var=False)
    expected = 2 * stats.t.sf(welch.statistic, 0.7 * welch.df)
    assert alone(Pair(seeds(ours), seeds(theirs))).p == pytest.approx(expected) and expected > welch.pvalue


def test_peers_of_like_spread_lend_their_seeds_and_a_wild_one_does_not():
    ours, theirs, peer = seeds([4, 5, 6]), seeds([0, 1, 2]), seeds([6, 8, 10])
    half = 2.306 * math.sqrt(2.5 * 2 / 3)  # Four runs have eight degrees of freedom, and a mean variance of 2.5.
    assert alone(Pair(ours, theirs, [peer, peer])).interval() == pytest.approx((4 - half, 4 + half), abs=1e-3)
    assert alone(Pair(ours, theirs, [peer, seeds([0, 90, 200])])) == alone(Pair(ours, theirs))
    assert alone(Pair(ours, theirs, [seeds([0, 0.5, 1])])) == alone(Pair(ours, theirs)), "nor does a steadier one"


def test_the_wide_interval_of_two_seeds_can_still_be_shown():
    [difference, *_] = judge({n: Pair(seeds([0, 1.6]), seeds([0, 0.02])) for n in range(200)}).values()
    assert display.effect(evidence.FLOPS.to_show(difference.interval()[1]), "% FLOPs") == "over +10,000% FLOPs"
    assert evidence.ACCURACY.to_show(difference.interval()[0]) == -100


def test_seed_by_seed_the_luck_of_a_shared_model_cancels():
    pair = Pair(seeds([31.0, 36.1, 40.9]), seeds([30, 35, 40]))
    assert alone(pair).p > 0.5
    assert alone(pair.seed_by_seed()).p == pytest.approx(stats.ttest_rel([31.0, 36.1, 40.9], [30, 35, 40]).pvalue)


def test_holms_method_and_the_intervals_agree():
    judged = judge({p: with_p(p) for p in (0.01, 0.04, 0.03, 0.005)})
    assert [difference.p for difference in judged.values()] == pytest.approx([0.03, 0.06, 0.06, 0.02])
    assert [difference.interval()[0] > 0 for difference in judged.values()] == [True, False, False, True]


def test_the_sentences_noise_remains_when_the_seeds_agree():
    shifts = np.random.default_rng(0).normal(size=1000)
    difference = alone(Pair(System([Estimate(1, 1 + shifts)] * 3), seeds([0, 0, 0])))
    assert difference.interval() == pytest.approx((1 - 1.96 * shifts.std(), 1 + 1.96 * shifts.std()), abs=1e-3)
    assert difference.more_seeds(lambda low, high: low > 0) is None


def test_one_seed_gives_no_finding_however_large_the_change():
    pair = Pair(seeds([90]), seeds([10, 11, 12]))
    row = findings.of_table({"run": pair})["run"]
    assert (row["change"], row["finding"], row["more_seeds"]) == (79, "unclear", 2) and "p_seeds" not in row


def test_the_seeds_that_it_asks_for_are_just_enough():
    def with_the_same_mean_and_spread(count):
        scores = np.arange(count) - (count - 1) / 2
        return findings.of_table({"run": Pair(seeds(1 + scores / scores.std(ddof=1)), ZERO)})["run"]

    assert with_the_same_mean_and_spread(3)["more_seeds"] == 4
    assert [with_the_same_mean_and_spread(count)["finding"] for count in (6, 7)] == ["unclear", "better"]


@pytest.mark.parametrize(
    ("low", "high", "higher", "lower", "no_difference", "finding"),
    [
        (0.6, 2.0, "holds", "fails", "fails", "better"),
        (-1.8, -0.2, "fails", "holds", "unclear", "worse"),
        (-0.4, 0.4, "fails", "fails", "holds", "same"),
        (-0.2, 1.0, "unclear", "fails", "unclear", "unclear"),
        (-3.0, 3.0, "unclear", "unclear", "unclear", "unclear"),
    ],
)
def test_what_an_interval_lets_us_say(low, high, higher, lower, no_difference, finding):
    verdicts = [findings.verdict(low, high, claimed, 0.5) for claimed in ("higher", "lower", "no difference")]
    assert (verdicts, findings.finding(low, high)) == ([higher, lower, no_difference], finding)


def test_zero_has_no_sign():
    assert [display.effect(value, "BLEU") for value in (-0.04, 0.04, -0.06)] == ["0.0 BLEU", "0.0 BLEU", "-0.1 BLEU"]
    assert str(findings.rounded(-0.00001)) == "0.0"
