"""A parser's vocabulary: the symbols of its trees, then byte-pair pieces for its words.

The symbols come first, so the output layer is just the first rows of the embedding matrix, and never scores a word.
"""

from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np

from aiayn.config.settings import DataSettings
from aiayn.data import bpe
from aiayn.data.batches import Ints, by_words
from aiayn.data.trees.tree import is_tag
from aiayn.errors import InputError

FIRST_SYMBOL = bpe.EOS + 1
_MARK = " "  # The prefix of tree symbols in the vocabulary file. No BPE piece contains a space, so they cannot clash.


class TreeVocabulary(bpe.Vocabulary):
    def __init__(self, path: Path) -> None:
        super().__init__(path)
        pieces = self._pieces.id_to_piece(list(range(len(self))))
        self.symbols: list[str] = [piece[1:] for piece in pieces if piece.startswith(_MARK)]
        self.outputs = FIRST_SYMBOL + len(self.symbols)
        self._ids = {symbol: number for number, symbol in enumerate(self.symbols, FIRST_SYMBOL)}
        # Which ids advance the word count: the first piece of a word in the source, and a tag in the target.
        self._starts_word = np.array([piece.startswith("▁") for piece in pieces])
        self._starts_word[: self.outputs] = [True] * FIRST_SYMBOL + [is_tag(symbol) for symbol in self.symbols]

    def encode(self, lines: list[str], threads: int = 1) -> list[list[int]]:
        # sentencepiece would read ▁ as a word boundary.
        return super().encode([line.replace("▁", "_") for line in lines], threads)

    def encode_targets(self, lines: list[str], threads: int = 1) -> list[list[int]]:
        return [[self._ids.get(symbol, bpe.UNK) for symbol in line.split()] for line in lines]

    def decode(self, ids: list[int]) -> str:
        return " ".join(self.symbols[number - FIRST_SYMBOL] for number in ids)

    def count_words(self, source: list[int]) -> int:
        return int(self._starts_word[source].sum())

    def word_positions(self, ids: Ints, positions: Ints) -> Ints:
        return by_words(self._starts_word[ids], positions)


def learn(pairs: Callable[[], Iterator[tuple[str, str]]], count: int, settings: DataSettings) -> bytes:
    """Learn a parser's vocabulary. Each call of `pairs` iterates over the training trees as (words, symbols) lines."""
    symbols = {symbol for _, line in pairs() for symbol in line.split()}
    if all(map(is_tag, symbols)):
        raise InputError("The training trees hold tags alone, and no constituent to learn.")
    words = ((line.replace("▁", "_"), "") for line, _ in pairs())
    return bpe.learn(words, count, settings, reserved=[_MARK + symbol for symbol in sorted(symbols)])
