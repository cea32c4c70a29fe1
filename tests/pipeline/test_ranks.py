"""Training in several processes, and trainings that are killed."""

import json
import os
import re
import signal
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import pandas as pd
import psutil
import pytest
from helpers import CHECKPOINTS, ROOT, RUN, aiayn, assert_same_state, background, run, steady_project, wait_for

COMMAND = ["reproduce", "demo", "en-de-base", "--until", "train"]
LOOPBACK = "lo0" if sys.platform == "darwin" else "lo"
OFTEN = "save_minutes: 1.0e-9"


def ranks(count, more=""):
    return f"machine: {{cpu_processes: {count}, {more}}}"


def start(project, **fault):
    (project / "fault.json").write_text(json.dumps(fault))
    return background([sys.executable, "-m", "aiayn", *COMMAND], project)


def victim(project, process):
    """The process that has met the fault, unless it has already ended, and all that the command has started."""
    wait_for(lambda: (project / "met").exists() and (project / "met").read_text(), process)
    pid, everyone = int((project / "met").read_text().split()[0]), psutil.Process(process.pid).children(True)
    return next((child for child in everyone if child.pid == pid), None), everyone


def assert_all_end(processes):
    def ended(process):
        try:
            return process.status() == psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return True

    wait_for(lambda: all(map(ended, processes)), seconds=45)


def test_two_ranks_give_the_weights_of_one(steady, tmp_path):
    project = steady_project(tmp_path, ranks(2, "micro_batch_tokens: 64"), data_from=steady)
    done = aiayn(*COMMAND, cwd=project)
    assert done.text.count("in each of 2 processes") == done.text.count("step 60/60") == 1
    assert_same_state(project, steady)
    ours, alone = (json.loads((folder / RUN / "training/training.json").read_text()) for folder in (project, steady))
    assert ours["tokens"] == alone["tokens"]
    assert ours["dev_perplexity"] == pytest.approx(alone["dev_perplexity"], rel=1e-4)
    ours, alone = (pd.read_csv(folder / RUN / "training/log.csv").dev_bleu.iloc[-1] for folder in (project, steady))
    assert ours == alone > 0


def test_ranks_that_chose_different_sizes_count_each_dev_token_once_and_bf16_sums_are_close(tmp_path):
    command = [sys.executable, ROOT / "tests/one_of_two_ranks.py", tmp_path / "store"]
    with ThreadPoolExecutor() as pool:
        first, _ = pool.map(lambda rank: run(*command, rank, env=os.environ | {"GLOO_SOCKET_IFNAME": LOOPBACK}), (0, 1))
    found = json.loads(first.stdout)
    assert found["perplexity"] == pytest.approx(found["perplexity_alone"], rel=1e-6)
    assert 0 < found["error_in_bf16"] < 0.01


@pytest.mark.slow
@pytest.mark.parametrize("architecture", ["lstm", "convs2s", "bytenet"])
def test_a_rival_in_two_ranks_gives_the_weights_of_one(steady, tmp_path, architecture):
    """Ten updates are compared. Over many more, ByteNet's ReLUs let differences of rounding grow."""
    settings = ["--config", f"model.architecture={architecture}", "train.clip_norm=0.5", "train.steps=10"]
    projects = [steady_project(tmp_path / str(n), ranks(n), steady) for n in (1, 2)]
    for project in projects:
        aiayn(*COMMAND, *settings, cwd=project)
    assert_same_state(*projects)


@pytest.mark.slow
@pytest.mark.parametrize("count", [1, 2])
@pytest.mark.parametrize("do", ["freeze", "freeze_save"], ids=["mid-step", "mid-save"])
def test_after_kill_9_the_same_command_gives_the_same_bytes(steady, tmp_path, count, do):
    unbroken, project = (steady_project(tmp_path / name, ranks(count, OFTEN), steady, dropout=0.1) for name in "ab")
    aiayn(*COMMAND, cwd=unbroken)
    with start(project, step=30, do=do) as process:
        _, everyone = victim(project, process)
        os.killpg(process.pid, signal.SIGKILL)
        assert_all_end(everyone)
    assert re.search("resuming after step 2[89]", aiayn(*COMMAND, cwd=project).text)
    kept = [{p.name: p.read_bytes() for p in f.glob(f"{CHECKPOINTS}/*/step-*")} for f in (project, unbroken)]
    assert len(kept[0]) == 3
    assert kept[0] == kept[1]
    assert not list(project.glob(f"{CHECKPOINTS}/*/.*"))


@pytest.mark.slow
@pytest.mark.parametrize(("before", "after"), [(2, 1), (1, 3)])
def test_ctrl_c_saves_and_the_run_resumes_on_another_number_of_ranks(steady, tmp_path, before, after):
    project = steady_project(tmp_path, ranks(before), data_from=steady)
    with start(project, step=25, do="crawl") as process:
        _, everyone = victim(project, process)
        os.killpg(process.pid, signal.SIGINT)
        assert_all_end(everyone)
    aiayn(*COMMAND, "--config", f"machine.cpu_processes={after}", cwd=project)
    first, second = json.loads((project / RUN / "training/training.json").read_text())["sittings"]
    assert (first["processes"], second["processes"]) == (before, after)
    assert 25 < second["first_step"] < 35
    assert_same_state(project, steady)


@pytest.mark.slow
def test_under_nohup_the_ranks_outlive_the_terminal(steady, tmp_path):
    project = steady_project(tmp_path, ranks(2), data_from=steady)
    (project / "fault.json").write_text('{"step": 30, "do": "freeze"}')
    with background(["nohup", sys.executable, "-m", "aiayn", *COMMAND], project) as process:
        victim(project, process)
        os.killpg(process.pid, signal.SIGHUP)
        (project / "fault.json").unlink()
        assert process.wait(120) == 0


@pytest.mark.slow
@pytest.mark.parametrize("count", [1, 2])
def test_a_killed_snakemakes_trainer_is_never_joined_by_another(steady, tmp_path, count):
    project = steady_project(tmp_path, ranks(count, OFTEN), data_from=steady)
    with start(project, step=30, do="freeze") as first:
        trainer, _ = victim(project, first)
        first.kill()
        first.wait()
        with background([sys.executable, "-m", "aiayn", *COMMAND], project, "second.log") as second:
            wait_for(lambda: "Waiting for it to end" in (project / "second.log").read_text(), second)
            assert trainer.is_running()
            (project / "fault.json").unlink()
            assert second.wait(120) == 0
    assert "running; at step 2" in (project / "second.log").read_text()
    assert len(json.loads((project / RUN / "training/training.json").read_text())["sittings"]) == 1
    assert_same_state(project, steady)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("do", "kill", "message"),
    [
        ("freeze", True, "Training process 1 was killed by SIGKILL"),
        ("freeze", False, "lost touch with another"),
        ("raise", False, "Input/output error"),
        ("nan", False, "Training diverged by step 30"),
    ],
    ids=["killed", "silent", "failed", "diverged"],
)
def test_ranks_fail_together(steady, tmp_path, do, kill, message):
    project = steady_project(tmp_path, ranks(2, f"timeout_minutes: 0.15, {OFTEN}"), data_from=steady)
    with start(project, step=30, rank=1, do=do) as process:
        rank, everyone = victim(project, process)
        if kill:
            rank.kill()
        assert process.wait(90) != 0
        assert_all_end(everyone)
    output = (project / "output.log").read_text()
    assert message in output.split(f"{RUN}/training failed.")[1]
    assert "Traceback" not in output
    assert re.search("at step (28|29|30) of 60", aiayn(*COMMAND, "-n", cwd=project).text)


@pytest.mark.slow
def test_a_killed_rank_is_named_even_if_the_other_is_slow_to_notice(steady, tmp_path):
    """On a busy machine, torchrun's SIGTERM can reach the other rank before the broken connection does."""
    project = steady_project(tmp_path, ranks(2, OFTEN), data_from=steady)
    with start(project, step=30, rank=1, do="freeze") as process:
        rank, _ = victim(project, process)
        [other] = [child for child in rank.parent().children() if child != rank]
        other.suspend()
        rank.kill()
        time.sleep(2)
        other.resume()
        assert process.wait(90) != 0
    output = (project / "output.log").read_text()
    assert "Training process 1 was killed by SIGKILL" in output.split(f"{RUN}/training failed.")[1]
