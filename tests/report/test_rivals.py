"""A rival beside the Transformer in a suite, and the curve of dev BLEU."""

import json
import math
import re
import shutil

import pandas as pd
import pytest
import sacrebleu
from helpers import aiayn, jobs

from aiayn import load
from aiayn.data.lines import read_lines

LSTM = "results/demo/runs/en-de-lstm"
# With no averaging, the stored model is the one that the curve's last point was measured on. The curve is decoded in
# the training's precision, and bf16 would flip some near ties.
RUN = "{train: {average_last: 1, precision: fp32}, machine: {dev_bleu_every: 50}}"
SETTINGS = ["--config", f"suites.demo.runs.en-de-lstm={RUN}"]


@pytest.fixture(scope="module")
def contest(finished, tmp_path_factory):
    folder = shutil.copytree(finished[0], tmp_path_factory.mktemp("contest") / "copy")
    aiayn("reproduce", "demo", "en-de-lstm", *SETTINGS, cwd=folder)
    return folder


def test_the_report_sets_the_rival_beside_base(contest):
    report = contest / "results/demo/report"
    scores = json.loads((contest / "results/demo/metrics.json").read_text())
    lstm, base = (scores[run]["test"]["sacrebleu"] for run in ("en-de-lstm", "en-de-base"))
    assert pd.read_csv(report / "table2.csv", index_col="run").sacrebleu["en-de-lstm"] == lstm
    rows = pd.read_csv(report / "contest.csv", index_col="architecture")
    assert rows.change["LSTM"] == pytest.approx(lstm - base, abs=1e-3)
    assert math.exp(-rows.log_likelihood["LSTM"]) == pytest.approx(scores["en-de-lstm"]["dev"]["perplexity"], rel=1e-3)
    assert rows.state["ByteNet"] == "missing: not trained"
    figure = (report / "figures/dev-bleu.svg").read_text()
    assert re.findall(r"\w+ \(en-de-\w+\)", figure) == ["Transformer (en-de-base)", "LSTM (en-de-lstm)"]


def test_dev_bleu_is_sacrebleus_score_of_the_greedy_translations(contest):
    curve = pd.read_csv(contest / LSTM / "model/log.csv", index_col="step").dev_bleu.dropna()
    assert list(curve.index) == [50, 100, 120]
    sources, references = (read_lines(contest / f"results/demo/data/demo-en-de/clean/dev.{xx}") for xx in ("en", "de"))
    outputs = load(contest / LSTM / "model").translate(list(sources), beam=1, split=False)
    expected = sacrebleu.corpus_bleu(outputs, [list(references)]).score
    assert curve[120] == pytest.approx(expected, abs=0.01) and expected > 0


def test_asking_for_the_curve_retrains_nothing(contest):
    assert not jobs(aiayn("reproduce", "demo", "en-de-base", "-n", "--config", "machine.dev_bleu_every=7", cwd=contest))


def test_the_commands_take_a_rival_or_say_why_not(contest):
    source, stored = contest / "results/demo/data/demo-en-de/clean/test.en", contest / LSTM / "translations/test.de"
    done = aiayn("translate", contest / LSTM / "model", "--beam", 2, "--no-split", stdin=source.read_bytes())
    assert done.stdout == stored.read_text()
    assert "lstm has no" in aiayn("attention", contest / LSTM / "model", "A dog.", cwd=contest, ok=False).stderr
