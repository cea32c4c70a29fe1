"""Batches of sentences of similar length, one pair per row, for the models that cannot take packed rows."""

from collections.abc import Iterator

import numpy as np

from aiayn.data.batches import Batch, Ints, lay_out
from aiayn.data.encoded import Pairs


def _grouped(pairs: Pairs, numbers: Ints, tokens: int) -> list[Ints]:
    """Sort these pairs by length, and cut them into groups of about `tokens` target tokens each."""
    numbers = numbers[np.lexsort((pairs.source.lengths[numbers], pairs.target.lengths[numbers]))]
    so_far = pairs.target.lengths[numbers].cumsum(dtype=np.int64)
    count = max(1, round(so_far[-1] / tokens))
    cuts = np.searchsorted(so_far, np.arange(1, count) * so_far[-1] / count, side="right")
    return [group for group in np.split(numbers, cuts) if len(group)]


def _batch(pairs: Pairs, numbers: Ints) -> Batch:
    widths = [int(side.lengths[numbers].max()) for side in pairs]
    return lay_out(pairs, [[number] for number in numbers.tolist()], widths)


def in_order_of_length(pairs: Pairs, max_tokens: int) -> Iterator[Batch]:
    """Every pair once, for evaluation."""
    for numbers in _grouped(pairs, np.arange(len(pairs.source)), max_tokens // 4 + 1):
        yield from _batch(pairs, numbers).split(max_tokens)


class UpdatesByLength:
    """Like `batches.Updates`, but each batch holds sentences of about one length, so that little of it is padding.

    Every epoch uses each pair once, and takes the batches in a new order.
    """

    def __init__(self, pairs: Pairs, batch_tokens: int, seed: int, cursor: tuple[int, int] = (0, 0)) -> None:
        self._pairs, self._batch_tokens, self._seed = pairs, batch_tokens, seed
        self.cursor = cursor  # The epoch, and the index of the next batch in it.
        self._groups = self._groups_of(cursor[0])

    def _groups_of(self, epoch: int) -> list[Ints]:
        random = np.random.default_rng([self._seed, epoch])
        numbers = random.permutation(len(self._pairs.source))
        # If one update is larger than the corpus, it holds the corpus several times, as a packed update does.
        repeats = max(1, round(self._batch_tokens / int(self._pairs.target.lengths.sum())))
        groups = _grouped(self._pairs, np.tile(numbers, repeats), self._batch_tokens)
        return [groups[index] for index in random.permutation(len(groups))]

    def __next__(self) -> Batch:
        epoch, index = self.cursor
        if index == len(self._groups):
            epoch, index = epoch + 1, 0
            self._groups = self._groups_of(epoch)
        self.cursor = (epoch, index + 1)
        return _batch(self._pairs, self._groups[index])
