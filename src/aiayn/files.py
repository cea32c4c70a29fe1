"""What all stored files share: atomic writes, checksums and format versions."""

import hashlib
import json
import os
import shutil
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from aiayn.errors import InputError

PACKAGE = Path(__file__).resolve().parent  # Under `--sdm conda`, it is imported through a symbolic link.
# The folder with the Snakefile and config.yaml: inside the package in a wheel, and the repository's root in a checkout.
PACKAGED = PACKAGE / "_packaged" if (PACKAGE / "_packaged").is_dir() else PACKAGE.parents[1]
SCRATCH = Path(".snakemake/aiayn")  # Logs, locks and caches. Nothing in it is a result.
TENSORS_FORMAT = 1  # The format version of every .safetensors file.


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a path to write to, which then replaces `path`. A crash leaves either the old content or the new."""
    partial = path.with_name(f".{path.name}.partial")
    yield partial
    with partial.open("rb") as file:
        os.fsync(file.fileno())
    partial.replace(path)


def write_atomically(path: Path, content: bytes) -> None:
    with replacing(path) as partial:
        partial.write_bytes(content)


def copy_atomically(source: Path, path: Path) -> None:
    """Copy by replacing `path`, never by writing into it, since it may be a link into DVC's cache."""
    with replacing(path) as partial:
        shutil.copyfile(source, partial)


def link_or_copy(source: Path, path: Path) -> None:
    """Make a hard link, which takes no disk space, or a copy if the file system does not support links."""
    try:
        path.hardlink_to(source.resolve())
    except OSError:
        copy_atomically(source, path)


def write_json(path: Path, value: object) -> None:
    write_atomically(path, (json.dumps(value, indent=2) + "\n").encode())


def read_json(path: Path) -> dict[str, Any]:
    return dict(json.loads(path.read_bytes()))


def digest_of(value: object) -> str:
    """The SHA-256 of a value's JSON."""
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()


def sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def joined_sha256(paths: Iterable[Path], checksum: Callable[[Path], str] = sha256) -> str:
    """One checksum for the content of several files, in order."""
    return hashlib.sha256("".join(map(checksum, paths)).encode()).hexdigest()


def size_text(count: float) -> str:
    return f"{count / 1e9:,.1f} GB" if count >= 1e9 else f"{count / 1e6:,.1f} MB"


def check_format(path: Path, found: object, known: int) -> None:
    if found != known:
        raise InputError(f"{path} has format {found}, and this aiayn reads format {known}. Upgrade aiayn.")
