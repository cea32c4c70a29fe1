"""Whatever stops the workflow, the same command then ends as an unbroken run does, with nothing done by hand."""

import os
import random
import shutil
import signal
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import pytest
from helpers import QUICK, background, run, wait_for

pytestmark = pytest.mark.slow
COMMAND = [sys.executable, "-m", "aiayn", "reproduce"]
CONFIG = f"""{QUICK}\
machine: {{threads: 1}}
treebanks:
  demo-trees:
    synthetic: {{train: 300, dev: 8, test: 8, seed: 1}}
suite: mine
suites:
  mine:
    runs:
      translator: {{corpus: demo-en-de}}
      parser: {{corpus: demo-trees, train: {{steps: 60}}}}
"""
RESULTS = ("metrics.json", "runs/*/model/model.safetensors", "report/table[24].csv")
KILLS = 20


def project(folder):
    (folder / "config.yaml").write_text(CONFIG)
    return folder


def results(folder):
    root = folder / "results/mine"
    return {path.relative_to(root): path.read_bytes() for pattern in RESULTS for path in root.glob(pattern)}


def jobs_done(folder):
    return (folder / "output.log").read_text().count(": done in ")


@pytest.fixture(scope="module")
def unbroken(tmp_path_factory):
    """Its results, and the seconds at which it started, finished each job, and ended."""
    folder, times = project(tmp_path_factory.mktemp("unbroken")), [0.0]
    start = time.monotonic()
    with background(COMMAND, folder) as process:
        while process.poll() is None:
            times += [time.monotonic() - start] * (jobs_done(folder) + 1 - len(times))
            time.sleep(0.02)
    assert process.returncode == 0
    assert len(results(folder)) == 5
    return results(folder), [*times, time.monotonic() - start]


def wait_until(share, times, folder, process):
    """To the point that the unbroken run had reached after this share of its time, whatever the load is now."""
    moment = share * times[-1]
    jobs = sum(at <= moment for at in times) - 1
    wait_for(lambda: jobs_done(folder) >= jobs, process)
    deadline, report = time.monotonic() + moment - times[jobs], folder / "results/mine/report/index.html"
    wait_for(lambda: time.monotonic() >= deadline or jobs_done(folder) > jobs or report.exists(), process)


@pytest.mark.parametrize("number", range(KILLS))
def test_kill_9(unbroken, tmp_path, number):
    """Once in each twentieth of the run. Every fourth kill leaves Snakemake's jobs alive."""
    with background(COMMAND, project(tmp_path)) as process:
        wait_until((number + random.Random(number).random()) / KILLS, unbroken[1], tmp_path, process)
        (os.kill if number % 4 == 2 else os.killpg)(process.pid, signal.SIGKILL)
        assert process.wait() == -signal.SIGKILL
        run(*COMMAND, cwd=tmp_path)
    assert results(tmp_path) == unbroken[0]


@pytest.mark.parametrize("share", [0.02, 0.15, 0.4, 0.7, 0.93])
def test_ctrl_c(unbroken, tmp_path, share):
    with background(COMMAND, project(tmp_path)) as process:
        wait_until(share, unbroken[1], tmp_path, process)
        os.killpg(process.pid, signal.SIGINT)
        assert process.wait(60) != 0
        run(*COMMAND, cwd=tmp_path)
    assert results(tmp_path) == unbroken[0]


@pytest.fixture
def small_disk(tmp_path):
    """A real file system of 128 MB that only a command sees. Gives that command, and the same folder from outside."""
    if not shutil.which("unshare") or subprocess.run(["unshare", "--mount", "true"], capture_output=True).returncode:
        pytest.skip("only root, outside most containers, can mount a disk to fill")
    (disk := tmp_path / "disk").mkdir()
    script, pipe = 'mount -t tmpfs -o size=128m disk "$0" && echo ready && exec cat', subprocess.PIPE
    with subprocess.Popen(["unshare", "--mount", "sh", "-c", script, disk], stdin=pipe, stdout=pipe) as holder:
        assert holder.stdout.readline() == b"ready\n"
        inside = ["nsenter", f"--target={holder.pid}", "--mount", "env", f"--chdir={disk}"]
        yield [*inside, *COMMAND], project(Path(f"/proc/{holder.pid}/root{disk}"))


@pytest.mark.parametrize("share", [0, 0.15, 0.4, 0.6, 0.9])
def test_a_full_disk(unbroken, small_disk, tmp_path, share):
    command, disk = small_disk
    with background(command, tmp_path) as process, (disk / "filler").open("wb", buffering=0) as filler:
        wait_until(share, unbroken[1], tmp_path, process)
        while process.poll() is None:  # A failed job frees some room.
            with suppress(OSError):
                filler.write(bytes(128 << 20))
            time.sleep(0.005)
    assert process.returncode != 0
    (disk / "filler").unlink()
    run(*command)
    assert results(disk) == unbroken[0]
    said = (tmp_path / "output.log").read_text()
    assert "No space left on device" in said or "of disk" in said


@pytest.mark.parametrize("share", [0, 0.3, 0.85])
def test_two_commands_at_once(unbroken, tmp_path, share):
    with background(COMMAND, project(tmp_path)) as first:
        wait_until(share, unbroken[1], tmp_path, first)
        with background(COMMAND, tmp_path, "second.log") as second:
            statuses = {"output.log": first.wait(600), "second.log": second.wait(600)}
    assert 0 in statuses.values()
    assert results(tmp_path) == unbroken[0]
    for log, status in statuses.items():
        said = (tmp_path / log).read_text()
        assert "Traceback" not in said
        assert status == 0 or "Another command is working" in said
    assert "Nothing to be done" in run(*COMMAND, cwd=tmp_path).text
