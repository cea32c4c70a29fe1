"""Excel's .xlsx workbooks, read with python-calamine."""

import datetime
import re
import zipfile
import zlib
from collections.abc import Iterable, Iterator
from functools import partial
from io import BytesIO
from typing import IO

from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook, CellError, SheetTypeEnum

from aiayn.data.lines import MAX_BYTES, Text, open_bytes
from aiayn.data.missing import Missing
from aiayn.data.readers.table import Row, Table
from aiayn.errors import InputError

# calamine holds all the strings in memory, and a sheet as one rectangle. These limits are checked before it starts.
MAX_UNPACKED_BYTES = 300_000_000
MAX_CELLS = 10_000_000
_AS_CSV = "Save the text as CSV, which has no such limit."
_FILLED_CELL = re.compile(rb'<(?:\w+:)?c [^<>]*?\br="([A-Z]{1,3})(\d{1,10})"[^<>]*(?<!/)>')
_ERROR_VALUE = Missing("with an error value such as #N/A")


def _cells_spanned(part: IO[bytes], text: Text) -> int:
    """The size of the rectangle from A1 to the farthest filled cell, in one XML part of a workbook."""
    height, width, rest = 0, 0, b""
    while block := part.read(1 << 20):
        whole, bracket, last = (rest + block).rpartition(b"<")
        rest = bracket + last
        if len(rest) > MAX_BYTES:
            raise InputError(f"{text}: a cell has over {MAX_BYTES:,} bytes. Put one sentence in each cell.")
        if cells := _FILLED_CELL.findall(whole):
            height = max(height, *(int(row) for _, row in cells))
            width = max(width, *map(_column_number, {letters for letters, _ in cells}))
    return height * width


def _column_number(letters: bytes) -> int:
    return sum((letter - ord("A") + 1) * 26**place for place, letter in enumerate(reversed(letters)))


def _check_size(content: BytesIO, text: Text) -> None:
    cells = 0
    with zipfile.ZipFile(content) as archive:
        parts = [part for part in archive.infolist() if part.filename.lower().endswith(".xml")]
        if (size := sum(part.file_size for part in parts)) > MAX_UNPACKED_BYTES:
            raise InputError(f"{text} unpacks to {size:,} bytes, and the limit is {MAX_UNPACKED_BYTES:,}. {_AS_CSV}")
        for part in parts:
            with archive.open(part) as stream:
                cells += _cells_spanned(stream, text)
    if cells > MAX_CELLS:
        raise InputError(
            f"{text} spans {cells:,} cells, and the limit is {MAX_CELLS:,}. "
            f"Look for a stray cell far from the text. {_AS_CSV}"
        )


def _text(value: object) -> str:
    """Convert a cell's value to text. Excel stores a cell such as 7, 10:30 or TRUE as a float, a time or a boolean."""
    match value:
        case str():
            return value
        case CellError():
            return _ERROR_VALUE
        case bool():
            return str(value).upper()
        case float():
            return str(value).removesuffix(".0")
        case datetime.time():
            return str(value).removesuffix(":00")
    return str(value)


def _rows(sheet: CalamineSheet) -> Iterator[Row]:
    margin = [""] * (sheet.start[1] if sheet.start else 0)  # calamine leaves out the empty columns on the left.
    rows: Iterator[Iterable[object]] = sheet.iter_rows(preserve_errors=True)
    for number, values in enumerate(rows, 1):
        yield number, margin + list(map(_text, values))


def open_sheets(text: Text, wanted: str | None) -> list[Table]:
    """Open the sheet named `wanted` as a table, or every sheet if `wanted` is None."""
    with open_bytes(text) as stream:
        content = BytesIO(stream.read(MAX_UNPACKED_BYTES))
    try:
        _check_size(content, text)
        content.seek(0)
        with CalamineWorkbook.from_filelike(content) as workbook:
            titles = [sheet.name for sheet in workbook.sheets_metadata if sheet.typ == SheetTypeEnum.WorkSheet]
            if wanted is not None and wanted not in titles:
                raise InputError(f"{text} has no sheet {wanted!r}. It has: {', '.join(titles)}.")
            chosen = titles if wanted is None else [wanted]
            sheets = [workbook.get_sheet_by_name(title, load_merged_cells=False) for title in chosen]
    # zipfile raises RuntimeError for a password, and for a method of packing that Python lacks.
    except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, CalamineError) as error:
        raise InputError(
            f"{text}: not a whole .xlsx workbook, or it has a password ({error}). Save it again."
        ) from None
    if not sheets:
        raise InputError(f"{text} has no sheet of cells.")
    return [Table(f"{text}, sheet {sheet.name!r}", partial(_rows, sheet), unit="row") for sheet in sheets]
