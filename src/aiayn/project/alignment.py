"""Detects whether the two sides of a corpus are misaligned, from the lengths of their sentences.

A long sentence has a long translation (Gale and Church, 1993). If one side has lost or gained a line, each source's
length correlates with that of a nearby target line instead of the one beside it.
"""

from array import array
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from aiayn.data.parallel import Pair

_WINDOW = 100  # Each correlation is computed over a window of this many consecutive pairs.
_FEWEST = 20
_FARTHEST = 10  # The largest shift that is looked for, in lines.
# A correlation must be this many standard errors above zero, which is unlikely by chance even among a million windows.
_STANDARD_ERRORS = 5
_MARGIN = 0.3  # A shifted correlation must exceed the unshifted one by this much.
# Lines that cycle through a few templates, as a phrase book's do, fit equally well at every multiple of the cycle's
# length. A true shift fits at one distance only. So it must beat all others up to this far away, by this much.
_LONGEST_CYCLE, _LEAD = 50, 0.2


@dataclass(frozen=True)
class Shift:
    start: int  # The number of the pair near which the shift begins.
    by: int  # How many lines later a sentence's translation comes. It may be negative.
    share: float  # The fraction of the corpus that is shifted.


def _clipped(lengths: "array[float]") -> NDArray[np.float32]:
    """Clip lengths to their 2nd and 98th percentiles, so that one outlier cannot dominate a window's correlation."""
    values = np.asarray(lengths)
    return values.clip(*np.percentile(values, (2, 98)).astype(np.float32))


def _correlations(sources: NDArray[np.float32], targets: NDArray[np.float32]) -> NDArray[np.float32]:
    """The Pearson correlation of each row of `sources` with the same row of `targets`. A constant row gives zero."""
    sources = sources - sources.mean(axis=1, keepdims=True)
    targets = targets - targets.mean(axis=1, keepdims=True)
    spread = np.sqrt((sources**2).sum(axis=1) * (targets**2).sum(axis=1))
    return (sources * targets).sum(axis=1) / np.maximum(spread, 1e-3)


def _has_one_peak(
    rows: NDArray[np.float32], targets: NDArray[np.float32], windows: NDArray[np.intp], reach: int
) -> NDArray[np.bool_]:
    """For each window, whether one shift of at most `reach` lines fits clearly better than any other."""
    fits = np.stack([_correlations(rows, targets.take(windows + by, mode="wrap")) for by in range(-reach, reach + 1)])
    second, best = np.sort(fits, axis=0)[-2:]
    return best > second + _LEAD


class Lengths:
    """Collects the length of every sentence of a corpus, using twelve bytes of memory for each pair."""

    def __init__(self) -> None:
        self._numbers, self._sources, self._targets = array("I"), array("f"), array("f")

    def add(self, number: int, pair: Pair) -> None:
        self._numbers.append(number)
        # The square root makes the variance similar for long and short sentences.
        self._sources.append(len(pair[0]) ** 0.5)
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
        beyond_chance = np.tanh(_STANDARD_ERRORS / np.sqrt(size - 3))  # This uses Fisher's z-transformation.
        shifted = np.flatnonzero((best > beyond_chance) & (best > own + _MARGIN))
        reach = min(_LONGEST_CYCLE, (len(sources) - 1) // 2)
        shifted = shifted[_has_one_peak(rows[shifted], targets, windows[shifted], reach)]
        if not shifted.size:
            return None
        first = shifted[0]
        return Shift(self._numbers[starts[first]], shifts[fits[:, first].argmax()], shifted.size / len(starts))

    def are_unrelated(self) -> bool:
        """Whether source and target lengths barely correlate, as when one side is sorted or is from another corpus."""
        if len(self._numbers) < 2 * _WINDOW:
            return False
        sources, targets = _clipped(self._sources), _clipped(self._targets)
        vary = min(sources.std(), targets.std()) > 0.1
        return bool(vary and _correlations(sources[None], targets[None])[0] < 0.2)
