"""Reads WMT's test sets, as SGML or as the XML of 2021 and later, and matches their segments by id."""

import html
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from aiayn.data.lines import Text, normalize
from aiayn.data.saved_file import SavedFile, unpacked_name
from aiayn.errors import InputError

_PROLOGUE = r"\s*(<[?!][^<>]*>\s*)*"
_SGML_START = re.compile(rf"{_PROLOGUE}<(srcset|refset|tstset|mteval)\b", re.IGNORECASE)
_XML_START = re.compile(rf"{_PROLOGUE}<dataset\b")
_TAG = re.compile(r"<(/?)(seg|doc|srcset|refset|tstset|mteval)(\s[^<>]*)?>", re.IGNORECASE)
_ATTRIBUTE = re.compile(r"""\b(\w+)\s*=\s*(?:"([^"]*)"|'([^']*)'|(\S+))""")
_KINDS = {"srcset": "src", "refset": "ref", "tstset": "hyp"}


class Id(NamedTuple):
    document: str
    segment: str
    copy: int  # This tells apart segments that have the same ids, or none.

    def __str__(self) -> str:
        return f"segment {self.segment!r} of document {self.document!r}"


@dataclass
class Version:
    """One version of a set's text: the source, one translator's reference, or one system's output."""

    kind: str  # src, ref or hyp.
    name: str  # Of the translator or the system.
    language: str | None  # Only the XML states it reliably.
    segments: dict[Id, str] = field(default_factory=dict)


_Segment = tuple[tuple[str, str, str | None], str, str, str]  # Its version, document, id and text.


def _versions(segments: Iterable[_Segment], text: Text) -> list[Version]:
    versions: dict[object, Version] = {}
    copies = Counter[object]()
    for key, document, segment, sentence in segments:
        version = versions.setdefault(key, Version(*key))
        copies[key, document, segment] += 1
        version.segments[Id(document, segment, copies[key, document, segment])] = normalize(sentence)
    if not versions:
        raise InputError(f"{text} has no <seg> elements, so it holds no sentence of WMT's markup.")
    return list(versions.values())


def _sgml_segments(lines: Iterable[str], text: Text) -> Iterator[_Segment]:
    """WMT's SGML has bare ampersands and brackets. As in sacreBLEU, nothing in a segment is unescaped.

    The exception is the same markup inside <mteval>, as NIST and IWSLT write it, which is XML.
    """
    kind, set_name, name, document, is_escaped = "ref", "", "", "", False
    segment, opened_on, parts = "", 0, list[str]()
    for number, line in enumerate(lines, 1):
        position = 0
        for found in _TAG.finditer(line):
            closes, tag = found[1], found[2].lower()
            attributes = {key.lower(): "".join(value) for key, *value in _ATTRIBUTE.findall(found[3] or "")}
            if opened_on:
                if not (closes and tag == "seg"):
                    raise InputError(f"{text}, line {opened_on}: <seg> is never closed.")
                sentence = " ".join([*parts, line[position : found.start()]])
                yield (kind, name, None), document, segment, html.unescape(sentence) if is_escaped else sentence
                opened_on = 0
            elif closes:
                if tag == "seg":
                    raise InputError(f"{text}, line {number}: </seg> closes no <seg>.")
            elif tag == "seg" and found[0].endswith("/>"):
                yield (kind, name, None), document, attributes.get("id", ""), ""
            elif tag == "seg":
                segment, opened_on, parts, position = attributes.get("id", ""), number, [], found.end()
            elif tag == "doc":
                document, name = attributes.get("docid", ""), set_name or attributes.get("sysid", "")
            elif tag == "mteval":
                is_escaped = True
            else:
                kind, set_name = _KINDS[tag], attributes.get("refid") or attributes.get("sysid", "")
        if opened_on:
            parts.append(line[position:])
    if opened_on:
        raise InputError(f"{text}, line {opened_on}: <seg> is never closed.")


def _xml_segments(file: SavedFile) -> Iterator[_Segment]:
    from aiayn.data.xml_elements import read_elements

    for document in read_elements(file, "doc"):
        for version in document.iterchildren("src", "ref", "hyp"):
            name = version.get("translator") or version.get("system", "")
            key = version.tag, name, version.get("lang") or version.get("language")
            for segment in version.iter("seg"):
                yield key, document.get("id", ""), segment.get("id", ""), "".join(segment.itertext())


def is_named_as_sgml(text: Text) -> bool:
    return unpacked_name(text.name).suffix.lower() in (".sgm", ".sgml")


def is_markup(text: Text) -> bool:
    """Whether a file is named as SGML or XML, and holds one of WMT's formats."""
    if unpacked_name(text.name).suffix.lower() != ".xml":
        return is_named_as_sgml(text)
    head = SavedFile(text, None).head[:2000]
    return bool(_XML_START.match(head) or _SGML_START.match(head))


def read_sgml(lines: Iterable[str], text: Text) -> list[Version]:
    return _versions(_sgml_segments(lines, text), text)


def read_if_markup(file: SavedFile) -> list[Version] | None:
    """The versions of the text in this file, or None if it is not one of WMT's formats."""
    if _XML_START.match(file.head[:2000]):
        return _versions(_xml_segments(file), file.text)
    if is_named_as_sgml(file.text) or _SGML_START.match(file.head[:2000]):
        return read_sgml(file.lines(), file.text)
    return None


def check_same_ids(first: dict[Id, str], second: dict[Id, str], first_name: object, second_name: object) -> None:
    for has, lacks, owner, name in ((first, second, first_name, second_name), (second, first, second_name, first_name)):
        for each in has:
            if each not in lacks:
                raise InputError(f"{name} lacks {each}, which {owner} has.")
