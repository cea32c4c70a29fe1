"""Which columns of a table hold the text, and which row heads them. Where that is unclear, the user is asked."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from statistics import median

from aiayn.data.lines import normalize
from aiayn.data.tables import headings
from aiayn.data.tables.table import Row, Table
from aiayn.errors import InputError

_TITLE_ROWS = 10  # So many may stand above a heading.
_LICENCE = "CC-BY"  # So begins each cell of the column that Tatoeba adds to Anki's decks.


@dataclass(frozen=True)
class Side:
    """A column that is wanted."""

    role: str  # source, target, output or reference.
    language: str | None
    flag: str
    column: str | None  # What the user gave for that flag: a heading, or a number from 1.


@dataclass(frozen=True)
class Choice:
    table: Table
    columns: list[int]
    heading: Row | None = None
    by_position: bool = field(default=False, kw_only=True)  # Neither a heading nor a flag says which is which.

    def rows(self) -> Iterator[tuple[int, list[str]]]:
        """The normalized cells of these columns. Blank rows are skipped, unless they stand for blank sentences."""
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


def _text_columns(body: list[list[str]]) -> list[int]:
    """Those that are not empty, numbers, a licence, or one value throughout."""
    found = []
    for column, cells in enumerate(zip(*body, strict=True)):
        filled = [cell for cell in cells if cell]
        if len(cells) == len(filled) > 1 and len(set(filled)) == 1 and len(body[0]) > 2:
            continue
        worded = [cell for cell in filled if any(map(str.isalpha, cell)) and not cell.startswith(_LICENCE)]
        if 2 * len(worded) > len(filled):
            found.append(column)
    return found


def _unclear(table: Table, heading: Row | None, sides: list[Side], problem: str) -> InputError:
    names = heading[1] if heading else table.sample[0][1]
    listing = ", ".join(f"{number} {name[:30]!r}" for number, name in enumerate(names[:20], 1))
    flags = " and ".join(side.flag for side in sides)
    return InputError(f"{table.name}: {problem}. Choose by heading or number with {flags}. The columns are: {listing}.")


def _flagged(side: Side, names: list[str]) -> list[int]:
    """The columns that the user's flag could mean, if these names head them."""
    if side.column is None:
        return []
    if side.column.isdecimal():
        return [int(side.column) - 1] if 0 < int(side.column) <= len(names) else []
    wanted, known = normalize(side.column).casefold(), [normalize(name).casefold() for name in names]
    exact = [column for column, name in enumerate(known) if name == wanted]
    return exact or [column for column, name in enumerate(known) if name.endswith(f".{wanted}")]


def _named(side: Side, names: list[str], body: list[list[str]]) -> list[int]:
    """The columns that these names, as a heading, give for a side."""
    if side.column is not None and not side.column.isdecimal():
        return _flagged(side, names)
    for test in headings.tests_for(side.language, side.role):
        if found := [column for column, name in enumerate(names) if name and len(name) < 60 and test(name)]:
            return found if len(found) == 1 else [column for column in found if column in _text_columns(body)]
    return []


def _find_heading(table: Table, sides: list[Side]) -> Row | None:
    if table.keys is not None:
        return 0, table.keys
    top = table.sample[: _TITLE_ROWS + 1]
    # A word list may have "German" on any row, so a heading below the first must name every side, or several columns.
    for place, row in enumerate(top):
        named = {tuple(_named(side, row[1], _body(table, row))) for side in sides}
        under_titles = all(sum(map(bool, cells)) < sum(map(bool, row[1])) for _, cells in top[:place])
        if () not in named and len(named) == len(sides) and (len(sides) > 1 or under_titles):
            return row
    widest = max(sum(map(bool, cells)) for _, cells in top)
    first = next(row for row in top if sum(map(bool, row[1])) >= min(widest, 2))
    body, names = _body(table, first), first[1]
    if any(_named(side, names, body) for side in sides) or any(map(headings.says_text, names)):
        return first
    if len(sides) > 1 and all(len(name) < 60 and headings.language_of(name) for name in names if name):
        return first
    is_over_numbers = (
        name and not any(map(str.isdigit, name)) and all(cell.isdigit() for cell in cells)
        for name, cells in zip(names, zip(*body, strict=True), strict=False)
    )
    return first if any(is_over_numbers) else None


def _could_be_a_heading(table: Table, columns: list[int]) -> bool:
    """Whether the first row has bare words above sentences. Tab-separated corpora have no heading as a rule."""
    first, *rest = ([cells[column] for column in columns] for _, cells in table.sample)
    if table.delimiter == "\t" or not rest:
        return False
    is_bare = all(cell.replace("_", "").isalnum() and len(cell) < 20 and cell.isascii() for cell in first)
    return is_bare and median(len(" ".join(cells).split()) for cells in rest) >= 4 * len(columns)


def choose_columns(table: Table, sides: list[Side]) -> Choice:
    """By the user's flags, then by the heading, and then by position if just enough columns hold text."""
    if not table.sample:
        return Choice(table, list(range(len(sides))))
    width = len(table.sample[0][1])
    if width < len(sides):
        raise InputError(
            f"{table.name} has one column, and a sentence and its translation take two. Give a file for each language, "
            "or name what separates the columns with --delimiter."
        )
    heading = _find_heading(table, sides)
    names, body = heading[1] if heading else [""] * width, _body(table, heading)

    chosen: dict[Side, int] = {}
    for side in sides:
        found = _named(side, names, body) if side.column is None else _flagged(side, names)
        if side.column is not None and not found:
            raise _unclear(table, heading, sides, f"there is no column {side.column!r}")
        if len(found) > 1:
            raise _unclear(table, heading, sides, f"{len(found)} columns could hold the {side.role} text")
        if found:
            chosen[side] = found[0]
    if len(set(chosen.values())) < len(chosen):
        raise _unclear(table, heading, sides, "one column would serve as both sides")
    left = [side for side in sides if side not in chosen]
    if not left:
        return Choice(table, [chosen[side] for side in sides], heading)

    free = [column for column in range(width) if column not in chosen.values()]
    if len(free) > len(left):
        free = [column for column in free if column in _text_columns(body)]
    if len(left) == 1 and len(free) > 1:
        free = [column for column in free if headings.says_text(names[column])] or free
    if len(free) != len(left):
        needed = f"{len(sides)} {'are' if len(sides) > 1 else 'is'} needed"
        raise _unclear(table, heading, sides, f"{len(free) + len(chosen)} of its columns hold text, and {needed}")
    for side, column in zip(left, free, strict=True):
        if side.language and headings.language_of(names[column]) and names[column].lower() != "id":
            raise _unclear(table, heading, sides, f"no column is headed {side.language}")
    if len(left) > 1 and table.keys is not None and not all(key.isdecimal() for key in table.keys):
        raise _unclear(table, heading, sides, "its keys do not say which side is which")
    if not heading and _could_be_a_heading(table, free):
        raise _unclear(table, heading, sides, f"{table.unit} {table.sample[0][0]} could be a heading or text")
    chosen |= dict(zip(left, free, strict=True))
    return Choice(table, [chosen[side] for side in sides], heading, by_position=len(left) > 1 or width > 1)
