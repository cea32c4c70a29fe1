"""Choosing dev and test sentences, and keeping them out of training."""

import hashlib
import html
import re
from collections.abc import Iterable

from aiayn.data.parallel import Pair

_NOT_A_LETTER = re.compile(r"-[lr][rsc]b-|_|[^\w\u0900-\u0963\u0966-\u0dff]")  # \w leaves out Indic vowel signs.
_MAX_BYTES = 1000  # So a sentence is within the limit on pieces under any vocabulary.


def key_of(sentence: str) -> str:
    """The same for two sentences that differ only in case, punctuation or tokenization."""
    return _NOT_A_LETTER.sub("", html.unescape(sentence).casefold())


class HeldOut:
    """A pair is in it if either of its sides is."""

    def __init__(self, pairs: Iterable[Pair] = ()) -> None:
        self._sides = set[str](), set[str]()
        for pair in pairs:
            self.add(pair)

    def add(self, pair: Pair) -> None:
        for keys, sentence in zip(self._sides, pair, strict=True):
            keys.add(key_of(sentence) or sentence)

    def __contains__(self, pair: Pair) -> bool:
        return any((key_of(sentence) or sentence) in keys for keys, sentence in zip(self._sides, pair, strict=True))


def choose(pairs: Iterable[Pair], count: int, held_out: HeldOut) -> list[Pair]:
    """Up to `count` distinct pairs, which join `held_out`. A hash picks them, so a corpus's order does not."""
    best: dict[bytes, Pair] = {}
    for pair in pairs:
        source, target = map(key_of, pair)
        fits = max(len(side.encode()) for side in pair) <= _MAX_BYTES
        if source and target and source != target and fits and pair not in held_out:
            rank = hashlib.sha256(source.encode()).digest()
            best[rank] = min(pair, best.get(rank, pair))
        if len(best) > 8 * count:  # Twice what is needed stay, since some will share a target.
            best = dict(sorted(best.items())[: 2 * count])
    chosen: list[Pair] = []
    for _, pair in sorted(best.items())[: 2 * count]:
        if len(chosen) < count and pair not in held_out:
            held_out.add(pair)
            chosen.append(pair)
    return chosen
