"""The verdicts on the paper's claims, from the published results of the small suite."""

import json
import re
import runpy
import shutil
from statistics import fmean

import pandas as pd
import pytest
from helpers import ROOT

from aiayn.config.load import load_suite
from aiayn.pipeline.layout import Layout
from aiayn.pipeline.outcomes import Outcome, Outcomes
from aiayn.report import answer, evidence
from aiayn.report.results import Results
from aiayn.report.verdicts import Verdicts

PUBLISHED = ROOT / "results/published/small"
REPORT = PUBLISHED / "report"
CLAIMS = {claim["id"]: claim for claim in json.loads((REPORT / "claims.json").read_text())}
METRICS = json.loads((PUBLISHED / "metrics.json").read_text())


def results_of(suite="small", **runs):
    only = runpy.run_path(str(ROOT / "scripts/publish.py"))["FIGURES"]
    loaded = load_suite(suite, {"suites": {suite: {"runs": runs}}}, as_shipped=True)
    return Results(Outcomes(Layout(loaded, PUBLISHED), only))


def claims_of(results):
    return {claim["id"]: claim for claim in Verdicts(results).claims()}


@pytest.fixture(scope="module")
def results():
    return results_of()


def test_the_published_verdicts_are_this_codes_and_rest_on_three_seeds(results):
    assert {name: claim["verdict"] for name, claim in claims_of(results).items()} == {
        name: claim["verdict"] for name, claim in CLAIMS.items()
    }
    tested = [claim for claim in CLAIMS.values() if claim["verdict"] != "not run"]
    assert len(tested) >= 15
    for claim in tested:
        assert claim["seeds"] is None if claim["runs"] == ["table1"] else claim["seeds"] >= 3
    assert all(claim["reason"] for claim in CLAIMS.values() if claim not in tested)
    assert "image captions" in CLAIMS["added-trees"]["reason"]


def test_an_effect_is_the_difference_between_the_means_of_the_seeds():
    def mean(runs, split):
        return fmean(METRICS[run][split]["sacrebleu"] for run in runs)

    lstm = mean(["en-de-lstm", "en-de-lstm-seed2", "en-de-lstm-seed3"], "test")
    base = mean(["en-de-base", "en-de-seed2", "en-de-seed3"], "test")
    assert CLAIMS["beats-lstm"]["effect"] == pytest.approx(lstm - base, abs=1e-3)
    last = json.loads((PUBLISHED / "runs/en-de-base/last/scores/scores.json").read_text())["dev"]["sacrebleu"]
    base = (last + 2 * mean(["table3-seed2", "table3-seed3"], "dev")) / 3
    one_head = mean(["table3-a1", "table3-a1-seed2", "table3-a1-seed3"], "dev")
    assert CLAIMS["one-head"]["effect"] == pytest.approx(one_head - base, abs=1e-3)


def test_a_table_has_its_claims_intervals_and_no_finding_from_one_seed():
    rows = pd.read_csv(REPORT / "table3.csv", index_col="run")
    row, claim = rows.loc["table3-e1"], CLAIMS["learned-positions"]
    assert (row.change_low, row.change_high, row.effect) == (claim["low"], claim["high"], claim["verdict"])
    assert row["name"] == "learned positions" and claim["claimed"] == "no difference"
    assert set(rows[rows.seeds == 1].finding) == {"unclear"}


def test_the_first_seed_stands_alone_until_all_are_finished(results, monkeypatch):
    monkeypatch.setitem(results.outcomes, "en-de-bytenet-seed3", Outcome("missing: not trained"))
    claims = claims_of(results)
    assert [claims["beats-bytenet"][key] for key in ("verdict", "seeds", "more_seeds")] == ["unclear", 1, 2]


@pytest.mark.parametrize(
    ("on_bleu", "seeds", "of_a_study", "gist"),
    [
        ("holds", 3, "holds", "The paper reproduces here"),
        ("holds", 3, "unclear", "in part"),
        ("fails", 3, "fails", "does not reproduce"),
        ("unclear", 3, "fails", "It is unclear"),
        ("unclear", 1, "holds", "One seed cannot"),
        ("not run", None, "holds", "too early"),
    ],
)
def test_the_answer_says_no_more_than_the_verdicts(results, on_bleu, seeds, of_a_study, gist):
    claims = [CLAIMS["one-head"] | {"verdict": on_bleu, "seeds": seeds, "testable": False}]
    claims.append(CLAIMS["short-paths"] | {"verdict": of_a_study})
    assert gist in answer.of_claims(results, claims).sentence


def test_a_run_that_is_stale_or_makes_another_change_tests_nothing():
    changes = {
        "table3-a1": {"model": {"h": 2}},
        "table3-c5": {"model": {"d_model": 512}},
        "table3-e1": {"train": {"clip_norm": 1}},
        "en-de-lstm": {"train": {"steps": 9000}},
    }
    claims = claims_of(results_of(**changes))
    for name, reason in (
        ("one-head", "does not differ from base as"),
        ("wider", "stale"),
        ("learned-positions", "does not differ from base as"),
        ("beats-lstm", "number of tokens"),
    ):
        assert claims[name]["verdict"] == "not run" and reason in claims[name]["reason"]


def test_the_paper_suite_can_test_the_claims_about_published_scores():
    claims = claims_of(results_of("paper"))
    assert claims["big-german-record"]["testable"] and not CLAIMS["big-german-record"]["testable"]
    assert {claim["verdict"] for claim in claims.values() if "en-de-base" in claim.get("runs", ())} == {"not run"}


def test_the_cost_of_a_level_is_read_off_the_curve():
    curve = pd.DataFrame({"dev_perplexity": [50, 10, 6, 7], "flops": [1, 2, 3, 4]})
    assert [evidence.flops_until(curve, level) for level in (60, 8, 6)] == [1, 2.5, 3]


def test_every_link_to_evidence_leads_to_a_heading_and_no_zero_has_a_sign():
    page = (REPORT / "index.html").read_text()
    links = set(re.findall(r'<a href="#([^"]+)"', page))
    assert len(links) > 12 and links <= set(re.findall(r'<h[23] id="([^"]+)"', page))
    for path in (REPORT / "README.md", REPORT / "claims.json", REPORT / "answer.txt", *REPORT.glob("*.csv")):
        assert not re.search(r"(?<![\w.])-0\.0+(?!\d)", path.read_text()), path


def test_the_readme_gives_the_published_answer():
    sentence = re.search(r"\*\*(.*)\*\*", (REPORT / "README.md").read_text())[1]
    assert sentence.partition(": ")[2] in " ".join((ROOT / "README.md").read_text().split())


def test_the_answer_is_on_the_first_screen_of_a_laptop_and_of_a_phone():
    from playwright.sync_api import sync_playwright

    if not (chromium := shutil.which("chromium") or shutil.which("google-chrome")):
        pytest.skip("Chromium is not on the path")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium)
        for width, height, share_of_the_picture in ((1280, 720, 1), (390, 780, 0.5)):
            page = browser.new_context(viewport={"width": width, "height": height}, offline=True).new_page()
            page.goto((REPORT / "index.html").as_uri())
            sentence, picture = page.locator("h1 + p"), page.locator("picture img")
            box = picture.bounding_box()
            assert "claims tested" in sentence.text_content() and sentence.bounding_box()["y"] < box["y"]
            assert box["y"] + share_of_the_picture * box["height"] <= height
            assert box["width"] > 0.9 * picture.evaluate("image => image.naturalWidth"), "its text is not shrunk"
            assert page.evaluate("document.documentElement.scrollWidth") == width
