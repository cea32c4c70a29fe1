"""What users stored with an earlier release is still theirs. Each fixture is made by that release's own code."""

import json
import os
import re
import shutil
import signal
import subprocess
import sys

import pytest
from helpers import EVALUATE, QUICK, RUN, aiayn, aiayn_apart, jobs, run, trained, wait_for

from aiayn.models.tensor_files import load_tensors

FIRST, LAST = "ff4e5f7", "0a75cae"
WEIGHTS = f"{RUN}/model/model.safetensors"
BASE = ["reproduce", "demo", "en-de-base"]
# Where bf16 is the default, its rounding alone moves the weights by a few percent, which would hide a real change.
IN_FP32 = QUICK.replace("steps: 120", "steps: 120, precision: fp32")
PARSERS = """\
treebanks:
  demo-trees: {synthetic: {train: 200, dev: 4, test: 4, seed: 2}}
  demo-trees-semi: {agreement: {sentences: 20}}
"""


@pytest.fixture(scope="module", params=[LAST, pytest.param(FIRST, marks=pytest.mark.slow)])
def stored(request, release, tmp_path_factory):
    """The commit, and a project that it has finished."""
    folder = tmp_path_factory.mktemp("stored")
    (folder / "config.yaml").write_text(IN_FP32)
    aiayn_apart(*BASE, cwd=folder, env=release(request.param))
    assert json.loads((folder / RUN / "model/stamp.json").read_text())["format"] == 1
    return request.param, folder


@pytest.fixture
def project(stored, tmp_path):
    return shutil.copytree(stored[1], tmp_path / "copy")


def scores(folder):
    """Those that every release has."""
    sets = json.loads((folder / "results/demo/metrics.json").read_text())["en-de-base"]
    return {name: {key: value for key, value in each.items() if key != "ter"} for name, each in sets.items()}


def assert_same_weights(folder, stored):
    """The first release added in another order. Another seed, batch or dropout mask would move the weights far more."""
    ours, theirs = (load_tensors(each / WEIGHTS)[0]["embedding"] for each in (folder, stored[1]))
    assert (ours - theirs).norm() / theirs.norm() <= (0.005 if stored[0] == FIRST else 0)


def test_a_finished_project_is_only_decoded_again_and_can_go_on(stored, project):
    done = aiayn(*BASE, cwd=project)
    assert jobs(done) == EVALUATE and "different version" not in done.stdout
    assert scores(project) == scores(stored[1]) and not list(project.glob("results/demo/runs/*/checkpoints"))
    longer = aiayn(*BASE, "--until", "average", "--config", "train.steps=160", cwd=project)
    assert "resuming after step 120" in longer.stdout and "different version" not in longer.stdout
    assert not trained(aiayn(*BASE, "--until", "average", cwd=project))
    assert (project / WEIGHTS).read_bytes() == (stored[1] / WEIGHTS).read_bytes()


def test_a_model_that_was_pulled_alone_trains_nothing(stored, project):
    for folder in ("results/demo/kept", "results/demo/data", f"{RUN}/checkpoints", f"{RUN}/training", ".snakemake"):
        shutil.rmtree(project / folder, ignore_errors=True)
    assert not trained(aiayn(*BASE, cwd=project)) and scores(project) == scores(stored[1])


@pytest.mark.slow
def test_its_weights_are_what_this_release_makes(stored, tmp_path):
    (tmp_path / "config.yaml").write_text(IN_FP32)
    aiayn(*BASE, "--until", "average", cwd=tmp_path)
    assert_same_weights(tmp_path, stored)


@pytest.mark.slow
def test_its_earlier_models_come_back(release, tmp_path):
    (tmp_path / "config.yaml").write_text(IN_FP32)
    lstm = ["reproduce", "demo", "en-de-lstm", "--until", "average"]
    weights, models = tmp_path / "results/demo/runs/en-de-lstm/model/model.safetensors", {}
    for setting in ("data.vocab_size=500", "train.lr_scale=0.2", "train.lr_scale=0.3"):
        aiayn_apart(*lstm, "--config", setting, cwd=tmp_path, env=release(LAST))
        models[setting] = weights.read_bytes()
    for setting, before in models.items():
        assert not trained(aiayn(*lstm, "--config", setting, cwd=tmp_path)) and weights.read_bytes() == before


@pytest.mark.slow
def test_a_training_that_it_never_averaged_is_not_lost_to_another_setting(release, tmp_path):
    (tmp_path / "config.yaml").write_text(IN_FP32)
    aiayn_apart(*BASE, "--until", "train", cwd=tmp_path, env=release(LAST))
    assert trained(aiayn(*BASE, "--until", "average", "--config", "train.lr_scale=0.2", cwd=tmp_path))
    assert not trained(aiayn(*BASE, "--until", "average", cwd=tmp_path))


@pytest.mark.slow
def test_its_agreed_trees_are_not_parsed_again(release, tmp_path):
    (tmp_path / "config.yaml").write_text(IN_FP32 + PARSERS)
    aiayn_apart("reproduce", "demo", "parse-semi", cwd=tmp_path, env=release(LAST))
    shutil.rmtree(tmp_path / "results/demo/data")
    done = aiayn("reproduce", "demo", "parse-semi", cwd=tmp_path)
    assert not trained(done) and "No parsing is needed" in done.stdout


@pytest.mark.slow
def test_a_project_from_its_init_has_its_text_read_again_and_gets_the_new_profile(release, finished_own, tmp_path):
    old = release(LAST)
    project = shutil.copytree(finished_own, tmp_path / "mine", ignore=shutil.ignore_patterns("results", ".snakemake"))
    shutil.copy(f"{old['PYTHONPATH']}/../profiles/default/config.yaml", project / "profiles/default")
    aiayn_apart("reproduce", cwd=project, env=old)
    done = aiayn("reproduce", cwd=project)
    assert "clean" in jobs(done) and not trained(done)
    assert "greedy" in (project / "profiles/default/config.yaml").read_text()


@pytest.mark.slow
@pytest.mark.parametrize("when", ["in training", "after it"])
def test_a_run_that_it_was_killed_in_goes_on(release, stored, tmp_path, when):
    (tmp_path / "config.yaml").write_text(IN_FP32 + "machine: {save_minutes: 1.0e-9}\n")
    command = [sys.executable, "-m", "aiayn", *BASE]
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    process = subprocess.Popen(command, cwd=tmp_path, env=release(stored[0]), start_new_session=True, **quiet)
    sign = "checkpoints/*/state.safetensors" if when == "in training" else "training/stamp.json"
    wait_for(lambda: list(tmp_path.glob(f"{RUN}/{sign}")), process)
    os.killpg(process.pid, signal.SIGKILL)
    process.wait()
    done = run(*command, cwd=tmp_path)
    assert "average" in jobs(done) and "training from the start" not in done.text
    assert bool(re.search("resuming after", done.text)) == (when == "in training")
    assert_same_weights(tmp_path, stored)
