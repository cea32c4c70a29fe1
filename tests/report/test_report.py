"""The report: what it claims, what it withholds, and how a browser shows it."""

import getpass
import json
import re
import shutil
import socket
import sys
from pathlib import Path
from statistics import fmean

import pandas as pd
import pytest
import wmt
import yaml
from helpers import QUICK, ROOT, aiayn, aiayn_apart, copy_of_the_code, jobs, publish, replace_in, run
from markdown_it import MarkdownIt
from server import serve

from aiayn import locks
from aiayn.config.load import load_suite
from aiayn.data.lines import read_lines
from aiayn.inference import attention_maps
from aiayn.pipeline.layout import Layout
from aiayn.pipeline.local_data import with_local_files
from aiayn.pipeline.outcomes import Outcomes
from aiayn.report import build
from aiayn.results import paper, reading, verdicts

REPORT, RUNS = Path("results/paper/report"), Path("results/paper/runs")
HOSTILE = "<script>document.title = 1</script> <img src=//127.0.0.1:9/a> ![b](//127.0.0.1:9/b) | *c* `d` $e$ &lt; \\"
NEW_METRIC = """
from aiayn.metrics.metric import Metric

class Shorter(Metric):
    title = "Shorter"

    def statistics(self, lines):
        return [[len(output) < len(reference), 1] for output, reference in lines]

    @classmethod
    def from_statistics(cls, total):
        return 100 * total[0] / total[1]
"""
VARIANT = {"corpus": "wmt14-en-de", "train": {"average_last": 1}}
SMALL = {
    "model": yaml.safe_load(QUICK)["model"],
    "train": dict(batch_tokens=512, steps=500, warmup_steps=100, lr_scale=0.5, checkpoint_every=20, average_last=3),
    "machine": {"device": "cpu", "threads": 1},
    "search": {"beam": 2, "max_extra_length": 5},
    "data": {"vocab_size": 1000, "max_pieces": 50},
    "suites": {"paper": {"runs": {"table3-d1": VARIANT | {"model": {"dropout": 0}}, "table3-twin": VARIANT}}},
}


@pytest.fixture(scope="module")
def reported(tmp_path_factory):
    """The paper suite on small archives. Base has run, with one variant, and with a twin that differs in nothing."""
    folder = tmp_path_factory.mktemp("report")
    with serve() as site:
        wmt.project(folder, site, first=(HOSTILE, HOSTILE), held_out=40, pairs=300, **SMALL)
        last = f"{RUNS}/en-de-base/last/scores/stamp.json"
        aiayn("reproduce", "paper", "en-de-base", last, "table3-d1", "table3-twin", cwd=folder)
    return folder


@pytest.fixture
def project(reported, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(reported, tmp_path / "copy"))
    return Path()


def layout(suite="paper", **overrides):
    return Layout(with_local_files(load_suite(suite, overrides)))


def rebuilt(**overrides):
    build.write(layout(**overrides), attention_maps.of_sentence)
    return (REPORT / "README.md").read_text()


def table(folder, name):
    return pd.read_csv(folder / REPORT / f"{name}.csv", index_col="run")


def test_a_browser_needs_nothing_else_and_shows_a_script_as_text(reported):
    from playwright.sync_api import sync_playwright

    if not (chromium := shutil.which("chromium") or shutil.which("google-chrome")):
        pytest.skip("Chromium is not on the path")
    address, requests, messages = (reported / REPORT / "index.html").as_uri(), [], []
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium, args=["--host-resolver-rules=MAP * ~NOTFOUND"])
        page = browser.new_page(viewport={"width": 390, "height": 800})
        page.on("request", lambda request: requests.append(request.url))
        page.on("console", lambda message: messages.append(message.text))
        page.on("pageerror", lambda error: messages.append(error.message))
        page.goto(address)
        assert (requests, messages) == ([address], [])
        assert page.locator("td[data-heading=Text]").all_text_contents()[:2] == [HOSTILE] * 2
        assert page.locator("script, td img, td[data-heading=Text] a").count() == 0 and "paper suite" in page.title()
        widths = page.evaluate("[...document.images].map(image => image.naturalWidth)")
        assert len(widths) == 7 and min(widths) > 100
        assert page.evaluate("[...document.querySelectorAll('nav a')].every(a => document.querySelector(a.hash))")
        assert page.evaluate("document.documentElement.scrollWidth") == 390
        page.get_by_role("heading", name="Attention", exact=True).click()
        page.get_by_role("link", name="attention explorer").click()
        assert page.locator("#queries button").count() > 3 and not messages


def test_a_git_host_which_allows_html_shows_it_as_text_too(reported):
    tokens = (
        MarkdownIt("commonmark", {"html": True}).enable("table").parse((reported / REPORT / "README.md").read_text())
    )
    parts = [child for token in tokens for child in token.children or [token]]
    assert not [part for part in parts if part.type.startswith("html")]
    assert [part.content for part in parts].count(HOSTILE) == 2
    images = [part.attrs["src"] for part in parts if part.type == "image"]
    assert len(images) == 7 and all((reported / REPORT / image).is_file() for image in images)


def test_table_3_has_the_figures_of_sacrebleus_command(reported):
    outputs = [RUNS / name / "translations/dev.de" for name in ("en-de-base/last", "table3-d1")]
    command = ["results/paper/data/wmt14-en-de/clean/dev.de", "-i", *outputs, "-m", "bleu", "--paired-bs", "-f", "json"]
    base, other = (
        entry["BLEU"] for entry in json.loads(run(sys.executable, "-m", "sacrebleu", *command, cwd=reported).stdout)
    )
    row = table(reported, "table3").loc["table3-d1"]
    expected = [other["score"], other["ci"], other["score"] - base["score"], other["p_value"]]
    assert list(row[["sacrebleu", "sacrebleu_ci", "change", "p_value"]]) == pytest.approx(expected, abs=1e-4)
    assert row.sacrebleu_ci > 0 != row.change
    text = (reported / REPORT / "README.md").read_text()
    assert f"| {other['score']:.2f} |" in text and row.signature.replace("|", r"\|") in text


def test_a_twin_of_base_is_not_called_different(reported):
    row = table(reported, "table3").loc["table3-twin"]
    assert list(row[["change", "change_low", "change_high", "p_value", "finding"]]) == [0, 0, 0, 1, "unclear"]


@pytest.mark.slow
def test_changes_are_from_the_mean_of_bases_seeds_once_all_are_finished(project):
    alone, names = table(project, "table3").change["table3-d1"], ("en-de-base", "en-de-seed2", "en-de-seed3")
    lasts = [RUNS / name / "last/scores/scores.json" for name in names]
    aiayn("reproduce", "paper", lasts[1])
    assert table(project, "table3").change["table3-d1"] == alone

    aiayn("reproduce", "paper", lasts[2])
    rows, mean = table(project, "table3"), fmean(json.loads(path.read_text())["dev"]["sacrebleu"] for path in lasts)
    for name in ("table3-d1", "table3-twin"):
        assert rows.change[name] == pytest.approx(rows.sacrebleu[name] - mean, abs=2e-4) and rows.p_seeds[name] > 0
    assert re.search(rf"\| base \|.* 3 \|.* {mean:.2f} \|", (REPORT / "README.md").read_text())


def test_the_funnel_adds_up_to_the_lines_of_the_archives(reported):
    german, french = pd.read_csv(reported / REPORT / "funnel.csv").iloc
    assert german.read == 3 * (300 + len(wmt.DIRT)) == german.train + german.filter(like="dropped").sum()
    assert (german.dropped_empty, german.dropped_unreadable, french.state) == (6, 3, "missing: not prepared")


def test_it_names_no_path_user_or_host(reported):
    words = "|".join(map(re.escape, (getpass.getuser(), socket.gethostname(), "127.0.0.1")))
    for path in filter(Path.is_file, (reported / REPORT).rglob("*")):
        text = re.sub(r"base64,[^\"]+|:root|127\.0\.0\.1:9/", "", path.read_text())
        assert not any(str(folder) in text for folder in (reported, ROOT, sys.prefix))
        assert not re.search(rf"\b({words})\b", text)


def test_a_run_with_other_settings_or_data_gets_no_verdict(reported):
    row = table(reported, "table2").loc["en-de-base"]
    assert not row.comparable and "verdict" not in row and row.published_bleu == 27.3
    assert {"other data", "model.N=1", "search.beam=2"} < set(row.departures.split(", "))


def test_the_shipped_paper_suite_alone_has_the_papers_settings_and_data(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shipped = layout()
    assert shipped.suite.groups["en-de-base"] == ["en-de-base", "en-de-seed2", "en-de-seed3"]
    departing = [run for run in shipped.runs if paper.departures(shipped, run, averaged="table3" not in run)]
    assert departing == ["en-de-lstm", "en-de-convs2s", "en-de-bytenet"]
    assert paper.departures(layout("small"), "en-de-base") == ["not the paper suite"]
    assert paper.departures(layout(rehearse=True), "en-de-base") == ["not the paper suite"]
    for overrides, expected in (
        ({"train": {"seed": 2}, "machine": {"gpus": 8}}, []),
        ({"train": {"steps": 99_000}}, ["train.steps=99000"]),
        ({"train": {"average_last": 1}}, ["train.average_last=1"]),
        ({"data": {"vocab_size": 8000}}, ["data.vocab_size=8000"]),
        ({"downloads": {"wmt/dev.tgz": {"sha256": "0" * 64}}}, ["other data"]),
    ):
        assert paper.departures(layout(**overrides), "en-de-base") == expected


@pytest.mark.slow
def test_a_verdict_says_where_the_papers_figure_lies(project, monkeypatch):
    row = table(project, "table2").loc["en-de-base"]
    monkeypatch.setattr(paper, "departures", lambda *_, **__: [])
    for published, verdict in (
        (row.paper_bleu_quotes_low - 0.01, "above the paper"),
        (row.paper_bleu_quotes_high + 0.01, "below the paper"),
        (row.paper_bleu_quotes_high - 0.01, "matches the paper"),
    ):
        monkeypatch.setitem(paper.TABLE_2, "en-de-base", (published, 1e18))
        assert re.search(rf"\| en-de-base .* {verdict} \|", rebuilt())
        assert list(table(project, "table2").verdict.dropna()) == [verdict]


def test_a_command_ends_with_the_answer_of_the_report(reported):
    claims = {claim["id"]: claim for claim in json.loads((reported / REPORT / "claims.json").read_text())}
    dropout = claims["dropout-bleu"]
    assert (dropout["verdict"], dropout["seeds"]) == ("unclear", 1) and claims["small-keys"]["verdict"] == "not run"
    assert dropout["effect"] == table(reported, "table3").change["table3-d1"]
    screen = aiayn("reproduce", "paper", "table3-d1", cwd=reported).stdout.splitlines()[-12:]
    assert "of the 2 claims tested, 2 are unclear." in "".join(screen)
    assert re.search(r"unclear +No dropout lowers BLEU .* paper -1.20 BLEU", "".join(screen))


@pytest.mark.slow
def test_a_suite_published_in_parts_has_the_same_figures_and_none_of_the_corpus(project):
    published = Path("results/published/paper")
    (RUNS / "table3-d1").rename("set aside")
    assert "2 of 30 runs" in publish("paper").stdout
    Path("set aside").rename(RUNS / "table3-d1")
    shutil.rmtree(RUNS / "en-de-base")
    assert "3 of 30 runs; 2 are from here" in publish("paper", published.resolve()).stdout
    for name in ("metrics.json", *(f"report/{name}.csv" for name in ("table2", "table3", "averaging", "cost"))):
        assert (published / name).read_text() == (REPORT.parent / name).read_text()
    everything = "".join(path.read_text() for path in published.rglob("*.*") if path.name != "sentences.npz.xz")
    corpus = [line for path in Path("results/paper/data").glob("*/clean/*.en") for line in read_lines(path)]
    assert len(corpus) > 900 and not [line for line in corpus if len(line) > 15 and line in everything]
    assert "shaggy dog" in (published / "report/README.md").read_text() and str(Path.cwd()) not in everything
    assert (
        "shaggy" in (published / "report/figures/attention-3.svg").read_text() and len(list(published.iterdir())) == 7
    )

    config = yaml.safe_load(Path("config.yaml").read_text())
    config["suites"]["paper"]["runs"]["en-de-base"] = {"train": {"steps": 499}}
    Path("config.yaml").write_text(json.dumps(config))
    assert "2 of 30 runs" in publish("paper").stdout and "en-de-base" not in (published / "scores.csv").read_text()


def test_stale_and_damaged_runs_show_their_state_and_no_figure(project):
    score = f"{table(project, 'table2').sacrebleu['en-de-base']:.2f} ±"
    assert score in (REPORT / "README.md").read_text()
    path = RUNS / "table3-d1/scores/scores.json"
    path.write_text(re.sub(r'("sacrebleu": )\d', r"\1-", path.read_text()))
    (REPORT / "my notes.txt").write_text("Mine.")
    text = rebuilt(suites={"paper": {"runs": {"en-de-base": {"search": {"alpha": 1}}}}})
    rows = table(project, "table3")
    assert list(rows.state[["en-de-base", "table3-d1", "table3-a1", "table3-twin"]]) == [
        *("stale: settings changed", "stale: files damaged", "missing: not trained", "done")
    ]
    assert list(rows.sacrebleu.dropna().index) == ["table3-twin"] and "change" not in rows
    assert "sacrebleu" not in table(project, "table2") and score not in text
    assert "stale: settings changed" in (REPORT / "table2.tex").read_text()
    assert not (REPORT / "figures/answer.svg").exists() and (REPORT / "my notes.txt").exists()


def test_it_can_be_built_before_any_run_and_beside_another_command(tmp_path):
    with locks.try_lock(tmp_path / ".snakemake/aiayn/results/demo/lock"):
        assert "results/demo/report" in aiayn("reproduce", "demo", "report", cwd=tmp_path).stdout
    text = (tmp_path / "results/demo/report/README.md").read_text()
    assert "No run is finished" in text.split("##")[0] and "passes no verdict" in text.split("##")[0]
    assert "Match" not in text
    for row in (
        r"en-de-convs2s \| \*missing: not trained\* \| 25.16",
        r"table3-c5 .* 4.66 \| 26.0",
        r"parse-semi .* 92.7",
    ):
        assert re.search(row, text)
    assert [path.name for path in (tmp_path / "results/demo").iterdir()] == ["report"]


def test_the_paper_suite_can_test_the_claims_about_published_scores(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    claims = {each.id: each for each in verdicts.judge(reading.read(Outcomes(layout())))}
    assert claims["big-german-record"].testable and claims["big-german-record"].paper_effect == 2.04
    assert {each.verdict for each in claims.values()} == {"not run"}


@pytest.mark.slow
def test_a_new_metric_reaches_stored_runs_with_no_decoding(project):
    package, env = copy_of_the_code(Path("code").resolve())
    (package / "metrics/shorter.py").write_text(NEW_METRIC)
    replace_in(package / "metrics/__init__.py", '"ter:Ter",', '"ter:Ter", "shorter": "shorter:Shorter",')
    assert jobs(aiayn_apart("reproduce", "paper", "en-de-base", env=env)) == {"score"}
    outputs, references = (
        read_lines(RUNS / "en-de-base/translations/test.de"),
        read_lines(Path("results/paper/data/wmt14-en-de/clean/test.de")),
    )
    expected = fmean(100 * (len(ours) < len(theirs)) for ours, theirs in zip(outputs, references, strict=True))
    row = table(project, "table2").loc["en-de-base"]
    assert (
        row.shorter == pytest.approx(expected)
        and row.shorter_ci > 0
        and "| Shorter |" in (REPORT / "README.md").read_text()
    )
