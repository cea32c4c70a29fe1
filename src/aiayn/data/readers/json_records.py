"""JSON Lines, and JSON arrays. A nested key is named by its path, as in Hugging Face's translation.de."""

import json
import re
from collections.abc import Iterator
from functools import partial
from itertools import count

from aiayn.data.lines import MAX_BYTES
from aiayn.data.readers.table import MAX_KEYS, TOO_MANY_KEYS, Record, Table, from_records
from aiayn.data.saved_file import SavedFile
from aiayn.errors import InputError

MAX_DEPTH = 100
_MAX_PATH = 1000  # The limit on the characters of a key, with those of the keys that it is nested in.
_TOO_DEEP = f"nested over {MAX_DEPTH} deep."
_RECORD_START = re.compile(r'\s*(\[\s*)?\{\s*"[^"\n]*"\s*:')
# A file with a single record of more keys than this is taken to be a whole corpus in one object, and is refused.
_MOST_KEYS = 50
_SURROGATE = re.compile("[\ud800-\udfff]")
_ARRAY_START, _SEPARATOR = re.compile(r"\s*\[\s*(\])?"), re.compile(r"\s*(?:,\s*|(\]))")
# Numbers are kept as strings, exactly as they were written.
_DECODER = json.JSONDecoder(parse_int=str, parse_float=str, parse_constant=str)


def starts_as_json(head: str) -> bool:
    return bool(_RECORD_START.match(head))


def _flatten(value: object, where: str) -> dict[str, str]:
    """Turn a record into a flat dictionary of strings."""
    if isinstance(value, dict) and "text" in value and "n_best" in value:
        value = value["text"]  # `aiayn translate --json` wrote this. The rest is scores, pieces and other candidates.
    record: dict[str, str] = {}

    def add(value: object, path: str, depth: int) -> None:
        if len(path) > _MAX_PATH:
            raise InputError(f"{where}: a key has over {_MAX_PATH:,} characters.")
        if isinstance(value, dict | list):
            if depth > MAX_DEPTH:
                raise InputError(f"{where}: {_TOO_DEEP}")
            for key, inner in value.items() if isinstance(value, dict) else enumerate(value, 1):
                add(inner, f"{path}.{key}" if path else str(key), depth + 1)
        elif len(record) == MAX_KEYS:
            raise InputError(f"{where}: {TOO_MANY_KEYS}")
        else:
            record[path or "text"] = "" if value is None else str(value)

    add(value, "", 1)
    if _SURROGATE.search("".join(record.values())):
        raise InputError(f"{where}: a \\u escape gives half of a character, as in a cut emoji.")
    return record


def parse_record(line: str, where: str) -> dict[str, str]:
    """Parse one line of JSON Lines into a flat dictionary of strings."""
    try:
        return _flatten(_DECODER.decode(line), where)
    except json.JSONDecodeError as error:
        problem = f"{error.msg.removesuffix(' at')} at column {error.colno}"
        raise InputError(f"{where}: not valid JSON ({problem}). Put one record on each line.") from None
    except RecursionError:
        raise InputError(f"{where}: {_TOO_DEEP}") from None


def _line_records(file: SavedFile) -> Iterator[Record]:
    name = str(file)
    for number, line in enumerate(file.lines(), 1):
        if line.strip():
            yield number, parse_record(line, f"{name}, line {number}")


def _array_records(file: SavedFile) -> Iterator[Record]:
    """Parse an array record by record. `text` holds the file from `position` on, at least as far as a record may go."""
    name, blocks = str(file), file.blocks(MAX_BYTES)
    text, position, before = "", 0, _ARRAY_START
    for number in count(1):
        while len(text) - position <= MAX_BYTES and (block := next(blocks, "")):
            text, position = text[position:] + block, 0
        where, found = f"{name}, record {number}", before.match(text, position)
        if not found:
            raise InputError(f"{where}: not valid JSON (a comma or the closing bracket is missing before it).")
        if found[1]:
            if text[found.end() :].strip() or any(block.strip() for block in blocks):
                raise InputError(f"{where}: not valid JSON (more follows the closing bracket). Give one array.")
            return
        try:
            value, position = _DECODER.raw_decode(text, found.end())
        except RecursionError:
            raise InputError(f"{where}: {_TOO_DEEP}") from None
        except json.JSONDecodeError as error:
            position = len(text) if error.msg.startswith("Unterminated") else error.pos
            if position - found.end() <= MAX_BYTES:
                raise InputError(f"{where}: not valid JSON ({error.msg.removesuffix(' at')}).") from None
        if position - found.end() > MAX_BYTES:
            raise InputError(f"{where}: over {MAX_BYTES:,} bytes. Put one sentence in each record.")
        before = _SEPARATOR
        yield number, _flatten(value, where)


def open_table(file: SavedFile) -> Table:
    first, _, rest = file.head.strip().partition("\n")
    has_an_array_on_each_line = first.rstrip().endswith("]") and rest.lstrip().startswith("[")
    if first.startswith("[") and not has_an_array_on_each_line:
        return from_records(str(file), partial(_array_records, file), unit="record")
    if first.strip() != "{":
        table = from_records(str(file), partial(_line_records, file))
        if table.survey.contents.rows > 1 or table.survey.width <= _MOST_KEYS:
            return table
    raise InputError(f"{file} is one JSON object. Give an array of records, or a record on each line.")
