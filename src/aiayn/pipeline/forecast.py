"""What a training's job will find: a finished model, a saved state to go on from, or nothing."""

from dataclasses import dataclass
from pathlib import Path

from aiayn.errors import InputError
from aiayn.pipeline import kept, set_aside, stamps
from aiayn.pipeline.graph import Graph
from aiayn.pipeline.kept import WEIGHTS, Identity
from aiayn.pipeline.set_aside import Training
from aiayn.pipeline.staleness import Reason, Reasons
from aiayn.training import checkpoints


@dataclass(frozen=True)
class Forecast:
    steps: int
    step: int = 0  # Up to here, no training is needed.
    checkpoints: Path | None = None  # The folder that it goes on from.
    retrain: bool = False  # The user has asked for a new start.
    certain: bool = True  # If not, this holds unless the data, which is yet to be made, has other training pairs.

    @property
    def steps_left(self) -> int:
        return self.steps - self.step


def forecast(graph: Graph, training: Training, reasons: Reasons) -> Forecast:
    settings, run = training.settings, training.folder.parent
    steps, recipe = settings.train.steps, graph.model_of(training).recipe
    if graph.suite.rehearse:
        return Forecast(steps)
    identity = set_aside.wanted_identity(training, reasons)
    certain = not any(stage in reasons for stage in training.inputs.values())
    finished = bool(kept.find(settings.kept, identity, recipe)) or _model_in_place_fits(graph, training, identity)
    # Deleting a run's folder is a way of asking for a new start.
    retrain = reasons.get(training) == Reason.FORCED or not run.exists()
    if finished and retrain:
        return Forecast(steps, retrain=True)
    if finished:
        return Forecast(steps, steps, certain=certain or not identity)
    if not identity:
        return Forecast(steps, retrain=retrain)
    try:
        folder, progress = checkpoints.find(run / "checkpoints", identity.checkpoint_keys, settings.train)
    except InputError:  # The run's own job will say so, and the others need not suffer.
        return Forecast(steps, retrain=retrain)
    return Forecast(steps, min(progress.step, steps), folder, retrain, certain or not progress.step)


def _model_in_place_fits(graph: Graph, training: Training, identity: Identity | None) -> bool:
    """For a model that has no kept copy yet. It gets one before any job starts."""
    model = graph.model_of(training)
    stamp = stamps.read(model.folder)
    if not stamp or not (model.folder / WEIGHTS).exists() or set_aside.in_place(graph, training):
        return False
    if stamp.damaged_files(model.folder):
        return False
    own, _ = set_aside.describe_model(graph, training)
    if own and identity:
        return (own.key, own.steps) == (identity.key, identity.steps)
    return stamp.recipe == model.recipe
