"""A run's saved states and checkpoints, and which of them training can resume from. This does not import torch."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import count
from pathlib import Path
from typing import Any

import safetensors

from aiayn.config.settings import ModelSettings, TrainSettings
from aiayn.errors import InputError
from aiayn.files import TENSORS_FORMAT, check_format, digest_of
from aiayn.training import selection

STATE = "state.safetensors"
# Two marker files. FORCED marks the folder of an unfinished training that the user has forced. When that training
# finishes, the folders that it replaces get RETIRED, and are never resumed.
FORCED, RETIRED = "forced", "retired"
DIVERGED = "Training diverged"
_LASTING = 1000  # The updates after which a high loss counts as divergence. A temporary spike recovers sooner.


@dataclass
class Progress:
    """A run's state, apart from its tensors."""

    step: int = 0
    cursor: tuple[int, int] = (0, 0)
    log: list[dict[str, Any]] = field(default_factory=list)
    # The revision, dev set and hardware of each start or resumption of training.
    sittings: list[dict[str, Any]] = field(default_factory=list)

    def until(self, step: int) -> "Progress":
        """The progress as it was at an earlier step. It has no data cursor, so training cannot resume from it."""
        starts = [start for start in self.sittings if start["first_step"] <= step]
        return Progress(step, (0, 0), [row for row in self.log if row["step"] <= step], starts)

    def had_another_dev_set(self, step: int, dev: str) -> bool:
        start = [start for start in self.sittings if start["first_step"] <= step][-1]
        return bool(start.get("dev", dev) != dev)

    def forget_other_dev_sets(self, dev: str) -> None:
        """Blank the figures that were measured on another dev set than this one."""
        for row in self.log:
            if self.had_another_dev_set(row["step"], dev):
                row["dev_perplexity"] = row["dev_bleu"] = None


def checkpoint_path(folder: Path, step: int) -> Path:
    return folder / f"step-{step}.safetensors"


def last_healthy(log: list[dict[str, Any]]) -> int:
    """The last step at which the training loss was at most 1.5 times its lowest value, or at most 1 above it."""
    lowest = min(row["loss"] for row in log)
    return int(next(row["step"] for row in reversed(log) if row["loss"] <= max(1.5 * lowest, lowest + 1)))


def risen_since(log: list[dict[str, Any]], first_step: int) -> int | None:
    """Detect divergence: return the last healthy step if the loss has been too high for `_LASTING` updates since.

    Only updates from `first_step` on are counted, so repeating the command gives the loss more time to recover.
    """
    healthy = last_healthy(log)
    return healthy if log[-1]["step"] - max(healthy, first_step) >= _LASTING else None


def damaged(folder: Path) -> InputError:
    return InputError(f"{folder / STATE} is damaged. Restore it, or delete {folder} to train from the start.")


def key_of(data: str, model: ModelSettings, settings: TrainSettings) -> str:
    """A hash of everything that determines the weights at each step. `data` identifies the training pairs.

    The number of steps and the averaging settings are left out where they can be, so that a run can be shortened or
    extended.
    """
    decisive = settings.changed()
    for name in ("steps", "checkpoint_every", "average_last", "patience"):
        decisive.pop(name, None)
    if settings.follows_dev:  # Its log must have dev figures at the right steps.
        decisive["checkpoint_every"] = settings.checkpoint_every
    if settings.lr_decay == "linear":  # The rate at each step depends on where training ends.
        decisive["steps"] = settings.steps
    return digest_of([data, model.changed(), decisive])[:12]


def folders_of(root: Path, keys: Sequence[str]) -> list[Path]:
    """The checkpoint folders for these keys. A folder is named after its key, so other settings can never resume it."""
    folders = [state.parent for key in keys for state in sorted(root.glob(f"{key}-*/{STATE}"))]
    return [folder for folder in folders if not (folder / RETIRED).exists()]


def new_folder(root: Path, key: str) -> Path:
    candidates = (root / f"{key}-{number}" for number in count(1))
    return next(folder for folder in candidates if not (folder / STATE).exists() and not (folder / RETIRED).exists())


def read_progress(folder: Path) -> Progress:
    try:
        with safetensors.safe_open(folder / STATE, "np") as file:
            header = json.loads(file.metadata()["aiayn"])
        check_format(folder / STATE, header["format"], TENSORS_FORMAT)
        return Progress(**header["info"])
    except (safetensors.SafetensorError, json.JSONDecodeError, KeyError, TypeError):
        raise damaged(folder) from None


def find(root: Path, keys: Sequence[str], settings: TrainSettings, forced: bool = False) -> tuple[Path, Progress]:
    """The usable folder that leaves the least training to do or, if there is none, a new one under the first key.

    A folder is usable if it has every checkpoint that is to be averaged, up to the step that it has reached. Its saved
    state counts as a checkpoint. A forced training resumes only itself.
    """
    best = new_folder(root, keys[0]), Progress()
    for folder in folders_of(root, keys):
        if forced and not (folder / FORCED).exists():
            continue
        progress = read_progress(folder)
        passed = [step for step in selection.needed_steps(settings, progress.log) if step < progress.step]
        if progress.step > best[1].step and all(checkpoint_path(folder, step).exists() for step in passed):
            best = folder, progress
    return best


def mark_forced(folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    (folder / FORCED).touch()


def replace_others(folder: Path, keys: Sequence[str]) -> None:
    """Make a forced training, which has finished, the only one that is resumed from now on."""
    for other in folders_of(folder.parent, keys):
        if other != folder:
            (other / RETIRED).touch()
    (folder / FORCED).unlink(missing_ok=True)
