"""Train (sections 5.2 to 5.4), unless the store has the model. A saved state there is resumed."""

import os
from contextlib import nullcontext
from pathlib import Path
from typing import TYPE_CHECKING

from aiayn import locks, progress
from aiayn.devices import gpus
from aiayn.files import copy_atomically, read_json, write_json
from aiayn.pipeline import job_files
from aiayn.pipeline.cluster import torchrun
from aiayn.pipeline.settings import revision
from aiayn.pipeline.store import LOG, SUMMARY, Entry, Finished, Identity, Record, Store, single_step, steps_of
from aiayn.steps.common import Job, Notes
from aiayn.training import checkpoints

if TYPE_CHECKING:
    from aiayn.training.job import Training


def run(job: Job, pairs: Path, vocabulary: Path, parent: Path | None, store: Path) -> Notes | None:
    settings, kept = job.settings, Store(store)
    name = os.path.relpath(job.folder.parent, store.parent / "runs")
    identity = Identity.of(settings, pairs.parent, vocabulary.parent, parent and parent.parent)

    def training() -> "Training":
        return _training(job, name, identity, kept, pairs.parent, vocabulary, parent)

    if torchrun.is_a_rank(job.arguments):
        _train_here(training())
        return None
    is_first_node, saved = torchrun.node_rank(job.port) == 0, kept.checkpoints / identity.key
    # An equal run may be training. This one then waits, and finds its model.
    with locks.wait_for_lock(job_files.lock_path(saved), saved) if is_first_node else nullcontext():
        with kept.lock():
            found = kept.look_up(identity, settings, name)
        if not isinstance(found, Finished):
            with gpus.reserve(0 if settings.machine.device == "cpu" else settings.machine.gpus) as reserved:
                processes = len(reserved) or settings.machine.cpu_processes
                if processes > 1 or job.port:
                    torchrun.start(job.arguments, settings.machine, processes, job.threads, job.port)
                else:
                    _train_here(training())
        if not is_first_node or not (isinstance(found, Finished) or (job.folder / SUMMARY).exists()):
            return None
        with kept.lock():
            entry = (
                _restore(job, kept, found.entry, identity)
                if isinstance(found, Finished)
                else _keep(job, kept, identity)
            )
            entry.mark_used(name)
    if isinstance(found, Finished):
        progress.say(f"{name}: no training is needed, since {entry.folder} has this model")
    if entry.record.identity and entry.record.identity.dev not in ("", identity.dev):
        _measure_on_new_dev_set(job, entry, training())
    return Notes(identity, entry.record.revision)


def _training(
    job: Job, name: str, identity: Identity, store: Store, data: Path, vocabulary: Path, parent: Path | None
) -> "Training":
    """torch is imported only here, so that a look-up is quick."""
    import torch

    from aiayn.data.bpe import Vocabulary
    from aiayn.data.trees.vocabulary import TreeVocabulary
    from aiayn.training.job import Training

    torch.set_num_threads(job.threads)
    settings = job.settings
    return Training(
        name=name,
        folder=job.folder,
        checkpoints=store.checkpoints,
        data=data,
        keys=identity.keys,
        dev=identity.dev,
        revision=revision("train"),
        vocab_size=len(Vocabulary(vocabulary)),
        model=settings.model,
        settings=settings.train,
        machine=settings.machine,
        trees=TreeVocabulary(vocabulary) if settings.task == "parse" else None,
        vocabulary=Vocabulary(vocabulary) if settings.task == "translate" else None,
        languages=settings.languages,
        tokenizer=settings.tokenizer,
        parent=parent,
        pause_at=job.pause_at,
        forced=settings.forced,
    )


def _train_here(training: "Training") -> None:
    from aiayn.training import loop

    loop.train(training)


def _keep(job: Job, store: Store, identity: Identity) -> Entry:
    summary = read_json(job.folder / SUMMARY)
    averaged = [store.root / name for name in summary["checkpoints"]]
    earliest = min(start.get("revision", 1) for start in summary["sittings"])
    record = Record(identity=identity, settings=job.settings.deciding(), revision=earliest)
    entry = store.add(
        record, (job.folder / SUMMARY, job.folder / LOG), dict(zip(steps_of(summary), averaged, strict=True))
    )
    if (averaged[-1].parent / checkpoints.FORCED).exists():
        checkpoints.replace_others(averaged[-1].parent, identity.keys)
    return entry


def _restore(job: Job, store: Store, entry: Entry, identity: Identity) -> Entry:
    summary, own, last = read_json(entry.folder / SUMMARY), entry.record.identity, entry.single_checkpoint()
    if (entry.folder / LOG).exists():
        copy_atomically(entry.folder / LOG, job.folder / LOG)
    if not own or not last or own.averages_as(identity):
        copy_atomically(entry.folder / SUMMARY, job.folder / SUMMARY)
        return entry
    # The stored model is an average, and this run wants one of its checkpoints alone.
    step = single_step(summary)
    path = checkpoints.checkpoint_path(Path(summary["checkpoints"][-1]).parent, step)
    write_json(job.folder / SUMMARY, summary | {"checkpoints": [path.as_posix()]})
    as_measured = identity.model_copy(update={"dev": own.dev})
    record = Record(identity=as_measured, settings=job.settings.deciding(), revision=entry.record.revision)
    return store.copy_of(job.folder) or store.add(record, (job.folder / SUMMARY, job.folder / LOG), {step: last})


def _measure_on_new_dev_set(job: Job, entry: Entry, training: "Training") -> None:
    """Give the last or the best checkpoint's perplexity on today's dev set. The log stays as training wrote it."""
    from aiayn.training import loop

    summary, last = read_json(job.folder / SUMMARY), entry.single_checkpoint()
    with gpus.reserve(0 if job.settings.machine.device == "cpu" else 1):
        summary["dev_perplexity"] = loop.dev_perplexity(training.trainer(), last, training.data) if last else None
    summary.pop("lowest", None)
    if job.settings.train.follows_dev:
        summary["chosen_on_another_dev_set"] = True
    write_json(job.folder / SUMMARY, summary | {"logged_on_another_dev_set": True})
