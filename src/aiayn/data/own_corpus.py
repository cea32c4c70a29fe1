"""Reads the files in a corpus's `folder`. They may be in any format that `aiayn init` accepts."""

from collections.abc import Iterator

from aiayn.data import parallel
from aiayn.data.lines import Text
from aiayn.data.parallel import Pair
from aiayn.data.readers.columns import Side
from aiayn.data.saved_file import is_named_as_a_table
from aiayn.data.user_text import Reading, open_pairs
from aiayn.errors import InputError

_FLAGS = "The config has no such flags. Give them to `aiayn init`, which writes plain text for a corpus's folder."


def sides_of(languages: tuple[str, str]) -> list[Side]:
    return [
        Side("source", languages[0], "--source-column", None),
        Side("target", languages[1], "--target-column", None),
    ]


def read_part(source: Text, target: Text, *, strict: bool = True, languages: tuple[str, str]) -> Iterator[Pair]:
    """Yield the sentence pairs of a source file and a target file.

    If both are the same file, it must be a table or an archive that holds both sides. With strict=False, a line that is
    not text comes as UNREADABLE, but only when the two files are plain text.
    """
    is_plain = source != target and not any(is_named_as_a_table(text.name) for text in (source, target))
    if is_plain and not strict:
        yield from parallel.two_files(source, target, strict=False)
        return
    try:
        text = open_pairs([source] if source == target else [source, target], sides_of(languages), Reading())
        yield from (pair for _, pair in text.read())
    except InputError as error:
        if " --" not in str(error):
            raise
        raise InputError(f"{error} {_FLAGS}") from None
