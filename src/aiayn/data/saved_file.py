"""Reads a user's text file, whatever its encoding and line endings."""

from collections.abc import Iterator
from io import TextIOWrapper
from pathlib import PurePosixPath

from aiayn.data.charsets import HEAD_BYTES, encoding_of
from aiayn.data.lines import MAX_BYTES, TOO_LONG, UNPACKERS, Text, open_bytes
from aiayn.errors import InputError

_TABLES = (".csv", ".tsv", ".xlsx", ".xlsm", ".json", ".jsonl", ".ndjson", ".tmx")
_NAME_THE_ENCODING = "Save the text as UTF-8, or name its encoding with --encoding."
_NUL = "a NUL byte, which is not text. Take it out or, if the file is UTF-16, give --encoding utf-16-le."


def unpacked_name(name: str) -> PurePosixPath:
    """A file's name without its folder, and without .gz, .xz or .bz2."""
    path = PurePosixPath(PurePosixPath(name).name)
    return path.with_suffix("") if path.suffix.lower() in UNPACKERS else path


def is_named_as_a_table(name: str) -> bool:
    return unpacked_name(name).suffix.lower() in _TABLES


class SavedFile:
    """A user's text file. Only its start, `head`, is kept in memory; each call of `lines` reads the file again."""

    def __init__(self, text: Text, encoding: str | None) -> None:
        with open_bytes(text) as stream:
            head = stream.read(HEAD_BYTES)
        self.text = text
        self.encoding = encoding or encoding_of(head, text)
        self.head = head.decode(self.encoding, "replace").replace("\ufeff", "")
        # CR ends a line only in a file with no LF, as old Macs saved it. Otherwise it counts as white space, because
        # WMT's files have CRs inside some lines.
        self._line_end = "\r" if "\r" in self.head.strip() and "\n" not in self.head.strip() else "\n"

    def __str__(self) -> str:
        return str(self.text)

    def blocks(self, size: int) -> Iterator[str]:
        """Yield the text in blocks of `size` characters, for a format in which one line may be the whole file."""
        number = 1
        with open_bytes(self.text) as stream:
            file = TextIOWrapper(stream, self.encoding, "surrogateescape")
            try:
                while block := file.read(size):
                    block.encode()
                    number += block.count("\n")
                    yield block.replace("\ufeff", "")
            except UnicodeError as error:
                number += block.count("\n", 0, error.start) if isinstance(error, UnicodeEncodeError) else 0
                raise InputError(f"{self}, line {number}: not {self.encoding.upper()}. {_NAME_THE_ENCODING}") from None

    def lines(self) -> Iterator[str]:
        """Yield each line without its line ending or any byte-order mark. The lines are not normalized."""
        number = 0
        with open_bytes(self.text) as stream:
            # An undecodable byte becomes a lone surrogate. `line.encode()` then fails on it, so that the error can give
            # the line's number.
            file = TextIOWrapper(stream, self.encoding, "surrogateescape", newline=self._line_end)
            try:
                while line := file.readline(MAX_BYTES + 1):
                    number += 1
                    line.encode()
                    if len(line) > MAX_BYTES:
                        raise InputError(f"{self}, line {number}: {TOO_LONG}")
                    if "\0" in line:
                        raise InputError(f"{self}, line {number}: {_NUL}")
                    yield line.rstrip("\r\n").replace("\ufeff", "")
            except UnicodeError:
                where = f"{self}, line {max(number, 1)}"
                raise InputError(f"{where}: not {self.encoding.upper()}. {_NAME_THE_ENCODING}") from None
