"""Sentence pairs as they come: in two files of text or of WMT's SGML, or in one file with tabs."""

import re
from collections.abc import Iterator
from functools import partial
from itertools import islice
from pathlib import Path

from aiayn.data.lines import Text, compose, normalize, read_lines, read_pairs
from aiayn.errors import InputError

Pair = tuple[str, str]

_SEGMENT = re.compile(r"<seg\b[^>]*>(.*)</seg>", re.IGNORECASE)
_MARKUP = re.compile(r"<(\?xml|!doctype|tmx|xliff|refset|srcset|tstset)\b", re.IGNORECASE)
_QUOTED = re.compile(r'"(?:\\"(?!$)|[^"]|"")*+"')
_INNER_QUOTE = re.compile(r'["\\]"')  # Spreadsheets double it, and R puts a backslash before it.


def _sentences(text: Text, strict: bool) -> Iterator[str]:
    is_sgml = text.name.lower().removesuffix(".gz").endswith(".sgm")
    for number, line in enumerate(read_lines(text, strict=strict), 1):
        if not is_sgml:
            if number == 1 and _MARKUP.match(line):
                raise InputError(f"{text}, line 1: this is markup. Give plain text, or WMT's SGML in a .sgm file.")
            yield line
        elif match := _SEGMENT.search(line):  # As in sacreBLEU, nothing in a segment is unescaped.
            yield match[1].strip()


def _translated(pairs: Iterator[Pair], sides: str) -> Iterator[Pair]:
    count, differ = 0, False
    for pair in pairs:
        count, differ = count + any(pair), differ or pair[0] != pair[1]
        yield pair
    if count > 1 and not differ:
        raise InputError(f"{sides} hold the same text. One must be the translation of the other.")


def two_files(source: Text, target: Text, *, strict: bool = True) -> Iterator[Pair]:
    """Unless `strict`, a line that is not text comes as UNREADABLE."""
    return _translated(read_pairs(source, target, partial(_sentences, strict=strict)), f"{source} and {target}")


def is_a_table(path: Path) -> bool:
    first = [line.strip() for line in islice(read_lines(path, tidy=compose), 100)]
    return any(first) and all("\t" in line for line in first if line)


def _rows(path: Path) -> Iterator[list[str]]:
    """Two cells for each line. Empty columns on the right, which spreadsheets add, do not count."""
    for number, line in enumerate(read_lines(path, tidy=compose), 1):
        cells = [normalize(cell) for cell in line.split("\t")]
        while len(cells) > 2 and cells[-1] in ("", '""'):
            cells.pop()
        if len(cells) == 1 and cells[0]:
            raise InputError(
                f"{path}, line {number}: no tab. Each line must be a sentence, a tab and its translation: "
                "no commas or semicolons between the columns, no title, and no line break inside a cell."
            )
        if len(cells) > 2:
            raise InputError(
                f"{path}, line {number}: {len(cells)} columns, and there must be two, with no tab inside a cell. "
                "Keep just the two with the text; for the second and third, that is: cut -f 2,3"
            )
        yield cells if len(cells) == 2 else ["", ""]


def is_from_a_spreadsheet(path: Path) -> bool:
    """Whether a cell's outer quotation marks are a spreadsheet's, and not a part of its sentence.

    A spreadsheet wraps each cell that has a quotation mark, and doubles those inside. It may also wrap every cell,
    or those with a comma.
    """
    doubled, wrapped, bare = False, set[bool](), set[bool]()  # Of each kind of cell: whether one has a comma.
    for cell in (cell for row in _rows(path) for cell in row if cell):
        if _QUOTED.fullmatch(cell):
            doubled = doubled or bool(_INNER_QUOTE.search(cell[1:-1]))
            wrapped.add("," in cell)
        elif '"' in cell:
            return False
        else:
            bare.add("," in cell)
    return doubled or (bool(wrapped) and not bare) or (wrapped, bare) == ({True}, {False})


def tab_separated(path: Path, quoted: bool) -> Iterator[Pair]:
    """The csv module would let one stray quotation mark swallow the lines after it."""

    def text(cell: str) -> str:
        return _INNER_QUOTE.sub('"', cell[1:-1]).strip() if quoted and cell.startswith('"') else cell

    return _translated(((text(left), text(right)) for left, right in _rows(path)), f"The two columns of {path}")
