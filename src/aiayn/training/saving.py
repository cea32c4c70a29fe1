"""Writing a training's checkpoints and its state, and restoring that state.

Tensors are copied to the CPU's memory, and a thread writes them while training goes on.
"""

from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import asdict
from functools import partial
from pathlib import Path

import torch

from aiayn.errors import InputError
from aiayn.models.tensor_files import Tensors, load_tensors, save_tensors
from aiayn.training import distributed, selection
from aiayn.training.checkpoints import (
    STATE,
    Progress,
    checkpoint_path,
    damaged,
    last_healthy,
)
from aiayn.training.step import Trainer

# The most memory for checkpoints that would be needed only if the run were cut short.
_MOST_HELD_BYTES = 2**31
_BYTES_PER_SECOND, _FEWEST_SECONDS = 2e6, 5
_SCALER_STATE = {"scale": float, "_growth_tracker": int}


def seconds_between_states(parameters: int, save_minutes: float) -> float:
    """A small model's state is saved more often than `save_minutes`, as long as that asks little of the disk."""
    state_bytes = 12 * parameters  # The weights, and Adam's two moments.
    return min(60 * save_minutes, max(_FEWEST_SECONDS, state_bytes / _BYTES_PER_SECOND))


def restore(folder: Path, trainer: Trainer) -> None:
    try:
        tensors, _ = load_tensors(folder / STATE)
    except InputError:
        raise damaged(folder) from None
    trainer.model.load_state_dict({name: tensors[name] for name in trainer.model.state_dict()})
    moments = {
        index: {part: tensors[f"adam.{part}.{name}"] for part in ("step", "exp_avg", "exp_avg_sq")}
        for index, (name, _) in enumerate(trainer.model.named_parameters())
    }
    trainer.optimizer.load_state_dict(trainer.optimizer.state_dict() | {"state": moments})
    if "scaler.scale" in tensors:  # Only a training in fp16 has one.
        saved = {name: kind(tensors[f"scaler.{name}"].item()) for name, kind in _SCALER_STATE.items()}
        trainer.scaler.load_state_dict(trainer.scaler.state_dict() | saved)


def _state_of(trainer: Trainer) -> Tensors:
    tensors = dict(trainer.model.state_dict())
    for name, parameter in trainer.model.named_parameters():
        tensors |= {f"adam.{part}.{name}": value for part, value in trainer.optimizer.state[parameter].items()}
    if trainer.scaler.is_enabled():
        scaler = trainer.scaler.state_dict()
        tensors |= {f"scaler.{name}": torch.tensor(float(scaler[name])) for name in _SCALER_STATE}
    return tensors


def _copied(tensors: Tensors) -> Tensors:
    return {name: tensor.detach().to("cpu", copy=True) for name, tensor in tensors.items()}


class Saver:
    """Saves to one folder. On every rank but 0, it does nothing. Leaving its `with` block waits for the last write."""

    def __init__(self, folder: Path, trainer: Trainer) -> None:
        self._folder, self._trainer, self._settings = folder, trainer, trainer.settings
        self._writes = distributed.rank() == 0
        self._thread = ThreadPoolExecutor(1)
        self._writing: Future[None] | None = None
        self._held: dict[int, Tensors] = {}  # Checkpoints that are written only if training stops early, by step.
        can_hold = 4 * trainer.parameters * self._settings.average_last <= _MOST_HELD_BYTES
        self._keeps_latest = can_hold or self._settings.follows_dev

    def __enter__(self) -> "Saver":
        if self._writes:  # A killed process may have left half a file, which could take the room for the next one.
            for path in (*self._folder.glob(".*.partial"), *self._folder.glob(".tmp*")):
                path.unlink()
        return self

    def __exit__(self, *_: object) -> None:
        self._thread.shutdown()
        self.check()

    def check(self) -> None:
        """Raise the error of a write that has failed, as on a full disk."""
        if self._writing and self._writing.done():
            self._writing.result()

    def wait(self) -> None:
        if self._writing:
            self._writing.result()

    def _in_background(self, write: Callable[[], None]) -> None:
        self.wait()  # One at a time, or copies would pile up in memory when the disk is slow.
        self._folder.mkdir(parents=True, exist_ok=True)
        self._writing = self._thread.submit(write)

    def _spare_steps(self, progress: Progress) -> list[int]:
        """The checkpoints that the run would average if it ended now, and the last one from before the loss rose."""
        latest = selection.latest_steps(self._settings, progress.log[-1]["step"]) if self._keeps_latest else []
        return latest + selection.latest_steps(self._settings, last_healthy(progress.log))[-1:]

    def checkpoint(self, progress: Progress) -> None:
        """Take the weights of the last step in the log. They are written at once only if they may be averaged."""
        if not self._writes:
            return
        step, weights = progress.log[-1]["step"], _copied(self._trainer.model.state_dict())
        if self._settings.follows_dev or step in selection.averaged_steps(self._settings, progress.log):
            self._in_background(partial(save_tensors, checkpoint_path(self._folder, step), weights))
        else:
            self._held[step] = weights
        spare = self._spare_steps(progress)
        self._held = {step: weights for step, weights in self._held.items() if step in spare}

    def state(self, progress: Progress, stopping: bool) -> None:
        """Save all that is needed to resume. When `stopping` early, also write the checkpoints that were held."""
        if not self._writes:
            return
        tensors, info = _copied(_state_of(self._trainer)), asdict(progress)
        checkpoints = self._held if stopping else {}
        kept = [*selection.needed_steps(self._settings, progress.log), *self._spare_steps(progress)]
        needed = {checkpoint_path(self._folder, step) for step in kept}

        def write() -> None:
            save_tensors(self._folder / STATE, tensors, info)  # First, as a kill may soon follow a SIGTERM.
            for step, weights in checkpoints.items():
                save_tensors(checkpoint_path(self._folder, step), weights)
            for path in set(self._folder.glob("step-*")) - needed:
                path.unlink()

        self._in_background(write)
