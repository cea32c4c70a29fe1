"""Reads sentences from a user's files. It picks the reader for each file, and reports how the file was read."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import chain, tee

from aiayn import progress
from aiayn.data import archives, parallel, wmt, wmt_sides
from aiayn.data.lines import Member, Text, normalize, side_by_side
from aiayn.data.parallel import Pair
from aiayn.data.readers import delimited, json_records
from aiayn.data.readers.columns import Choice, Side, choose_columns
from aiayn.data.readers.rows import read_rows
from aiayn.data.readers.table import Table
from aiayn.data.saved_file import SavedFile, unpacked_name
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
    """The sentences of one side. Each call of `read` reads the file again."""

    name: str
    read: Callable[[], Iterator[str]]
    unit: str = "line"  # The word for a sentence's position in messages: line or sentence.
    segments: dict[wmt.Id, str] = field(default_factory=dict)  # In WMT's formats, which are held in memory.

    @classmethod
    def of_segments(cls, name: str, segments: dict[wmt.Id, str]) -> "Sentences":
        return cls(name, lambda: iter(segments.values()), "sentence", segments)

    def where(self, number: int) -> str:
        return f"{self.name}, {self.unit} {number}"


@dataclass(frozen=True)
class SentencePairs:
    """The sentence pairs of a corpus, read from two files or from one table."""

    name: str
    read: Callable[[], Iterator[tuple[int, Pair]]]  # Each pair has a number, usually that of its line.
    # For each side, a function that turns a pair's number into a location for messages.
    where: tuple[Callable[[int], str], Callable[[int], str]]


@dataclass(frozen=True)
class _Markup:
    versions: list[wmt.Version]


def _open(text: Text, reading: Reading, has_both_sides: bool) -> SavedFile | _Markup | list[Table]:
    """Detect a file's format, and open it as plain text, as WMT's markup or as a list of tables.

    The libraries for XML and Excel are slow to import, so they are imported only when needed.
    """
    suffix = unpacked_name(text.name).suffix.lower()
    if suffix in _REFUSED:
        raise InputError(f"{text}: {_REFUSED[suffix]}.")
    if suffix in (".xlsx", ".xlsm"):
        from aiayn.data.readers import excel

        return excel.open_sheets(text, reading.sheet)
    file = SavedFile(text, reading.encoding)
    if suffix == ".tmx" or _TMX_START.match(file.head[:2000]):
        from aiayn.data.readers import tmx

        return [tmx.open_table(file)]
    if versions := wmt.read_if_markup(file):
        return _Markup(versions)
    if _SUBTITLE_START.match(file.head):
        raise InputError(f"{text}: {_SUBTITLES}.")
    if suffix in (".json", ".jsonl", ".ndjson") or json_records.starts_as_json(file.head):
        return [json_records.open_table(file)]
    if suffix in (".csv", ".tsv") or has_both_sides:
        # A .tsv file with one column has no tab to show that its commas are text.
        delimiter = reading.delimiter or ("\t" if suffix == ".tsv" and not has_both_sides else None)
        return [delimited.open_table(file, delimiter, reading.quoting, may_be_one_column=not has_both_sides)]
    return file


def _choose_sheet(text: Text, tables: list[Table], sides: list[Side]) -> Choice:
    """Choose the sheet that holds the text, and its columns. If several could, only one may have matching headings."""
    tables = [table for table in tables if table.survey.top] or tables[:1]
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
    def name_of(column: int) -> str:
        return repr(choice.heading[1][column]) if choice.heading and choice.heading[1][column] else str(column + 1)

    parts = []
    for side, columns in zip(sides, choice.columns, strict=True):
        parts.append(f"{side.language or side.role} is column {' or '.join(map(name_of, columns))}")
    line = f"{choice.table.name}: {', and '.join(parts)}."
    if choice.labels:
        texts, labels = (" and ".join(map(name_of, each)) for each in (chain(*choice.columns), choice.labels))
        line = f"{choice.table.name}: the text is in columns {texts}, and each row's languages are in {labels}."
    if choice.heading and choice.heading[0]:
        line += f" The text starts after {choice.table.unit} {choice.heading[0]}, which heads the columns."
    if choice.by_position:
        line += f" No heading says so; to choose otherwise, give {' and '.join(side.flag for side in sides)}."
    return line


def _choose(text: Text, tables: list[Table], sides: list[Side]) -> Choice:
    choice = _choose_sheet(text, tables, sides)
    if choice.table.survey.top:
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


def _plain_sentences(file: SavedFile, side: Side) -> Iterator[str]:
    """Yield the lines of plain text, and raise an error at the end if it turns out to be a table."""
    filled, tabbed, has_columns = 0, 0, False

    def lines() -> Iterator[str]:
        nonlocal filled, tabbed, has_columns
        for line in file.lines():
            if sentence := normalize(line):
                filled, tabbed = filled + 1, tabbed + ("\t" in line)
                has_columns = has_columns or "\t" in line.strip()
            yield sentence

    yield from parallel.plain_text(lines(), file.text)
    if has_columns and tabbed > max(filled / 2, 1):
        more = ", once for each reference" if side.role == "reference" else ""
        raise InputError(
            f"{file} has columns: {tabbed:,} of its {filled:,} lines have a tab. "
            f"Say which holds the text with {side.flag}{more}."
        )


def open_versions(text: Text, side: Side, reading: Reading) -> list[Sentences]:
    """Open the sentences of one side. One of WMT's files may have several versions of them, one for each translator."""
    [text] = _unpack(text, [side])
    opened = _open(text, reading, has_both_sides=False)
    if isinstance(opened, _Markup):
        return [Sentences.of_segments(str(text), each) for each in wmt_sides.choose(opened.versions, side, text)]
    if isinstance(opened, SavedFile) and side.column is not None and "\t" in opened.head:
        opened = [delimited.open_table(opened, reading.delimiter, reading.quoting, may_be_one_column=True)]
    if isinstance(opened, SavedFile):
        return [Sentences(str(text), partial(_plain_sentences, opened, side))]
    choice = _choose(text, opened, [side])
    return [Sentences(choice.table.name, lambda: (cells[0] for _, cells in read_rows(choice)), "sentence")]


def open_sentences(text: Text, side: Side, reading: Reading) -> Sentences:
    """Open the sentences of one side, from plain text, one column of a table, or WMT's markup."""
    first, *others = versions = open_versions(text, side, reading)
    if not others:
        return first
    return Sentences.of_segments(first.name, wmt_sides.first_of([version.segments for version in versions]))


def in_one_order(texts: Sequence[Sentences]) -> list[Sentences]:
    """Put the texts that have WMT's ids in the order of the first of them. The others go line for line."""
    first = next((text for text in texts if text.segments), None)
    ordered = []
    for text in texts:
        if first and text.segments:
            wmt.check_same_ids(first.segments, text.segments, first.name, text.name)
            text = Sentences.of_segments(text.name, {each: text.segments[each] for each in first.segments})
        ordered.append(text)
    return ordered


def open_pairs(texts: Sequence[Text], sides: list[Side], reading: Reading) -> SentencePairs:
    """Open sentence pairs, either from one file for each side or from one file or archive that holds both."""
    found = _unpack(texts[0], sides) if len(texts) == 1 else list(texts)
    tables = _open(found[0], reading, has_both_sides=True) if len(found) == 1 else None
    if not isinstance(tables, list):  # There are two files, or one of WMT's that holds both sides.
        left, right = in_one_order(
            [open_sentences(found[0], sides[0], reading), open_sentences(found[-1], sides[1], reading)]
        )
        name = f"{left.name} and {right.name}"

        def from_two_texts() -> Iterator[tuple[int, Pair]]:
            pairs = side_by_side(left.read(), right.read(), left.name, right.name)
            return enumerate(parallel.translated(pairs, name), 1)

        return SentencePairs(name if len(found) == 2 else left.name, from_two_texts, (left.where, right.where))

    choice = _choose(found[0], tables, sides)

    def from_a_table() -> Iterator[tuple[int, Pair]]:
        for_numbers, for_pairs = tee(read_rows(choice))
        numbers = (number for number, _ in for_numbers)
        pairs = ((source, target) for _, (source, target) in for_pairs)
        return zip(numbers, parallel.translated(pairs, f"The two columns of {choice.table.name}"), strict=True)

    return SentencePairs(choice.table.name, from_a_table, (choice.table.where, choice.table.where))
