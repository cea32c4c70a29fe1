"""Joining Moses tokens into text, with the spacing that Moses's own detokenizer gets wrong put right.

An exported model's README holds a copy of this code.
"""

import re
import unicodedata
from functools import cache
from itertools import accumulate

from sacremoses import MosesDetokenizer

# Moses cuts a word at a typographic apostrophe and does not put it together again.
_CUT_APOSTROPHE = re.compile(
    r"(?<=\w) ’ (?=(?:s|t|d|m|re|ve|ll)\b)|(?:(?<=\b[cdjlmnst])|(?<=qu)|(?<=aujourd)) ’ (?=\w)", re.IGNORECASE
)
_ELIDING_LANGUAGES = ("fr", "it", "ca", "ga")  # In these, an apostrophe also joins the next word.
# It leaves spaces before an Indic full stop, and around Chinese punctuation.
_STRAY_SPACE = re.compile(r" (?=[।॥，。！？；：、（）])|(?<=[，。！？；：、（）]) ")
# Each mark that can open a quotation in some language, and the marks that can close that quotation.
_CLOSERS = {'"': '"“”', "“": '”“"', "„": '“”"', "”": "”", "«": "»", "»": "«»", "‘": "’‘", "‚": "‘’", "‹": "›", "›": "‹"}
_QUOTES = {*_CLOSERS, "’"}
_SPACED_IN_FRENCH = set("«»‹›:;!?%")
_ENDS_A_CLAUSE = set(".,;:!?)")

_detokenizer = cache(MosesDetokenizer)


def join(tokens: list[str], language: str, source: str, source_tokens: list[str]) -> str:
    """The text of a translation's tokens. Whatever it copies from its `source` is spaced as it is there."""
    # Moses takes quotation marks to open and close by turns, whatever their shape. It is shown a word in their place.
    masked = ["x" if token in _QUOTES - {"’"} else token for token in tokens]
    text = _by_moses(masked, language)
    spaced = _spaces_before(masked, text)
    if spaced is None:
        return _by_moses(tokens, language)
    _space_quotes(tokens, language, spaced)
    _space_currencies(tokens, spaced)
    if source_spaced := _spaces_before(source_tokens, source):
        _space_copies(tokens, spaced, source_tokens, source_spaced)
    text = "".join(" " * space + token for token, space in zip(tokens, spaced, strict=False))
    return _STRAY_SPACE.sub("", text.strip())


def _by_moses(tokens: list[str], language: str) -> str:
    line = " ".join(tokens)
    if language == "cs":  # sacremoses raises a TypeError on these, where Moses would join them.
        line = re.sub(r"(?i)(?<=') ([-–]) (?=li\b|mail)", r"\1", line)
    return _CUT_APOSTROPHE.sub("’", _detokenizer(language).detokenize(line.split(), unescape=False))


def _spaces_before(tokens: list[str], text: str) -> list[bool] | None:
    """For each token and then for the end, whether `text` has a space or its own edge there.

    None if the text is not these tokens, as when Moses has deleted a control character.
    """
    words = text.split()
    if "".join(words) != "".join(tokens):
        return None
    edges = set(accumulate(map(len, words), initial=0))
    return [start in edges for start in accumulate(map(len, tokens), initial=0)]


def _space_quotes(tokens: list[str], language: str, spaced: list[bool]) -> None:
    """A quotation mark touches what it encloses. Whether it opens or closes depends on the marks before it."""
    opened: list[str] = []
    for n, token in enumerate(tokens):
        if token not in _QUOTES or (language == "fr" and token in _SPACED_IN_FRENCH):
            continue
        if token == "’" and not (spaced[n] or spaced[n + 1]):  # It is inside a word.
            continue
        is_last = n + 1 == len(tokens) or tokens[n + 1] in _ENDS_A_CLAUSE
        if opened and token in _CLOSERS[opened[-1]]:
            opened.pop()
            spaced[n] = False
        elif token == "’":
            spaced[n] = False
            if language in _ELIDING_LANGUAGES and not is_last:
                spaced[n + 1] = False
        elif is_last or (token in "”»" and not set(_CLOSERS[token]) & set(tokens[n + 1 :])):
            spaced[n] = False  # Its quotation began in an earlier sentence.
        else:
            opened.append(token)
            spaced[n + 1] = False


def _space_currencies(tokens: list[str], spaced: list[bool]) -> None:
    """Moses joins a currency's sign to whatever follows it, even where the amount came before."""
    for n, token in enumerate(tokens[:-1]):
        if unicodedata.category(token[-1]) == "Sc" and tokens[n + 1][0].isalpha():
            spaced[n + 1] = True


def _space_copies(tokens: list[str], spaced: list[bool], source: list[str], source_spaced: list[bool]) -> None:
    """Two tokens that touch in the source touch in the translation too."""
    places: dict[tuple[str, str], list[int]] = {}
    for m in range(1, len(source)):
        places.setdefault((source[m - 1], source[m]), []).append(m)
    for n in range(1, len(tokens)):
        pair = tokens[n - 1], tokens[n]
        if pair not in places:
            continue
        # The source may have the pair twice, as in `a/b or a / c`. The neighbours tell which one was copied.
        neighbours, m = max((_same_neighbours(tokens, n, source, m), m) for m in places[pair])
        ends_a_word = source_spaced[m + 1] or source[m + 1] in _QUOTES | _ENDS_A_CLAUSE
        if source_spaced[m] or (pair[1] in _SPACED_IN_FRENCH and ends_a_word):
            continue
        is_in_a_word = not (source_spaced[m - 1] or ends_a_word)
        if _QUOTES.isdisjoint(pair) or (neighbours and is_in_a_word):  # Other quotation marks follow the language.
            spaced[n] = False
        is_a_prefix = source_spaced[m - 1] and pair[0] in _ENDS_A_CLAUSE | {"%"} and pair[1][0].isalpha()
        if is_a_prefix and n > 1 and tokens[n - 2][-1].isalnum():  # Moses would join `%s` or `.NET` to the word before.
            spaced[n - 1] = True


def _same_neighbours(tokens: list[str], n: int, source: list[str], m: int) -> int:
    """Of the token before a pair and the token after it, how many the translation shares with the source."""
    before = n > 1 and m > 1 and tokens[n - 2] == source[m - 2]
    after = n + 1 < len(tokens) and m + 1 < len(source) and tokens[n + 1] == source[m + 1]
    return before + after
