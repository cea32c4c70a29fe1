"""A cache under .snakemake/ for values that are slow to compute. It is always safe to delete."""

import json
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import TypeVar

from aiayn.files import SCRATCH, digest_of, sha256, write_atomically

_T = TypeVar("_T")
_SMALL_BYTES = 1_000_000  # Hashing a file this small is no slower than looking up its cached checksum.


def _path(question: object) -> Path:
    return SCRATCH / "caches" / f"{digest_of(question)[:32]}.json"


def cached(question: object, valid_for: object, answer: Callable[[], _T]) -> _T:
    """Return the value cached under the key `question`. If there is none, or `valid_for` has changed, call `answer`."""
    path = _path(question)
    with suppress(OSError, ValueError, TypeError):
        condition, value = json.loads(path.read_bytes())
        if condition == digest_of(valid_for):
            return value
    value = answer()
    with suppress(OSError):  # The folder may be read-only.
        path.parent.mkdir(parents=True, exist_ok=True)
        write_atomically(path, json.dumps([digest_of(valid_for), value]).encode())
    return value


def checksum(path: Path) -> str:
    """A file's SHA-256. A large file is read again only after something has written to it."""
    facts = path.stat()
    if facts.st_size <= _SMALL_BYTES:
        return sha256(path)
    # A program can reset a file's modification time (mtime), but not its status change time (ctime).
    signature = [facts.st_size, facts.st_ino, facts.st_mtime_ns, facts.st_ctime_ns]
    return cached(["sha256", str(path)], signature, lambda: sha256(path))


def fresh_checksum(path: Path) -> str:
    """A file's SHA-256, bypassing the cache. This also detects corruption that left the file's dates unchanged."""
    with suppress(OSError):
        _path(["sha256", str(path)]).unlink()
    return checksum(path)
