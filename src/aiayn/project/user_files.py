"""The files that a user gives to `aiayn init`: their languages, a table's heading, and the usual mix-ups."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from aiayn.data import moses, parallel
from aiayn.data.parallel import Pair
from aiayn.data.prepare import Languages
from aiayn.errors import InputError

_NOT_TEXT = (".bz2", ".xz", ".zst", ".zip", ".tar", ".tgz", ".xlsx", ".xls", ".ods", ".docx")
_HEADINGS = (("source", "src", "original"), ("target", "tgt", "trg", "translation"))
_TITLE_ROWS = 4  # So many may stand above a heading.


@dataclass(frozen=True)
class GivenText:
    """One split. It is read anew each time, and never held."""

    paths: list[Path]
    languages: Languages
    quoted: bool = False
    heading: int = 0  # Its line.
    swapped: bool = False

    def __str__(self) -> str:
        return " and ".join(map(str, self.paths))

    def numbered(self) -> Iterator[tuple[int, Pair]]:
        """Each pair that is not blank, with its line."""
        first, *second = self.paths
        pairs = parallel.two_files(first, second[0]) if second else parallel.tab_separated(first, self.quoted)
        for number, (left, right) in enumerate(pairs, 1):
            if number > self.heading and (left or right):
                yield number, (right, left) if self.swapped else (left, right)

    def __iter__(self) -> Iterator[Pair]:
        return (pair for _, pair in self.numbered())


def _heading(table: GivenText) -> tuple[int, bool]:
    """The line that names the columns, or 0, and whether it has the target first."""
    codes = table.languages
    names = moses.languages() | {word: code for code, words in zip(codes, _HEADINGS, strict=True) for word in words}
    rows = list(islice(table.numbered(), _TITLE_ROWS + 1))
    for number, cells in rows:
        if (named := tuple(names.get(cell.lower()) for cell in cells)) in (codes, codes[::-1]):
            return number, named != codes
    for number, cells in rows[:1]:  # One name is enough on the first line, as in "English" and "Deutsch".
        named = tuple(names.get(cell.lower()) for cell in cells)
        if any(found not in (None, code) for found, code in zip(named, codes, strict=True)):
            raise InputError(
                f"{table}, line {number}: {cells[0]!r} and {cells[1]!r} seem to head the columns, but not as "
                f"{' and then '.join(codes)}. Head each column with its language's code."
            )
        if any(named):
            return number, False
    return 0, False


def _language_of(path: Path) -> str | None:
    code = Path(path.name.lower().removesuffix(".gz").removesuffix(".sgm").removesuffix(".txt")).suffix[1:]
    return code if code in moses.languages().values() else None


def languages_of(paths: list[Path], source: str | None, target: str | None) -> Languages:
    if len(paths) == 2:
        source, target = source or _language_of(paths[0]), target or _language_of(paths[1])
    if not (source and target):
        raise InputError("The file names do not say the languages. Give them, as in: --source-lang de --target-lang en")
    moses.check_language(source)
    moses.check_language(target)
    if source == target:
        raise InputError(f"Both languages are {source}, and they must differ.")
    return source, target


def open_text(paths: list[Path], languages: Languages) -> GivenText:
    for path in paths:
        if not path.is_file():
            raise InputError(f"{path} is not a file." if path.exists() else f"There is no file {path}.")
        if path.suffix.lower() in _NOT_TEXT:
            raise InputError(f"{path}: a {path.suffix} file is not read. Unpack it, or save it as UTF-8 text.")
    if len(paths) == 2:
        for path, language in zip(paths, languages, strict=True):
            if (named := _language_of(path)) not in (None, language):
                raise InputError(f"{path} is named as {named}, but is given where {language} belongs.")
        if all(map(parallel.is_a_table, paths)):
            raise InputError(
                f"{paths[0]} and {paths[1]} both have columns. Give one table, or a file for each language."
            )
        return GivenText(paths, languages)
    if quoted := parallel.is_from_a_spreadsheet(paths[0]):
        print(f"{paths[0]}: its cells are quoted as by a spreadsheet, so those quotation marks are taken off.")
    heading, swapped = _heading(GivenText(paths, languages, quoted))
    if heading:
        print(f"{paths[0]}: line {heading} heads the columns, so the text starts after it.")
    return GivenText(paths, languages, quoted, heading, swapped)
