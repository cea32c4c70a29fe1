"""Reads CSV and TSV. Python's csv module does the parsing; this module detects the delimiter and the quoting."""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import partial
from itertools import islice
from typing import TYPE_CHECKING

from aiayn import progress
from aiayn.data.lines import MAX_BYTES
from aiayn.data.readers.table import Row, Table
from aiayn.data.saved_file import SavedFile
from aiayn.errors import InputError

if TYPE_CHECKING:
    from _csv import Reader

_FIRST_LINES = 1000  # The delimiter is found from these. Every row is then checked against it.
_NAMES = {"\t": "tab", ",": "comma", ";": "semicolon"}
_BACKSLASHED_QUOTE = re.compile(r'\\"(?![\t,;]|$)')  # R escapes a quotation mark inside a cell with a backslash.


def _lines(file: SavedFile, quoting: str) -> Iterator[str]:
    for line in file.lines():
        if quoting == "backslash":
            line = _BACKSLASHED_QUOTE.sub('""', line)
        yield line.replace("\r", " ").rstrip(" ") + "\n"


def _parse(lines: Iterable[str], delimiter: str, quoting: str, strict: bool = True) -> "Reader":
    csv.field_size_limit(MAX_BYTES)
    if quoting == "none":
        return csv.reader(lines, delimiter=delimiter, quoting=csv.QUOTE_NONE)
    return csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=strict)


def _shape(file: SavedFile, delimiter: str, quoting: str) -> tuple[int, float]:
    """The commonest number of cells in the first rows, and the share of those rows that have it."""
    rows = _parse(islice(_lines(file, quoting), _FIRST_LINES), delimiter, quoting, strict=False)
    widths = Counter(len(cells) for cells in rows if "".join(cells).strip())
    if not widths:
        return 1, 1.0
    width = max(widths, key=lambda width: (widths[width], width))
    return width, widths[width] / widths.total()


def _find_delimiter(file: SavedFile, one_column: bool) -> str:
    """Detect whether tabs, commas or semicolons separate the columns.

    Sentences are full of commas, so a comma or semicolon must give nearly every row the same number of cells.
    """
    if _shape(file, "\t", "none")[0] > 1:
        return "\t"
    shapes = {delimiter: _shape(file, delimiter, "double") for delimiter in ",;"}
    enough = 1.0 if one_column else 0.8
    fitting = {delimiter: share for delimiter, (width, share) in shapes.items() if width > 1 and share >= enough}
    if len(fitting) == 2 and fitting[","] == fitting[";"]:
        raise InputError(f"{file}: both commas and semicolons could separate its columns. Say which with --delimiter.")
    if fitting:
        return max(fitting, key=fitting.__getitem__)
    # In a file with one column, a spreadsheet leaves its own delimiter only inside quoted cells.
    for delimiter, shape in shapes.items():
        if shape == (1, 1.0):
            return delimiter
    if one_column and any(width > 1 and share >= 0.8 for width, share in shapes.values()):
        return _find_delimiter(file, one_column=False)  # Reading the file will then report the row that does not fit.
    return "\t"


def _wraps_cells(file: SavedFile, delimiter: str, quoting: str) -> bool:
    """Whether the quotation marks around cells are CSV quoting, rather than part of the sentences.

    A spreadsheet quotes each cell that has a quotation mark, a delimiter or a line break. It may also quote every cell,
    or those with a comma.
    """
    taken: list[str] = []  # The lines of the row that was parsed last.

    def lines() -> Iterator[str]:
        for line in _lines(file, quoting):
            taken.append(line)
            yield line

    # `needed` says whether any cell had to be quoted. `wrapped` (for quoted cells) and `bare` (for the others) get True
    # for a cell with a comma, and False for a cell without one.
    needed, wrapped, bare = False, set[bool](), set[bool]()
    with suppress(csv.Error):
        for cells in _parse(lines(), delimiter, quoting):
            written = "".join(taken)
            taken.clear()
            for cell in filter(None, cells):
                is_wrapped = '"' in written and '"' + cell.replace('"', '""') + '"' in written
                if not is_wrapped and '"' in cell:
                    return False
                if delimiter in cell and "\n" in cell:  # One open quotation mark has swallowed the rows after it.
                    return False
                needed = needed or (is_wrapped and any(mark in cell for mark in ('"', "\n", delimiter)))
                (wrapped if is_wrapped else bare).add("," in cell)
        return needed or (bool(wrapped) and not bare) or (wrapped, bare) == ({True}, {False})
    return False


def _find_quoting(file: SavedFile, delimiter: str, one_column: bool) -> str:
    """Detect the quoting style: "double", "backslash" or "none".

    CSV with several columns always uses quoting. Most tab-separated corpora do not, and their sentences may begin with
    a quotation mark.
    """
    if (
        '\\"' in file.head
        and not _wraps_cells(file, delimiter, "double")
        and _wraps_cells(file, delimiter, "backslash")
    ):
        quoting = "backslash"
    elif (delimiter != "\t" and not one_column) or _wraps_cells(file, delimiter, "double"):
        quoting = "double"
    else:
        return "none"
    if delimiter == "\t":
        progress.say(
            f"{file}: its cells are quoted as by a spreadsheet, so those quotation marks are taken off. "
            "To keep them, give --quoting none."
        )
    return quoting


def _rows(file: SavedFile, delimiter: str, quoting: str, width: int) -> Iterator[Row]:
    """Yield each row with the line on which it starts, and raise an error if a sentence seems to have been cut.

    The signs of that are text beyond `width` columns, or a one-cell row after the first full row. One-cell rows before
    it are titles.
    """
    reader, start, begun = _parse(_lines(file, quoting), delimiter, quoting), 1, False
    name = _NAMES.get(delimiter, repr(delimiter))
    try:
        for cells in reader:
            if len(cells) == width:
                begun = begun or sum(map(bool, cells)) > 1
            elif "".join(cells[width:]).strip():
                raise InputError(
                    f"{file}, line {start}: {len(cells)} columns, where most rows have {width}. "
                    f"A cell with a {name} inside must be in quotation marks."
                )
            elif begun and len(cells) < min(width, 2) and "".join(cells).strip():
                raise InputError(
                    f"{file}, line {start}: no {name} in {cells[0][:40]!r}, where most rows have {width} columns. "
                    "A cell with a line break inside must be in quotation marks."
                )
            yield start, cells
            start = reader.line_num + 1
    except csv.Error:
        raise InputError(
            f"{file}, line {start}: a cell begins with a quotation mark, but does not end with one. "
            "If quotation marks are just text in this file, give --quoting none."
        ) from None


def open_table(file: SavedFile, delimiter: str | None, quoting: str | None, may_be_one_column: bool) -> Table:
    delimiter = delimiter or _find_delimiter(file, may_be_one_column)
    quoting = quoting or _find_quoting(file, delimiter, one_column=_shape(file, delimiter, "double")[0] == 1)
    width, _ = _shape(file, delimiter, quoting)
    return Table(str(file), partial(_rows, file, delimiter, quoting, width), delimiter=delimiter)
