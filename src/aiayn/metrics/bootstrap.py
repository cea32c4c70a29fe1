"""Bootstrap confidence intervals and paired significance tests over sentences, computed as in sacreBLEU."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache
from statistics import fmean

import numpy as np
from numpy.typing import ArrayLike, NDArray

RESAMPLES, SEED = 1000, 12345
_TAIL = RESAMPLES // 40  # 2.5% lie beyond each end of an interval.


@dataclass(frozen=True)
class Estimate:
    value: float
    resampled: NDArray[np.float64]

    @property
    def interval(self) -> tuple[float, float]:
        ordered = np.sort(self.resampled)
        return float(ordered[_TAIL]), float(ordered[-_TAIL - 1])


@lru_cache(maxsize=2)
def _times_drawn(sentences: int) -> NDArray[np.float64]:
    """How often each sentence is drawn, as [resample, sentence].

    All systems get the same draws, so tests are paired.
    """
    draws = np.random.default_rng(SEED).choice(sentences, size=(RESAMPLES, sentences))
    return np.array([np.bincount(row, minlength=sentences) for row in draws], dtype=np.float64)


def estimate(statistics: ArrayLike, score: Callable[[list[float]], float]) -> Estimate:
    """A score and its resamples. `statistics` has a row for each sentence, and `score` takes a sum of such rows."""
    rows = np.asarray(statistics, dtype=np.float64)
    totals = _times_drawn(len(rows)) @ rows
    return Estimate(score(rows.sum(0).tolist()), np.array([score(total) for total in totals.tolist()]))


def mean(estimates: list[Estimate]) -> Estimate:
    """The mean of several systems' scores on the same sentences."""
    return Estimate(fmean(each.value for each in estimates), np.mean([each.resampled for each in estimates], axis=0))


def exact(value: float) -> Estimate:
    """A score that has no statistics for single sentences, so that resampling leaves it as it is."""
    return Estimate(float(value), np.full(RESAMPLES, float(value)))


def difference(system: Estimate, baseline: Estimate) -> Estimate:
    return Estimate(system.value - baseline.value, system.resampled - baseline.resampled)


def compare(system: Estimate, baseline: Estimate) -> tuple[Estimate, float]:
    """The difference between two systems on the same sentences, and its p-value."""
    change = difference(system, baseline)
    if change.value == 0:  # Here we differ from sacreBLEU, which gives two identical systems its smallest p.
        return change, 1.0
    sizes = np.abs(change.resampled)
    return change, (int((sizes - sizes.mean() > abs(change.value)).sum()) + 1) / (RESAMPLES + 1)
