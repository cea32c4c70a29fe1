"""Opens the files given to `aiayn init`, works out their languages, and catches common mix-ups."""

from dataclasses import dataclass
from pathlib import Path

from aiayn.data.language_names import language_of_file, same_language, typed_code
from aiayn.data.prepare import Languages
from aiayn.data.readers.columns import Side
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
        return text
