"""`make gpu-check`, rehearsed on the CPU, and what `make` installs."""

import os
import shutil
import sys

import pytest
from helpers import ROOT, run

from aiayn.gpu_check.steps import STEPS

ABSENT_ON_A_GPU_NODE = ["snakemake", "dvc", "pandas", "matplotlib", "scipy", "typer", "rich", "python_calamine"]


def check(folder, arguments, ok=True, site=""):
    (folder / "sitecustomize.py").write_text(
        f"import sys\nsys.modules.update(dict.fromkeys({ABSENT_ON_A_GPU_NODE}))\n{site}"
    )
    command = ["make", "gpu-check", "VENV=", f"PYTHON={sys.executable}", f"ARGS={arguments} --output {folder}/out"]
    return run(*command, cwd=ROOT, env=os.environ | {"PYTHONPATH": str(folder)}, ok=ok)


@pytest.mark.slow
@pytest.mark.parametrize("flag", ["--no-compile", ""], ids=["plain", "compiled"])
def test_the_rehearsal_takes_every_step_on_a_given_corpus_and_writes_one_report(finished, tmp_path, flag):
    corpus = shutil.copytree(finished[0] / "results/demo/data/demo-en-de/raw", tmp_path / "my-text")
    done = check(tmp_path, f"--rehearse {flag} --corpus {corpus}")
    report = (tmp_path / "out/report.md").read_text()
    assert report.startswith("# GPU check: CPU") and "says nothing about a GPU" in report
    assert report.count("Passed in") == len(STEPS) and f"{len(STEPS)} of {len(STEPS)} steps passed" in done.stdout
    assert all(figure in report for figure in ("| speedup |", "| sentences per second |", "| test sacrebleu |"))
    assert "| corpus | my-text |" in report
    assert ("| path | compiled code |" in report) == (not flag)


@pytest.mark.slow
def test_a_step_that_fails_or_crashes_is_reported_and_the_others_go_on(tmp_path):
    crash = "import os, aiayn.bench.decoding\naiayn.bench.decoding.bench_decode = lambda *_: os._exit(9)"
    done = check(tmp_path, "decoding training gradients-base --rehearse --no-compile --corpus none", False, crash)
    assert "1 of 8 steps passed" in done.stdout and "Failed: decoding, training." in done.stdout
    report = (tmp_path / "out/report.md").read_text()
    assert "It crashed, with exit status 9" in report and "There is no file" in report
    assert report.count("Not run.") == 5


@pytest.mark.slow
def test_a_training_that_outlasts_its_time_goes_on_in_further_parts(tmp_path):
    only_the_first_part_is_short = f"""
import os, aiayn.gpu_check.steps as steps
def train(check, whole=steps.train_and_score):
    if not os.path.exists("{tmp_path}/paused"):
        os.mkdir("{tmp_path}/paused")
        steps._TRAINING_SECONDS = 0
    return whole(check)
steps.STEPS["training"] = train
"""
    done = check(tmp_path, "training --rehearse --no-compile", site=only_the_first_part_is_short)
    assert done.stdout.index("needs more time") < done.stdout.index("training: passed")
    assert "resuming after" in done.text


@pytest.mark.slow
def test_the_process_that_starts_the_steps_never_opens_the_device(tmp_path):
    only_in_a_child = """
import multiprocessing, aiayn.devices.hardware as hardware
def device(asked, opened=hardware._device):
    assert multiprocessing.parent_process()
    return opened(asked)
hardware._device = device
"""
    assert "decoding: passed" in check(tmp_path, "decoding --rehearse --no-compile", site=only_in_a_child).stdout


@pytest.mark.slow
def test_without_a_gpu_it_says_so(tmp_path):
    assert "There is no NVIDIA GPU here" in check(tmp_path, "", ok=False).stderr


def test_the_demo_installs_no_development_tools_and_takes_another_build_of_torch(tmp_path):
    def commands(*arguments):
        return run("make", "--dry-run", f"VENV={tmp_path}/new", *arguments, cwd=ROOT).stdout

    assert "--editable .\n" in commands("demo") and "[dev]" not in commands("demo") and "[dev]" in commands("test")
    assert "--index-url" not in commands("demo")
    chosen = commands("demo", "TORCH_INDEX=http://127.0.0.1/whl/cu126/")
    assert chosen.index('--index-url "http://127.0.0.1/whl/cu126/"') < chosen.index("--editable")
