"""Defines `Table`, the common form that the reader of each file format returns."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import islice

SAMPLE_ROWS = 1000  # A table's columns are identified from this many rows at its start.
Row = tuple[int, list[str]]  # The number of the line on which a row starts, and the row's cells.
Record = tuple[int, dict[str, str]]


@dataclass(frozen=True)
class Table:
    name: str
    rows: Callable[[], Iterator[Row]]  # Each call reads the file again.
    keys: list[str] | None = None  # The columns' names, in a format that has no row for them.
    unit: str = "line"  # The word for a row's position in messages: line, row or record.
    delimiter: str | None = None

    @cached_property
    def sample(self) -> list[Row]:
        """The first rows that are not blank, padded to one width."""
        stripped = ((number, [cell.strip() for cell in cells]) for number, cells in self.rows())
        rows = list(islice((row for row in stripped if any(row[1])), SAMPLE_ROWS))
        width = max((len(cells) for _, cells in rows), default=0)
        return [(number, cells + [""] * (width - len(cells))) for number, cells in rows]

    def where(self, number: int) -> str:
        return f"{self.name}, {self.unit} {number}"


def from_records(name: str, records: Callable[[], Iterator[Record]], unit: str = "line") -> Table:
    """Build a table from records, with a column for each key in the first SAMPLE_ROWS of them."""
    keys = list(dict.fromkeys(key for _, record in islice(records(), SAMPLE_ROWS) for key in record))

    def rows() -> Iterator[Row]:
        for number, record in records():
            yield number, [record.get(key, "") for key in keys]

    return Table(name, rows, keys, unit)
