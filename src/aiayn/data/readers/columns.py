"""Finds a table's heading row and its columns of text. If they are unclear, an error asks the user to choose."""

from dataclasses import dataclass, field
from statistics import median

from aiayn.data.language_names import has_variant, same_code, same_language
from aiayn.data.lines import normalize
from aiayn.data.readers import headings
from aiayn.data.readers.contents import Contents
from aiayn.data.readers.table import Row, Table
from aiayn.errors import InputError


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
    sides: list[Side]
    # For each side, its column. Records may have several, such as en-GB in some and en-US in the others.
    columns: list[list[int]]
    heading: Row | None = None
    labels: list[int] = field(default_factory=list)  # For each side's column, the one that gives its language.
    # True if a column was chosen by its position, because no heading or flag named it.
    by_position: bool = field(default=False, kw_only=True)


def _body(table: Table, heading: Row | None) -> Contents:
    """The contents of the rows below the heading."""
    return table.survey.contents.without(
        cells for number, cells in table.survey.top if heading and number <= heading[0]
    )


def _unclear(table: Table, heading: Row | None, sides: list[Side], problem: str) -> InputError:
    names = heading[1] if heading else table.survey.top[0][1]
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


def _named(side: Side, names: list[str], body: Contents) -> list[int]:
    """The indices of the columns that could hold this side, if `names` is taken as the heading row."""
    if side.column is not None and not side.column.isdecimal():
        return _flagged(side, names)
    for test in headings.tests_for(side.language, side.role):
        found = [column for column, name in enumerate(names) if name and len(name) < 60 and test(name)]
        found = [column for column in found if not body.only_seems_headed(column, names[column])]
        if found:
            return found
    return []


def _is_a_heading(names: list[str], body: Contents, sides: list[Side]) -> bool:
    """Whether `names` looks like a heading row. It is the table's first full row, and does not name every side."""
    filled = [name for name in names if name]
    if any(_named(side, names, body) for side in sides) or any(map(headings.says_text, filled)):
        return True
    if not all(len(name.split()) <= 3 and name[-1] not in ".!?" for name in filled):
        return False
    if len(sides) > 1 and all(map(headings.language_of, filled)):
        return True
    return any(name and not name.isdigit() and body.columns[column].holds_numbers for column, name in enumerate(names))


def _find_heading(table: Table, sides: list[Side]) -> Row | None:
    if table.keys is not None:
        return 0, table.keys
    top = table.survey.top
    filled = list(filter(None, top[0][1]))
    # pandas writes 0, 1, 2, ... as the headings of unnamed columns.
    if filled == [str(number) for number in range(len(filled))]:
        return top[0]
    # A word list can have a word such as "German" on any row. So a row below the first counts as the heading only if it
    # names both sides or, when one side is wanted, has only title rows above it.
    for place, row in enumerate(top):
        body = _body(table, row)
        if not body.rows:  # Only the rows above can show that the last row's language codes are labels.
            body = table.survey.contents.without([row[1]])
        named = {tuple(_named(side, row[1], body)) for side in sides}
        under_titles = all(sum(map(bool, cells)) < sum(map(bool, row[1])) for _, cells in top[:place])
        if () not in named and len(named) == len(sides) and (len(sides) > 1 or under_titles):
            return row
    first = next((row for row in top if sum(map(bool, row[1])) > 1), top[0])  # Earlier rows with one cell are titles.
    return first if _is_a_heading(first[1], _body(table, first), sides) else None


def _could_be_a_heading(table: Table, columns: list[int]) -> bool:
    """Whether the first row could be a heading, because it has single words and the later rows have sentences.

    This is never true of a tab-separated file, since such corpora rarely have a heading.
    """
    first, *rest = ([cells[column] for column in columns] for _, cells in table.survey.top)
    if table.delimiter == "\t" or not rest:
        return False
    is_bare = all(cell.replace("_", "").isalnum() and len(cell) < 20 and cell.isascii() for cell in first)
    return is_bare and median(len(" ".join(cells).split()) for cells in rest) >= 4 * len(columns)


def _under_other_codes(side: Side, names: list[str]) -> list[int]:
    """The columns that name this side's language. If the user asked for en-US, that includes en, but not en-GB."""
    wanted, codes = side.language or "", [headings.language_of(name) for name in names]
    return [
        column
        for column, code in enumerate(codes)
        if code and same_language(code, wanted)
        if same_code(code, wanted) or not (has_variant(code) and has_variant(wanted))
    ]


def _by_name(table: Table, heading: Row | None, sides: list[Side]) -> dict[Side, list[int]]:
    """Map each side to its columns, for the sides that a flag or the heading row identifies."""
    names, body = heading[1] if heading else [""] * table.survey.width, _body(table, heading)
    chosen = {}
    for side in sides:
        found = _named(side, names, body) if side.column is None else _flagged(side, names)
        if side.column is not None and not found:
            raise _unclear(table, heading, sides, f"there is no column {side.column!r}")
        if len(found) > 1 and not (table.keys is not None and body.never_share_a_row(found)):
            raise _unclear(table, heading, sides, f"{len(found)} columns could hold the {side.role} text")
        if found and table.keys is not None and side.column is None and headings.language_of(names[found[0]]):
            for other in _under_other_codes(side, names):
                if other not in found and body.never_share_a_row([*found, other]):
                    found.append(other)
        if found:
            chosen[side] = found
    taken = [column for columns in chosen.values() for column in columns]
    if len(set(taken)) < len(taken):
        raise _unclear(table, heading, sides, "one column would serve as both sides")
    return chosen


def _of_an_anki_deck(table: Table, sides: list[Side]) -> dict[Side, list[int]]:
    """Tatoeba's Anki decks have English first, whichever way the user translates."""
    is_english = [same_language(side.language or "", "en") for side in sides]
    if len(sides) == 2 and is_english[0] == is_english[1]:
        raise _unclear(table, None, sides, "it is laid out as an Anki deck, which pairs English with another language")
    return {side: [0 if english else 1] for side, english in zip(sides, is_english, strict=True)}


def _by_position(
    table: Table, heading: Row | None, sides: list[Side], chosen: dict[Side, list[int]]
) -> dict[Side, list[int]]:
    """Assign the remaining text columns, from left to right, to the sides that are not yet `chosen`.

    An error is raised if their numbers differ, or if the assignment is in doubt.
    """
    names, body = heading[1] if heading else [""] * table.survey.width, _body(table, heading)
    left = [side for side in sides if side not in chosen]
    free = [column for column in range(len(names)) if not any(column in columns for columns in chosen.values())]
    licences = [column for column in free if body.columns[column].holds_licences]
    if licences == [2] and not heading and not chosen and body.holds_text(0) and body.holds_text(1):
        return _of_an_anki_deck(table, sides)
    free = [column for column in free if column not in licences]
    if len(free) > len(left):
        free = [column for column in free if body.holds_text(column)]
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
            f"{table.unit} {table.survey.top[0][0]} could be a heading or text, and counts as text if you give numbers"
        )
        raise _unclear(table, heading, sides, problem)
    return {side: [column] for side, column in zip(left, free, strict=True)}


def _labels(table: Table, heading: Row | None, sides: list[Side], columns: list[int]) -> list[int]:
    """For each of the two `columns` of text, the column that gives its language in each row, if the table has such."""
    names, body = heading[1] if heading else [""] * table.survey.width, _body(table, heading)
    if all(headings.language_of(names[column]) for column in columns):
        return []
    languages = {column: tally.languages for column, tally in body.columns.items() if column not in columns}
    labels = [column for column in languages if languages[column]]
    varying = [column for column in labels if len(languages[column]) > 1]
    flagged = any(side.column for side in sides)
    if len(labels) == 2 and (varying or not flagged):

        def place(column: int) -> tuple[bool, int]:
            return headings.is_of_the_target(names[column]), column

        label_of = dict(zip(sorted(columns, key=place), sorted(labels, key=place), strict=True))
        return [label_of[column] for column in columns]
    if varying and not flagged:
        listing = ", ".join(sorted(languages[varying[0]]))
        problem = f"column {varying[0] + 1} labels its rows {listing}. Keep the rows of one language, or read them all"
        raise _unclear(table, heading, sides, problem)
    return []


def choose_columns(table: Table, sides: list[Side]) -> Choice:
    """Choose a column for each side: by the user's flags first, then by the headings, and then by position."""
    if not table.survey.top:
        return Choice(table, sides, [[column] for column in range(len(sides))])
    width = table.survey.width
    if width < len(sides):
        raise InputError(
            f"{table.name} has one column, and a sentence and its translation take two. Give a file for each language, "
            "or name what separates the columns with --delimiter."
        )
    heading = _find_heading(table, sides)
    named = _by_name(table, heading, sides)
    placed = _by_position(table, heading, sides, named) if len(named) < len(sides) else {}
    columns = [(named | placed)[side] for side in sides]
    labels = _labels(table, heading, sides, [first for first, *_ in columns]) if len(sides) == 2 else []
    return Choice(table, sides, columns, heading, labels, by_position=bool(placed) and width > 1 and not labels)
