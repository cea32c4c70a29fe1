"""Moses tokenization, with no escaping, punctuation normalization or change of case."""

import re
from functools import cache

from sacremoses import MosesTokenizer
from sacremoses.corpus import NonbreakingPrefixes

from aiayn.data import moses_spacing
from aiayn.data.language_codes import base_language
from aiayn.errors import InputError

# Far beyond any sentence. The tokenizer's time grows with the square of some lines' length.
MAX_CHARACTERS = 10_000

_ESCAPE = re.compile(r"(?<= )(?:&apos;|&quot;|@-@)")  # As Moses's own tokenizer writes them, at a token's start.

_tokenizer = cache(MosesTokenizer)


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


def is_escaped(lines: list[str]) -> bool:
    """Whether the text has been through Moses with escaping. Text from the web has a stray escape too, but seldom."""
    return sum(bool(_ESCAPE.search(line)) for line in lines) > 0.05 * len(lines)


def tokenize(line: str, language: str) -> str:
    return " ".join(_tokenizer(base_language(language)).tokenize(line, escape=False))


def detokenize(tokens: str, language: str, source: str = "", source_language: str = "en") -> str:
    """What the tokens copy from the sentence `source`, such as an address or a time, is spaced as it is there."""
    source_tokens = tokenize(source, source_language).split()
    return moses_spacing.join(tokens.split(), base_language(language), source, source_tokens)
