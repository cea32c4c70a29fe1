"""Reads the standard input of `translate` and `parse`, which is either plain lines of text or JSON Lines."""

from collections.abc import Callable, Iterator
from io import BufferedIOBase
from typing import TypeVar

from aiayn.data.charsets import check_encoding
from aiayn.data.lines import normalize, read_arrivals, read_each
from aiayn.data.parallel import MARKUP
from aiayn.data.readers import json_records
from aiayn.errors import InputError

_T = TypeVar("_T")
_NAME = "standard input"


def _text_of_record(line: str, where: str) -> str:
    record = json_records.parse_record(line, where)
    if len(record) != 1 and "text" not in record:
        raise InputError(
            f"{where}: a JSON record with the keys {', '.join(record)}. Give one key, or a key named text, "
            "or pipe the sentences alone, as with: jq -r .KEY"
        )
    return normalize(record["text"] if "text" in record else "".join(record.values()))


def read_input(stream: BufferedIOBase, encoding: str | None, read: Callable[[str, str], _T]) -> Iterator[list[_T]]:
    """Apply `read(sentence, where)` to each line as it arrives, and yield the results in blocks.

    The format is detected from the first line that is not blank.
    """
    is_json: bool | None = None

    def read_line(line: str, where: str) -> _T:
        nonlocal is_json
        if line and is_json is None:
            if MARKUP.match(line):
                raise InputError(f"{where}: this is markup. Give plain text.")
            is_json = json_records.starts_as_json(line)
        return read(_text_of_record(line, where) if line and is_json else line, where)

    encoding = check_encoding(encoding) if encoding else None
    return read_each(read_arrivals(stream, _NAME, encoding), _NAME, read_line)
