"""Reads sentences from a user's files. It picks the reader for each file, and reports how the file was read."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import tee

from aiayn import progress
from aiayn.data import archives, parallel
from aiayn.data.lines import Member, Text, normalize, side_by_side
from aiayn.data.parallel import Pair
from aiayn.data.saved_file import SavedFile, unpacked_name
from aiayn.data.tables import delimited, json_records
from aiayn.data.tables.columns import Choice, Side, choose_columns
from aiayn.data.tables.table import Table
from aiayn.errors import InputError

_SUBTITLES = "subtitles are not aligned sentence by sentence. Align them first, and give the pairs"
_SAVE_AS_A_TABLE = "this format is not read. Save it as .xlsx, CSV or JSON Lines"
_SAVE_AS_TEXT = "this format is not read. Save it as text, with one sentence on each line"
_REFUSED = {
    **dict.fromkeys((".srt", ".vtt"), _SUBTITLES),
    **dict.fromkeys((".xls", ".ods", ".numbers", ".parquet", ".arrow"), _SAVE_AS_A_TABLE),
    **dict.fromkeys((".doc", ".docx", ".odt", ".pdf", ".rtf"), _SAVE_AS_TEXT),
    **dict.fromkeys((".xlf", ".xliff", ".sdlxliff", ".pot", ".po"), "this format is not read. Export it as TMX"),
    **dict.fromkeys((".zst", ".7z", ".rar"), "this kind of archive is not read. Unpack it first"),
}
_SUBTITLE_START = re.compile(r"\s*(WEBVTT|\d+\s+[\d:,.]+ --> )")
_TMX_START = re.compile(r"\s*(<[?!].*?>\s*)?<tmx\b", re.DOTALL)


@dataclass(frozen=True)
class Reading:
    """The user's options for reading a file. An option that is None is detected from the file."""

    encoding: str | None = None
    delimiter: str | None = None
    quoting: str | None = None
    sheet: str | None = None


@dataclass(frozen=True)
class Sentences:
    """The sentences of one side. They are not held in memory: each call of `read` reads the file again."""

    name: str
    read: Callable[[], Iterator[str]]
    unit: str = "line"  # The word for a sentence's position in messages: line or sentence.

    def where(self, number: int) -> str:
        return f"{self.name}, {self.unit} {number}"


@dataclass(frozen=True)
class SentencePairs:
    """The sentence pairs of a corpus, read from two files or from one table."""

    name: str
    read: Callable[[], Iterator[tuple[int, Pair]]]  # Each pair has a number, usually that of its line.
    # For each side, a function that turns a pair's number into a location for messages.
    where: tuple[Callable[[int], str], Callable[[int], str]]


def _open(text: Text, reading: Reading, must_be_a_table: bool, may_be_one_column: bool) -> SavedFile | list[Table]:
    """Detect a file's format, and open it as plain text or as a list of tables.

    The libraries for XML and Excel are slow to import, so they are imported only when needed.
    """
    suffix = unpacked_name(text.name).suffix.lower()
    if suffix in _REFUSED:
        raise InputError(f"{text}: {_REFUSED[suffix]}.")
    if suffix in (".xlsx", ".xlsm"):
        from aiayn.data.tables import excel

        return excel.open_sheets(text, reading.sheet)
    file = None if suffix == ".tmx" else SavedFile(text, reading.encoding)  # XML states its own encoding.
    if not file or _TMX_START.match(file.head[:2000]):
        from aiayn.data.tables import tmx

        return [tmx.open_table(text)]
    if _SUBTITLE_START.match(file.head):
        raise InputError(f"{text}: {_SUBTITLES}.")
    if suffix in (".json", ".jsonl", ".ndjson") or json_records.starts_as_json(file.head):
        return [json_records.open_table(file)]
    if suffix in (".csv", ".tsv") or must_be_a_table:
        # A .tsv file with one column has no tab to show that its commas are text.
        delimiter = reading.delimiter or ("\t" if suffix == ".tsv" and may_be_one_column else None)
        return [delimited.open_table(file, delimiter, reading.quoting, may_be_one_column)]
    return file


def _choose_sheet(text: Text, tables: list[Table], sides: list[Side]) -> Choice:
    """Choose the sheet that holds the text, and its columns. If several could, only one may have matching headings."""
    tables = [table for table in tables if table.sample] or tables[:1]
    if len(tables) == 1:
        return choose_columns(tables[0], sides)
    choices = []
    for table in tables:
        try:
            choices.append(choose_columns(table, sides))
        except InputError:
            continue
    if len(choices) > 1:
        choices = [choice for choice in choices if choice.heading and not choice.by_position]
    if len(choices) != 1:
        listing = ", ".join(table.name.removeprefix(f"{text}, sheet ") for table in tables)
        raise InputError(f"{text}: it is not clear which sheet holds the text. Choose with --sheet from: {listing}.")
    return choices[0]


def _describe(choice: Choice, sides: list[Side]) -> str:
    parts = []
    for side, column in zip(sides, choice.columns, strict=True):
        heading = choice.heading[1][column] if choice.heading else ""
        parts.append(f"{side.language or side.role} is column {repr(heading) if heading else column + 1}")
    line = f"{choice.table.name}: {', and '.join(parts)}."
    if choice.heading and choice.heading[0]:
        line += f" The text starts after {choice.table.unit} {choice.heading[0]}, which heads the columns."
    if choice.by_position:
        line += f" No heading says so; to choose otherwise, give {' and '.join(side.flag for side in sides)}."
    return line


def _choose(text: Text, tables: list[Table], sides: list[Side]) -> Choice:
    choice = _choose_sheet(text, tables, sides)
    if choice.table.sample:
        progress.say(_describe(choice, sides))
    return choice


def _unpack(text: Text, sides: list[Side]) -> list[Text]:
    if isinstance(text, Member):
        return [text]
    if not text.exists():
        raise InputError(f"There is no file {text}.")
    if not text.is_file():
        raise InputError(f"{text} is not a file.")
    if archives.is_archive(text):
        return list(archives.texts_in(text, [side.language for side in sides if side.language]))
    return [text]


def open_sentences(text: Text, side: Side, reading: Reading) -> Sentences:
    """Open the sentences of one side, from plain text or from one column of a table."""
    [text] = _unpack(text, [side])
    opened = _open(text, reading, must_be_a_table=False, may_be_one_column=True)
    if isinstance(opened, SavedFile) and side.column is not None and "\t" in opened.head:
        opened = [delimited.open_table(opened, reading.delimiter, reading.quoting, may_be_one_column=True)]
    if isinstance(opened, SavedFile):
        file = opened
        return Sentences(str(text), lambda: parallel.sentences_in(map(normalize, file.lines()), text))
    choice = _choose(text, opened, [side])
    return Sentences(choice.table.name, lambda: (cells[0] for _, cells in choice.rows()), "sentence")


def open_pairs(texts: Sequence[Text], sides: list[Side], reading: Reading) -> SentencePairs:
    """Open sentence pairs, either from one file for each side or from one table or archive that holds both."""
    found = _unpack(texts[0], sides) if len(texts) == 1 else list(texts)
    if len(found) == 2:
        left, right = (open_sentences(text, side, reading) for text, side in zip(found, sides, strict=True))
        name = f"{left.name} and {right.name}"

        def from_two_files() -> Iterator[tuple[int, Pair]]:
            pairs = side_by_side(left.read(), right.read(), left.name, right.name)
            return enumerate(parallel.translated(pairs, name), 1)

        return SentencePairs(name, from_two_files, (left.where, right.where))

    tables = _open(found[0], reading, must_be_a_table=True, may_be_one_column=False)
    assert isinstance(tables, list)
    choice = _choose(found[0], tables, sides)

    def from_a_table() -> Iterator[tuple[int, Pair]]:
        for_numbers, for_pairs = tee(choice.rows())
        numbers = (number for number, _ in for_numbers)
        pairs = ((source, target) for _, (source, target) in for_pairs)
        return zip(numbers, parallel.translated(pairs, f"The two columns of {choice.table.name}"), strict=True)

    return SentencePairs(choice.table.name, from_a_table, (choice.table.where, choice.table.where))
