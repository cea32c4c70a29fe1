"""TMX translation memories, read unit by unit with lxml. Each language is a column."""

from collections.abc import Iterator
from functools import partial
from typing import Any

from lxml import etree

from aiayn.data.lines import Text, open_bytes
from aiayn.data.tables.table import Record, Table, from_records
from aiayn.errors import InputError

_LANGUAGE = "{http://www.w3.org/XML/1998/namespace}lang"
# These elements hold the formatting codes of the document that a sentence came from, such as <b>.
_FORMATTING = [f"{{*}}{tag}" for tag in ("bpt", "ept", "it", "ph", "ut")]


def _sentence(segment: Any, text: Text) -> str:
    if len(segment):
        for entity in segment.iter(etree.Entity):
            raise InputError(
                f"{text}, line {segment.sourceline}: the entity {entity.text} is not loaded. Write out its text."
            )
        etree.strip_elements(segment, *_FORMATTING, with_tail=False)
    return "".join(segment.itertext())


def _records(text: Text) -> Iterator[Record]:
    with open_bytes(text) as stream:
        units = etree.iterparse(
            stream, tag="{*}tu", resolve_entities=False, load_dtd=False, no_network=True, remove_comments=True
        )
        try:
            for _, unit in units:
                record = {}
                for variant in unit.iterchildren("{*}tuv"):
                    language = variant.get(_LANGUAGE) or variant.get("lang", "")  # TMX 1.1 uses plain `lang`.
                    for segment in variant.iterchildren("{*}seg"):
                        record[language.lower()] = _sentence(segment, text)
                yield unit.sourceline, record
                while unit.getprevious() is not None:  # Free earlier units, or lxml would keep them all in memory.
                    del unit.getparent()[0]
        except etree.XMLSyntaxError as error:
            problem = error.msg.partition(", line ")[0].strip()
            raise InputError(f"{text}, line {max(error.lineno, 1)}: not valid XML ({problem}).") from None


def open_table(text: Text) -> Table:
    return from_records(str(text), partial(_records, text))
