"""Opens the files given to `aiayn init`, works out their languages, and catches common mix-ups."""

from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from aiayn.data import archives
from aiayn.data.language_names import language_of_file, same_language, typed_code
from aiayn.data.lines import open_bytes
from aiayn.data.prepare import Languages
from aiayn.data.saved_file import is_named_as_a_table
from aiayn.data.tables.columns import Side
from aiayn.data.user_text import Reading, SentencePairs, open_pairs
from aiayn.errors import InputError


@dataclass(frozen=True)
class UserFiles:
    paths: dict[str, list[Path]]  # Maps "train", and optionally "dev" and "test", to one or two files each.
    source_language: str | None
    target_language: str | None
    source_column: str | None
    target_column: str | None
    reading: Reading

    def languages(self) -> Languages:
        source, target = self.source_language, self.target_language
        if len(self.paths["train"]) == 2:
            first, second = self.paths["train"]
            source, target = source or language_of_file(first), target or language_of_file(second)
        if not (source and target):
            raise InputError(
                "The file names do not say which language is translated into which. "
                "Give them, as in: --source-lang de --target-lang en"
            )
        return typed_code(source), typed_code(target)

    def open(self, split: str) -> SentencePairs:
        paths, languages = self.paths[split], self.languages()
        sides = [
            Side("source", languages[0], "--source-column", self.source_column),
            Side("target", languages[1], "--target-column", self.target_column),
        ]
        text = open_pairs(paths, sides, self.reading)
        if len(paths) == 2:
            for path, language in zip(paths, languages, strict=True):
                named = language_of_file(path)
                if named and not same_language(named, language):
                    raise InputError(f"{path} is named as {named}, but is given where {language} belongs.")
            if not (self.source_column or self.target_column) and all(map(_has_tabs_throughout, paths)):
                raise InputError(
                    f"{paths[0]} and {paths[1]} both have columns. Give one table, or say which column of each holds "
                    "the text with --source-column and --target-column."
                )
        return text


def _has_tabs_throughout(path: Path) -> bool:
    """Whether a plain text file has a tab in each of its first lines, which suggests that it is a table.

    This is false for an archive, and for a file with a table's suffix, whose columns have already been chosen.
    """
    if archives.is_archive(path) or is_named_as_a_table(path.name):
        return False
    with open_bytes(path) as stream:
        lines = [line.strip() for line in islice(stream.read(100_000).splitlines()[:-1], 100)]
    return any(lines) and all(b"\t" in line for line in lines if line)
