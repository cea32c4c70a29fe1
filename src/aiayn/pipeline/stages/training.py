"""The training stage (sections 5.2 to 5.4). It reuses a finished model if one matches."""

import csv
import io
from pathlib import Path
from typing import TYPE_CHECKING, ClassVar

from aiayn import progress
from aiayn.config.settings import MachineSettings, ModelSettings, Task, TrainSettings
from aiayn.devices import gpus
from aiayn.files import copy_atomically, read_json, write_atomically, write_json
from aiayn.models import architectures
from aiayn.pipeline import kept, stamps
from aiayn.pipeline.cluster import torchrun
from aiayn.pipeline.kept import LOG, SUMMARY, Identity, KeptModel
from aiayn.pipeline.stage import STAMP, Job, Kind, StageSettings
from aiayn.pipeline.stages.common import VOCABULARY
from aiayn.training import checkpoints

if TYPE_CHECKING:
    from aiayn.training.loop import Training


class TrainingSettings(StageSettings):
    not_in_recipe: ClassVar[set[str]] = {"machine", "kept", "model_recipe", "retrain"}

    model: ModelSettings
    train: TrainSettings
    task: Task = "translate"
    machine: MachineSettings
    kept: Path  # The folder of this run's finished models.
    # These two are filled in only when the job's settings are written.
    model_recipe: str = ""  # The recipe of the model that this training is for.
    retrain: bool = False  # The user has asked to retrain from scratch, even if a finished model matches.

    def source_files(self) -> tuple[str, ...]:
        return (architectures.source_file(self.model.architecture),)


def identity_of(settings: TrainingSettings, inputs: dict[str, Path]) -> Identity:
    """The identity of this training. The inputs must already have their stamps."""
    encoded, vocabulary = stamps.read(inputs["encoded"]), stamps.read(inputs["vocabulary"])
    assert encoded and vocabulary
    return Identity.of(TRAIN.version, encoded, vocabulary, settings.model, settings.train)


def train(job: Job[TrainingSettings]) -> None:
    settings = job.settings
    if torchrun.node_rank(job.port) == 0 and _reuse_finished(job):
        return
    if job.port and torchrun.node_rank(job.port) > 0 and _finished_model(job):
        return  # The first node reuses the finished model, so there is nothing to do here.
    with gpus.claim(0 if settings.machine.device == "cpu" else settings.machine.gpus) as claimed:
        processes = len(claimed) or settings.machine.cpu_processes
        if processes > 1 or job.port:
            torchrun.start(job, settings.machine, processes)
        else:
            train_one_process(job)
    # There is no summary if training paused at the time limit.
    if torchrun.node_rank(job.port) == 0 and (job.folder / SUMMARY).exists():
        run, identity = job.folder.parent, identity_of(settings, job.inputs)
        averaged = kept.checkpoints_of(run, read_json(job.folder / SUMMARY))
        kept.add(settings.kept, job.folder, averaged, settings.model_recipe, identity, settings.in_recipe())


def train_one_process(job: Job[TrainingSettings]) -> None:
    from aiayn.training import loop

    loop.train(_training(job))


def _training(job: Job[TrainingSettings]) -> "Training":
    import torch

    from aiayn.data.bpe import Vocabulary
    from aiayn.data.trees.vocabulary import TreeVocabulary
    from aiayn.training.loop import Training

    torch.set_num_threads(job.threads)
    settings, vocabulary = job.settings, job.inputs["vocabulary"] / VOCABULARY
    identity = identity_of(settings, job.inputs)
    return Training(
        run=job.folder.parent,
        data=job.inputs["encoded"],
        keys=identity.checkpoint_keys,
        dev=identity.dev,
        code=TRAIN.code_version(settings),
        vocab_size=len(Vocabulary(vocabulary)),
        model=settings.model,
        settings=settings.train,
        machine=settings.machine,
        trees=TreeVocabulary(vocabulary) if settings.task == "parse" else None,
        pause_at=job.pause_at,
    )


def _finished_model(job: Job[TrainingSettings]) -> KeptModel | None:
    settings = job.settings
    if settings.retrain:
        return None
    return kept.find(settings.kept, identity_of(settings, job.inputs), settings.model_recipe)


def _reuse_finished(job: Job[TrainingSettings]) -> bool:
    """Fill the folder from a kept model, if one was trained on the same pairs with the same settings."""
    settings, run = job.settings, job.folder.parent
    identity = identity_of(settings, job.inputs)
    if settings.retrain and kept.retire(settings.kept, identity, settings.model_recipe):
        for folder in checkpoints.folders_of(run / "checkpoints", identity.checkpoint_keys):
            (folder / checkpoints.RETIRED).touch()
    model = _finished_model(job)
    if not model:
        return False
    if model.record.identity and model.record.identity.steps != identity.steps:
        model = kept.with_fewer_checkpoints(model, settings.model_recipe, identity, settings.in_recipe())
    progress.say(f"{run.name}: no training is needed, since {model.folder} has this model")
    for name in (SUMMARY, LOG):
        if (model.folder / name).exists():
            copy_atomically(model.folder / name, job.folder / name)
    if model.record.identity and model.record.identity.dev != identity.dev:
        _measure_on_new_dev_set(job, model)
    return True


def _measure_on_new_dev_set(job: Job[TrainingSettings], model: KeptModel) -> None:
    """Replace the recorded perplexities after the dev set has changed. Only the last checkpoint's can be remeasured."""
    summary, perplexity = read_json(job.folder / SUMMARY), None
    last = model.checkpoint(summary["step"])
    if last:
        from aiayn.training import loop

        with gpus.claim(0 if job.settings.machine.device == "cpu" else 1):
            training = _training(job)
            perplexity = loop.dev_perplexity(training.trainer(), last, training.data)
    write_json(job.folder / SUMMARY, summary | {"dev_perplexity": perplexity})
    if (job.folder / LOG).exists():
        _replace_perplexities(job.folder / LOG, perplexity)


def _replace_perplexities(log: Path, last: float | None) -> None:
    heading, *rows = csv.reader(log.read_text(encoding="utf-8", errors="replace").splitlines() or [""])
    # The file has been saved in another layout, as by a spreadsheet.
    if not rows or heading[-1:] != ["dev_perplexity"]:
        log.unlink()
        return
    rows = [[*row[:-1], ""] for row in rows]
    rows[-1][-1] = "" if last is None else str(last)
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows([heading, *rows])
    write_atomically(log, text.getvalue().encode())


TRAIN = Kind(
    "train",
    "runs/{name}/training",
    TrainingSettings,
    train,
    outputs=(SUMMARY, STAMP),
    code=(
        "training/loop.py",
        "training/step.py",
        "training/objective.py",
        "models/interface.py",
        "models/kernels.py",
        "data/batches.py",
    ),
    uses_model=True,
    costly=True,
)
