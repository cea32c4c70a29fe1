"""Guesses what a column holds from a sample of the table's first rows."""

import re

from aiayn.data.language_names import language_named, same_language

Body = list[list[str]]

_NUMBER = re.compile(r"[-+]?[\d.,]+([eE][-+]?\d+)?")
_LICENCE = "CC-BY"  # Tatoeba's Anki decks have a licence column, whose cells all start with this.
_MOST_LANGUAGES = 5  # A column of language labels may have at most this many distinct values.


def _filled(body: Body, column: int) -> list[str]:
    return [cells[column] for cells in body if cells[column]]


def holds_numbers(body: Body, column: int) -> bool:
    cells = _filled(body, column)
    return bool(cells) and all(map(_NUMBER.fullmatch, cells))


def holds_licences(body: Body, column: int) -> bool:
    cells = _filled(body, column)
    return 2 * sum(cell.startswith(_LICENCE) for cell in cells) > len(cells)


def only_seems_headed(body: Body, column: int, first: str) -> bool:
    """Whether a column's top cell, `first`, looks like a language code but does not head text in that language.

    This happens when row numbers are headed id, no or nr, which are also language codes, and when the column repeats a
    language code in many rows.
    """
    if first.lower() in ("id", "no", "nr") and holds_numbers(body, column):
        return True
    return 3 * _filled(body, column).count(first) > len(body)


def _holds_languages(body: Body, column: int) -> bool:
    values = {cells[column] for cells in body}
    return len(body) > _MOST_LANGUAGES >= len(values) and all(map(language_named, values))


def holds_text(body: Body, column: int) -> bool:
    """Whether a column holds text: it is mostly words, and is neither one repeated value nor language labels."""
    cells = _filled(body, column)
    if (len(cells) == len(body) > 1 and len(set(cells)) == 1) or _holds_languages(body, column):
        return False
    worded = [cell for cell in cells if any(map(str.isalpha, cell)) and not _NUMBER.fullmatch(cell)]
    return 2 * len(worded) > len(cells)


def language_columns_agree(body: Body, languages: list[str]) -> bool:
    """Whether the table's columns of language labels give `languages`, in this order, in every row.

    This is also true if the table does not have exactly one such column for each language.
    """
    columns = [column for column in range(len(body[0]) if body else 0) if _holds_languages(body, column)]
    if len(columns) != len(languages):
        return True
    return all(
        same_language(language_named(value) or "", language)
        for column, language in zip(columns, languages, strict=True)
        for value in set(_filled(body, column))
    )
