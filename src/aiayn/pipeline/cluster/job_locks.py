"""Finds out whether a job is writing a folder, here or on another node.

On some cluster file systems, a lock is visible only on the node that took it. So a submitted job also creates a file
named after its job id. That file counts as a lock for as long as Slurm lists the job as started.
"""

import random
import shutil
import subprocess
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from aiayn import locks
from aiayn.pipeline import job_files


def is_taken(folder: Path, own_job: str = "") -> bool:
    others = {path.stem for path in job_files.of(folder).glob("*.slurm")} - {own_job}
    if others and shutil.which("squeue"):
        command = ["squeue", "--noheader", "--me", "--states=RUNNING,COMPLETING,SUSPENDED", "--format=%A"]
        started = subprocess.run(command, capture_output=True, text=True, check=False)
        if started.returncode or others & set(started.stdout.split()):  # If squeue fails, assume that they are running.
            return True
    return locks.is_held(job_files.lock_path(folder))


@contextmanager
def take(folder: Path, job: str, deadline: float) -> Iterator[bool]:
    """Lock the folder for a Slurm job, after waiting for any other job that has it. Yields False at `deadline`."""
    marker = job_files.of(folder) / f"{job}.slurm"
    marker.parent.mkdir(parents=True, exist_ok=True)
    marker.touch()  # Before checking, so that of two simultaneous jobs at least one sees the other.
    if taken := is_taken(folder, job):
        locks.say_waiting(folder)
    while taken and time.time() < deadline:
        marker.unlink()
        time.sleep(random.uniform(5, 15))
        marker.touch()
        taken = is_taken(folder, job)
    try:
        yield not taken
    finally:
        marker.unlink(missing_ok=True)
