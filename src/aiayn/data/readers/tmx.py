"""TMX translation memories, read unit by unit. Each language is a column."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import regex

from aiayn.data.readers.table import Record, Table, from_records
from aiayn.data.saved_file import SavedFile
from aiayn.data.xml_elements import read_elements

_LANGUAGE = "{http://www.w3.org/XML/1998/namespace}lang"
# These elements hold the codes of the document that a sentence came from. Most wrap text, as <b> and </b> do, and may
# stand inside a word. A placeholder, <ph>, stands alone, as a line break or a tab does, and so it parts two words.
_FORMATTING = ("bpt", "ept", "it", "ut")
_PLACEHOLDER = "\0"
_SPACED_LETTER = r"[\w--[\p{Han}\p{Hiragana}\p{Katakana}]]"
_BETWEEN_WORDS = regex.compile(rf"(?V1)(?<=[{_SPACED_LETTER}.,;:!?)%\"“”»])\0++(?=[{_SPACED_LETTER}(„¿¡])")


def _marked_text(element: Any) -> str:
    parts = [element.text or ""]
    for child in element:
        tag = child.tag.rpartition("}")[2]
        parts += [_PLACEHOLDER if tag == "ph" else "" if tag in _FORMATTING else _marked_text(child), child.tail or ""]
    return "".join(parts)


def _sentence(segment: Any) -> str:
    text = _marked_text(segment)
    return _BETWEEN_WORDS.sub(" ", text).replace(_PLACEHOLDER, "") if _PLACEHOLDER in text else text


def _records(file: SavedFile) -> Iterator[Record]:
    for unit in read_elements(file, "tu"):
        record = {}
        for variant in unit.iterchildren("{*}tuv"):
            language = variant.get(_LANGUAGE) or variant.get("lang", "")  # TMX 1.1 uses plain `lang`.
            for segment in variant.iterchildren("{*}seg"):
                record[language.lower()] = _sentence(segment)
        yield unit.sourceline, record


def open_table(file: SavedFile) -> Table:
    return from_records(str(file), partial(_records, file))
