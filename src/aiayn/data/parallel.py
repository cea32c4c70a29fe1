"""Reads sentence pairs from two files in the formats of public corpora: UTF-8 text, or WMT's SGML."""

import re
from collections.abc import Iterable, Iterator
from functools import partial

from aiayn.data import wmt
from aiayn.data.lines import Text, read_lines, read_pairs
from aiayn.errors import InputError

Pair = tuple[str, str]

MARKUP = re.compile(r"<(\?xml|!doctype|tmx|xliff|refset|srcset|tstset|mteval|dataset)\b", re.IGNORECASE)


def plain_text(lines: Iterable[str], text: Text) -> Iterator[str]:
    """Yield the lines unchanged, but refuse markup."""
    for number, line in enumerate(lines, 1):
        if number == 1 and MARKUP.match(line):
            raise InputError(f"{text}, line 1: this is markup. Give plain text, or WMT's SGML in a .sgm file.")
        yield line


def _segments(text: Text, strict: bool) -> dict[wmt.Id, str]:
    """The text of each segment. If the file has several references, that is the first."""
    segments: dict[wmt.Id, str] = {}
    for version in wmt.read_sgml(read_lines(text, strict=strict), text):
        segments |= {each: sentence for each, sentence in version.segments.items() if each not in segments}
    return segments


def _sentences(text: Text, strict: bool) -> Iterator[str]:
    if wmt.is_named_as_sgml(text):
        return iter(_segments(text, strict).values())
    return plain_text(read_lines(text, strict=strict), text)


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
    pairs: Iterable[Pair]
    if wmt.is_named_as_sgml(source) and wmt.is_named_as_sgml(target):
        sources, targets = _segments(source, strict), _segments(target, strict)
        wmt.check_same_ids(sources, targets, source, target)
        pairs = [(sentence, targets[each]) for each, sentence in sources.items()]
    else:
        pairs = read_pairs(source, target, partial(_sentences, strict=strict))
    return translated(pairs, f"{source} and {target}")
