"""scripts/publish.py --model. The other tests of publishing are with those of the report."""

import json
import shutil

import pytest
import sacrebleu
import safetensors.torch
import torch
from helpers import RUN, aiayn, jobs, publish

from aiayn.data.lines import read_lines
from aiayn.files import sha256


@pytest.mark.slow
def test_the_published_scores_and_translations_are_those_of_the_published_weights(finished, tmp_path):
    project, published = shutil.copytree(finished[0], tmp_path / "copy"), tmp_path / "published"
    publish("demo", published, "--translations", "--model", "en-de-base", cwd=project)
    weights, text = published / "model/model.safetensors", project / "results/demo/data/demo-en-de/clean"
    assert {tensor.dtype for tensor in safetensors.torch.load_file(weights).values()} == {torch.float16}
    recorded = json.loads((published / "runs.json").read_text())["models"]["en-de-base"]["weights_sha256"]
    assert recorded == sha256(weights) != sha256(project / RUN / "model/model.safetensors")

    outputs = aiayn("translate", published / "model", "--no-split", stdin=(text / "test.en").read_bytes()).stdout
    assert outputs == (published / "translations/en-de-base/test.de").read_text()
    expected = sacrebleu.corpus_bleu(outputs.splitlines(), [list(read_lines(text / "test.de"))]).score
    scores = json.loads((published / "metrics.json").read_text())["en-de-base"]["test"]
    assert scores["sacrebleu"] == pytest.approx(expected, abs=1e-3)

    assert not jobs(aiayn("reproduce", "demo", "en-de-base", "-n", cwd=project)), "the run itself stays as it was"
    assert "Name its run with --model" in publish("demo", published, cwd=project, ok=False).stderr
