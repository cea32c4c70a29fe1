"""Finds the kept models and checkpoints that belong to other settings than those in use."""

from dataclasses import dataclass
from pathlib import Path

from aiayn.files import read_json
from aiayn.pipeline import causes, kept, set_aside
from aiayn.pipeline.graph import Graph
from aiayn.pipeline.kept import SUMMARY, KeptModel
from aiayn.pipeline.set_aside import Training
from aiayn.pipeline.staleness import Reasons
from aiayn.training import checkpoints


@dataclass(frozen=True)
class Leftover:
    run: str
    kind: str  # "model" or "checkpoints".
    folder: Path
    about: str
    is_wanted: bool = False  # It matches the config, although the run last used other settings. It is never removed.

    @property
    def bytes(self) -> int:
        return sum(path.stat().st_size for path in self.folder.rglob("*") if path.is_file())


def leftovers(graph: Graph, reasons: Reasons) -> list[Leftover]:
    found = []
    for training in graph.trainings.values():
        found += _models(graph, training, reasons) + _checkpoints(graph, training, reasons)
    root = graph.results / "kept"
    for record in sorted(root.rglob(kept.RECORD)):
        run = record.parents[1].relative_to(root).as_posix()
        # A run may be missing from the config only because this command lacks some overrides. So its models are listed
        # only if its folder is gone too.
        if run not in graph.trainings and not (graph.results / "runs" / run).exists():
            found.append(Leftover(run, "model", record.parent, "its run is gone"))
    return found


def _models(graph: Graph, training: Training, reasons: Reasons) -> list[Leftover]:
    root, in_use = training.settings.kept, [set_aside.in_place(graph, training)]
    if training not in reasons:  # The training is finished, but may not have been averaged yet.
        in_use.append(kept.of_training(root, read_json(training.folder / SUMMARY)))
    folders = {model.folder for model in in_use if model}
    models = [model for model in kept.models_in(root) if model.folder not in folders]
    recipe = graph.model_of(training).recipe
    wanted = kept.find(root, set_aside.wanted_identity(training, reasons), recipe) if training in reasons else None
    found = []
    for model in models:
        if wanted and model.folder == wanted.folder:
            found.append(Leftover(training.name, "model", model.folder, "the config's own, so it stays", True))
        else:
            found.append(Leftover(training.name, "model", model.folder, _about(training, model)))
    partial = sorted(root.glob(f".*{kept.PARTIAL}"))
    return found + [Leftover(training.name, "model", folder, "a copy that was interrupted") for folder in partial]


def _about(training: Training, model: KeptModel) -> str:
    """Describe how the kept model differs from the run's current settings."""
    record = model.record
    if SUMMARY not in record.files or not model.is_intact():
        return "damaged"
    if record.retired:
        return "replaced by a new training"
    if "train" not in record.settings:
        return "other settings"
    differing = causes.differing_settings(record.settings, training.settings.in_recipe())
    return ", ".join(f"{key}={old}" for key, (old, _) in differing.items()) or "other data"


def _checkpoints(graph: Graph, training: Training, reasons: Reasons) -> list[Leftover]:
    """The checkpoint folders that neither produced the run's model nor could be resumed under the current settings."""
    root, settings = training.folder.parent / "checkpoints", training.settings
    identity = set_aside.identity_on_disk(training, settings.model, settings.train)
    if not identity or any(stage in reasons for stage in training.inputs.values()):
        return []  # Without up-to-date data, we cannot tell which folders are still needed.
    wanted = checkpoints.folders_of(root, identity.checkpoint_keys)
    model = set_aside.in_place(graph, training)
    of_model = model.record.identity if model else set_aside.describe_model(graph, training)[0]
    if of_model:
        wanted += checkpoints.folders_of(root, of_model.checkpoint_keys)
    others = [folder for folder in sorted(root.glob("[!.]*/")) if folder not in wanted]
    return [Leftover(training.name, "checkpoints", folder, "of another training") for folder in others]
