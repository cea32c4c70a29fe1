"""CSV and TSV. Python's csv module parses them; this decides the delimiter, and whose the quotation marks are."""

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
from aiayn.data.saved_file import SavedFile
from aiayn.data.tables.table import SAMPLE_ROWS, Row, Table
from aiayn.errors import InputError

if TYPE_CHECKING:
    from _csv import Reader

_NAMES = {"\t": "tab", ",": "comma", ";": "semicolon"}
_BACKSLASHED_QUOTE = re.compile(r'\\"(?![\t,;]|$)')  # R writes a quotation mark inside a cell so.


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
    rows = _parse(islice(_lines(file, quoting), SAMPLE_ROWS), delimiter, quoting, strict=False)
    widths = Counter(len(cells) for cells in rows if "".join(cells).strip())
    if not widths:
        return 1, 1.0
    width = max(widths, key=lambda width: (widths[width], width))
    return width, widths[width] / widths.total()


def _find_delimiter(file: SavedFile, one_column: bool) -> str:
    """Sentences are full of commas, so a delimiter must give nearly every row the same number of cells."""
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
        return _find_delimiter(file, one_column=False)  # Reading it will name the row that does not fit.
    return "\t"


def _wraps_cells(file: SavedFile, delimiter: str, quoting: str) -> bool:
    """Whether the outer quotation marks of cells are a spreadsheet's, and not a part of their sentences.

    A spreadsheet wraps each cell that has a quotation mark, a delimiter or a line break. It may also wrap every cell,
    or those with a comma.
    """
    taken: list[str] = []  # The lines of the row that was parsed last.

    def lines() -> Iterator[str]:
        for line in _lines(file, quoting):
            taken.append(line)
            yield line

    needed, wrapped, bare = False, set[bool](), set[bool]()  # Of each kind of cell: whether one has a comma.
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
    """CSV is always quoted. Most tab-separated corpora are not, and their sentences may begin with a quotation mark."""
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
    """Rows above the first full one are titles. Later, a row of another width means that a sentence was cut."""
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
