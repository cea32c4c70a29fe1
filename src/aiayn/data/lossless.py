"""Tokenization that can be undone exactly, in any script. An exported model's README holds a copy of this code.

Punctuation is split from words, so that a word is the same token wherever it stands. A joiner on the punctuation
records each side on which there was no space: `(at 10:30)` becomes `(￭ at 10 ￭:￭ 30 ￭)`.
"""

import regex

JOINER = "￭"
# A word keeps its accents, its invisible joiners, its inner hyphens, and the marks between the digits of a number.
LETTER = r"[\p{L}\p{N}\p{M}\p{Cf}]"
WORD = rf"{LETTER}+(?:(?:-|(?<=\d)[.,](?=\d)){LETTER}+)*"
_WORD_OR_SYMBOL = regex.compile(rf"(?P<word>{WORD})|\X")
_JOINT = regex.compile(f" ?{JOINER}+ ?")
# The characters that cannot stand for themselves. sentencepiece reads ▁ as a space, and learns from no word with ▅.
ESCAPES = {"␛": "␛0", JOINER: "␛1", "▁": "␛2", "▅": "␛3"}
_ESCAPE = str.maketrans(ESCAPES)
_ORIGINALS = {escaped: character for character, escaped in ESCAPES.items()}


def escape(text: str) -> str:
    return text.translate(_ESCAPE)


def unescape(text: str) -> str:
    return regex.sub("␛[0-3]", lambda found: _ORIGINALS[found[0]], text)


def tokenize(line: str) -> str:
    tokens: list[str] = []
    for unspaced in line.split():
        for found in _WORD_OR_SYMBOL.finditer(unspaced):
            token = escape(found[0])
            if found.start() > 0 and found["word"]:
                tokens[-1] += JOINER
            elif found.start() > 0:
                token = JOINER + token
            tokens.append(token)
    return " ".join(tokens)


def detokenize(tokens: str) -> str:
    return unescape(_JOINT.sub("", tokens))
