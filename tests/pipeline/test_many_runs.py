"""Runs side by side: their GPUs, one's failure, and Table 3."""

import json
import os
import re
import shutil
import threading
from unittest import mock

import pandas as pd
import pytest
from helpers import CHECKPOINTS, FAULTS, QUICK, RUN, aiayn, aiayn_apart, jobs

from aiayn.devices import gpus
from aiayn.models.tensor_files import load_tensors
from aiayn.pipeline import speed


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
        with gpus.reserve(8) as taken:
            got.append(taken)

    waiting = threading.Thread(target=claim_many, daemon=True)
    with gpus.reserve(1) as first:
        with gpus.reserve(1) as second:
            assert (first, second, os.environ["CUDA_VISIBLE_DEVICES"]) == (["left"], ["right"], "right")
        waiting.start()
        waiting.join(0.5)
        assert got == []
    waiting.join(5)
    assert got == [["left", "right"]]


LISTING = b"""\
GPU 0: Tesla T4 (UUID: GPU-aaaa-1111)
GPU 1: NVIDIA A100-SXM4-40GB (UUID: GPU-bbbb-2222)
  MIG 3g.20gb     Device  0: (UUID: MIG-cccc-3333)
  MIG 3g.20gb     Device  1: (UUID: MIG-dddd-4444)
"""


@pytest.mark.parametrize(
    ("first", "second", "collide"),
    [
        ("0", "GPU-aaaa-1111", True),
        ("GPU-aaaa", "0", True),
        ("1", "MIG-dddd-4444", True),
        ("MIG-cccc-3333", "GPU-bbbb-2222", True),
        ("MIG-cccc-3333", "MIG-dddd-4444", False),
        ("0", "1", False),
    ],
)
def test_every_name_of_one_card_claims_that_card(monkeypatch, tmp_path, first, second, collide):
    monkeypatch.setattr(gpus, "_CLAIMS", tmp_path)
    monkeypatch.setattr(gpus, "_listing", lambda _: LISTING)
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", first)
    with gpus.reserve(1):
        os.environ["CUDA_VISIBLE_DEVICES"] = f"{second},spare"
        with gpus.reserve(1) as taken:
            assert taken == ["spare" if collide else second]


def test_the_plan_names_this_machines_card_and_uses_its_measured_rate(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(gpus, "_listing", lambda _: LISTING)
    monkeypatch.delenv("CUDA_VISIBLE_DEVICES")
    monkeypatch.setattr(speed, "subprocess", mock.Mock(**{"run.return_value.stdout": b"25e12\n"}))
    shape = {"model": "base", "vocab": 8, "batch_tokens": 8, "precision": "fp16", "parameters": 63_082_496}
    speed.record({"device": "Tesla T40", "target_tokens_per_second": 1e6, **shape})
    assert "26.3 h on one Tesla T4" in aiayn("reproduce", "paper", "en-de-base", "-n").stdout
    speed.record({"device": "Tesla T4", "target_tokens_per_second": 25_000, **shape})
    assert "27.8 h on one Tesla T4" in aiayn("reproduce", "paper", "en-de-base", "-n").stdout


@pytest.mark.slow
def test_two_runs_get_a_gpu_each_and_ones_divergence_spares_the_other(finished, fake_gpus, tmp_path):
    shutil.copytree(finished[0] / "results/demo/data", tmp_path / "results/demo/data")
    another_seed = "suites: {demo: {runs: {table3-c1: {train: {seed: 2}}}}}"  # Equal runs would train only once.
    (tmp_path / "config.yaml").write_text(QUICK + "machine: {save_minutes: 1.0e-9}\n" + another_seed)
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
    assert re.search(r"table3-c1 +failed in train; at step 49 of 120", plan)
    assert "diverged by step 50" in (tmp_path / re.search("Log: (.*)", plan)[1]).read_text()


def test_table_3_takes_its_base_row_from_the_last_checkpoint_of_table_2s_run(finished, tmp_path):
    project = shutil.copytree(finished[0], tmp_path / "copy")
    [last] = project.glob(f"{CHECKPOINTS}/*/step-120.safetensors")
    weights = load_tensors(last)[0]
    shutil.rmtree(project / CHECKPOINTS)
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
