"""Sentence pairs as ids on disk: written as a stream, read through a memory map.

Each side of a split is two little-endian uint16 files: `.ids` holds the sentences end to end,
each closed by EOS, and `.lengths` holds their lengths, EOS included.
"""

from collections.abc import Iterable, Sequence
from itertools import chain
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from aiayn.data.bpe import EOS

_UINT16 = np.dtype("<u2")


class Sentences:
    def __init__(self, ids: NDArray[np.uint16], lengths: NDArray[np.uint16]) -> None:
        self.ids = ids
        self.lengths = lengths
        self.starts = np.cumsum(lengths, dtype=np.int64) - lengths

    @classmethod
    def of(cls, sentences: Sequence[Sequence[int]]) -> Self:
        ids = np.fromiter(chain.from_iterable((*sentence, EOS) for sentence in sentences), _UINT16)
        return cls(ids, np.array([len(sentence) + 1 for sentence in sentences], _UINT16))

    @classmethod
    def open(cls, prefix: Path) -> Self:
        ids = np.memmap(f"{prefix}.ids", _UINT16, "r")
        # Read every page once, in order, to cache it. Training's random reads are slow on a network disk.
        ids[::2048].sum()
        return cls(ids, np.fromfile(f"{prefix}.lengths", _UINT16))

    def __len__(self) -> int:
        return len(self.lengths)


class Pairs(NamedTuple):
    source: Sentences
    target: Sentences


def open_pairs(folder: Path, split: str) -> Pairs:
    return Pairs(*(Sentences.open(folder / f"{split}.{side}") for side in Pairs._fields))


def write_pairs(folder: Path, split: str, blocks: Iterable[Pairs]) -> None:
    for block in blocks:
        for side, sentences in zip(Pairs._fields, block, strict=True):
            for suffix, values in (("ids", sentences.ids), ("lengths", sentences.lengths)):
                with (folder / f"{split}.{side}.{suffix}").open("ab") as file:
                    file.write(values.tobytes())
