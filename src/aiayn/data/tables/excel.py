"""Excel's .xlsx workbooks, read row by row with openpyxl."""

import datetime
import warnings
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import closing, contextmanager
from functools import partial
from typing import Any

import openpyxl
from openpyxl.utils.escape import unescape

from aiayn.data.lines import Text, open_bytes
from aiayn.data.tables.table import Row, Table
from aiayn.errors import InputError


@contextmanager
def _workbook(text: Text) -> Iterator[Any]:
    with open_bytes(text) as stream:
        try:
            with warnings.catch_warnings(action="ignore"):  # openpyxl's warnings are about styles and charts.
                workbook = openpyxl.load_workbook(stream, read_only=True, data_only=True)
            with closing(workbook):
                yield workbook
        # Invalid XML raises SyntaxError.
        except (zipfile.BadZipFile, zlib.error, KeyError, ValueError, OSError, SyntaxError):
            raise InputError(f"{text}: not a whole .xlsx workbook, or it has a password. Save it again.") from None


def _text(value: object) -> str:
    """Convert a cell's value to text. Excel stores a cell such as 10:30 or TRUE as a time or a boolean."""
    if value is None:
        return ""
    if isinstance(value, bool):
        return str(value).upper()
    if isinstance(value, datetime.datetime):
        return str(value).removesuffix(" 00:00:00")
    if isinstance(value, datetime.time):
        return str(value).removesuffix(":00")
    return unescape(str(value))


def _rows(text: Text, title: str) -> Iterator[Row]:
    with _workbook(text) as workbook:
        sheet = workbook[title]
        sheet.reset_dimensions()  # Some programs state a sheet's size wrongly, and rows would be lost.
        for number, values in enumerate(sheet.iter_rows(values_only=True), 1):
            yield number, list(map(_text, values))


def open_sheets(text: Text, wanted: str | None) -> list[Table]:
    """Open the sheet named `wanted` as a table, or every sheet if `wanted` is None."""
    with _workbook(text) as workbook:
        titles = [sheet.title for sheet in workbook.worksheets]
    if wanted is not None and wanted not in titles:
        raise InputError(f"{text} has no sheet {wanted!r}. It has: {', '.join(titles)}.")
    chosen = titles if wanted is None else [wanted]
    return [Table(f"{text}, sheet {title!r}", partial(_rows, text, title), unit="row") for title in chosen]
