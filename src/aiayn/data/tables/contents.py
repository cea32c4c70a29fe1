"""What a column holds, to judge by a table's first rows."""

import re

from aiayn.data.language_names import language_named, same_language

Body = list[list[str]]

_NUMBER = re.compile(r"[-+]?[\d.,]+([eE][-+]?\d+)?")
_LICENCE = "CC-BY"  # So begins each cell of the column that Tatoeba adds to Anki's decks.
_MOST_LANGUAGES = 5  # In a column that says which language each row is in.


def _filled(body: Body, column: int) -> list[str]:
    return [cells[column] for cells in body if cells[column]]


def holds_numbers(body: Body, column: int) -> bool:
    cells = _filled(body, column)
    return bool(cells) and all(map(_NUMBER.fullmatch, cells))


def holds_licences(body: Body, column: int) -> bool:
    cells = _filled(body, column)
    return 2 * sum(cell.startswith(_LICENCE) for cell in cells) > len(cells)


def only_seems_headed(body: Body, column: int, first: str) -> bool:
    """Whether the language code on top of it is no heading for text.

    Row numbers are headed id, no or nr, which are codes too. And a column may give a code in every row.
    """
    if first.lower() in ("id", "no", "nr") and holds_numbers(body, column):
        return True
    return 3 * _filled(body, column).count(first) > len(body)


def _holds_languages(body: Body, column: int) -> bool:
    values = {cells[column] for cells in body}
    return len(body) > _MOST_LANGUAGES >= len(values) and all(map(language_named, values))


def holds_text(body: Body, column: int) -> bool:
    """Whether it is mostly words, and neither one value throughout nor language codes."""
    cells = _filled(body, column)
    if (len(cells) == len(body) > 1 and len(set(cells)) == 1) or _holds_languages(body, column):
        return False
    worded = [cell for cell in cells if any(map(str.isalpha, cell)) and not _NUMBER.fullmatch(cell)]
    return 2 * len(worded) > len(cells)


def language_columns_agree(body: Body, languages: list[str]) -> bool:
    """If two columns say which language each row's sentences are in: whether they say these, in this order."""
    columns = [column for column in range(len(body[0]) if body else 0) if _holds_languages(body, column)]
    if len(columns) != len(languages):
        return True
    return all(
        same_language(language_named(value) or "", language)
        for column, language in zip(columns, languages, strict=True)
        for value in set(_filled(body, column))
    )
