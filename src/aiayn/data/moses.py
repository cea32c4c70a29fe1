"""Moses tokenization. For the `moses` tokenizer it has no escaping, punctuation normalization or change of case."""

import re
from functools import cache
from itertools import pairwise

from sacremoses import MosesPunctNormalizer, MosesTokenizer
from sacremoses.corpus import NonbreakingPrefixes

from aiayn.data import moses_spacing
from aiayn.data.language_codes import base_language
from aiayn.errors import InputError

# The limit on a line's length, far above that of any real sentence. It is needed because the tokenizer takes quadratic
# time on some lines.
MAX_CHARACTERS = 10_000

# Matches the escapes that Moses's own tokenizer writes at the start of a token.
_ESCAPE = re.compile(r"(?<= )(?:&apos;|&quot;|@-@)")
# Matches every character that it escapes, anywhere in a line. Raw text can have these too, such as "&amp;".
ANY_ESCAPE = re.compile(r"&(?:apos|quot|amp|lt|gt|#91|#93|#124);")

# Matches a stray space beside the apostrophe of "l' Union" or "Parliament' s", which Europarl has on many lines. Moses
# would make a token of that apostrophe, where it otherwise leaves it on the word.
_SPACED_APOSTROPHE = {
    "fr": re.compile(r"\b([cdjlmnst]|\w*qu|aujourd)' (?=\w)", re.IGNORECASE),
    "en": re.compile(r"(\w)(?:' | ')(?=s\b)"),
}

_tokenizer, _normalizer = cache(MosesTokenizer), cache(MosesPunctNormalizer)


def languages() -> dict[str, str]:
    """Maps the English name and the code of each language that Moses has rules for to that language's code."""
    return dict(NonbreakingPrefixes().available_langs)


def has_rules_for(language: str) -> bool:
    return base_language(language) in languages().values()


def check_language(language: str) -> None:
    """Raise an error if Moses has no rules for the language. sacremoses would silently treat it as English."""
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
    """Whether the text has already been tokenized by Moses with escaping.

    More than 5% of the lines must have an escape, because raw text from the web has a few stray ones too.
    """
    return sum(bool(_ESCAPE.search(line)) for line in lines) > 0.05 * len(lines)


def tokenize(line: str, language: str) -> str:
    return " ".join(_tokenizer(base_language(language)).tokenize(line, escape=False))


def normalize_punctuation(line: str, language: str) -> str:
    """Moses's plain forms of quotation marks, apostrophes and dashes, with no stray space beside an apostrophe."""
    code = base_language(language)
    line = _normalizer(code, norm_quote_commas=False).normalize(line)
    if code in _SPACED_APOSTROPHE:
        line = _SPACED_APOSTROPHE[code].sub(r"\1'", line)
    return line


def lowercase_and_tokenize(line: str, language: str) -> str:
    """The form in which work on Multi30k reads and scores text: lower-cased, normalized, tokenized and escaped."""
    code = base_language(language)
    return " ".join(_tokenizer(code).tokenize(_normalizer(code).normalize(line.lower())))


def lowercase_and_tokenize_once(line: str, language: str) -> str:
    """The same, for a line that may be in that form already. A second pass would escape its escapes."""
    if line == line.lower() and ANY_ESCAPE.search(line):
        return line
    return lowercase_and_tokenize(line, language)


def detokenize(tokens: str, language: str, source: str = "", source_language: str = "en") -> str:
    """Join tokens into text. Anything copied from the `source` sentence, such as a URL, keeps its spacing."""
    words = tokens.split()
    may_copy = any(first + second in source for first, second in pairwise(words))  # Most do not, which saves time.
    source_tokens = tokenize(source, source_language).split() if may_copy else []
    return moses_spacing.join(words, base_language(language), source, source_tokens)
