"""Labelled bracket F1, as EVALB computes it with COLLINS.prm. docs/paper.md lists the two differences."""

from collections import Counter
from collections.abc import Sequence
from itertools import zip_longest
from pathlib import Path
from typing import Any, NamedTuple

from aiayn.data.trees.tree import Tree, is_tag, read_trees
from aiayn.errors import InputError

_PUNCTUATION = {",", ":", "``", "''", "."}
_SAME_LABEL = {"PRT": "ADVP"}
# The ranges of sentence length that are reported, in words, punctuation included.
_LENGTHS = {
    "1-20": (1, 20),
    "1-40": (1, 40),
    "1-10": (1, 10),
    "11-20": (11, 20),
    "21-30": (21, 30),
    "31-40": (31, 40),
    "41-60": (41, 60),
    "61+": (61, float("inf")),
}


class _Counts(NamedTuple):
    """The word and bracket counts of one sentence."""

    words: int
    matched: int
    gold: int
    predicted: int


def _brackets(tree: Tree, gold_tags: list[str]) -> Counter[tuple[str, int, int]]:
    """Each constituent's label and span, with the words numbered as if there were no punctuation."""
    found, tags = Counter[tuple[str, int, int]](), iter(gold_tags)
    position, starts = 0, []
    for symbol in tree.symbols:
        if is_tag(symbol):
            position += next(tags) not in _PUNCTUATION
        elif symbol[0] == "(":
            starts.append(position)
        elif (start := starts.pop()) < position and symbol[1:] not in _PUNCTUATION:
            found[_SAME_LABEL.get(symbol[1:], symbol[1:]), start, position] += 1
    return found


def _count(predicted: Tree, gold: Tree) -> _Counts:
    ours, theirs = _brackets(predicted, gold.tags), _brackets(gold, gold.tags)
    return _Counts(len(gold.words), (ours & theirs).total(), theirs.total(), ours.total())


def _percent(part: float, whole: float) -> float:
    return round(100 * part / whole, 4) if whole else 0.0


def _totals(sentences: list[_Counts]) -> dict[str, Any]:
    _, matched, gold, predicted = total = list(map(sum, zip(*sentences, strict=True)))
    return {
        "f1": from_statistics(total),
        "precision": _percent(matched, predicted),
        "recall": _percent(matched, gold),
        "matched": matched,
        "gold": gold,
        "predicted": predicted,
        "sentences": len(sentences),
        "complete_match": _percent(sum(s.matched == s.gold == s.predicted for s in sentences), len(sentences)),
    }


def _difference(predicted: Tree, gold: Tree) -> str | None:
    """How the two sentences differ. As in EVALB, the spelling of punctuation does not matter."""
    if len(predicted.words) != len(gold.words):
        return f"the tree has {len(predicted.words)} words and the gold one has {len(gold.words)}"
    for number, (ours, theirs, tag) in enumerate(zip(predicted.words, gold.words, gold.tags, strict=True), 1):
        if ours != theirs and tag not in _PUNCTUATION:
            return f"word {number} is {ours!r} and the gold one is {theirs!r}"
    return None


def sentence_counts(predicted: Path, gold: Path) -> list[_Counts]:
    sentences = []
    pairs = list(zip_longest(read_trees(predicted), read_trees(gold)))
    counts = [sum(pair[side] is not None for pair in pairs) for side in (0, 1)]
    unequal = f"{predicted} has {counts[0]} trees but {gold} has {counts[1]}. " * (counts[0] != counts[1])
    for ours, theirs in pairs:
        if not (ours and theirs):
            raise InputError(f"{unequal}They must match tree for tree.")
        if problem := _difference(ours[1], theirs[1]):
            raise InputError(
                f"{predicted}, line {ours[0]}: {problem} ({gold}, line {theirs[0]}). "
                f"{unequal}Every sentence needs a tree over its own words."
            )
        sentences.append(_count(ours[1], theirs[1]))
    if not sentences:
        raise InputError(f"{gold} holds no trees.")
    return sentences


def from_statistics(total: Sequence[float]) -> float:
    """The F1 of a sum of rows from `sentence_counts`."""
    _, matched, gold, predicted = total
    return _percent(2 * matched, gold + predicted)


def score(sentences: list[_Counts]) -> dict[str, Any]:
    """The totals over all sentences, and under "by_length" the totals for each range of lengths that is not empty."""
    ranges = {name: [s for s in sentences if low <= s.words <= high] for name, (low, high) in _LENGTHS.items()}
    return _totals(sentences) | {"by_length": {name: _totals(found) for name, found in ranges.items() if found}}


def score_files(predicted: Path, gold: Path) -> dict[str, Any]:
    return score(sentence_counts(predicted, gold))
