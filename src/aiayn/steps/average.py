"""Average a training's checkpoints into a model folder (section 6.1)."""

from pathlib import Path

from aiayn.errors import InputError
from aiayn.files import copy_atomically, read_json
from aiayn.models import averaging
from aiayn.models.folder import save_model
from aiayn.pipeline import stamps
from aiayn.pipeline.stamps import FileFacts
from aiayn.pipeline.store import LOG, MODEL_FILES, SUMMARY, WEIGHTS, Entry, Identity, Store, single_step, steps_of
from aiayn.steps.common import CHARACTERS, Job, Notes
from aiayn.training.checkpoints import checkpoint_path


def run(job: Job, training: Path, vocabulary: Path, store: Path) -> Notes:
    with Store(store).lock():
        return _average(job, training, vocabulary, store)


def _average(job: Job, training: Path, vocabulary: Path, store: Path) -> Notes:
    settings, entry, stamp = job.settings, Store(store).copy_of(training.parent), stamps.required(training.parent)
    paths = _to_average(entry, settings.last) if entry else []
    if not (entry and paths):
        raise InputError(
            f"The checkpoints of {training.parents[1]} are not in {store}. If DVC has the model, "
            "`dvc checkout --force` restores it. To train again, pass --forcerun train."
        )
    characters = vocabulary.with_name(CHARACTERS)
    save_model(
        job.folder,
        averaging.average(paths),
        vocabulary,
        settings.model,
        settings.languages,
        settings.corpus,
        settings.tokenizer if settings.task == "translate" else "moses",
        read_json(characters)["source"] if characters.exists() else None,
        settings.reading.lowercase_and_tokenize,
    )
    for path in filter(Path.exists, (training, training.with_name(LOG))):
        copy_atomically(path, job.folder / path.name)
    if settings.last:
        return Notes()
    if WEIGHTS not in entry.record.files:
        _store_in_place_of_checkpoints(entry, job.folder)
    return Notes(Identity.model_validate(stamp.stored))


def _to_average(entry: Entry, last_alone: bool) -> list[Path]:
    if last_alone:
        return [path for path in [entry.single_checkpoint()] if path]
    if WEIGHTS in entry.record.files:
        return [entry.folder / WEIGHTS]
    return [checkpoint_path(entry.folder, step) for step in steps_of(read_json(entry.folder / SUMMARY))]


def _store_in_place_of_checkpoints(entry: Entry, model: Path) -> None:
    """The last or the best checkpoint stays, unless it is the whole model. Table 3 and a new dev set need it."""
    for name in MODEL_FILES:
        copy_atomically(model / name, entry.folder / name)
        entry.record.files[name] = FileFacts.of(entry.folder / name)
    summary = read_json(entry.folder / SUMMARY)
    others = [step for step in steps_of(summary) if step != single_step(summary)]
    spent = [checkpoint_path(entry.folder, step) for step in others or steps_of(summary)]
    for path in spent:
        del entry.record.files[path.name]
    entry.save()
    for path in spent:
        path.unlink()
