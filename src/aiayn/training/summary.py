"""Writes training.json, which marks a training as finished and lists the checkpoints to average."""

from pathlib import Path
from typing import Any

from aiayn.files import read_json, write_json
from aiayn.training import selection
from aiayn.training.checkpoints import Progress, checkpoint_path
from aiayn.training.job import Training
from aiayn.training.log import Log
from aiayn.training.step import Trainer

_FORMAT = 1


def write_summary(training: Training, trainer: Trainer, folder: Path, progress: Progress, log: Log) -> None:
    last = progress.log[-1]
    settings = training.settings.model_copy(update={"steps": progress.step})  # Patience may have ended it sooner.
    steps = selection.averaged_steps(settings, progress.log)
    averaged = [checkpoint_path(folder, step) for step in steps]
    summary: dict[str, Any] = {
        "format": _FORMAT,
        "parameters": trainer.parameters,
        **{key: last[key] for key in ("step", "tokens", "seconds", "dev_perplexity")},
        "flops": trainer.model.flops_per_token().training * last["tokens"],
        "checkpoints": [path.relative_to(training.checkpoints.parent).as_posix() for path in averaged],
        "sittings": progress.sittings,
    }
    best = selection.best_row(settings, progress.log)
    if best and settings.average_around == "best":
        summary |= {"best_step": best["step"], "dev_perplexity": best["dev_perplexity"]}
        log.say(
            f"the best checkpoint on dev is that of step {best['step']}; steps {steps[0]} to {steps[-1]} are averaged"
        )
        if progress.had_another_dev_set(best["step"], training.dev):
            summary["chosen_on_another_dev_set"] = True
    if training.parent:
        summary["parent_corpus"] = read_json(training.parent.with_name("config.json")).get("corpus")
    if lowest := selection.overfitting(settings, progress.log):
        summary["lowest"] = lowest
        log.say(f"warning: {selection.note(summary)}")
    write_json(training.folder / "training.json", summary)
