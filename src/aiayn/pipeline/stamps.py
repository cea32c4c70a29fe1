"""The stamp.json beside each output, and the one test of whether that output is current. No file's date counts."""

import hashlib
import json
import os
from collections.abc import Callable, Collection, Iterable, Mapping
from enum import StrEnum
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ValidationError

from aiayn.errors import InputError
from aiayn.files import check_format, read_json, write_json
from aiayn.pipeline import caches, changes
from aiayn.pipeline.layout import Output
from aiayn.pipeline.settings import COSTLY, revision

STAMP = "stamp.json"
FORMAT = 2


class FileFacts(BaseModel):
    bytes: int
    sha256: str

    @classmethod
    def of(cls, path: Path) -> "FileFacts":
        return cls(bytes=path.stat().st_size, sha256=caches.checksum(path))

    def match(self, path: Path, checksum: Callable[[Path], str] = caches.checksum) -> bool:
        return path.is_file() and path.stat().st_size == self.bytes and checksum(path) == self.sha256


class Stamp(BaseModel):
    """Its paths are relative to its own folder, so that results can be moved."""

    format: int = FORMAT
    settings: dict[str, Any]
    revisions: dict[str, int] = {}  # Of its step, and of each step before it.
    files: dict[str, FileFacts]
    sources: dict[str, str] = {}  # The digest of each folder that it came from, however far back.
    commit: str | None = None
    stored: dict[str, Any] | None = None  # What identifies it in the store, if it is costly to make.

    @property
    def digest(self) -> str:
        """One checksum for the content of all its files."""
        return hashlib.sha256(json.dumps(self.model_dump(include={"files"})["files"]).encode()).hexdigest()

    def damaged_files(
        self, folder: Path, checksum: Callable[[Path], str] = caches.checksum, only: Collection[str] | None = None
    ) -> list[Path]:
        """The files that are missing or changed. With `only`, just the files with those names are checked."""
        paths = {joined(folder, name): facts for name, facts in self.files.items() if only is None or name in only}
        return [path for path, facts in paths.items() if not facts.match(path, checksum)]

    def earlier_revisions(self) -> list[str]:
        """The steps behind it whose revision is no longer the one that ran."""
        return [step for step, number in self.revisions.items() if number != revision(step)]

    def save(self, folder: Path) -> None:
        write_json(folder / STAMP, self.model_dump(exclude_none=True))


def joined(folder: Path, name: str) -> Path:
    return Path(os.path.normpath(folder / name))


def read(folder: Path) -> Stamp | None:
    """A folder's stamp, or None if it has none that can be read."""
    try:
        values = read_json(folder / STAMP)
        version = values["format"]
    except (FileNotFoundError, NotADirectoryError, ValueError, TypeError, KeyError):
        return None
    if version not in range(1, FORMAT):  # upgrade.py converts those.
        check_format(folder / STAMP, version, FORMAT)
    try:
        return Stamp.model_validate(values)
    except ValidationError:
        return None


def required(folder: Path) -> Stamp:
    if stamp := read(folder):
        return stamp
    raise InputError(f"{folder} has no {STAMP}, so the step that fills it has not finished.")


def sources_of(folder: Path, inputs: Mapping[Path, Stamp]) -> dict[str, str]:
    """What an output in `folder` came from: its inputs, and all that they came from."""
    found = {joined(path, name): digest for path, stamp in inputs.items() for name, digest in stamp.sources.items()}
    found |= {path: stamp.digest for path, stamp in inputs.items()}
    return {os.path.relpath(path, folder): digest for path, digest in found.items()}


class Reason(StrEnum):
    """Why an output is not current."""

    MISSING = "missing"
    SETTINGS = "settings changed"
    DAMAGED = "files damaged"
    INPUT = "inputs changed"
    CODE = "code changed"


class Stamps:
    """A suite's stamps at one moment. The workflow, `status` and the report all ask this what is current."""

    def __init__(self, outputs: Mapping[Path, Output], verify: bool = False) -> None:
        self._outputs = outputs
        self._checksum = caches.fresh_checksum if verify else caches.checksum
        self._stamps: dict[Path, Stamp | None] = {}
        self._digests: dict[Path, str | None] = {}
        self._reasons: dict[Path, Reason | None] = {}

    def of(self, folder: Path) -> Stamp | None:
        if folder not in self._stamps:
            self._stamps[folder] = read(folder)
        return self._stamps[folder]

    def is_current(self, output: Output) -> bool:
        return self.reason(output) is None

    def reason(self, output: Output) -> Reason | None:
        if output.folder not in self._reasons:
            self._reasons[output.folder] = None  # Stamps from different times may name each other as sources.
            self._reasons[output.folder] = self._judge(output)
        return self._reasons[output.folder]

    def _judge(self, output: Output) -> Reason | None:
        stamp, folder = self.of(output.folder), output.folder
        if not stamp:
            return Reason.DAMAGED if (folder / STAMP).exists() else Reason.MISSING
        if not any((folder / name).exists() for name in stamp.files):
            return Reason.MISSING
        if stamp.format != FORMAT or stamp.settings != output.deciding:
            return Reason.SETTINGS
        if stamp.damaged_files(folder, self._checksum):
            return Reason.DAMAGED
        if set(stamp.earlier_revisions()) - set(COSTLY):
            return Reason.CODE
        if any(self._has_changed(joined(folder, name), digest) for name, digest in stamp.sources.items()):
            return Reason.INPUT
        return None

    def _has_changed(self, source: Path, digest: str) -> bool:
        """A source that has been deleted makes nothing stale."""
        if source not in self._digests:
            stamp = self.of(source)
            # A source is a single file only where a user has given a rule another input.
            self._digests[source] = stamp.digest if stamp else self._checksum(source) if source.is_file() else None
        is_stale = source in self._outputs and self.reason(self._outputs[source]) not in (None, Reason.MISSING)
        return is_stale or self._digests[source] not in (None, digest)

    def causes(self, outputs: Iterable[Output]) -> list[str]:
        """Why these outputs are stale, in words."""
        return list(dict.fromkeys(cause for output in outputs for cause in self._causes(output)))

    def _causes(self, output: Output) -> list[str]:
        stamp, folder = self.of(output.folder), output.folder
        match self.reason(output):
            case Reason.SETTINGS if stamp and stamp.format != FORMAT:
                return ["an earlier release made it, from other settings or by other code"]
            case Reason.SETTINGS if stamp:
                return changes.in_words(stamp.settings, output.deciding)
            case Reason.DAMAGED:
                return [f"{stamp.damaged_files(folder)[0] if stamp else folder / STAMP} is missing or damaged"]
            case Reason.CODE if stamp:
                return [f"{step} has a new revision" for step in stamp.earlier_revisions() if step not in COSTLY]
            case Reason.INPUT if stamp:
                sources = (self._outputs.get(joined(folder, name)) for name in stamp.sources)
                at_fault = [each for each in sources if each and self.reason(each) != Reason.INPUT]
                return self.causes(at_fault) or ["an input has been made anew"]
        return []
