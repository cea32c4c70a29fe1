"""The `paper` suite: its settings against the paper's, and its graph on small archives."""

import json

import pandas as pd
import pytest
import torch
import wmt
from helpers import BRIEF_STUDIES, DATA_RULES, STUDY_RULES, TRAIN, aiayn, jobs

from aiayn.config.load import load_suite
from aiayn.data.lines import read_lines
from aiayn.models.transformer import Transformer
from aiayn.pipeline import cost

BASE = dict(N=6, d_model=512, d_ff=2048, h=8, d_k=64, d_v=64, dropout=0.1, label_smoothing=0.1, steps=100_000)
BASE |= dict(architecture="transformer", positions="sinusoidal", attention_dropout=0.0)
BASE |= dict(norm="post", activation="relu", scale_attention=True, kernel=3, blocks=None, unfolding=1.2)
RIVALS = {"en-de-lstm", "en-de-convs2s", "en-de-bytenet"}
# Each row of Table 3: what differs from base, its parameters with 37,000 pieces, and the paper's millions.
TABLE_3 = {
    "en-de-base": ({}, 63_082_496, 65),
    "table3-a1": (dict(h=1, d_k=512, d_v=512), 63_082_496, None),
    "table3-a2": (dict(h=4, d_k=128, d_v=128), 63_082_496, None),
    "table3-a3": (dict(h=16, d_k=32, d_v=32), 63_082_496, None),
    "table3-a4": (dict(h=32, d_k=16, d_v=16), 63_082_496, None),
    "table3-b1": (dict(d_k=16), 55_990_784, 58),
    "table3-b2": (dict(d_k=32), 58_354_688, 60),
    "table3-c1": (dict(N=2), 33_656_832, 36),
    "table3-c2": (dict(N=4), 48_369_664, 50),
    "table3-c3": (dict(N=8), 77_795_328, 80),
    "table3-c4": (dict(d_model=256, d_k=32, d_v=32), 26_834_944, 28),
    "table3-c5": (dict(d_model=1024, d_k=128, d_v=128), 163_889_152, 168),
    "table3-c6": (dict(d_ff=1024), 50_487_296, 53),
    "table3-c7": (dict(d_ff=4096), 88_272_896, 90),
    "table3-d1": (dict(dropout=0.0), 63_082_496, None),
    "table3-d2": (dict(dropout=0.2), 63_082_496, None),
    "table3-d3": (dict(label_smoothing=0.0), 63_082_496, None),
    "table3-d4": (dict(label_smoothing=0.2), 63_082_496, None),
    "table3-e1": (dict(positions="learned"), 63_082_496 + 1024 * 512, None),
    "en-de-big": (dict(d_model=1024, d_ff=4096, h=16, dropout=0.3, steps=300_000), 214_245_376, None),
}


@pytest.fixture(scope="module")
def paper():
    return load_suite("paper")


@pytest.mark.parametrize("name", TABLE_3)
def test_a_row_of_table_3_has_the_papers_settings_and_size(paper, name):
    run, (changes, parameters, millions) = paper.runs[name], TABLE_3[name]
    assert run.model.model_dump() | run.train.model_dump(include={"label_smoothing", "steps"}) == BASE | changes
    with torch.device("meta"):
        counts = [sum(p.numel() for p in Transformer(run.model, size).parameters()) for size in (37_000, 40_960)]
    assert counts[0] == cost.size_of(paper, run).parameters == parameters
    assert millions in (None, round(counts[1] / 1e6)), "the authors' code had 40,960 pieces"


def test_the_runs_of_each_suite(paper):
    others = {"en-fr-base", "en-fr-big", "parse-gold", "parse-semi"}
    assert set(paper.runs) == {*TABLE_3, *RIVALS, *others, "en-de-seed2", "en-de-seed3"}
    more = {"en-de-ensemble", "en-de-tuned-search", "en-de-record"}
    assert {name for name, run in load_suite("small").runs.items() if not run.seed_of} == {*paper.runs, *more}
    assert set(load_suite("demo").runs) == {"en-de-base", "en-de-big", *RIVALS, "table3-c1", "parse-gold", "parse-semi"}
    for size, averaging in (("base", (5, 1500)), ("big", (20, 600))):
        german, french = paper.runs[f"en-de-{size}"], paper.runs[f"en-fr-{size}"]
        assert (german.train.average_last, german.train.checkpoint_every) == averaging
        assert (french.train, french.model) == (german.train, german.model.model_copy(update={"dropout": 0.1}))
    corpora = [paper.data[f"wmt14-en-{xx}"] for xx in ("de", "fr")]
    assert [(data.vocab_size, data.max_ratio) for data in corpora] == [(37_000, None), (32_000, 1.5)]


def test_the_data_target_on_dirty_archives_over_a_bad_connection(site, tmp_path):
    references = wmt.project(tmp_path, site, corpora={"wmt14-en-fr": {"shards": 2}})
    site.faults = {"wmt/training-giga-fren.tar": ["cut"], "wmt/training-parallel-un.tgz": ["page"]}
    failed = aiayn("reproduce", "paper", "data", cwd=tmp_path, ok=False)
    assert "training-parallel-un.tgz: it is an HTML page" in failed.stderr.split("un.tgz failed.")[1]
    assert "train has 162 pairs, not the published 4,520,620" in failed.stdout
    assert ("wmt/training-giga-fren.tar", len(site.files["wmt/training-giga-fren.tar"]) // 2) in site.requests
    data = tmp_path / "results/paper/data"
    assert (data / "wmt14-en-de/encoded/stamp.json").exists(), "German needs no UN text"

    site.requests.clear()
    aiayn("reproduce", "paper", "data", cwd=tmp_path)
    assert site.requests == [("wmt/training-parallel-un.tgz", 0)]
    for xx, corpora in (("de", 3), ("fr", 5)):
        folder = data / f"wmt14-en-{xx}"
        cleaned, encoded = (json.loads((folder / name / "counts.json").read_text()) for name in ("clean", "encoded"))
        each = {"kept": wmt.CLEAN_PAIRS + 10, "empty": 2, "too_long": 1, "unreadable": 1}
        assert cleaned["train"] == {reason: count * corpora for reason, count in each.items()}
        assert sum(encoded["train"].values()) == cleaned["train"]["kept"]
        assert encoded["train"]["too_long"] == corpora
        assert (encoded["train"].get("ratio", 0) >= corpora) == (xx == "fr")
        assert encoded["dev"] == encoded["test"] == {"kept": wmt.HELD_OUT}
        assert list(read_lines(folder / f"clean/test.{xx}")) == references[xx]
        sides = [(folder / f"clean/train.{side}").read_bytes().decode().split("\n") for side in ("en", xx)]
        pairs = list(zip(*sides, strict=True))
        assert pairs.count(("A bare CR stays in its line.", "Ein CR bleibt in der Zeile.")) == corpora
        assert pairs.count(("Twice the same.", "Zweimal das Gleiche.")) == 2 * corpora


def test_a_target_fetches_only_its_own_data(site, tmp_path):
    wmt.project(tmp_path, site)
    for target, french in (("table3", False), ("en-fr-base", True)):
        listing = aiayn("reproduce", "paper", target, "-n", "--verbose", cwd=tmp_path).text
        assert ("giga-fren" in listing, "parallel-un" in listing, "wmt14-en-de" not in listing) == (french,) * 3
    assert site.requests == []


@pytest.mark.slow
def test_the_whole_graph(site, tmp_path):
    """Every run keeps its own shape. Only the updates and the search are cut short."""
    short = {"train": {"steps": 2, "batch_tokens": 64, "checkpoint_every": 1}, "machine": {"device": "cpu"}}
    short["suites"] = {"paper": {"studies": BRIEF_STUDIES}}
    wmt.project(tmp_path, site, **short, search={"max_extra_length": 0, "beam": 2})
    done = aiayn("reproduce", "paper", "all", "rivals", cwd=tmp_path)
    assert jobs(done) == {"download"} | DATA_RULES | TRAIN | STUDY_RULES
    results = tmp_path / "results/paper"
    runs = {*TABLE_3, *RIVALS, "en-de-seed2", "en-de-seed3", "en-fr-base", "en-fr-big"}
    assert set(json.loads((results / "metrics.json").read_text())) == runs
    assert len(list(results.glob("kept/checkpoints/*"))) == len(runs), "one training for each run"

    table = pd.read_csv(results / "report/table3.csv", index_col="run")
    assert list(table.index) == list(TABLE_3)
    assert table[["perplexity", "sacrebleu", "sacrebleu_ci", "parameters"]].notna().all(axis=None)
    assert table.p_value[1:].notna().all() and not table.comparable.any() and "verdict" not in table
    assert table.parameters["en-de-base"] - table.parameters["table3-c1"] == 63_082_496 - 33_656_832
    for text in (done.stdout, (results / "report/table4.csv").read_text()):
        assert "LDC99T42" in text and "treebanks.wsj.folder" in text
    assert "Nothing to be done" in aiayn("reproduce", "paper", cwd=tmp_path).text
