"""Which saved state a run goes on from, and how far that has come. It needs no torch, so a plan can ask."""

import hashlib
import json
from dataclasses import dataclass, field
from itertools import count
from pathlib import Path
from typing import Any

import safetensors

from aiayn.errors import InputError
from aiayn.files import TENSORS_FORMAT, check_format
from aiayn.settings import ModelSettings, TrainSettings

STATE = "state.safetensors"
DIVERGED = "Training diverged"
_LASTING = 1000  # Updates. A spike in the loss that heals does so sooner.


@dataclass
class Progress:
    """A run's state, apart from its tensors."""

    step: int = 0
    cursor: tuple[int, int] = (0, 0)
    log: list[dict[str, Any]] = field(default_factory=list)
    sittings: list[dict[str, Any]] = field(default_factory=list)  # The code and hardware of each start.


def checkpoint_path(folder: Path, step: int) -> Path:
    return folder / f"step-{step}.safetensors"


def kept_steps(settings: TrainSettings, reached: int) -> list[int]:
    """The latest checkpoints once step `reached` is done. At the last step, those that are averaged."""
    steps = [*range(settings.checkpoint_every, settings.steps, settings.checkpoint_every), settings.steps]
    return [step for step in steps if step <= reached][-settings.average_last :]


def last_healthy(log: list[dict[str, Any]]) -> int:
    """The last step at which the training loss was not far above its lowest."""
    lowest = min(row["loss"] for row in log)
    return int(next(row["step"] for row in reversed(log) if row["loss"] <= max(1.5 * lowest, lowest + 1)))


def risen_since(log: list[dict[str, Any]], first_step: int) -> int | None:
    """The step since which the training loss has stayed far above its lowest, if that has lasted.

    Only updates from `first_step` on count towards that, so a user who runs again gets as many more.
    """
    healthy = last_healthy(log)
    return healthy if log[-1]["step"] - max(healthy, first_step) >= _LASTING else None


def damaged(folder: Path) -> InputError:
    return InputError(f"{folder / STATE} is damaged. Restore it, or delete {folder} to train from the start.")


def find(root: Path, origin: str, model: ModelSettings, settings: TrainSettings) -> tuple[Path, Progress]:
    """The folder whose saved state leads to this run's result or, failing that, a new one.

    A folder is named by all that decides the weights, so other settings can never resume it. Where
    to stop and what to average are not in the name: a run can go further, if it still has the
    checkpoints that will be averaged.
    """
    decisive = {k: v for k, v in settings.changed().items() if k not in ("steps", "checkpoint_every", "average_last")}
    key = hashlib.sha256(json.dumps([origin, model.changed(), decisive], sort_keys=True).encode()).hexdigest()
    for folder in sorted(state.parent for state in root.glob(f"{key[:12]}-*/{STATE}")):
        try:
            with safetensors.safe_open(folder / STATE, "np") as file:
                header = json.loads(file.metadata()["aiayn"])
            check_format(folder / STATE, header["format"], TENSORS_FORMAT)
            progress = Progress(**header["info"])
        except (safetensors.SafetensorError, json.JSONDecodeError, KeyError, TypeError):
            raise damaged(folder) from None
        passed = [step for step in kept_steps(settings, settings.steps) if step <= progress.step]
        if progress.step <= settings.steps and all(checkpoint_path(folder, step).exists() for step in passed):
            return folder, progress
    return next(path for n in count(1) if not ((path := root / f"{key[:12]}-{n}") / STATE).exists()), Progress()
