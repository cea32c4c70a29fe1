"""Reads sentence pairs from two files in the formats of public corpora: UTF-8 text, or WMT's SGML."""

import re
from collections.abc import Iterable, Iterator
from functools import partial

from aiayn.data.lines import Text, read_lines, read_pairs
from aiayn.errors import InputError

Pair = tuple[str, str]

_SEGMENT = re.compile(r"<seg\b[^>]*>(.*)</seg>", re.IGNORECASE)
MARKUP = re.compile(r"<(\?xml|!doctype|tmx|xliff|refset|srcset|tstset)\b", re.IGNORECASE)


def sentences_in(lines: Iterable[str], text: Text) -> Iterator[str]:
    """Yield a file's sentences: its `lines` or, if its name ends in .sgm, the text of its <seg> elements."""
    is_sgml = text.name.lower().removesuffix(".gz").endswith(".sgm")
    for number, line in enumerate(lines, 1):
        if not is_sgml:
            if number == 1 and MARKUP.match(line):
                raise InputError(f"{text}, line 1: this is markup. Give plain text, or WMT's SGML in a .sgm file.")
            yield line
        elif match := _SEGMENT.search(line):  # As in sacreBLEU, nothing in a segment is unescaped.
            yield match[1].strip()


def _sentences(text: Text, strict: bool) -> Iterator[str]:
    return sentences_in(read_lines(text, strict=strict), text)


def translated(pairs: Iterable[Pair], sides: str) -> Iterator[Pair]:
    """Yield the pairs unchanged, and raise an error at the end if every source was identical to its target."""
    count, differ = 0, False
    for pair in pairs:
        count, differ = count + any(pair), differ or pair[0] != pair[1]
        yield pair
    if count > 1 and not differ:
        raise InputError(f"{sides} hold the same text. One must be the translation of the other.")


def two_files(source: Text, target: Text, *, strict: bool = True) -> Iterator[Pair]:
    """Read sentence pairs from two files. With strict=False, a line that is not text is yielded as UNREADABLE."""
    return translated(read_pairs(source, target, partial(_sentences, strict=strict)), f"{source} and {target}")
