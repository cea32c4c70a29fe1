"""Defines `Table`, the common form that the reader of each file format returns."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property

from aiayn.data.missing import Missing
from aiayn.data.readers.contents import Contents
from aiayn.errors import InputError

MAX_COLUMNS = 16_384  # As in Excel.
MAX_KEYS = 1000
TOO_MANY_KEYS = f"over {MAX_KEYS:,} different keys. Give a record for each sentence, with the same keys in each."
NO_KEY = Missing("with no key for the text")
_TOP_ROWS = 12  # Enough for ten title rows, the heading row and a row of text.

Row = tuple[int, list[str]]  # The number of the line on which a row starts, and the row's cells.
Record = tuple[int, dict[str, str]]


@dataclass(frozen=True)
class Survey:
    """What one pass over all of a table's rows has found."""

    top: list[Row]  # The first rows that are not blank, padded to the table's width.
    contents: Contents
    width: int


@dataclass(frozen=True)
class Table:
    name: str
    rows: Callable[[], Iterator[Row]]  # Each call reads the file again.
    keys: list[str] | None = None  # The columns' names, in a format that has no row for them. Reading fills them in.
    unit: str = "line"  # The word for a row's position in messages: line, row or record.
    delimiter: str | None = None

    @cached_property
    def survey(self) -> Survey:
        top: list[Row] = []
        contents, width = Contents(), 0
        for number, cells in self.rows():
            if len(cells) > MAX_COLUMNS:
                raise InputError(f"{self.where(number)}: {len(cells):,} columns, and the limit is {MAX_COLUMNS:,}.")
            cells = [cell.strip() for cell in cells]
            if any(cells):
                contents.add(cells)
                width = max(width, len(cells))
                if len(top) < _TOP_ROWS:
                    top.append((number, cells))
        width = max(width, len(self.keys or []))
        return Survey([(number, cells + [""] * (width - len(cells))) for number, cells in top], contents, width)

    def where(self, number: int) -> str:
        return f"{self.name}, {self.unit} {number}"


def from_records(name: str, records: Callable[[], Iterator[Record]], unit: str = "line") -> Table:
    """Build a table from records, with a column for each key that any of them has."""
    keys: list[str] = []

    def rows() -> Iterator[Row]:
        known = set(keys)
        for number, record in records():
            if not known.issuperset(record):
                keys.extend([key for key in record if key not in known])
                known.update(record)
                if len(keys) > MAX_KEYS:
                    raise InputError(f"{name}, {unit} {number}: {TOO_MANY_KEYS}")
            yield number, [record.get(key, NO_KEY) for key in keys]

    return Table(name, rows, keys, unit)
