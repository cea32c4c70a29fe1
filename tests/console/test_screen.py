"""What a command shows: in a pipe, on a terminal, and in `aiayn status`."""

import fcntl
import json
import os
import pty
import re
import shutil
import struct
import subprocess
import sys
import termios
import tomllib
from contextlib import suppress
from types import SimpleNamespace

import pytest
from helpers import ROOT, RUN, aiayn, aiayn_apart, copy_of_the_code, replace_in
from own_project import metrics, reproduce

from aiayn.console.time_left import TimeLeft
from aiayn.progress import Advance


def test_a_pipe_gets_one_plain_line_for_each_job_and_snakemakes_output_goes_to_its_log(finished):
    folder, done = finished
    assert done.stderr == "" and "\x1b" not in done.stdout
    progress, _, closing = done.stdout.partition("Suite demo")
    assert len(progress.splitlines()) < 35 and len(closing.splitlines()) <= 35
    assert re.findall(r"\(job (\d+) of 11\)", done.stdout) == [str(number) for number in range(1, 12)]
    [log] = folder.glob(".snakemake/log/*")
    assert "localrule train" in log.read_text() and "localrule" not in done.stdout
    assert "step  20/120" in (folder / ".snakemake/aiayn" / RUN / "training/job.log").read_text()


def test_verbose_shows_snakemakes_output_too(own):
    shutil.rmtree(own / "results/own/runs/base/scores")
    done = reproduce(own, flags=["--verbose"])
    assert "localrule score" in done.stderr and "score base: done" in done.stdout


@pytest.mark.slow
def test_a_terminal_gets_a_bar_with_the_loss_and_the_time_left(own):
    ours, theirs = pty.openpty()
    fcntl.ioctl(theirs, termios.TIOCSWINSZ, struct.pack("HHHH", 30, 120, 0, 0))
    command = [sys.executable, "-m", "aiayn", "reproduce", "--config", "train.steps=600", "train.checkpoint_every=50"]
    env, shown = os.environ | {"TERM": "xterm", "COLUMNS": "120"}, b""
    with subprocess.Popen(command, cwd=own, stdout=theirs, stderr=theirs, env=env) as process:
        os.close(theirs)
        with suppress(OSError):
            while block := os.read(ours, 1 << 16):
                shown += block
    text = re.sub(r"\x1b\[[0-9;?]*\w", "", shown.decode())
    assert process.returncode == 0 and "Suite own" in text
    assert re.search(r"train base +[━╸╺ ]+\d+ of 600 steps, loss \d\.\d+", text)
    assert re.search(r"0 of 5 jobs done; about \d+ s left in all", text)


def test_the_time_left_learns_this_machines_speed_from_the_first_training():
    class Stage:
        step = "train"

    first, second = Stage(), Stage()
    plan = SimpleNamespace(pending=[first, second], steps_left=lambda _: 100, seconds={first: 100, second: 1000}.get)
    left = TimeLeft(plan)
    assert left.seconds([]) == pytest.approx(1100, abs=10)
    left.advanced(first, Advance(10, 100, "steps"), now=0)
    left.advanced(first, Advance(20, 100, "steps"), now=30)  # Three times as slow as projected.
    assert left.seconds([first]) == pytest.approx(240 + 3000, abs=10)
    left.ended(first, 300)
    left.ended(second, 3000)
    assert left.seconds([]) == 0


def test_status_gives_each_runs_state_and_score(finished_own):
    run = json.loads(aiayn("status", "own", "--json", cwd=finished_own).stdout)["runs"]["base"]
    score = metrics(finished_own)["base"]["test"]["sacrebleu"]
    assert (run["state"], run["step"], run["test"]) == ("done", 50, score)
    assert re.search(rf"base +done +50 of 50 +sacreBLEU +\S+ +{score:.2f}", aiayn("status", cwd=finished_own).stdout)
    stale = aiayn("status", "--config", "train.steps=80", cwd=finished_own).stdout
    assert re.search("base +stale: settings changed +50 of 80 +train.steps was 50 and is 80", stale)


@pytest.mark.slow
def test_a_job_that_crashes_while_it_starts_is_shown_with_its_error(own, tmp_path):
    package, env = copy_of_the_code(tmp_path / "checkout")
    replace_in(package / "steps/command.py", "import argparse", "import not_installed")
    failed = aiayn_apart("reproduce", "--config", "search.beam=1", cwd=own, env=env, ok=False)
    assert "decode base: failed" in failed.stdout
    assert re.search("No module named 'not_installed'\n  Log: .*decoded/job.log", failed.stderr)


def test_the_version_is_the_packages():
    version = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["version"]
    assert aiayn("--version").stdout == f"aiayn {version}\n"
