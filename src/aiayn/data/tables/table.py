"""What the reader of each format gives."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import islice

SAMPLE_ROWS = 1000  # So many decide what a table's columns are.
Row = tuple[int, list[str]]  # The line where it starts, and its cells.
Record = tuple[int, dict[str, str]]


@dataclass(frozen=True)
class Table:
    name: str
    rows: Callable[[], Iterator[Row]]  # It reads the file anew.
    keys: list[str] | None = None  # The columns' names, in a format that has no row for them.
    unit: str = "line"  # What a row's number counts.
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
    """A table with a column for each key of the first records."""
    keys = list(dict.fromkeys(key for _, record in islice(records(), SAMPLE_ROWS) for key in record))

    def rows() -> Iterator[Row]:
        for number, record in records():
            yield number, [record.get(key, "") for key in keys]

    return Table(name, rows, keys, unit)
