"""Runs side by side: their GPUs, one's failure, and Table 3."""

import json
import os
import re
import shutil
import threading

import pandas as pd
import pytest
from helpers import FAULTS, QUICK, RUN, aiayn, aiayn_apart, jobs

from aiayn.devices import gpus
from aiayn.models.tensor_files import load_tensors


@pytest.fixture
def fake_gpus(tmp_path, monkeypatch):
    """Two names to hand out, of cards that no driver lists. So the jobs that get them train on the CPU."""
    (tmp_path / "nvidia-smi").write_text("#!/bin/sh\n")
    (tmp_path / "nvidia-smi").chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path}{os.pathsep}{os.environ['PATH']}")
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "left,right")
    return monkeypatch


def test_a_claim_waits_until_enough_gpus_are_free(fake_gpus, tmp_path):
    fake_gpus.setattr(gpus, "_CLAIMS", tmp_path)
    fake_gpus.setattr(gpus, "visible", lambda: ["left", "right"])
    got = []

    def claim_many():
        with gpus.claim(8) as taken:
            got.append(taken)

    waiting = threading.Thread(target=claim_many, daemon=True)
    with gpus.claim(1) as first:
        with gpus.claim(1) as second:
            assert (first, second, os.environ["CUDA_VISIBLE_DEVICES"]) == (["left"], ["right"], "right")
        waiting.start()
        waiting.join(0.5)
        assert got == []
    waiting.join(5)
    assert got == [["left", "right"]]


@pytest.mark.slow
def test_two_runs_get_a_gpu_each_and_ones_divergence_spares_the_other(finished, fake_gpus, tmp_path):
    shutil.copytree(finished[0] / "results/demo/data", tmp_path / "results/demo/data")
    (tmp_path / "config.yaml").write_text(QUICK)
    (tmp_path / "fault.json").write_text('{"run": "table3-c1", "step": 50, "do": "nan"}')
    fake_gpus.setenv("PYTHONPATH", str(FAULTS))
    command = ["reproduce", "demo", "table3-c1", "en-de-base", "--cores", "2", "--retries", "2"]
    done = aiayn_apart(*command, cwd=tmp_path, ok=False)
    logs = "".join(path.read_text() for path in tmp_path.glob(".snakemake/aiayn/**/training/job.log"))
    assert sorted(re.findall(r"has GPU (\w+)", logs)) == ["left", "right"]
    assert done.stdout.count("table3-c1: training from the start") == 1
    assert "table3-c1: resuming" not in done.stdout
    assert list(json.loads((tmp_path / "results/demo/metrics.json").read_text())) == ["en-de-base"]

    plan = aiayn(*command, "-n", cwd=tmp_path).stdout.split("Plan for")[1]
    assert re.search(r"table3-c1 +failed in train; at step 40 of 120", plan)
    assert "diverged by step 60" in (tmp_path / re.search("Log: (.*)", plan)[1]).read_text()


def test_table_3_takes_its_base_row_from_the_last_checkpoint_of_table_2s_run(finished, tmp_path):
    project = shutil.copytree(finished[0], tmp_path / "copy")
    [last] = project.glob(f"{RUN}/checkpoints/*/step-120.safetensors")
    weights = load_tensors(last)[0]
    shutil.rmtree(project / RUN / "checkpoints")
    done = aiayn("reproduce", "demo", f"{RUN}/last/scores/stamp.json", cwd=project)
    assert jobs(done) == {"decode", "detokenize", "score"}
    used, averaged = (load_tensors(project / RUN / name / "model.safetensors")[0] for name in ("last/model", "model"))
    assert all(used[name].equal(weights[name]) for name in weights)
    assert not used["embedding"].equal(averaged["embedding"])

    [row] = pd.read_csv(project / "results/demo/report/table3.csv").query("state == 'done'").itertuples()
    files = (f"{RUN}/last/translations/dev.de", "results/demo/data/demo-en-de/raw/dev.de")
    expected = json.loads(aiayn("score", *files, "--lang", "de", "--json", cwd=project).stdout)
    assert (row.run, row.sacrebleu) == ("en-de-base", expected["sacrebleu"])
    assert row.parameters == sum(tensor.numel() for tensor in weights.values())
    assert row.perplexity == pd.read_csv(project / RUN / "model/log.csv").dev_perplexity.iloc[-1]
