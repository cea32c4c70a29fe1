"""The shipped profile for Snakemake's generic executor, on a stand-in for PBS."""

import json
import os
import shutil
import sys

import pbs
import pytest
from helpers import ROOT, RUN, aiayn, assert_same_state, background, replace_in, run, steady_project, wait_for

MODEL = f"{RUN}/model/model.safetensors"
FLAGS = ["--profile", "profiles/generic", "--seconds-between-status-checks", "1"]
REPRODUCE = [sys.executable, "-m", "aiayn", "reproduce", "demo", MODEL, *FLAGS]


@pytest.fixture
def queue(tmp_path, monkeypatch):
    folder = tmp_path / "pbs"
    pbs.install(folder)
    monkeypatch.setenv("PATH", f"{folder}{os.pathsep}{os.environ['PATH']}")
    yield folder
    pbs.qdel(folder, *range(1, len(pbs.jobs(folder)) + 1))


@pytest.fixture
def project(steady, tmp_path):
    folder = steady_project(tmp_path / "my project", "machine: {threads: 1}", data_from=steady)
    shutil.copytree(ROOT / "profiles/generic", folder / "profiles/generic")
    replace_in(folder / "profiles/generic/config.yaml", "runtime: 240", "runtime: 1")
    return folder


@pytest.mark.slow
def test_a_training_takes_several_jobs_and_ends_with_an_unbroken_runs_weights(queue, project, steady, tmp_path):
    (project / "fault.json").write_text('{"step": 1, "do": "crawl", "seconds": 1.6}')  # Too slow for two jobs.
    with background(REPRODUCE, project) as process:
        assert process.wait(900) == 0
    *trainings, average = pbs.jobs(queue)
    assert len(trainings) >= 3 and [job["status"] for job in trainings] == [1] * (len(trainings) - 1) + [0]
    assert {(job["name"], job["gpus"], job["minutes"]) for job in trainings} == {("train", 1, 1)}
    assert (average["name"], average["gpus"], average["cpus"], average["status"]) == ("average", 0, 1, 0)
    said = (project / "output.log").read_text()
    assert said.count("ahead of the time limit") == len(trainings) - 1 and "failed" not in said

    assert_same_state(project, steady, tolerance=0)
    unbroken = shutil.copytree(steady, tmp_path / "unbroken")
    aiayn("reproduce", "demo", MODEL, cwd=unbroken)
    assert (project / MODEL).read_bytes() == (unbroken / MODEL).read_bytes()


@pytest.mark.slow
@pytest.mark.parametrize(("fault", "cause"), [("nan", "Training diverged"), ("freeze", "It was killed")])
def test_a_training_that_diverged_or_was_killed_is_not_submitted_again(queue, project, fault, cause):
    (project / "fault.json").write_text(json.dumps({"step": 25, "do": fault}))
    with background(REPRODUCE, project) as process:
        if fault == "freeze":
            wait_for((project / "met").exists, process)
            run("qdel", "1")
        assert process.wait(300) != 0
    assert cause in (project / "output.log").read_text().split(f"{RUN}/training failed.")[1]
    assert len(pbs.jobs(queue)) == 1


@pytest.mark.slow
def test_several_nodes_are_refused_and_not_taken_for_one(queue, project):
    said = run(*REPRODUCE, "--config", "machine.nodes=2", cwd=project, ok=False).stderr
    assert "several nodes needs Slurm" in said and len(pbs.jobs(queue)) == 1


@pytest.mark.parametrize(
    ("answer", "state"),
    [
        ("job_state = Q", "running"),
        ("job_state = E\n Exit_status = 0", "running"),
        ("job_state = F\n Exit_status = 0", "success"),
        ("job_state = F\n Exit_status = -29", "failed"),
        ("job_state = F", "failed"),
        ("qstat: Unknown Job Id 7.server", "failed"),
        ("qstat: cannot connect to server head (errno=15010)", "running"),
        ("qstat: PBS is not configured to maintain job history", ""),
    ],
)
def test_the_status_script_reads_qstats_answer(queue, answer, state):
    (queue / "qstat").write_text(f"#!/bin/sh\necho '{answer}'\n")
    done = run("sh", ROOT / "profiles/generic/status.sh", "7.server", ok=bool(state))
    assert done.stdout.strip() == state and (state or answer in done.stderr)
