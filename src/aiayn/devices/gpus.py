"""Listing the machine's GPUs, and reserving some of them for a job. This does not import torch."""

import hashlib
import os
import re
import shutil
import subprocess
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import cache
from itertools import count
from pathlib import Path
from typing import NamedTuple

from aiayn import progress
from aiayn.locks import try_lock

_VARIABLE = "CUDA_VISIBLE_DEVICES"
_HIDDEN = ("", "-1", "NoDevFiles")
# Not TMPDIR, which Snakemake and users may set per job: all jobs on a machine must see the same lock files.
_CLAIMS = Path("/tmp")


@cache
def _listing(program: str | None) -> bytes:
    return subprocess.run([program, "-L"], capture_output=True, check=False).stdout if program else b""


class Card(NamedTuple):
    model: str
    uuid: str
    slices: list[str]  # The UUIDs of its MIG slices, if it is divided.


def _cards() -> list[Card]:
    cards: list[Card] = []
    for line in _listing(shutil.which("nvidia-smi")).decode(errors="replace").splitlines():
        card, part = re.match(r"GPU \d+: (.*?)(?: \(UUID: (\S+)\))?$", line), re.match(r" +MIG .*\(UUID: (\S+)\)", line)
        if card:
            cards.append(Card(card[1], card[2] or str(len(cards)), []))
        elif part:
            cards[-1].slices.append(part[1])
    return cards


def _card_of(name: str) -> Card | None:
    """The card that an index, a UUID or the UUID of a slice names. CUDA also takes the start of a UUID."""
    for index, card in enumerate(_cards()):
        if name == str(index) or any(uuid.startswith(name) for uuid in (card.uuid, *card.slices)):
            return card
    return None


def _parts_of(name: str) -> list[str]:
    """The UUIDs of what a job occupies under this name: a card that is not divided, one slice, or all of a card's."""
    card = _card_of(name)
    if not card:
        return [name]
    return [uuid for uuid in card.slices if uuid.startswith(name)] or card.slices or [card.uuid]


def first_model() -> str | None:
    """The model of the first GPU that we may use, such as "Tesla T4"."""
    card = _card_of(visible()[0]) if visible() else None
    return card.model if card else None


def driver_has_one() -> bool:
    """Whether the NVIDIA driver lists a GPU. GPUs that the user or the scheduler has hidden do not count."""
    listing = b"" if os.environ.get(_VARIABLE) in _HIDDEN else _listing(shutil.which("nvidia-smi"))
    return listing.startswith(b"GPU ") or b"version mismatch" in listing


def visible() -> list[str]:
    """The GPUs that we may use, by the names that CUDA_VISIBLE_DEVICES takes."""
    if _VARIABLE in os.environ:
        return [name.strip() for name in os.environ[_VARIABLE].split(",") if name.strip() not in _HIDDEN]
    return [uuid for card in _cards() for uuid in card.slices or [card.uuid]]


def _try_to_take(name: str, folder: Path) -> ExitStack | None:
    with ExitStack() as locks:
        for uuid in _parts_of(name):
            lock = try_lock(folder / hashlib.sha256(uuid.encode()).hexdigest()[:16])
            if not lock:
                return None
            locks.enter_context(lock)
        return locks.pop_all()


@contextmanager
def reserve(wanted: int) -> Iterator[list[str]]:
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
                if lock := _try_to_take(name, folder):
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
