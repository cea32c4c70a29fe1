"""Supervises a step that runs as a Slurm job.

It starts training on all of the job's nodes, and requeues the job before the time limit or after a temporary failure.
Snakemake sees one long job, so this can happen any number of times without Snakemake's retries, and a diverged run is
never restarted. This module runs outside any container, since it needs Slurm's commands.
"""

import argparse
import math
import os
import shlex
import shutil
import signal
import socket
import subprocess
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import tenacity

from aiayn import progress
from aiayn.errors import InputError
from aiayn.files import SCRATCH
from aiayn.pipeline.cluster import job_locks, time_limit
from aiayn.pipeline.job_files import Failure
from aiayn.pipeline.settings import Settings
from aiayn.pipeline.stamps import STAMP
from aiayn.pipeline.store import Identity, Store
from aiayn.training.checkpoints import DIVERGED, STATE


def seconds_of(time_left: str) -> float:
    """Convert squeue's time, which is [[days-]hours:]minutes:seconds or a word such as UNLIMITED, to seconds."""
    parts = time_left.replace("-", ":").split(":")
    if not all(part.isdigit() for part in parts):
        return math.inf
    return float(sum(int(part) * unit for part, unit in zip(reversed(parts), (1, 60, 3600, 86400), strict=False)))


@tenacity.retry(
    retry=tenacity.retry_if_exception_type(InputError),
    wait=tenacity.wait_exponential(multiplier=5),
    stop=tenacity.stop_after_attempt(5),
    reraise=True,
)
def _slurm(*command: str) -> str:
    """Run a Slurm command, with retries. A busy controller may not answer for a minute, which must not end training."""
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    if done.returncode:
        raise InputError(f"`{' '.join(command)}` failed: {done.stderr.strip()}")
    return done.stdout


def _saved_states(arguments: Sequence[str], settings: Settings) -> Path:
    """The start of the names of the folders in which this training, or an equal one, saves its state."""
    parser = argparse.ArgumentParser(allow_abbrev=False)
    for flag in ("--pairs", "--vocabulary", "--parent", "--store"):
        parser.add_argument(flag, type=Path, nargs="?")
    given = parser.parse_known_args(arguments)[0]
    identity = Identity.of(settings, given.pairs.parent, given.vocabulary.parent, given.parent and given.parent.parent)
    return Store(given.store).checkpoints / identity.key


def _train(command: list[str], job: str, folder: Path, settings: Settings, threads: int) -> int:
    nodes, saved, failure = (
        settings.machine.nodes,
        _saved_states(command[command.index("train") :], settings),
        Failure(folder, settings),
    )
    time_left, allocated = _slurm("squeue", "--noheader", f"--jobs={job}", "--format=%L %D").split()
    if int(allocated) != nodes:
        raise InputError(f"The job has {allocated} node(s), and machine.nodes is {nodes}. Set only machine.nodes.")
    deadline = time_limit.deadline(seconds_of(time_left))

    def saves() -> dict[Path, int]:
        return {path: path.stat().st_mtime_ns for path in saved.parent.glob(f"{saved.name}-*/{STATE}")}

    # Wait before the other nodes start, so that they do not time out.
    with job_locks.take(folder, job, deadline) as has_folder, job_locks.take(saved, job, deadline) as has_states:
        if has_folder and has_states:
            before = saves()
            # A rehearsal pauses after its first update, to show that this cluster lets a job requeue itself.
            pause_at = 0 if "rehearsal" in saved.parts[2:] and not before else deadline
            status = _run_on_nodes([*command, f"--pause-at={pause_at}"], nodes, threads)
            if (folder / STAMP).exists() or (status and not _worth_retrying(job, failure, saves() != before)):
                return status
            failure.clear()
    progress.say(f"{folder}: putting Slurm job {job} back in the queue.")
    _slurm("scontrol", "requeue", job)
    signal.pause()  # Slurm now kills this process.
    return 1


def _worth_retrying(job: str, failure: Failure, advanced: bool) -> bool:
    """Whether the machine may be to blame for a failure. If the job failed without saving any progress, the run is."""
    if not advanced or not failure.path.exists() or DIVERGED in failure.message():
        return False
    return _slurm("squeue", "--noheader", f"--jobs={job}", "--format=%T").strip() == "RUNNING"  # Not cancelled.


@contextmanager
def reserved_port() -> Iterator[int]:
    """A port on which torchrun can listen, and which Linux meanwhile gives to no one who asks for a free port.

    A port that was only found free could be taken before torchrun starts, by srun itself or by another job on the node.
    This socket never listens, so SO_REUSEADDR lets torchrun's socket share its port.
    """
    with socket.socket() as holder:
        holder.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        holder.bind(("", 0))
        yield holder.getsockname()[1]


def _run_on_nodes(command: list[str], nodes: int, threads: int) -> int:
    if nodes == 1:
        return _run(command)
    cpus = os.environ.get("SLURM_CPUS_PER_TASK", threads)
    spread = [f"--nodes={nodes}", f"--ntasks={nodes}", f"--cpus-per-task={cpus}", "--kill-on-bad-exit"]
    with reserved_port() as port:
        return _run(["srun", *spread, *command, f"--port={port}"])


def _run(command: list[str]) -> int:
    # The child process gets SIGTERM too, and needs time to save.
    before = signal.signal(signal.SIGTERM, lambda *_: None)
    status = subprocess.run(command, check=False).returncode
    signal.signal(signal.SIGTERM, before)
    return status


def supervise(arguments: Sequence[str], folder: Path, settings: Settings, threads: int) -> int:
    """Run `aiayn step` with these arguments, and return its exit status."""
    python = shlex.split(os.environ.get("AIAYN_PYTHON", "")) or [sys.executable]
    command, job = [*python, "-m", "aiayn", "step", *arguments, "--supervised"], os.environ["SLURM_JOB_ID"]
    if "AIAYN_SLURM_CONF" in os.environ:
        os.environ["SLURM_CONF"] = os.environ["AIAYN_SLURM_CONF"]
    if arguments[0] == "train":
        return _train(command, job, folder, settings, threads)
    with job_locks.take(folder, job, math.inf):
        return _run(command)


def keep_configuration() -> None:
    """Snakemake's job-step plugin takes SLURM_CONF out of the environment, though some clusters cannot do without it.

    So the variable gets a second name, and the plugin gets an `srun` that sets it again.
    """
    srun, shim = shutil.which("srun"), SCRATCH.absolute() / "bin" / os.environ.get("SLURM_JOB_ID", "") / "srun"
    if "SLURM_CONF" in os.environ and "AIAYN_SLURM_CONF" not in os.environ and srun:
        os.environ["AIAYN_SLURM_CONF"] = os.environ["SLURM_CONF"]
        shim.parent.mkdir(parents=True, exist_ok=True)
        shim.write_text(f'#!/bin/sh\nSLURM_CONF="$AIAYN_SLURM_CONF" exec {shlex.quote(srun)} "$@"\n')
        shim.chmod(0o755)
        os.environ["PATH"] = f"{shim.parent}{os.pathsep}{os.environ['PATH']}"
