"""Finds a table's heading row and its columns of text. If they are unclear, an error asks the user to choose."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from operator import itemgetter
from statistics import median

from aiayn.data.lines import normalize
from aiayn.data.tables import contents, headings
from aiayn.data.tables.table import Row, Table
from aiayn.errors import InputError

_TITLE_ROWS = 10  # At most this many title rows may come before the heading row.


@dataclass(frozen=True)
class Side:
    """Describes a column to look for: its role, its language, and the command-line flag that selects it."""

    role: str  # source, target, output or reference.
    language: str | None
    flag: str
    column: str | None  # What the user gave for that flag: a heading, or a number from 1.


@dataclass(frozen=True)
class Choice:
    table: Table
    columns: list[int]
    heading: Row | None = None
    # True if a column was chosen by its position, because no heading or flag named it.
    by_position: bool = field(default=False, kw_only=True)

    def rows(self) -> Iterator[tuple[int, list[str]]]:
        """Yield each row's number and the normalized cells of the chosen columns.

        Blank rows are skipped, except in JSON, TMX and one-column tables, where they stand for blank sentences.
        """
        start = self.heading[0] if self.heading else 0
        keeps_blank_rows = self.table.keys is not None or all(len(cells) == 1 for _, cells in self.table.sample)
        for number, cells in self.table.rows():
            if number <= start:
                continue
            chosen = [normalize(cells[column]) if column < len(cells) else "" for column in self.columns]
            if "\0" in "".join(chosen):
                raise InputError(f"{self.table.where(number)}: a NUL character, which is not text. Take it out.")
            if any(chosen) or keeps_blank_rows or "".join(cells).strip():
                yield number, chosen


def _body(table: Table, heading: Row | None) -> list[list[str]]:
    return [cells for number, cells in table.sample if not heading or number > heading[0]]


def _unclear(table: Table, heading: Row | None, sides: list[Side], problem: str) -> InputError:
    names = heading[1] if heading else table.sample[0][1]
    listing = ", ".join(f"{number} {name[:30]!r}" for number, name in enumerate(names[:20], 1))
    flags = " and ".join(side.flag for side in sides)
    return InputError(f"{table.name}: {problem}. Choose by heading or number with {flags}. The columns are: {listing}.")


def _flagged(side: Side, names: list[str]) -> list[int]:
    """The indices of the columns that match the user's flag for this side, given the column headings `names`."""
    if side.column is None:
        return []
    if side.column.isdecimal():
        return [int(side.column) - 1] if 0 < int(side.column) <= len(names) else []
    wanted, known = normalize(side.column).casefold(), [normalize(name).casefold() for name in names]
    exact = [column for column, name in enumerate(known) if name == wanted]
    return exact or [column for column, name in enumerate(known) if name.endswith(f".{wanted}")]


def _named(side: Side, names: list[str], body: list[list[str]]) -> list[int]:
    """The indices of the columns that could hold this side, if `names` is taken as the heading row."""
    if side.column is not None and not side.column.isdecimal():
        return _flagged(side, names)
    for test in headings.tests_for(side.language, side.role):
        found = [column for column, name in enumerate(names) if name and len(name) < 60 and test(name)]
        found = [column for column in found if not contents.only_seems_headed(body, column, names[column])]
        if found:
            return found
    return []


def _is_a_heading(names: list[str], body: list[list[str]], sides: list[Side]) -> bool:
    """Whether `names` looks like a heading row. It is the table's first full row, and does not name every side."""
    filled = [name for name in names if name]
    if any(_named(side, names, body) for side in sides) or any(map(headings.says_text, filled)):
        return True
    if not all(len(name.split()) <= 3 and name[-1] not in ".!?" for name in filled):
        return False
    if len(sides) > 1 and all(map(headings.language_of, filled)):
        return True
    return any(
        name and not name.isdigit() and contents.holds_numbers(body, column) for column, name in enumerate(names)
    )


def _find_heading(table: Table, sides: list[Side]) -> Row | None:
    if table.keys is not None:
        return 0, table.keys
    top = table.sample[:-1][: _TITLE_ROWS + 1] or table.sample
    filled = list(filter(None, top[0][1]))
    # pandas writes 0, 1, 2, ... as the headings of unnamed columns.
    if filled == [str(number) for number in range(len(filled))]:
        return top[0]
    # A word list can have a word such as "German" on any row. So a row below the first counts as the heading only if it
    # names both sides or, when one side is wanted, has only title rows above it.
    for place, row in enumerate(top):
        named = {tuple(_named(side, row[1], _body(table, row))) for side in sides}
        under_titles = all(sum(map(bool, cells)) < sum(map(bool, row[1])) for _, cells in top[:place])
        if () not in named and len(named) == len(sides) and (len(sides) > 1 or under_titles):
            return row
    first = next((row for row in top if sum(map(bool, row[1])) > 1), top[0])  # Earlier rows with one cell are titles.
    return first if _is_a_heading(first[1], _body(table, first), sides) else None


def _could_be_a_heading(table: Table, columns: list[int]) -> bool:
    """Whether the first row could be a heading, because it has single words and the later rows have sentences.

    This is never true of a tab-separated file, since such corpora rarely have a heading.
    """
    first, *rest = ([cells[column] for column in columns] for _, cells in table.sample)
    if table.delimiter == "\t" or not rest:
        return False
    is_bare = all(cell.replace("_", "").isalnum() and len(cell) < 20 and cell.isascii() for cell in first)
    return is_bare and median(len(" ".join(cells).split()) for cells in rest) >= 4 * len(columns)


def _by_name(table: Table, heading: Row | None, sides: list[Side]) -> dict[Side, int]:
    """Map each side to its column, for the sides that a flag or the heading row identifies."""
    names = heading[1] if heading else [""] * len(table.sample[0][1])
    chosen = {}
    for side in sides:
        found = _named(side, names, _body(table, heading)) if side.column is None else _flagged(side, names)
        if side.column is not None and not found:
            raise _unclear(table, heading, sides, f"there is no column {side.column!r}")
        if len(found) > 1:
            raise _unclear(table, heading, sides, f"{len(found)} columns could hold the {side.role} text")
        if found:
            chosen[side] = found[0]
    if len(set(chosen.values())) < len(chosen):
        raise _unclear(table, heading, sides, "one column would serve as both sides")
    return chosen


def _by_position(table: Table, heading: Row | None, sides: list[Side], chosen: dict[Side, int]) -> dict[Side, int]:
    """Assign the remaining text columns, from left to right, to the sides that are not yet `chosen`.

    An error is raised if their numbers differ, or if the assignment is in doubt.
    """
    names, body = heading[1] if heading else [""] * len(table.sample[0][1]), _body(table, heading)
    left = [side for side in sides if side not in chosen]
    free = [column for column in range(len(names)) if column not in chosen.values()]
    free = [column for column in free if not contents.holds_licences(body, column)]
    if len(free) > len(left):
        free = [column for column in free if contents.holds_text(body, column)]
    if len(left) == 1 and len(free) > 1:
        free = [column for column in free if headings.says_text(names[column])] or free
    if len(free) != len(left):
        needed = "two are" if len(sides) > 1 else "one is"
        raise _unclear(
            table, heading, sides, f"text is in {len(free) + len(chosen)} of its columns, and {needed} needed"
        )
    for side, column in zip(left, free, strict=True):
        if side.language and headings.language_of(names[column]):
            raise _unclear(table, heading, sides, f"no column is headed {side.language}")
    if len(left) > 1 and table.keys is not None and not all(key.isdecimal() for key in table.keys):
        raise _unclear(table, heading, sides, "its keys do not say which side is which")
    if not heading and _could_be_a_heading(table, free):
        problem = (
            f"{table.unit} {table.sample[0][0]} could be a heading or text, and counts as text if you give numbers"
        )
        raise _unclear(table, heading, sides, problem)
    return dict(zip(left, free, strict=True))


def choose_columns(table: Table, sides: list[Side]) -> Choice:
    """Choose a column for each side: by the user's flags first, then by the headings, and then by position."""
    if not table.sample:
        return Choice(table, list(range(len(sides))))
    width = len(table.sample[0][1])
    if width < len(sides):
        raise InputError(
            f"{table.name} has one column, and a sentence and its translation take two. Give a file for each language, "
            "or name what separates the columns with --delimiter."
        )
    heading = _find_heading(table, sides)
    named = _by_name(table, heading, sides)
    placed = _by_position(table, heading, sides, named) if len(named) < len(sides) else {}
    columns = [(named | placed)[side] for side in sides]
    if len(sides) == 2 and all(side.column is None for side in sides):
        languages = [side.language or "" for _, side in sorted(zip(columns, sides, strict=True), key=itemgetter(0))]
        if not contents.language_columns_agree(_body(table, heading), languages):
            problem = f"its columns of language codes do not say {' and then '.join(languages)} in every row"
            raise _unclear(table, heading, sides, problem)
    return Choice(table, columns, heading, by_position=bool(placed) and width > 1)
