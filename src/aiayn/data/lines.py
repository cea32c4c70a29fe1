"""The one reader of text: every corpus, reference and line of standard input comes through it."""

import gzip
import tarfile
import unicodedata
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack
from dataclasses import dataclass
from io import BufferedIOBase
from itertools import islice, zip_longest
from pathlib import Path, PurePosixPath
from typing import TypeVar

from aiayn.errors import InputError

T = TypeVar("T")
UNREADABLE = "\0"  # Stands for a line that is not text, where the caller has asked to go on past those.
_MAX_BYTES = 10_000_000  # Of a line, so that a file with no line feeds is not read whole. Sentences have lower limits.


@dataclass(frozen=True)
class Member:
    """A file inside a tar archive. It is read in place, and nothing is ever unpacked to disk."""

    archive: Path
    name: str

    def __str__(self) -> str:
        return f"{self.archive}, member {self.name}"


Text = Path | Member


def compose(text: str) -> str:
    """Drop byte-order marks, and compose accents."""
    return unicodedata.normalize("NFC", text.replace("\ufeff", ""))


def normalize(text: str) -> str:
    """`compose`, and make each run of any white space one space."""
    return " ".join(compose(text).split())


def _decode(line: bytes, name: object, number: int, tidy: Callable[[str], str] = normalize) -> str:
    if number == 1 and not line.endswith(b"\n") and b"\r" in line.strip() and b"\0" not in line:
        raise InputError(f"{name}, line 1: its lines end in CR alone. Save the text with LF or CRLF line endings.")
    if len(line) > _MAX_BYTES:
        raise InputError(f"{name}, line {number}: over {_MAX_BYTES:,} bytes. Put one sentence or tree on each line.")
    try:
        text = line.decode("utf-8")
    except UnicodeDecodeError:
        raise InputError(f"{name}, line {number}: not UTF-8. Save the text as UTF-8.") from None
    if "\0" in text:
        raise InputError(f"{name}, line {number}: a NUL byte, as in UTF-16. Save the text as UTF-8.")
    return tidy(text)


def _byte_lines(text: Text) -> Iterator[bytes]:
    """Only LF ends a line. WMT's own files hold bare CRs, which would shift one side of the corpus."""
    try:
        with ExitStack() as stack:
            if isinstance(text, Member):
                tar = stack.enter_context(tarfile.open(text.archive))
                found = next((info for info in tar if PurePosixPath(info.name) == PurePosixPath(text.name)), None)
                if not found or not (file := tar.extractfile(found)):
                    raise InputError(f"{text.archive} holds no file {text.name}.")
            else:
                file = stack.enter_context(text.open("rb"))
            stream = stack.enter_context(gzip.open(file)) if text.name.lower().endswith(".gz") else file
            while line := stream.readline(_MAX_BYTES + 1):
                yield line
                while line and not line.endswith(b"\n"):  # The rest of an over-long line is no new line.
                    line = stream.readline(_MAX_BYTES)
    except (tarfile.TarError, KeyError):  # KeyError is a link to nothing in the archive.
        raise InputError(f"{text}: not a whole tar archive.") from None
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise InputError(f"{text}: not a whole gzip file ({error}).") from None


def read_lines(text: Text, *, strict: bool = True, tidy: Callable[[str], str] = normalize) -> Iterator[str]:
    """Normalized lines of a text or .gz file."""
    for number, line in enumerate(_byte_lines(text), 1):
        try:
            yield _decode(line, text, number, tidy)
        except InputError:
            if strict:
                raise
            yield UNREADABLE


def read_pairs(
    first: Text, second: Text, read: Callable[[Text], Iterator[str]] = read_lines
) -> Iterator[tuple[str, str]]:
    """The lines of two files side by side. Unequal counts are an error, but for blank lines at the end."""
    pairs = zip_longest(read(first), read(second))
    for count, (left, right) in enumerate(pairs):
        if left is None or right is None:
            longer, blank = count + 1, not (left or right)
            for pair in pairs:
                longer, blank = longer + 1, blank and not any(pair)
            if blank:
                return
            a, b = (count, longer) if left is None else (longer, count)
            raise InputError(f"{first} has {a} lines but {second} has {b}. They must match line for line.")
        yield left, right


def read_arrivals(stream: BufferedIOBase, name: str) -> Iterator[Iterable[str]]:
    """Lines as they arrive: thousands at a time from a file, one at a time from a person."""
    count, rest = 0, b""
    while block := stream.read1(1 << 18):
        *lines, rest = (rest + block).split(b"\n")
        yield (_decode(line + b"\n", name, number) for number, line in enumerate(lines, count + 1))
        count += len(lines)
        if len(rest) > _MAX_BYTES:
            break
    if rest:
        yield [_decode(rest, name, count + 1)]


def read_each(blocks: Iterable[Iterable[str]], name: str, read: Callable[[str, str], T]) -> Iterator[list[T]]:
    """Each block's lines, after `read(line, where)`. Every line before a faulty one is still given out."""
    number = 0
    for block in blocks:
        items = []
        try:
            for line in block:
                number += 1
                items.append(read(line, f"{name}, line {number}"))
        except InputError:
            yield items
            raise
        yield items


def write_lines(path: Path, lines: Iterable[str]) -> None:
    with path.open("w", encoding="utf-8", newline="\n") as file:
        file.writelines(line + "\n" for line in lines)


def count_lines(path: Path) -> int:
    with path.open("rb") as file:
        return sum(block.count(b"\n") for block in iter(lambda: file.read(1 << 20), b""))


def blocks(items: Iterable[T], size: int) -> Iterator[list[T]]:
    iterator = iter(items)
    while block := list(islice(iterator, size)):
        yield block
