"""Averaging a training's last checkpoints into the model folder (section 6.1)."""

from pathlib import Path
from typing import ClassVar

from aiayn.config.settings import ModelSettings, Tokenizer
from aiayn.errors import InputError
from aiayn.files import copy_atomically, read_json
from aiayn.pipeline import kept, stamps
from aiayn.pipeline.kept import LOG, MODEL_FILES, SUMMARY, WEIGHTS, KeptModel
from aiayn.pipeline.stage import STAMP, Job, Kind, Notes, StageSettings
from aiayn.pipeline.stages.common import CHARACTERS, UNNAMED_TOKENIZER, VOCABULARY, Languages


class AverageSettings(StageSettings):
    not_in_recipe: ClassVar[set[str]] = {"kept", "lowercase_and_tokenize"}

    model: ModelSettings
    corpus: str
    languages: Languages
    tokenizer: Tokenizer = UNNAMED_TOKENIZER
    lowercase_and_tokenize: bool = False  # It reaches the recipe through that of the cleaned text.
    last: bool = False  # Use only the last checkpoint, as Table 3 does.
    kept: Path


def average(job: Job[AverageSettings]) -> Notes:
    """Average the checkpoints that training left in kept/, and write the model folder.

    The averaged model is also stored in kept/, where it replaces all checkpoints but the last.
    """
    from aiayn.models import averaging
    from aiayn.models.folder import save_model

    settings, training = job.settings, job.inputs["training"]
    source = kept.of_training(settings.kept, read_json(training / SUMMARY))
    code = AVERAGE.code_version(settings)
    if source and not settings.last and WEIGHTS in source.record.files and source.record.averaged_by != code:
        source = _with_checkpoints_again(source, training) or source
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
        job.folder,
        weights,
        vocabulary,
        settings.model,
        settings.languages,
        settings.corpus,
        settings.tokenizer,
        seen,
        settings.lowercase_and_tokenize,
    )
    for name in (SUMMARY, LOG):
        (job.folder / name).unlink(missing_ok=True)
        if (training / name).exists():
            copy_atomically(training / name, job.folder / name)
    if not settings.last and WEIGHTS not in source.record.files:
        source.replace_checkpoints_by(job.folder, code)
    of_training = stamps.read(training)
    assert of_training
    return Notes(code if settings.last else source.record.averaged_by, of_training.trained)


def _checkpoints_on_disk(folder: Path) -> dict[int, Path] | None:
    """The checkpoints that the training.json in `folder` lists, or None if any of them is missing."""
    files = kept.checkpoints_of(folder.parent, read_json(folder / SUMMARY))
    return files if all(path.is_file() for path in files.values()) else None


def _with_checkpoints_again(model: KeptModel, training: Path) -> KeptModel | None:
    """Put the checkpoints into a new folder in kept/, so that a changed version of the code can average them again."""
    files, record = _checkpoints_on_disk(training), model.record
    if not files:
        return None
    root, recipe = model.folder.parent, record.recipes[-1]
    return kept.add(root, model.folder, files, recipe, record.identity, record.settings, names=(SUMMARY, LOG))


AVERAGE: Kind[AverageSettings] = Kind(
    "average",
    "runs/{name}/model",
    AverageSettings,
    average,
    outputs=(*MODEL_FILES, SUMMARY, STAMP),
    code=("models/averaging.py",),
    can_be_redone=lambda folder, settings: settings.last or bool(_checkpoints_on_disk(folder)),
    keeps_folder=True,
)
