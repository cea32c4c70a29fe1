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
from aiayn.pipeline.kept import LOG, SUMMARY, WEIGHTS, Identity, KeptModel
from aiayn.pipeline.stage import STAMP, Job, Kind, Notes, StageSettings
from aiayn.pipeline.stages.common import UNNAMED_TOKENIZER, VOCABULARY
from aiayn.training import checkpoints
from aiayn.training.log import DEV_COLUMNS

if TYPE_CHECKING:
    from aiayn.training.job import Training


class TrainingSettings(StageSettings):
    not_in_recipe: ClassVar[set[str]] = {"machine", "kept", "model_recipe", "forced", "was_deleted"}

    model: ModelSettings
    train: TrainSettings
    task: Task = "translate"
    machine: MachineSettings
    kept: Path  # The folder of this run's finished models.
    # These three are filled in only when the job's settings are written.
    model_recipe: str = ""  # The recipe of the model that this training is for.
    # There are two ways of asking to retrain from scratch, even if a finished model matches.
    forced: bool = False  # With --forcerun. The earlier model stays in use until the new one is finished.
    was_deleted: bool = False  # By deleting the run's folder.

    def source_files(self) -> tuple[str, ...]:
        return architectures.source_files(self.model.architecture)


def identity_of(settings: TrainingSettings, inputs: dict[str, Path]) -> Identity:
    """The identity of this training. The inputs must already have their stamps."""
    encoded, vocabulary = stamps.read(inputs["encoded"]), stamps.read(inputs["vocabulary"])
    assert encoded and vocabulary
    parent = stamps.read(inputs["parent"]) if "parent" in inputs else None
    return Identity.of(TRAIN.version, encoded, vocabulary, settings.model, settings.train, parent)


def train(job: Job[TrainingSettings]) -> Notes:
    settings, identity = job.settings, identity_of(job.settings, job.inputs)
    is_first_node = torchrun.node_rank(job.port) == 0
    if is_first_node and settings.was_deleted:
        kept.retire(settings.kept, identity, settings.model_recipe)
    retrain = settings.forced or settings.was_deleted
    finished = None if retrain else kept.find(settings.kept, identity, settings.model_recipe)
    if not finished:
        _train_on_all_devices(job)
        # There is no summary if training paused at the time limit.
        if is_first_node and (job.folder / SUMMARY).exists():
            _keep_result(job, identity)
    elif is_first_node:
        _reuse(job, finished, identity)
    return Notes(trained=kept.Trained(identity=identity, settings=settings.in_recipe()).model_dump())


def _train_on_all_devices(job: Job[TrainingSettings]) -> None:
    settings = job.settings
    with gpus.claim(0 if settings.machine.device == "cpu" else settings.machine.gpus) as claimed:
        processes = len(claimed) or settings.machine.cpu_processes
        if processes > 1 or job.port:
            torchrun.start(job, settings.machine, processes)
        else:
            train_one_process(job)


def _keep_result(job: Job[TrainingSettings], identity: Identity) -> None:
    settings = job.settings
    averaged = kept.checkpoints_of(job.folder.parent, read_json(job.folder / SUMMARY))
    model = kept.add(settings.kept, job.folder, averaged, settings.model_recipe, identity, settings.in_recipe())
    folder = averaged[max(averaged)].parent
    if (folder / checkpoints.FORCED).exists():
        kept.retire(settings.kept, identity, settings.model_recipe, but=model)
        checkpoints.replace_others(folder, identity.checkpoint_keys)


def train_one_process(job: Job[TrainingSettings]) -> None:
    from aiayn.training import loop

    loop.train(_training(job))


def _training(job: Job[TrainingSettings]) -> "Training":
    import torch

    from aiayn.data.bpe import Vocabulary
    from aiayn.data.trees.vocabulary import TreeVocabulary
    from aiayn.training.job import Training

    torch.set_num_threads(job.threads)
    settings, vocabulary = job.settings, job.inputs["vocabulary"] / VOCABULARY
    identity, encoded = identity_of(settings, job.inputs), stamps.read(job.inputs["encoded"])
    assert encoded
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
        vocabulary=Vocabulary(vocabulary) if settings.task == "translate" else None,
        languages=tuple(encoded.settings["languages"]),
        tokenizer=encoded.settings.get("tokenizer", UNNAMED_TOKENIZER),
        parent=job.inputs["parent"] / WEIGHTS if "parent" in job.inputs else None,
        pause_at=job.pause_at,
        forced=settings.forced,
    )


def _reuse(job: Job[TrainingSettings], model: KeptModel, identity: Identity) -> None:
    """Fill the folder from a kept model, which was trained on the same pairs with the same settings."""
    settings, run = job.settings, job.folder.parent
    if model.record.identity and not model.record.identity.has_same_weights(identity):
        model = kept.with_fewer_checkpoints(model, settings.model_recipe, identity, settings.in_recipe())
    progress.say(f"{run.name}: no training is needed, since {model.folder} has this model")
    for name in (SUMMARY, LOG):
        if (model.folder / name).exists():
            copy_atomically(model.folder / name, job.folder / name)
    if model.record.identity and model.record.identity.dev != identity.dev:
        _measure_on_new_dev_set(job, model)
    model.mark_used(settings.model_recipe, identity)


def _measure_on_new_dev_set(job: Job[TrainingSettings], model: KeptModel) -> None:
    """Replace the recorded figures after the dev set has changed. Only the last or the best checkpoint is measured."""
    summary, perplexity = read_json(job.folder / SUMMARY), None
    step = kept.single_step(summary)
    last = model.checkpoint(step)
    if last:
        from aiayn.training import loop

        with gpus.claim(0 if job.settings.machine.device == "cpu" else 1):
            training = _training(job)
            perplexity = loop.dev_perplexity(training.trainer(), last, training.data)
    summary.pop("lowest", None)
    if job.settings.train.follows_dev:
        summary["chosen_on_another_dev_set"] = True
    write_json(job.folder / SUMMARY, summary | {"dev_perplexity": perplexity})
    if (job.folder / LOG).exists():
        _replace_dev_figures(job.folder / LOG, step, perplexity)


def _replace_dev_figures(log: Path, step: int, perplexity: float | None) -> None:
    heading, *rows = csv.reader(log.read_text(encoding="utf-8", errors="replace").splitlines() or [""])
    # The file has been saved in another layout, as by a spreadsheet.
    if not rows or not {"step", "dev_perplexity"} <= set(heading) or any(len(row) != len(heading) for row in rows):
        log.unlink()
        return
    rows = [["" if name in DEV_COLUMNS else cell for name, cell in zip(heading, row, strict=True)] for row in rows]
    for row in rows:
        if perplexity is not None and row[heading.index("step")] == str(step):
            row[heading.index("dev_perplexity")] = str(perplexity)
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
        "training/job.py",
        "training/step.py",
        "training/selection.py",
        "training/objective.py",
        "training/cross_entropy.py",
        "models/interface.py",
        "models/kernels.py",
        "data/batches.py",
        "data/length_batches.py",
    ),
    uses_model=True,
    costly=True,
)
