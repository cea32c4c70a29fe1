"""JSON Lines, and JSON arrays. A nested key is named by its path, as in Hugging Face's translation.de."""

import codecs
import json
import re
from collections.abc import Iterator
from functools import partial
from types import SimpleNamespace

from aiayn.data.lines import open_bytes
from aiayn.data.saved_file import SavedFile
from aiayn.data.tables.table import Record, Table, from_records
from aiayn.errors import InputError

_RECORD_START = re.compile(r'\s*(\[\s*)?\{\s*"[^"\n]*"\s*:')
# A file with a single record of more keys than this is taken to be a whole corpus in one object, and is refused.
_MOST_KEYS = 50
_SURROGATE = re.compile("[\ud800-\udfff]")
# Numbers are kept as strings, exactly as they were written.
_decode = json.JSONDecoder(parse_int=str, parse_float=str, parse_constant=str).decode


def starts_as_json(head: str) -> bool:
    return bool(_RECORD_START.match(head))


def _flatten(value: object, path: str, record: dict[str, str]) -> dict[str, str]:
    if isinstance(value, dict | list):
        for key, inner in value.items() if isinstance(value, dict) else enumerate(value, 1):
            _flatten(inner, f"{path}.{key}" if path else str(key), record)
    else:
        record[path or "text"] = "" if value is None else str(value)
    return record


def parse_record(line: str, where: str) -> dict[str, str]:
    """Parse one line of JSON Lines into a flat dictionary of strings."""
    try:
        record = _flatten(_decode(line), "", {})
    except json.JSONDecodeError as error:
        problem = f"{error.msg.removesuffix(' at')} at column {error.colno}"
        raise InputError(f"{where}: not valid JSON ({problem}). Put one record on each line.") from None
    except RecursionError:
        raise InputError(f"{where}: nested too deeply.") from None
    if "\\u" in line and _SURROGATE.search("".join(record.values())):
        raise InputError(f"{where}: a \\u escape gives half of a character, as in a cut emoji.")
    return record


def _line_records(file: SavedFile) -> Iterator[Record]:
    name = str(file)
    for number, line in enumerate(file.lines(), 1):
        if line.strip():
            yield number, parse_record(line, f"{name}, line {number}")


def _array_records(file: SavedFile) -> Iterator[Record]:
    import ijson

    number = 0
    with open_bytes(file.text) as stream:
        utf8 = codecs.EncodedFile(stream, "utf-8", "utf-8-sig" if file.encoding == "utf-8" else file.encoding)
        try:  # ijson gets only `read`. Otherwise it would call `readinto`, which does not convert the encoding.
            for number, value in enumerate(ijson.items(SimpleNamespace(read=utf8.read), "item"), 1):
                yield number, _flatten(value, "", {})
        except UnicodeError:
            raise InputError(f"{file}: not {file.encoding.upper()} throughout. Save the text as UTF-8.") from None
        except (ijson.JSONError, RecursionError) as error:
            problem = str(error).partition("\n")[0].rstrip(".")
            raise InputError(f"{file}, record {number + 1}: not valid JSON ({problem}).") from None


def open_table(file: SavedFile) -> Table:
    first, _, rest = file.head.strip().partition("\n")
    has_an_array_on_each_line = first.rstrip().endswith("]") and rest.startswith("[")
    if first.startswith("[") and not has_an_array_on_each_line:
        return from_records(str(file), partial(_array_records, file), unit="record")
    if first.strip() != "{":
        table = from_records(str(file), partial(_line_records, file))
        if rest or len(table.keys or []) <= _MOST_KEYS:
            return table
    raise InputError(f"{file} is one JSON object. Give an array of records, or a record on each line.")
