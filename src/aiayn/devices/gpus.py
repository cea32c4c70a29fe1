"""Listing the machine's GPUs, and reserving some of them for a job. This does not import torch."""

import hashlib
import os
import shutil
import subprocess
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import cache
from itertools import count
from pathlib import Path

from aiayn import progress
from aiayn.locks import try_lock

_VARIABLE = "CUDA_VISIBLE_DEVICES"
_HIDDEN = ("", "-1", "NoDevFiles")
# Not TMPDIR, which Snakemake and users may set per job: all jobs on a machine must see the same lock files.
_CLAIMS = Path("/tmp")


@cache
def _listing(program: str | None) -> bytes:
    return subprocess.run([program, "-L"], capture_output=True, check=False).stdout if program else b""


def driver_has_one() -> bool:
    """Whether the NVIDIA driver lists a GPU. GPUs that the user or the scheduler has hidden do not count."""
    listing = b"" if os.environ.get(_VARIABLE) in _HIDDEN else _listing(shutil.which("nvidia-smi"))
    return listing.startswith(b"GPU ") or b"version mismatch" in listing


def visible() -> list[str]:
    """The GPUs that we may use, by the names that CUDA_VISIBLE_DEVICES takes."""
    if _VARIABLE in os.environ:
        return [name.strip() for name in os.environ[_VARIABLE].split(",") if name.strip() not in _HIDDEN]
    lines = _listing(shutil.which("nvidia-smi")).splitlines()
    return [str(number) for number in range(sum(line.startswith(b"GPU ") for line in lines))]


@contextmanager
def claim(wanted: int) -> Iterator[list[str]]:
    """Wait until `wanted` GPUs (or all, if there are fewer) are free of this user's other jobs, and reserve them.

    The other GPUs are hidden from CUDA.
    """
    names = visible()
    # Slurm may number every job's first GPU 0, and nodes may share /tmp. So each Slurm job has its own locks on each
    # node.
    allocation = "-".join(os.environ.get(name, "local") for name in ("SLURM_JOB_ID", "SLURMD_NODENAME"))
    folder = _CLAIMS / f"aiayn-gpus-{os.getuid()}-{allocation}"
    for attempt in count():
        with ExitStack() as held:
            taken: list[str] = []
            for name in names:
                if len(taken) == wanted:
                    break
                if lock := try_lock(folder / hashlib.sha256(name.encode()).hexdigest()[:16]):
                    held.enter_context(lock)
                    taken.append(name)
            # Take all or none, since two jobs that each held some could deadlock.
            if len(taken) == min(wanted, len(names)):
                if taken:
                    os.environ[_VARIABLE] = ",".join(taken)
                    progress.log(f"This job has GPU {', '.join(taken)}.")
                yield taken
                return
        if not attempt:
            progress.say("Other aiayn jobs hold the GPUs. Waiting for them.")
        time.sleep(1)
