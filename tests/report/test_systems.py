"""The table of systems by test sets, with a fine-tuned run beside its parent on both domains."""

import shutil

import pandas as pd
import pytest
import sacrebleu
from helpers import RUN, aiayn

from aiayn import load
from aiayn.data.lines import read_lines

OTHER = """\
  other:
    languages: {source: en, target: de}
    tokenizer: moses
    synthetic: {train: 300, dev: 8, test: 16, seed: 9}
suites:
  demo:
    runs:
      tuned: {corpus: other, train: {init_from: en-de-base}}
      from-a-folder: {corpus: other, train: {init_from: given}}
"""


@pytest.mark.slow
def test_a_fine_tuned_run_and_its_parent_are_scored_on_both_domains(finished, tmp_path):
    folder = shutil.copytree(finished[0], tmp_path / "copy")
    shutil.copytree(folder / RUN / "model", folder / "given")
    with (folder / "config.yaml").open("a") as config:
        config.write(OTHER)
    aiayn("reproduce", "demo", "tuned", "from-a-folder", cwd=folder)

    table = pd.read_csv(folder / "results/demo/report/systems.csv", index_col="system")
    for corpus in ("demo-en-de", "other"):
        sources, references = (
            list(read_lines(folder / f"results/demo/data/{corpus}/clean/test.{xx}")) for xx in ("en", "de")
        )
        for run in ("en-de-base", "tuned"):
            outputs = load(folder / "results/demo/runs" / run / "model").translate(sources, split=False)
            for key, metric in (("sacrebleu", sacrebleu.corpus_bleu), ("chrf", sacrebleu.corpus_chrf)):
                assert table[f"{corpus} {key}"][run] == pytest.approx(metric(outputs, [references]).score, abs=1e-4)
        assert table[f"{corpus} chrf p_value"]["tuned"] > 0
    assert table["other chrf"]["from-a-folder/parent"] == table["other chrf"]["en-de-base"]
    best = table["other chrf"].max()
    assert rf"\textbf{{{best:.2f}" in (folder / "results/demo/report/systems.tex").read_text()
