"""Reads the text of each row of a table, once its columns are chosen.

A table may change part-way, as when two files were joined. So each row is read by its own language labels, and by the
last heading row above it.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import lru_cache

from aiayn import progress
from aiayn.data.language_names import language_named, same_code, same_language
from aiayn.data.lines import normalize
from aiayn.data.missing import Missing, why_missing
from aiayn.data.readers import headings
from aiayn.data.readers.columns import Choice, Side
from aiayn.data.readers.table import NO_KEY
from aiayn.errors import InputError

_LONGEST_HEADING = 40
_REPEATED_HEADING = Missing("repeating the heading")
_NO_TEXT = Missing("with no text")


def _cell(cells: list[str], column: int) -> str:
    return cells[column] if column < len(cells) else ""


def _sentence(cells: list[str], columns: list[int], side: Side) -> str:
    """A side's text in this row. At most one of its columns is filled."""
    present = [cell for column in columns if (cell := _cell(cells, column)) is not NO_KEY]
    if not present:
        return Missing(f"with no {side.column or side.language or side.role} text")
    return present[0] if isinstance(present[0], Missing) else normalize("".join(present))


def _after_a_new_heading(choice: Choice, cells: list[str]) -> Choice | None:
    """If this row is a heading, the choice of columns for the rows below it."""
    chosen = [_cell(cells, columns[0]) for columns in choice.columns]
    if choice.table.keys is not None or max(map(len, chosen)) > _LONGEST_HEADING:
        return None
    names = [cell.strip() for cell in cells]
    before = choice.heading[1] if choice.heading else []
    filled = sorted(filter(None, before))
    if len(filled) > 1 and sorted(filter(None, names)) == filled:

        def moved(column: int) -> int:
            return (
                column if _cell(names, column) == before[column] or not before[column] else names.index(before[column])
            )

        columns, labels = [[moved(columns[0])] for columns in choice.columns], list(map(moved, choice.labels))
        return replace(choice, columns=columns, labels=labels, heading=(0, names + [""] * len(before)))
    if len(choice.sides) == 2 and any(headings.language_of(cell.strip()) for cell in chosen):
        named = [headings.language_of(name) or "" for name in names]
        columns = [
            [column for column, code in enumerate(named) if code and same_language(code, side.language or "")]
            for side in choice.sides
        ]
        names_both = len(columns[0]) == len(columns[1]) == 1 and columns[0] != columns[1]
        # A row of text names both languages too, if the table has columns of language labels.
        if names_both and not any(choice.table.survey.contents.columns[column].languages for [column] in columns):
            return replace(choice, columns=columns, labels=[], heading=(0, names))
    return None


@lru_cache(maxsize=1000)
def _order(labels: tuple[str, ...], languages: tuple[str, ...]) -> tuple[int, int] | None:
    """Which of two labelled sentences is the source and which the target, or None if they are in other languages."""
    codes = [language_named(label.strip()) or label for label in labels]
    for same in (same_code, same_language):
        for source, target in ((0, 1), (1, 0)):
            if same(codes[source], languages[0]) and same(codes[target], languages[1]):
                return source, target
    return None


def _by_labels(choice: Choice, cells: list[str], sentences: list[str]) -> list[str]:
    languages = tuple(side.language or "" for side in choice.sides)
    order = _order(tuple(_cell(cells, column) for column in choice.labels), languages)
    if not order:
        return [Missing(f"not labelled {' and '.join(languages)}")] * 2
    return [sentences[place] for place in order]


def read_rows(choice: Choice) -> Iterator[tuple[int, Sequence[str]]]:
    """Yield each row's number, and its normalized sentence for each side. A sentence may be `Missing`.

    Blank rows are skipped, except in JSON, TMX and one-column tables, where they stand for blank sentences.
    """
    table, start = choice.table, choice.heading[0] if choice.heading else 0
    keeps_blank_rows = table.keys is not None or table.survey.width <= 1
    for number, cells in table.rows():
        if number <= start:
            continue
        if below := _after_a_new_heading(choice, cells):
            if below.columns != choice.columns:
                progress.say(f"{table.where(number)} heads the columns in another order, and the rows below follow it.")
            choice = below
            if len(choice.sides) > 1:  # One side alone must stay line for line with another file.
                yield number, [_REPEATED_HEADING] * len(choice.sides)
            continue
        sentences = [_sentence(cells, *each) for each in zip(choice.columns, choice.sides, strict=True)]
        if "\0" in "".join(sentences):
            raise InputError(f"{table.where(number)}: a NUL character, which is not text. Take it out.")
        if any(sentences):
            yield number, _by_labels(choice, cells, sentences) if choice.labels else sentences
        elif keeps_blank_rows or why_missing(sentences):
            yield number, sentences
        elif "".join(cells).strip():
            yield number, [_NO_TEXT] * len(sentences)
