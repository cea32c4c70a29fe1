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
        source, target = pair
        return (key_of(source) or source) in self._sides[0] or (key_of(target) or target) in self._sides[1]


def choose(pairs: Iterable[Pair], count: int, held_out: HeldOut, one_language: bool = False) -> list[Pair]:
    """Up to `count` distinct pairs, which join `held_out`. A hash picks them, so a corpus's order does not.

    Between two languages, sides with the same letters are untranslated. Within one, their punctuation may be the task.
    """
    best: dict[bytes, Pair] = {}
    worst = None  # Of the ranks that may still be chosen.
    for pair in pairs:
        source = key_of(pair[0])
        rank = hashlib.sha256(source.encode()).digest()
        if worst and rank > worst:
            continue
        target = key_of(pair[1])
        differ = pair[0] != pair[1] if one_language else source != target
        fits = max(len(side.encode()) for side in pair) <= _MAX_BYTES
        if source and target and differ and fits and pair not in held_out:
            best[rank] = min(pair, best.get(rank, pair))
        if len(best) > 8 * count:  # Twice what is needed stay, since some will share a target.
            best = dict(sorted(best.items())[: 2 * count])
            worst = max(best)
    chosen: list[Pair] = []
    for _, pair in sorted(best.items())[: 2 * count]:
        if len(chosen) < count and pair not in held_out:
            held_out.add(pair)
            chosen.append(pair)
    return chosen
