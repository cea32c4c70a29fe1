"""Moses tokenization, with no escaping, punctuation normalization or change of case."""

import multiprocessing
import re
from collections.abc import Iterable, Iterator
from functools import cache, partial

from sacremoses import MosesDetokenizer, MosesTokenizer
from sacremoses.corpus import NonbreakingPrefixes

from aiayn.data.language_codes import base_language
from aiayn.data.lines import blocks
from aiayn.errors import InputError

# Far beyond any sentence. The tokenizer's time grows with the square of some lines' length.
MAX_CHARACTERS = 10_000

# Moses cuts a word at a typographic apostrophe and does not put it together again.
CUT_APOSTROPHE = re.compile(
    r"(?<=\w) ’ (?=(?:s|t|d|m|re|ve|ll)\b)|(?:(?<=\b[cdjlmnst])|(?<=qu)|(?<=aujourd)) ’ (?=\w)", re.IGNORECASE
)
# It also leaves spaces before an Indic full stop, and around Chinese punctuation.
STRAY_SPACE = re.compile(r" (?=[।॥，。！？；：、（）])|(?<=[，。！？；：、（）]) ")

_tokenizer = cache(MosesTokenizer)
_detokenizer = cache(MosesDetokenizer)


def languages() -> dict[str, str]:
    """The code of each language that Moses has rules for, by its English name and by that code."""
    return dict(NonbreakingPrefixes().available_langs)


def has_rules_for(language: str) -> bool:
    return base_language(language) in languages().values()


def check_language(language: str) -> None:
    """sacremoses treats a code that it does not know as English, in silence."""
    if not has_rules_for(language):
        known = ", ".join(sorted(set(languages().values())))
        raise InputError(
            f"Moses has no rules for the language {language!r}. Set data.tokenizer to lossless, which needs none. "
            f"Moses knows: {known}."
        )


def check_length(line: str, where: str) -> None:
    if len(line) > MAX_CHARACTERS:
        raise InputError(
            f"{where}: {len(line):,} characters, and the limit is {MAX_CHARACTERS:,}. Put one sentence on each line."
        )


def tokenize(line: str, language: str) -> str:
    return " ".join(_tokenizer(language).tokenize(line, escape=False))


def detokenize(tokens: str, language: str) -> str:
    if language == "cs":  # sacremoses raises a TypeError on these, where Moses would join them.
        tokens = re.sub(r"(?i)(?<=') ([-–]) (?=li\b|mail)", r"\1", tokens)
    text = _detokenizer(language).detokenize(tokens.split(), unescape=False)
    return STRAY_SPACE.sub("", CUT_APOSTROPHE.sub("’", text))


def tokenize_all(lines: Iterable[str], language: str, processes: int) -> Iterator[str]:
    """Tokenize in order on several cores, holding one block of lines at a time."""
    work = partial(tokenize, language=language)
    stream = iter(lines)
    # A worker takes a second to start, by which time a short file is done.
    yield from map(work, next(blocks(stream, 10_000), []))
    rest = blocks(stream, 20_000 * processes)
    if block := next(rest, None):
        with multiprocessing.get_context("spawn").Pool(processes) as pool:
            while block:
                result = pool.map_async(work, block, chunksize=500)
                block = next(rest, None)
                yield from result.get()
