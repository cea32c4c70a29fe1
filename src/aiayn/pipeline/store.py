"""The store, results/SUITE/kept/: finished and half-finished trainings, and the trees on which two parsers agreed.

Each lies under a key made from the content of what it read, so any run that needs it finds it. Snakemake deletes a
rule's outputs and DVC replaces runs/, but neither touches this folder. Only `aiayn clean` removes anything from it.
"""

import json
import time
import uuid
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import filelock
from pydantic import BaseModel, Field, ValidationError

from aiayn.files import check_format, copy_atomically, digest_of, link_or_copy, read_json, write_json
from aiayn.pipeline import job_files, stamps
from aiayn.pipeline.settings import Settings
from aiayn.pipeline.stamps import FileFacts
from aiayn.training import checkpoints, selection

RECORD, SUMMARY, LOG, WEIGHTS = "kept.json", "training.json", "log.csv", "model.safetensors"
MODEL_FILES = (WEIGHTS, "config.json", "vocabulary.model")
FORMAT = 2


class Identity(BaseModel):
    """What decides a stored result. Agreed trees have only a key."""

    key: str  # A hash of the training pairs, the vocabulary, any parent, and the settings that decide the weights.
    steps: list[int] = []  # The checkpoints that are averaged or, if the dev set chooses those, the last step.
    # Only if the dev set chooses them: how many it chooses, and the patience.
    chosen: int | None = None
    patience: int | None = None
    dev: str = ""  # A hash of the dev set, which affects the perplexities in the log but not the weights.
    earlier_keys: list[str] = Field(default=[], exclude=True)  # Those that earlier releases gave the same training.

    @classmethod
    def of(cls, settings: Settings, encoded_in: Path, vocabulary_in: Path, parent_in: Path | None = None) -> "Identity":
        """That of a training on the data in these folders."""
        encoded, vocabulary = stamps.required(encoded_in), stamps.required(vocabulary_in)
        parent = stamps.required(parent_in) if parent_in else None

        def of_split(split: str) -> list[str]:
            return [facts.sha256 for name, facts in sorted(encoded.files.items()) if name.startswith(f"{split}.")]

        model, train, start = settings.model, settings.train, [parent.files[WEIGHTS].sha256] if parent else []
        pairs = digest_of([1, of_split("train"), vocabulary.files["vocabulary.model"].sha256, *start])
        all_splits = json.dumps([1, encoded.digest, vocabulary.digest, *start])
        return cls(
            key=checkpoints.key_of(pairs, model.without_ignored(), train),
            steps=[train.steps] if train.follows_dev else selection.averaged_steps(train, []),
            chosen=train.average_last if train.follows_dev else None,
            patience=train.patience,
            dev=digest_of(of_split("dev"))[:16],
            earlier_keys=[checkpoints.key_of(data, model, train) for data in (pairs, all_splits)],
        )

    @property
    def keys(self) -> list[str]:
        return list(dict.fromkeys([self.key, *self.earlier_keys]))

    def averages_as(self, other: "Identity") -> bool:
        return (self.steps, self.chosen, self.patience) == (other.steps, other.chosen, other.patience)


class Record(BaseModel):
    format: int = FORMAT
    identity: Identity | None  # None for the weights of a damaged model folder, which are never restored.
    settings: dict[str, Any]
    files: dict[str, FileFacts] = {}
    revision: int = 1  # Of the step that made it.
    used: dict[str, float] = {}  # When each run last had it as its model.


@dataclass
class Entry:
    folder: Path
    record: Record

    def save(self) -> None:
        write_json(self.folder / RECORD, self.record.model_dump())

    def mark_used(self, run: str) -> None:
        self.record = Record.model_validate(read_json(self.folder / RECORD))  # Another job may have averaged it.
        self.record.used[run] = time.time()
        self.save()

    def is_intact(self) -> bool:
        return all(facts.match(self.folder / name) for name, facts in self.record.files.items())

    def single_checkpoint(self) -> Path | None:
        """The weights of the last step or, if the dev set chose one, of the best."""
        summary = read_json(self.folder / SUMMARY)
        path = checkpoints.checkpoint_path(self.folder, single_step(summary))
        if path.name in self.record.files:
            return path
        return self.folder / WEIGHTS if WEIGHTS in self.record.files and len(summary["checkpoints"]) == 1 else None

    def fits(self, wanted: Identity) -> bool:
        own = self.record.identity
        if not own or own.key not in wanted.keys or not self.is_intact():
            return False
        ends_alike = (own.steps[-1:], own.patience) == (wanted.steps[-1:], wanted.patience)
        takes_one = (wanted.chosen or len(wanted.steps)) == 1
        return own.averages_as(wanted) or (ends_alike and takes_one and bool(self.single_checkpoint()))


@dataclass(frozen=True)
class Finished:
    entry: Entry


@dataclass(frozen=True)
class Resumable:
    folder: Path
    step: int  # The steps up to this one are trained.


class Nothing:
    pass


def steps_of(summary: dict[str, Any]) -> list[int]:
    """The steps that a training.json lists for averaging."""
    return [int(Path(name).stem.removeprefix("step-")) for name in summary["checkpoints"]]


def single_step(summary: dict[str, Any]) -> int:
    return int(summary.get("best_step") or steps_of(summary)[-1])


def name_of(folder: Path) -> str:
    """What tells this result from another one with the same key. A new dev set does not change it."""
    if not (folder / SUMMARY).exists():
        return FileFacts.of(folder / "train.symbols").sha256[:8]
    summary = read_json(folder / SUMMARY)
    return digest_of([summary[key] for key in ("checkpoints", "seconds", "sittings")])[:8]


class Store:
    def __init__(self, root: Path, runs: Path | None = None) -> None:
        """With `runs`, it also finds the results there that it has no copy of yet, as after `dvc pull`."""
        self.root, self.checkpoints, self._runs = root, root / "checkpoints", runs

    def lock(self) -> filelock.BaseFileLock:
        """Held while an entry is read or changed, since equal runs and RUN/last share one."""
        job_files.of(self.root).mkdir(parents=True, exist_ok=True)
        return filelock.FileLock(job_files.lock_path(self.root), preserve_lock_file=True)

    def entries(self, pattern: str = "[!.]*") -> list[Entry]:
        """An entry's folder is named KEY-NAME."""
        found = []
        for path in sorted(self.root.glob(f"{pattern}/{RECORD}")):
            with suppress(json.JSONDecodeError, UnicodeDecodeError, ValidationError):
                values = read_json(path)
                check_format(path, values.get("format"), FORMAT)
                found.append(Entry(path.parent, Record.model_validate(values)))
        return found

    @cached_property
    def in_runs(self) -> dict[str, Entry]:
        """The models and agreed trees that lie in the runs' folders, by the name of their run."""
        found = {}
        for folder in (*self._runs.glob("**/model/"), *self._runs.glob("*/*/agreed/")) if self._runs else ():
            stamp = stamps.read(folder)
            if self._runs and stamp and stamp.stored:
                identity = Identity.model_validate(stamp.stored)
                revision = stamp.revisions["train" if folder.name == "model" else "agree_on_trees"]
                record = Record(identity=identity, settings=stamp.settings, files=stamp.files, revision=revision)
                found[folder.parent.relative_to(self._runs).as_posix()] = Entry(folder, record)
        return found

    def finished(self, wanted: Identity, run: str) -> Entry | None:
        """If several fit, it is the one that this run had last, or else the one that any run had last."""
        stored = [entry for key in wanted.keys for entry in self.entries(f"{key}-*")]
        fitting = [entry for entry in (*stored, *self.in_runs.values()) if entry.fits(wanted)]

        def recency(entry: Entry) -> tuple[float, float]:
            return entry.record.used.get(run, 0), max(entry.record.used.values(), default=0)

        return max(fitting, key=recency, default=None)

    def look_up(self, wanted: Identity, settings: Settings, run: str) -> Finished | Resumable | Nothing:
        """Where a training would start. A forced one resumes only itself."""
        if not settings.forced and (entry := self.finished(wanted, run)):
            return Finished(entry)
        folder, progress = checkpoints.find(self.checkpoints, wanted.keys, settings.train, settings.forced)
        if progress.step >= selection.last_step(settings.train, progress.log):
            return Resumable(folder, settings.train.steps)
        return Resumable(folder, progress.step) if progress.step else Nothing()

    def copy_of(self, folder: Path) -> Entry | None:
        """The entry that holds the same training, or the same trees, as this folder."""
        return next(filter(Entry.is_intact, self.entries(f"*-{name_of(folder)}*")), None)

    def add(self, record: Record, files: Iterable[Path], links: Mapping[int, Path] = {}) -> Entry:
        """Store copies of those `files` that exist, and links to the checkpoints of some steps."""
        partial = self.root / f".{uuid.uuid4().hex}.partial"
        partial.mkdir(parents=True)
        for path in filter(Path.is_file, files):
            copy_atomically(path, partial / path.name)
        for step, path in links.items():
            link_or_copy(path, checkpoints.checkpoint_path(partial, step))
        record.files = {path.name: FileFacts.of(path) for path in sorted(partial.iterdir()) if path.name != LOG}
        Entry(partial, record).save()
        return Entry(partial.rename(self.new_folder(record, partial)), record)

    def new_folder(self, record: Record, content: Path) -> Path:
        folder = self.root / (f"{record.identity.key}-{name_of(content)}" if record.identity else "damaged")
        while folder.exists():
            folder = folder.with_name(f"{folder.name}-{uuid.uuid4().hex[:4]}")
        return folder

    def adopt(self, run: str, found: Entry, checkpoint: Path | None = None) -> None:
        """Store a result that lies in a run's folder, with its last checkpoint, before Snakemake can delete it."""
        folder, record = found.folder, found.record.model_copy()
        if not found.is_intact():
            weights = FileFacts.of(folder / WEIGHTS) if (folder / WEIGHTS).is_file() else None
            if weights and all(entry.record.files.get(WEIGHTS) != weights for entry in self.entries()):
                record.identity, record.used = None, {run: time.time()}
                self.add(record, (folder / name for name in MODEL_FILES))
            return
        entry, last = self.copy_of(folder), folder.parent / "last/model"
        if not entry:
            of_last = stamps.read(last)
            if of_last and not of_last.damaged_files(last) and of_last.files[SUMMARY] == record.files.get(SUMMARY):
                checkpoint = last / WEIGHTS
            links = {single_step(read_json(folder / SUMMARY)): checkpoint} if checkpoint else {}
            entry = self.add(record, (folder / name for name in (*record.files, LOG)), links)
        # After `dvc checkout`, the run is back at this result, unless a later training is waiting to be averaged.
        training = stamps.read(folder.with_name("training"))
        is_superseded = training and training.files.get(SUMMARY) != record.files.get(SUMMARY)
        preferred = entry.record.identity and Store(self.root).finished(entry.record.identity, run)
        if not is_superseded and (run not in entry.record.used or preferred != entry):
            entry.mark_used(run)
