"""Runs a submitted job: `python -m aiayn.pipeline.cluster.slurm FOLDER/stamp.json THREADS`.

It starts training on all of the job's nodes, and requeues the job before the time limit or after a temporary failure.
Snakemake sees one long job, so this can happen any number of times without Snakemake's retries, and a diverged run is
never restarted. This module runs outside any container, since it needs Slurm's commands.
"""

import math
import os
import shlex
import signal
import socket
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import tenacity

from aiayn import progress
from aiayn.errors import InputError, plain_errors
from aiayn.pipeline import job_files
from aiayn.pipeline.cluster import claims
from aiayn.pipeline.job_files import JobFile
from aiayn.pipeline.stage import STAMP
from aiayn.pipeline.stages.training import TRAIN, TrainingSettings
from aiayn.training.checkpoints import DIVERGED, STATE

# Seconds reserved for the last update and for saving. A short job reserves a quarter of its time instead.
_MARGIN = 300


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


def _saves(training: Path) -> dict[Path, int]:
    return {path: path.stat().st_mtime_ns for path in training.parent.glob(f"checkpoints/*/{STATE}")}


def _train(command: list[str], job: str, file: JobFile, threads: str) -> int:
    folder, nodes = file.folder, TrainingSettings.model_validate(file.settings).machine.nodes
    time_left, allocated = _slurm("squeue", "--noheader", f"--jobs={job}", "--format=%L %D").split()
    if int(allocated) != nodes:
        raise InputError(f"The job has {allocated} node(s), and machine.nodes is {nodes}. Set only machine.nodes.")
    seconds = seconds_of(time_left)
    deadline = time.time() + seconds - min(_MARGIN, seconds / 4)

    with claims.take(folder, job, deadline) as ours:  # Wait before the other nodes start, so that they do not time out.
        if ours:
            before = _saves(folder)
            # A rehearsal pauses after its first update, to show that this cluster lets a job requeue itself.
            pause_at = 0 if file.rehearsal and not before else deadline
            status = _run_on_nodes([*command, f"--pause-at={pause_at}"], nodes, threads)
            if (folder / STAMP).exists() or (status and not _worth_retrying(job, file, _saves(folder) != before)):
                return status
            file.failure_path.unlink(missing_ok=True)
    progress.say(f"{folder}: putting Slurm job {job} back in the queue.")
    _slurm("scontrol", "requeue", job)
    signal.pause()  # Slurm now kills this process.
    return 1


def _worth_retrying(job: str, file: JobFile, advanced: bool) -> bool:
    """Whether the machine may be to blame for a failure. If the job failed without saving any progress, the run is."""
    failure = file.failure_path
    if not advanced or not failure.exists() or DIVERGED in failure.read_text(encoding="utf-8"):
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


def _run_on_nodes(command: list[str], nodes: int, threads: str) -> int:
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


def main() -> None:
    stamp, threads = sys.argv[1:]
    python = shlex.split(os.environ.get("AIAYN_PYTHON", "")) or [sys.executable]
    command = [*python, "-m", "aiayn.pipeline.jobs", stamp, threads]
    with plain_errors():
        file = job_files.read(Path(stamp).parent)
    progress.report_to(job_files.events_path(file.folder))
    job = os.environ.get("SLURM_JOB_ID")
    try:
        with plain_errors():
            if not job:
                status = _run(command)
            elif file.kind == TRAIN.name:
                status = _train(command, job, file, threads)
            else:
                with claims.take(file.folder, job, math.inf):
                    status = _run(command)
    except SystemExit as error:
        sys.exit(file.record_failure(str(error)))
    sys.exit(status)


if __name__ == "__main__":
    main()
