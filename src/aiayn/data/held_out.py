"""Choosing dev and test sentences, and keeping them out of training."""

import hashlib
import html
from collections.abc import Iterable

import regex

from aiayn.data.parallel import Pair

# Marks count as letters, since a Thai tone mark or an Indic vowel sign makes another word. These marks do not: the
# optional vowel points of Hebrew and Arabic, variation selectors, and the dot that is left when İ is lower-cased.
_OPTIONAL_MARK = r"[\u0591-\u05c7\u064b-\u065f\u0670\ufe00-\ufe0f\u0307]"
_NOT_A_LETTER = regex.compile(rf"-[lr][rsc]b-|[^\p{{L}}\p{{N}}\p{{M}}]|{_OPTIONAL_MARK}")
# The limit on a chosen sentence's size. It keeps the sentence within bpe.MAX_PIECES under any vocabulary.
_MAX_BYTES = 1000


def key_of(sentence: str) -> str:
    """A key for comparing sentences that ignores differences in case, punctuation and tokenization."""
    return _NOT_A_LETTER.sub("", html.unescape(sentence).casefold())


def count_seen(sources: Iterable[str], training_sources: Iterable[str]) -> int:
    """How many of a set's sources the training text has too."""
    keys = list(map(key_of, sources))
    seen = (set(keys) - {""}).intersection(map(key_of, training_sources))
    return sum(key in seen for key in keys)


class HeldOut:
    """The dev and test sentences. A pair counts as `in` this set if its source or its target matches by `key_of`."""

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
    """Choose up to `count` distinct pairs for a dev or test set, and add them to `held_out`.

    Pairs are ranked by a hash of their source, so the choice does not depend on the corpus's order. A pair whose sides
    have the same letters is skipped as untranslated. With `one_language`, only identical sides are skipped, because the
    task may be to change the punctuation.
    """
    best: dict[bytes, Pair] = {}
    worst = None  # The highest rank that can still be chosen. Lower ranks are chosen first.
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
        if len(best) > 8 * count:  # Keep twice as many candidates as needed, since some will share a target.
            best = dict(sorted(best.items())[: 2 * count])
            worst = max(best)
    chosen: list[Pair] = []
    for _, pair in sorted(best.items())[: 2 * count]:
        if len(chosen) < count and pair not in held_out:
            held_out.add(pair)
            chosen.append(pair)
    return chosen
