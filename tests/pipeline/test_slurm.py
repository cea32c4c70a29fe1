"""The shipped profile on a real Slurm. Its GPUs are fakes, so the ranks train on CPUs, over gloo."""

import json
import os
import re
import shutil
import subprocess
import sys
import time

import pytest
import wmt
import yaml
from helpers import (
    CHECKPOINTS,
    FAULTS,
    ROOT,
    RUN,
    aiayn,
    assert_same_state,
    background,
    jobs,
    run,
    steady_project,
    wait_for,
)

pytestmark = pytest.mark.slurm


@pytest.fixture
def inside(tmp_path_factory):
    """What to put ahead of a command, for it to run on the cluster's login node."""
    for program in ("slurmctld", "slurmd", "sbatch", "munged", "ip", "unshare", "nsenter"):
        if not shutil.which(program, path=f"{os.environ['PATH']}:/usr/sbin"):
            pytest.skip(f"{program} is missing: apt install slurmctld slurmd slurm-client munge iproute2")
    if subprocess.run(["unshare", "--net", "--pid", "--mount-proc", "--fork", "true"], capture_output=True).returncode:
        pytest.skip("only root, outside most containers, can make the namespaces that keep this Slurm private")
    folder, pipe = tmp_path_factory.mktemp("slurm"), subprocess.PIPE
    with subprocess.Popen([ROOT / "tests/slurm.sh", folder], stdin=pipe, stdout=pipe) as cluster:
        assert cluster.stdout.readline() == b"ready\n"
        yield ["nsenter", f"--target={cluster.pid}", "--net", "env", f"SLURM_CONF={folder}/slurm.conf"]


def submit(inside, folder, *arguments, suite="demo", runtime=240):
    """Edit the profile as a user would. Returns the command."""
    profile = yaml.safe_load((ROOT / "profiles/slurm/config.yaml").read_text())
    profile |= {"slurm-no-account": True, "latency-wait": 5}
    profile |= {"slurm-init-seconds-before-status-checks": 2, "seconds-between-status-checks": 1}
    profile["precommand"] = f"export AIAYN_PYTHON='env PYTHONPATH={FAULTS} {sys.executable}'"
    profile["set-resources"]["train"]["runtime"] = runtime
    (folder / "profile").mkdir()
    (folder / "profile/config.yaml").write_text(json.dumps(profile))
    return [*inside, sys.executable, "-m", "aiayn", "reproduce", suite, *arguments, "--profile", "profile"]


def queue(inside):
    """Each job's state, and how often it was requeued."""
    return run(*inside, "squeue", "--states=all", "--noheader", "--sort=i", "--Format=State,RestartCnt").stdout.split()


def sittings(folder):
    return json.loads((folder / RUN / "training/training.json").read_text())["sittings"]


def test_a_workflow_completes_and_its_training_spans_both_nodes(inside, steady, tmp_path):
    project = steady_project(tmp_path / "my project", "machine: {nodes: 2, gpus: 2, threads: 2}")
    done = run(*submit(inside, project, "en-de-base", "--config", "search.beam=1"), cwd=project)
    assert re.search(r"en-de-base +sacreBLEU", done.stdout)
    assert [sitting["processes"] for sitting in sittings(project)] == [4]
    assert_same_state(project, steady)
    listing = run(*inside, "squeue", "--states=all", "--noheader", "--format=%k %T %N %b %m %l %C").stdout
    in_all = run(*inside, "squeue", "--states=all", "--noheader", "--Format=Comment:200,tres-per-job").stdout
    asked = {line.split("_wildcards")[0]: line.split()[1:] for line in listing.splitlines()}
    assert len(asked) == 11 - 1
    assert asked["rule_train"][:3] == ["COMPLETED", "n[1-2]", "gres:gpu:2"]
    assert asked["rule_score"][2:] == ["N/A", "2000M", "10:00", "1"]
    assert re.findall(r"^(\w+)_wildcards\S* +gres.gpu.(\d)", in_all, re.M) == [("rule_decode", "1")]
    assert (asked["rule_train"][-1], asked["rule_tokenize"][-1]) == ("4", "8"), "whatever cores the login node has"


@pytest.mark.slow
@pytest.mark.parametrize("nodes", [1, 2])
def test_a_training_survives_a_requeue_and_the_time_limit(inside, steady, tmp_path, nodes):
    project = steady_project(tmp_path / "project", f"machine: {{nodes: {nodes}, threads: 1}}", data_from=steady)
    (project / "fault.json").write_text('{"step": 5, "do": "crawl"}')
    command = submit(inside, project, "en-de-base", "--until", "train", runtime=1)
    with background(command, project) as process:
        wait_for((project / "met").exists, process)
        (project / "config.yaml").rename(project / "aside")  # A job that starts again must not read this.
        (project / "config.yaml").write_text("train: {lr_scale: 9}")
        run(*inside, "scontrol", "requeue", "1")
        wait_for(lambda: time.sleep(1) or queue(inside)[1] == "2", process)  # The second is the job's own doing.
        (project / "fault.json").unlink()
        assert process.wait(300) == 0
    (project / "aside").replace(project / "config.yaml")
    steps = [sitting["first_step"] for sitting in sittings(project)]
    assert len(steps) >= 2 and steps[-1] > 6
    assert queue(inside) == ["COMPLETED", "2"]
    assert_same_state(project, steady)
    assert "train" not in jobs(aiayn("reproduce", "demo", "en-de-base", "-n", cwd=project))


@pytest.mark.slow
@pytest.mark.parametrize(
    ("fault", "cause", "requeues"), [("nan", "Training diverged by step 25", "0"), ("raise", "Input/output error", "1")]
)
def test_a_failure_is_retried_only_while_the_training_advances_and_never_if_it_diverged(
    inside, steady, tmp_path, fault, cause, requeues
):
    project = steady_project(tmp_path / "project", "machine: {threads: 1, save_minutes: 1.0e-9}", data_from=steady)
    (project / "fault.json").write_text(json.dumps({"step": 25, "do": fault}))
    done = run(*submit(inside, project, "en-de-base"), cwd=project, ok=False)
    assert cause in done.stderr.split(f"{RUN}/training failed.")[1]
    assert queue(inside) == ["FAILED", requeues]


@pytest.mark.slow
@pytest.mark.parametrize("loss", ["pre-empted", "node failed", "node failed, and no requeue allowed"])
def test_a_job_that_slurm_has_lost_resumes_or_else_ends_the_command(inside, steady, tmp_path, loss):
    project = steady_project(tmp_path / "project", "machine: {threads: 1, save_minutes: 1.0e-9}", data_from=steady)
    (project / "fault.json").write_text('{"step": 5, "do": "crawl"}')
    with background(submit(inside, project, "en-de-base", "--until", "train"), project) as process:
        wait_for((project / "met").exists, process)
        if loss == "pre-empted":
            run(*inside, "sbatch", "--partition=urgent", "--nodes=2", "--exclusive", "--wrap=true", cwd=tmp_path)
        else:
            node = run(*inside, "squeue", "--noheader", "--format=%N").stdout.strip()
            run(*inside, "scontrol", "update", "jobid=1", f"requeue={int(loss == 'node failed')}")
            run(*inside, "scontrol", "update", f"nodename={node}", "state=down", "reason=test")
        wait_for(lambda: queue(inside)[:2] != ["RUNNING", "0"], process)
        (project / "fault.json").unlink()
        status, said = process.wait(150), (project / "output.log").read_text()
    if "no requeue" in loss:
        assert status and "ended as NODE_FAIL, and cannot be requeued" in said and "Traceback" not in said
        return
    assert status == 0 and ("back in the queue" in said) == (loss == "pre-empted")
    assert len(sittings(project)) == 2
    assert_same_state(project, steady)


@pytest.mark.slow
def test_a_job_waits_for_one_whose_lock_it_cannot_see_and_stays_cancelled(inside, steady, tmp_path):
    project = steady_project(tmp_path / "project", "machine: {threads: 1}", data_from=steady)
    (project / "fault.json").write_text('{"step": 25, "do": "crawl"}')
    scratch = project / ".snakemake/aiayn" / RUN / "training"
    scratch.mkdir(parents=True)
    run(*inside, "sbatch", "--mem=100", "--wrap=sleep 600", cwd=project)
    (scratch / "1.slurm").touch()
    wait_for(lambda: queue(inside) == ["RUNNING", "0"])
    with background(submit(inside, project, "en-de-base"), project) as process:
        wait_for(lambda: (scratch / "job.log").exists() and "Waiting for" in (scratch / "job.log").read_text(), process)
        assert "running; not started" in (project / "output.log").read_text()
        assert not (project / CHECKPOINTS).exists()
        run(*inside, "scancel", "1")
        wait_for((project / "met").exists, process)
        assert (scratch / "2.slurm").exists()
        run(*inside, "scancel", "2")
        assert process.wait(120) != 0
    assert queue(inside) == ["CANCELLED", "0"] * 2


@pytest.mark.slow
def test_the_paper_is_prepared_on_the_login_node_and_rehearsed_on_offline_nodes(inside, site, tmp_path):
    """The server is outside the cluster's network."""
    wmt.project(tmp_path, site, model={"N": 1}, train={"batch_tokens": 64}, search={"max_extra_length": 0})
    aiayn("reproduce", "paper", "data", "--config", "corpora.wmt14-en-fr.shards=1", cwd=tmp_path)
    command = submit(inside, tmp_path, "table3-e1", "--rehearse", suite="paper")
    failed = run(*command, cwd=tmp_path, ok=False)
    assert "sees no GPU" in failed.stderr.split("rehearsal/runs/table3-e1/training failed.")[1]
    done = run(*command, "--config", "machine.device=cpu", "machine.threads=2", cwd=tmp_path)
    assert "A rehearsal" in done.stdout and "table3-e1" in done.stdout
    assert not (tmp_path / "results/paper/runs").exists()
    training = json.loads((tmp_path / "results/paper/rehearsal/runs/table3-e1/model/training.json").read_text())
    assert [sitting["first_step"] for sitting in training["sittings"]] == [1, 2], "it tries a requeue"
