"""Reads and writes lines of text. Corpora, references and standard input are all opened or normalized here."""

import bz2
import codecs
import gzip
import lzma
import tarfile
import unicodedata
import zipfile
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from io import BufferedIOBase
from itertools import islice, zip_longest
from pathlib import Path, PurePosixPath
from typing import IO, Any, TypeVar

from aiayn.data.charsets import encoding_of
from aiayn.errors import InputError

T = TypeVar("T")
UNREADABLE = "\0"  # With strict=False, this is yielded in place of a line that cannot be read as text.
# The limit on a line's size, so that a file with no line feeds is not read into memory whole. Sentences have lower
# limits.
MAX_BYTES = 10_000_000
TOO_LONG = f"over {MAX_BYTES:,} bytes. Put one sentence or tree on each line."
UNPACKERS: dict[str, Callable[[IO[bytes]], Any]] = {".gz": gzip.open, ".xz": lzma.open, ".bz2": bz2.open}


@dataclass(frozen=True)
class Member:
    """A file inside a tar or zip archive. It is read in place, and nothing is ever unpacked to disk."""

    archive: Path
    name: str

    def __str__(self) -> str:
        return f"{self.archive}, member {self.name}"


Text = Path | Member


def compose(text: str) -> str:
    """Remove byte-order marks, and combine letters with their accents (Unicode NFC)."""
    return unicodedata.normalize("NFC", text.replace("\ufeff", ""))


def normalize(text: str) -> str:
    """Apply `compose`, strip the ends, and replace each run of white space with one space."""
    return " ".join(compose(text).split())


def _decode(line: bytes, name: object, number: int, tidy: Callable[[str], str] = normalize) -> str:
    if number == 1 and not line.endswith(b"\n") and b"\r" in line.strip() and b"\0" not in line:
        raise InputError(f"{name}, line 1: its lines end in CR alone. Save the text with LF or CRLF line endings.")
    if len(line) > MAX_BYTES:
        raise InputError(f"{name}, line {number}: {TOO_LONG}")
    try:
        text = line.decode("utf-8")
    except UnicodeDecodeError:
        raise InputError(f"{name}, line {number}: not UTF-8. Save the text as UTF-8.") from None
    if "\0" in text:
        raise InputError(f"{name}, line {number}: a NUL byte, as in UTF-16. Save the text as UTF-8.")
    return tidy(text)


def _open_member(member: Member, stack: ExitStack) -> IO[bytes]:
    file = None
    if member.archive.suffix.lower() == ".zip":
        archive = stack.enter_context(zipfile.ZipFile(member.archive))
        if member.name in archive.namelist():
            try:
                file = stack.enter_context(archive.open(member.name))
            except RuntimeError as error:  # It has a password, or is packed by a method that Python lacks.
                raise InputError(f"{member}: {error}. Unpack the archive first.") from None
    else:
        tar = stack.enter_context(tarfile.open(member.archive))  # noqa: SIM115 (The caller's stack closes it.)
        found = next((info for info in tar if PurePosixPath(info.name) == PurePosixPath(member.name)), None)
        file = tar.extractfile(found) if found else None
    if not file:
        raise InputError(f"{member.archive} holds no file {member.name}.")
    return file


@contextmanager
def open_bytes(text: Text) -> Iterator[IO[bytes]]:
    """Open a file or an archive member as bytes, decompressing it if its name ends in .gz, .xz or .bz2."""
    suffix = PurePosixPath(text.name).suffix.lower()
    try:
        with ExitStack() as stack:
            file = _open_member(text, stack) if isinstance(text, Member) else stack.enter_context(text.open("rb"))
            yield stack.enter_context(UNPACKERS[suffix](file)) if suffix in UNPACKERS else file
    except (tarfile.TarError, KeyError):  # tarfile raises KeyError for a link whose target is missing.
        raise InputError(f"{text}: not a whole tar archive.") from None
    except zipfile.BadZipFile as error:
        raise InputError(f"{text}: not a whole zip archive ({error}).") from None
    except (OSError, EOFError, zlib.error, lzma.LZMAError) as error:
        # An errno means a system error. gzip and bz2 report damaged data without one.
        if isinstance(error, OSError) and error.errno:
            raise
        kind = {".xz": "xz", ".bz2": "bzip2"}.get(suffix, "gzip")
        raise InputError(f"{text}: not a whole {kind} file ({error}).") from None


def _byte_lines(text: Text) -> Iterator[bytes]:
    """Yield a file's lines as bytes, splitting only at LF.

    WMT's files have bare CRs inside some lines. Splitting at those would misalign the two sides of the corpus.
    """
    with open_bytes(text) as stream:
        while line := stream.readline(MAX_BYTES + 1):
            yield line
            while line and not line.endswith(b"\n"):  # Skip the rest of an over-long line.
                line = stream.readline(MAX_BYTES)


def read_lines(text: Text, *, strict: bool = True, tidy: Callable[[str], str] = normalize) -> Iterator[str]:
    """Yield the normalized lines of a UTF-8 file. For other encodings and line endings, see `SavedFile`."""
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
    return side_by_side(read(first), read(second), first, second)


def side_by_side(
    lefts: Iterable[str], rights: Iterable[str], first: object, second: object
) -> Iterator[tuple[str, str]]:
    """Pair up two files' lines. `first` and `second` name the files in the error message.

    Unequal line counts are an error, unless the extra lines at the end are all blank.
    """
    pairs = zip_longest(lefts, rights)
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


def _arriving_utf8(stream: BufferedIOBase, name: str, encoding: str | None) -> Iterator[bytes]:
    """Yield a stream's blocks, converted to UTF-8. If `encoding` is None, it is detected from the first block."""
    block = stream.read1(1 << 18)
    encoding = encoding or encoding_of(block, name)
    decoder = codecs.getincrementaldecoder(encoding)()
    try:
        while block:
            yield block if encoding == "utf-8" else decoder.decode(block).encode()
            block = stream.read1(1 << 18)
        decoder.decode(b"", final=True)
    except UnicodeError:
        raise InputError(f"{name} is not {encoding} throughout. Save the text as UTF-8.") from None


def read_arrivals(stream: BufferedIOBase, name: str, encoding: str | None = None) -> Iterator[Iterable[str]]:
    """Yield blocks of lines as they arrive: thousands at a time from a file, or one at a time from a keyboard."""
    count, rest = 0, b""
    for block in _arriving_utf8(stream, name, encoding):
        *lines, rest = (rest + block).split(b"\n")
        yield (_decode(line + b"\n", name, number) for number, line in enumerate(lines, count + 1))
        count += len(lines)
        if len(rest) > MAX_BYTES:
            raise InputError(f"{name}, line {count + 1}: {TOO_LONG}")
    # If the text has no LF at all, its lines end in CR, as on old Macs.
    lines = [rest] if count else rest.splitlines()
    if rest:
        yield (_decode(line, name, number) for number, line in enumerate(lines, count + 1))


def read_each(blocks: Iterable[Iterable[str]], name: str, read: Callable[[str, str], T]) -> Iterator[list[T]]:
    """Apply `read(line, where)` to every line, and yield the results block by block.

    If a line is faulty, the results for the lines before it are yielded before the error is raised.
    """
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
