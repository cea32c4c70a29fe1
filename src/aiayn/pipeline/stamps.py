"""The stamp.json that a finished stage leaves in its folder: its recipe, and its files' checksums."""

import hashlib
import json
from collections.abc import Callable, Collection
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ValidationError

from aiayn import code_version, provenance
from aiayn.files import check_format, read_json, write_json
from aiayn.pipeline import caches
from aiayn.pipeline.stage import STAMP, Job, Kind, Notes

_FORMAT = 1


class FileFacts(BaseModel):
    bytes: int
    sha256: str

    @classmethod
    def of(cls, path: Path) -> "FileFacts":
        return cls(bytes=path.stat().st_size, sha256=caches.checksum(path))

    def match(self, path: Path, checksum: Callable[[Path], str] = caches.checksum) -> bool:
        return path.is_file() and path.stat().st_size == self.bytes and checksum(path) == self.sha256


class Stamp(BaseModel):
    format: int = _FORMAT
    rule: str
    version: int
    recipe: str
    settings: dict[str, Any]
    made_from: dict[str, str | None]  # The digest of each input.
    files: dict[str, FileFacts]
    digest: str  # One hash of the content of all the files.
    code: str = code_version.FIRST
    commit: str | None = None
    # The digest of every stage upstream, by recipe. They show a change even if the stages in between are deleted.
    upstream: dict[str, str] = {}
    trained: dict[str, Any] | None = None

    def damaged_files(
        self, folder: Path, checksum: Callable[[Path], str] = caches.checksum, only: Collection[str] | None = None
    ) -> list[Path]:
        """The files that are missing or changed. With `only`, just the files with those names are checked."""
        names = [name for name in self.files if only is None or name in only]
        return [folder / name for name in names if not self.files[name].match(folder / name, checksum)]


def write(job: Job[Any], kind: Kind[Any], recipe: str, inputs: dict[str, Stamp], notes: Notes) -> None:
    paths = [path for path in sorted(job.folder.glob("[!.]*")) if path.is_file()]
    if kind.keeps_folder:
        paths = [path for path in paths if path.name in kind.outputs]
    # log.csv gets no checksum, so that opening and saving it in a spreadsheet does not make the run stale.
    files = {path.name: FileFacts.of(path).model_dump() for path in paths if path.name not in (STAMP, "log.csv")}
    upstream: dict[str, str] = {}
    for read_from in inputs.values():
        upstream |= read_from.upstream | {read_from.recipe: read_from.digest}
    stamp = Stamp.model_validate(
        {
            "rule": kind.rule,
            "version": kind.version,
            "recipe": recipe,
            "settings": job.settings.in_recipe(),
            "made_from": {name: read_from.digest for name, read_from in inputs.items()},
            "files": files,
            "digest": hashlib.sha256(json.dumps(files).encode()).hexdigest(),
            "code": notes.code,
            "commit": provenance.commit() if kind.rule == "score" else None,
            "upstream": upstream,
            "trained": notes.trained,
        }
    )
    unused = {key for key in ("commit", "upstream", "trained") if not getattr(stamp, key)}
    write_json(job.folder / STAMP, stamp.model_dump(exclude=unused))


def read(folder: Path) -> Stamp | None:
    """Read a folder's stamp. Returns None if there is none, or if it cannot be read."""
    try:
        values = read_json(folder / STAMP)
        version = values["format"]
    except (FileNotFoundError, NotADirectoryError, ValueError, TypeError, KeyError):
        return None
    check_format(folder / STAMP, version, _FORMAT)
    try:
        return Stamp.model_validate(values)
    except ValidationError:
        return None


def digest(folder: Path) -> str | None:
    stamp = read(folder)
    return stamp.digest if stamp else None
