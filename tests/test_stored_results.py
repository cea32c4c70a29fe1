"""What users stored with an earlier release stays current."""

import json
import os
import re
import runpy
import shutil
import signal
import subprocess
import sys

import pytest
from helpers import QUICK, ROOT, RUN, aiayn, aiayn_apart, jobs, run, trained, wait_for

from aiayn import code_version
from aiayn.config.load import load_suite
from aiayn.models.tensor_files import load_tensors
from aiayn.pipeline.graph import Graph
from aiayn.pipeline.outcomes import Outcomes
from aiayn.report import metrics_file

FIRST_RELEASE = "ff4e5f7"
PUBLISHED = ROOT / "results/published/small"
WEIGHTS = f"{RUN}/model/model.safetensors"
# Where bf16 is the default, its rounding alone moves the weights by a few percent, which would hide a real change.
IN_FP32 = QUICK.replace("steps: 120", "steps: 120, precision: fp32")


def published():
    only = runpy.run_path(str(ROOT / "scripts/publish.py"))["FIGURES"]
    return Outcomes(Graph(load_suite("small", as_shipped=True), PUBLISHED), only)


def test_every_edit_to_the_code_has_been_accounted_for():
    today = runpy.run_path(str(ROOT / "scripts/code_versions.py"))["digests"]()
    recorded = {name: entry["digest"] for name, entry in json.loads(code_version.KNOWN.read_text()).items()}
    assert today == recorded, "say whether your edit changes results: python scripts/code_versions.py --help"


def test_the_published_results_are_current_and_unflagged():
    outcomes = published()
    assert {run: outcomes[run].state for run in outcomes.graph.runs} == dict.fromkeys(outcomes.graph.runs, "done")
    assert metrics_file.contents(outcomes) == json.loads((PUBLISHED / "metrics.json").read_text())


def test_a_score_whose_model_is_absent_is_marked_when_its_code_changes(monkeypatch):
    version = code_version.of
    monkeypatch.setattr(code_version, "of", lambda files: "edited" if "metrics/bleu.py" in files else version(files))
    outcomes = published()
    assert (outcomes["en-de-base"].state, outcomes["parse-gold"].state) == ("done, by other code", "done")


@pytest.fixture(scope="module")
def first_release(tmp_path_factory):
    """The environment in which aiayn is the first release."""
    archive = subprocess.run(["git", "archive", FIRST_RELEASE], cwd=ROOT, capture_output=True)
    if archive.returncode:
        pytest.skip("this copy lacks the repository's history")
    folder = tmp_path_factory.mktemp("release")
    run("tar", "-x", cwd=folder, stdin=archive.stdout)
    return os.environ | {"PYTHONPATH": str(folder / "src")}


@pytest.fixture(scope="module")
def stored(first_release, tmp_path_factory):
    folder = tmp_path_factory.mktemp("stored")
    (folder / "config.yaml").write_text(IN_FP32)
    assert "Finished jobid" in aiayn_apart("reproduce", "demo", "en-de-base", cwd=folder, env=first_release).text
    return folder


def assert_same_but_for_rounding(folder, other):
    """Releases may add in another order. Another seed, batch or dropout mask would move the weights far more."""
    ours, theirs = (load_tensors(each / WEIGHTS)[0]["embedding"] for each in (folder, other))
    assert (ours - theirs).norm() / theirs.norm() < 0.005


@pytest.mark.slow
def test_its_results_are_current_and_are_what_this_release_makes(stored, tmp_path):
    project = shutil.copytree(stored, tmp_path / "copy")
    done = aiayn("reproduce", "demo", "en-de-base", cwd=project)
    assert "Nothing to be done" in done.stdout and "different version" not in done.stdout
    fresh = tmp_path / "fresh"
    fresh.mkdir()
    (fresh / "config.yaml").write_text(IN_FP32)
    aiayn("reproduce", "demo", "en-de-base", cwd=fresh)
    assert_same_but_for_rounding(project, fresh)

    longer = aiayn("reproduce", "demo", "en-de-base", "--config", "train.steps=160", cwd=project)
    assert "resuming after step 120" in longer.stdout and "different version" not in longer.stdout
    assert not trained(aiayn("reproduce", "demo", "en-de-base", cwd=project))
    assert (project / WEIGHTS).read_bytes() == (stored / WEIGHTS).read_bytes()


@pytest.mark.slow
@pytest.mark.parametrize("until", ["step 40/", "Finished jobid: \\d+ \\(Rule: train"])
def test_a_run_that_it_was_killed_in_goes_on(first_release, stored, tmp_path, until):
    (tmp_path / "config.yaml").write_text(IN_FP32)
    command, log = [sys.executable, "-m", "aiayn", "reproduce", "demo", "en-de-base"], tmp_path / "log"
    with log.open("w") as file:
        process = subprocess.Popen(command, cwd=tmp_path, env=first_release, stderr=file, start_new_session=True)
    wait_for(lambda: re.search(until, " ".join(log.read_text().split())), process)
    os.killpg(process.pid, signal.SIGKILL)
    process.wait()
    done = run(*command, cwd=tmp_path)
    assert "average" in jobs(done) and "training from the start" not in done.text
    assert_same_but_for_rounding(tmp_path, stored)
