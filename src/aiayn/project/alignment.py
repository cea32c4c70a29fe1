"""Whether the two sides of a corpus are in step.

A long sentence has a long translation (Gale and Church, 1993). Where one side has lost or gained a line, each
sentence's length follows that of a neighbour's translation, and no longer that of its own.
"""

from array import array
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from aiayn.data.parallel import Pair

_WINDOW = 100  # Pairs that are judged together.
_FEWEST = 20
_FARTHEST = 10  # The largest shift that is looked for.
_STANDARD_ERRORS = 5  # A correlation so far from zero does not come by chance, even among a million windows.
_MARGIN = 0.3  # By so much must a neighbour's length fit better than a sentence's own.


@dataclass(frozen=True)
class Shift:
    start: int  # The number of the pair near which it begins.
    by: int  # How many lines later a sentence's translation comes. It may be negative.
    share: float  # Of the corpus that is shifted.


def _clipped(lengths: "array[float]") -> NDArray[np.float32]:
    """So that one very long or very short line does not decide a window."""
    values = np.asarray(lengths)
    return values.clip(*np.percentile(values, (2, 98)).astype(np.float32))


def _correlations(sources: NDArray[np.float32], targets: NDArray[np.float32]) -> NDArray[np.float32]:
    """Of each row of one with that row of the other. Lengths that do not vary give zero."""
    sources = sources - sources.mean(axis=1, keepdims=True)
    targets = targets - targets.mean(axis=1, keepdims=True)
    spread = np.sqrt((sources**2).sum(axis=1) * (targets**2).sum(axis=1))
    return (sources * targets).sum(axis=1) / np.maximum(spread, 1e-3)


class Lengths:
    """The length of every sentence of a corpus, in twelve bytes for each pair."""

    def __init__(self) -> None:
        self._numbers, self._sources, self._targets = array("I"), array("f"), array("f")

    def add(self, number: int, pair: Pair) -> None:
        self._numbers.append(number)
        self._sources.append(len(pair[0]) ** 0.5)  # Under the root, long and short sentences vary alike.
        self._targets.append(len(pair[1]) ** 0.5)

    def shift(self) -> Shift | None:
        size = min(_WINDOW, len(self._numbers))
        if size < _FEWEST:
            return None
        sources, targets = _clipped(self._sources), _clipped(self._targets)
        starts = np.unique(np.append(np.arange(0, len(sources) - size, size), len(sources) - size))
        windows = starts[:, None] + np.arange(size)
        rows = sources[windows]
        shifts = range(-_FARTHEST, _FARTHEST + 1)
        fits = np.stack([_correlations(rows, targets.take(windows + by, mode="wrap")) for by in shifts])
        best, own = fits.max(axis=0), fits[_FARTHEST]
        beyond_chance = np.tanh(_STANDARD_ERRORS / np.sqrt(size - 3))  # By Fisher's transformation.
        shifted = np.flatnonzero((best > beyond_chance) & (best > own + _MARGIN))
        if not shifted.size:
            return None
        first = shifted[0]
        return Shift(self._numbers[starts[first]], shifts[fits[:, first].argmax()], shifted.size / len(starts))

    def are_unrelated(self) -> bool:
        """As when one side is sorted, or is of another corpus."""
        if len(self._numbers) < 2 * _WINDOW:
            return False
        sources, targets = _clipped(self._sources), _clipped(self._targets)
        vary = min(sources.std(), targets.std()) > 0.1
        return bool(vary and _correlations(sources[None], targets[None])[0] < 0.2)
