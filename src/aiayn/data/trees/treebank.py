"""Treebanks on disk, and the choice of machine-parsed trees to add to one.

A split is stored like a parallel corpus: SPLIT.words and SPLIT.symbols, one sentence on each line.
"""

import re
import zlib
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import chain
from pathlib import Path

from aiayn.config.catalog import TREE_SIDES
from aiayn.data import moses
from aiayn.data.held_out import key_of
from aiayn.data.lines import read_lines
from aiayn.data.prepare import read_tokens, side_files
from aiayn.data.trees.tree import Tree, read_trees
from aiayn.errors import InputError

# The WSJ's annotators left one bracket undecided between two labels that EVALB counts as equal.
_UNDECIDED = {side + label: side + "PRT" for side in "()" for label in ("ADVP|PRT", "PRT|ADVP")}
_PENN_SPELLING = [
    (re.compile(pattern), replacement)
    for pattern, replacement in (
        (r" ’ (s|t|d|m|re|ve|ll)\b", r" '\1"),
        (r"(?<=\w)n 't\b", " n't"),
        (r'"([^"]*)"', r"``\1''"),
        ("“", "``"),
        ('[”"]', "''"),
    )
]


def read_files(paths: Iterable[Path]) -> Iterator[Tree]:
    for path in paths:
        line = 0
        for line, tree in read_trees(path):
            moses.check_length(" ".join(tree.words), f"{path}, line {line}")
            yield Tree(tree.words, [_UNDECIDED.get(symbol, symbol) for symbol in tree.symbols])
        if not line:
            raise InputError(f"{path} holds no trees.")


def write_split(folder: Path, split: str, trees: Iterable[Tree]) -> int:
    """Write a split's trees to SPLIT.words and SPLIT.symbols. Returns the number of trees."""
    count, paths = 0, side_files(folder, split, TREE_SIDES)
    with paths[0].open("wb") as words, paths[1].open("wb") as symbols:
        for tree in trees:
            words.write(" ".join(tree.words).encode() + b"\n")
            symbols.write(" ".join(tree.symbols).encode() + b"\n")
            count += 1
    return count


def read_split(folder: Path, split: str) -> Iterator[Tree]:
    return (Tree(words.split(), symbols.split()) for words, symbols in read_tokens([folder], split, TREE_SIDES))


def _held_out(gold: Path) -> set[str]:
    return set(map(key_of, chain(read_lines(gold / "dev.words"), read_lines(gold / "test.words"))))


def without_held_out(trees: Iterable[Tree], gold: Path, counts: Counter[str]) -> Iterator[Tree]:
    """Yield the trees whose sentence is not in the dev or test set in `gold`. Add the others to `counts`."""
    held_out = _held_out(gold)
    for tree in trees:
        if key_of(" ".join(tree.words)) in held_out:
            counts["held_out"] += 1
        else:
            yield tree


def count_trained_on(folder: Path, splits: Iterable[str]) -> dict[str, int]:
    """For each of these stored splits, how many of its trees have the words of a training tree."""
    trained_on = set(read_lines(folder / "train.words"))
    return {split: sum(words in trained_on for words in read_lines(folder / f"{split}.words")) for split in splits}


def candidates(
    lines: Iterable[str], gold: Path, share: tuple[int, int], max_words: int, counts: Counter[str]
) -> Iterator[str]:
    """Yield the Moses-tokenized lines that are to be parsed, respelt as in the Penn Treebank.

    With `share` = (k, n), only the kth of n shards is taken. Its empty, held-out, duplicate and over-long lines are
    skipped, and counted in `counts`.
    """
    held_out, seen = _held_out(gold), set()
    for line in lines:
        key = key_of(line)
        # Sharding by a hash puts all copies of a sentence in the same shard.
        if zlib.crc32(key.encode()) % share[1] != share[0] - 1:
            continue
        for pattern, replacement in _PENN_SPELLING:
            line = pattern.sub(replacement, line)
        if not key:
            counts["empty"] += 1
        elif key in held_out:
            counts["held_out"] += 1
        elif key in seen:
            counts["duplicate"] += 1
        elif len(line.split()) > max_words:
            counts["too_long"] += 1
        else:
            seen.add(key)
            yield line
