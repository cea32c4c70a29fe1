"""Finds substitutes for characters that a model never saw, such as a straight for a curly apostrophe."""

import re
import unicodedata
from collections.abc import Collection

from aiayn.data.language_codes import base_language

_SPECIAL_PIECE = re.compile(r"<(0x..|unk|pad|/s)>")
# The characters of a group mean the same. The plainest comes first.
_GROUPS = ("'’‘ʼ‛´`′‚", '"“”„‟«»″', "-‐‑‒−–", "—–―-")
# Full-width ASCII, Latin ligatures and the ellipsis. Unicode's other such forms change the meaning: 10² is not 102.
_COMPATIBLE = [*map(chr, range(0xFF01, 0xFF5F)), *"ﬀﬁﬂﬃﬄﬅﬆĲĳ…‼⁇⁈⁉"]
_INVISIBLE = "\xad\u200b\u200e\u200f\u2060"  # A soft hyphen, a zero-width space, two marks of direction, a word joiner.
# In these languages, a quotation ends with the mark that opens one in English.
_LOW_QUOTE_LANGUAGES = ("cs", "de", "et", "is", "lt", "ru", "sk", "sl")


def characters_by_vocabulary(pieces: list[str], source_language: str) -> set[str]:
    """Estimate from its vocabulary which characters a model saw in its source text, when that was not recorded.

    The vocabulary covers both languages, and has a piece even for a symbol that occurs once. So a character that is not
    a letter or digit counts only if it was frequent enough to become part of a longer piece.
    """
    merged = (piece for piece in pieces if len(piece) > 1 and not _SPECIAL_PIECE.fullmatch(piece))
    seen = set("".join(merged)) | {piece for piece in pieces if len(piece) == 1 and piece.isalnum()}
    if "”" not in seen and base_language(source_language) not in _LOW_QUOTE_LANGUAGES:
        seen -= {"“", "„"}  # These marks must have come from the target language.
    return seen


def substitutes_for_unseen(seen: Collection[str]) -> dict[str, str]:
    """Map each character that is not in `seen` to an equivalent that is, where one exists.

    Invisible characters that were not seen map to the empty string.
    """
    candidates = {character: [unicodedata.normalize("NFKC", character)] for character in _COMPATIBLE}
    candidates |= {character: [""] for character in _INVISIBLE}
    for group in _GROUPS:
        for character in group:
            candidates.setdefault(character, []).extend(group)
    substitutes = {}
    for character, options in candidates.items():
        known = [option for option in options if all(part in seen for part in option)]
        if known and character not in seen:
            substitutes[character] = known[0]
    return substitutes
