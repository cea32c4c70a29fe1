"""Tallies every cell of a table, to tell what each column holds: text, numbers, licences or language labels."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from itertools import combinations

from aiayn.data.language_names import language_named

_NUMBER = re.compile(r"[-+]?[\d.,]+([eE][-+]?\d+)?")
_LICENCE = "CC-BY"  # Tatoeba's Anki decks have a licence column, whose cells all start with this.
_MOST_VALUES = 500  # Only this many distinct values of a column are counted, which is enough for language labels.


@dataclass
class Column:
    """Counts of a column's cells that are not blank."""

    filled: int = 0
    numbers: int = 0
    licences: int = 0
    worded: int = 0
    values: Counter[str] = field(default_factory=Counter)

    def add(self, cell: str, times: int) -> None:
        self.filled += times
        if _NUMBER.fullmatch(cell):
            self.numbers += times
        elif any(map(str.isalpha, cell)):
            self.worded += times
            self.licences += times * cell.startswith(_LICENCE)
        if len(self.values) < _MOST_VALUES or cell in self.values:
            self.values[cell] += times

    @property
    def holds_numbers(self) -> bool:
        return self.numbers > 0.9 * self.filled

    @property
    def holds_licences(self) -> bool:
        return 2 * self.licences > self.filled

    @property
    def languages(self) -> set[str]:
        """The languages that a column of labels names. This is empty for any other column."""
        values = +self.values
        if self.filled <= 5 or 2 * len(values) > self.filled or values.total() < self.filled:
            return set()
        named = {value: code for value in values if (code := language_named(value))}
        return set(named.values()) if 2 * sum(values[value] for value in named) > self.filled else set()


@dataclass
class Contents:
    rows: int = 0
    columns: defaultdict[int, Column] = field(default_factory=lambda: defaultdict(Column))
    # For each column, a bit mask of the columns that are filled in some row in which it is filled too.
    _filled_with: defaultdict[int, int] = field(default_factory=lambda: defaultdict(int))

    def add(self, cells: list[str], times: int = 1) -> None:
        self.rows += times
        filled = [column for column, cell in enumerate(cells) if cell]
        mask = sum(1 << column for column in filled)
        for column in filled:
            self.columns[column].add(cells[column], times)
            self._filled_with[column] |= mask

    def without(self, rows: Iterable[list[str]]) -> "Contents":
        """A copy that does not count these rows, which are the table's titles and heading."""
        columns = {number: replace(column, values=column.values.copy()) for number, column in self.columns.items()}
        rest = Contents(self.rows, defaultdict(Column, columns), self._filled_with.copy())
        for cells in rows:
            rest.add(cells, times=-1)
        return rest

    def never_share_a_row(self, columns: list[int]) -> bool:
        return not any(self._filled_with[one] >> other & 1 for one, other in combinations(columns, 2))

    def only_seems_headed(self, column: int, first: str) -> bool:
        """Whether a column's top cell, `first`, looks like a language code but does not head text in that language.

        This happens when row numbers are headed id, no or nr, which are also language codes, and when the column holds
        language labels.
        """
        tally = self.columns[column]
        if first.lower() in ("id", "no", "nr") and tally.holds_numbers:
            return True
        return 3 * tally.values[first] > self.rows or bool(tally.languages)

    def holds_text(self, column: int) -> bool:
        """Whether a column holds text: it is mostly words, and is neither one repeated value nor language labels."""
        tally = self.columns[column]
        is_constant = self.rows > 1 and self.rows in tally.values.values()
        return 2 * tally.worded > tally.filled and not is_constant and not tally.languages
