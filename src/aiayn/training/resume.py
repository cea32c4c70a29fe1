"""Saving and restoring everything that a run needs to resume, along with its latest checkpoints."""

from dataclasses import asdict
from pathlib import Path

from aiayn.errors import InputError
from aiayn.models.tensor_files import load_tensors, save_tensors
from aiayn.training.checkpoints import STATE, Progress, checkpoint_path, damaged, kept_steps, last_healthy
from aiayn.training.step import Trainer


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


def save_checkpoint(folder: Path, trainer: Trainer, step: int) -> None:
    save_tensors(checkpoint_path(folder, step), dict(trainer.model.state_dict()))


def save(folder: Path, trainer: Trainer, progress: Progress) -> None:
    """Save the state, and a checkpoint if one is due. Old checkpoints are deleted only after both are written."""
    folder.mkdir(exist_ok=True)
    kept = kept_steps(trainer.settings, progress.step)
    if progress.step in kept:
        save_checkpoint(folder, trainer, progress.step)
    tensors = dict(trainer.model.state_dict())
    for name, parameter in trainer.model.named_parameters():
        tensors |= {f"adam.{part}.{name}": value for part, value in trainer.optimizer.state[parameter].items()}
    save_tensors(folder / STATE, tensors, asdict(progress))
    # While the loss is high, also keep the last checkpoint from before it rose.
    kept += kept_steps(trainer.settings, last_healthy(progress.log))[-1:]
    for path in {*folder.glob("step-*"), *folder.glob(".*.partial")} - {checkpoint_path(folder, step) for step in kept}:
        path.unlink()
