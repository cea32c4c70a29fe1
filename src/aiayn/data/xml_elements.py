"""Streams the elements of a user's XML file with lxml, and loads no DTD or entity."""

import re
from collections.abc import Iterator
from typing import Any

from lxml import etree

from aiayn.data.saved_file import SavedFile
from aiayn.errors import InputError

# XML forbids most control characters, but exporters write those that Word uses, both raw and as references.
_CONTROL = re.compile(r"[\x01-\x08\x0b\x0c\x0e-\x1f]|&#x0{0,3}(1?[0-9a-fA-F]);|&#0{0,3}([12]?\d|3[01]);")
_LONGEST_REFERENCE = len("&#x0001E;")
_WORD_HYPHENS = {0x1E: "-", 0x1F: ""}  # Word's non-breaking hyphen, and its optional one.


def _plain(found: re.Match[str]) -> str:
    code = int(found[1], 16) if found[1] else int(found[2]) if found[2] else ord(found[0])
    return _WORD_HYPHENS.get(code, " ")


def _without_controls(blocks: Iterator[str]) -> Iterator[str]:
    rest = ""
    for block in blocks:
        text = rest + block
        cut = text.rfind("&", -_LONGEST_REFERENCE)  # A reference may go on in the next block.
        text, rest = (text, "") if cut < 0 else (text[:cut], text[cut:])
        yield _CONTROL.sub(_plain, text)
    yield rest


def read_elements(file: SavedFile, tag: str) -> Iterator[Any]:
    """Yield each element with this tag. It is freed once the next has been yielded."""
    parser = etree.XMLPullParser(
        tag=f"{{*}}{tag}",
        encoding="utf-8",
        resolve_entities=False,
        load_dtd=False,
        no_network=True,
        remove_comments=True,
        remove_pis=True,
    )
    try:
        for block in _without_controls(file.blocks(1 << 16)):
            parser.feed(block.encode())
            for _, element in parser.read_events():
                for entity in element.iter(etree.Entity):
                    where = f"{file}, line {entity.getparent().sourceline}"
                    raise InputError(f"{where}: the entity {entity.text} is not loaded. Write out its text.")
                yield element
                while element.getprevious() is not None:
                    del element.getparent()[0]
        parser.close()
    except etree.XMLSyntaxError as error:
        problem = re.split(r", line |, \w+ XML_PARSE_HUGE", error.msg)[0].strip()  # No user can set that option.
        raise InputError(f"{file}, line {max(error.lineno, 1)}: not valid XML ({problem}).") from None
