"""Averaging a training's last checkpoints into the model folder (section 6.1)."""

from pathlib import Path
from typing import ClassVar

from aiayn.config.settings import ModelSettings, Tokenizer
from aiayn.errors import InputError
from aiayn.files import copy_atomically, read_json
from aiayn.pipeline import kept
from aiayn.pipeline.kept import LOG, MODEL_FILES, SUMMARY, WEIGHTS
from aiayn.pipeline.stage import STAMP, Job, Kind, StageSettings
from aiayn.pipeline.stages.common import CHARACTERS, UNNAMED_TOKENIZER, VOCABULARY, Languages


class AverageSettings(StageSettings):
    not_in_recipe: ClassVar[set[str]] = {"kept"}

    model: ModelSettings
    corpus: str
    languages: Languages
    tokenizer: Tokenizer = UNNAMED_TOKENIZER
    last: bool = False  # Take the last checkpoint alone, as Table 3 does.
    kept: Path


def average(job: Job[AverageSettings]) -> None:
    """The training left its checkpoints in a kept folder. Their mean goes there too, and takes their place."""
    from aiayn.models import averaging
    from aiayn.models.folder import save_model

    settings, training = job.settings, job.inputs["training"]
    summary = read_json(training / SUMMARY)
    source = kept.of_training(settings.kept, summary)
    paths = source.to_average(settings.last) if source else None
    if not source or not paths:
        run = training.parent
        raise InputError(
            f"The checkpoints of {run} are gone, so there is nothing to average. If DVC has the model, "
            f"`dvc checkout --force {run}` restores it. To train again, delete {run}."
        )
    weights, vocabulary = averaging.average(paths), job.inputs["vocabulary"] / VOCABULARY
    characters = job.inputs["vocabulary"] / CHARACTERS
    seen = read_json(characters)["source"] if characters.exists() else None
    save_model(
        job.folder, weights, vocabulary, settings.model, settings.languages, settings.corpus, settings.tokenizer, seen
    )
    for name in (SUMMARY, LOG):
        (job.folder / name).unlink(missing_ok=True)
        if (training / name).exists():
            copy_atomically(training / name, job.folder / name)
    if not settings.last and WEIGHTS not in source.record.files:
        source.replace_checkpoints_by(job.folder)


AVERAGE = Kind(
    "average",
    "runs/{name}/model",
    AverageSettings,
    average,
    outputs=(*MODEL_FILES, SUMMARY, STAMP),
    code=("models/averaging.py",),
    keeps_folder=True,
)
