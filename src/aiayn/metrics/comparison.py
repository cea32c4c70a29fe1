"""How two systems are compared. docs/reproducing.md gives the reasons, and docs/results.md the calibration.

A difference between mean scores is uncertain for two reasons. Other seeds would give other models, which the spread of
the seeds' scores measures. Other sentences would favour another system, which the paired bootstrap measures.
"""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from statistics import fmean, variance
from typing import NamedTuple

import numpy as np
from scipy.special import stdtr, stdtrit  # Student's distribution. scipy.stats takes a second to import.

from aiayn.metrics import bootstrap
from aiayn.metrics.bootstrap import Estimate

ERROR_RATE = 0.05


@dataclass(frozen=True)
class System:
    """A score for each seed. A fixed system, such as somebody's stored output, has one score and no seed to vary."""

    scores: Sequence[Estimate]
    is_fixed: bool = False

    @classmethod
    def without_sentences(cls, values: Iterable[float], is_fixed: bool = False) -> "System":
        return cls([bootstrap.exact(value) for value in values], is_fixed)

    @classmethod
    def of_logarithms(cls, values: Iterable[float]) -> "System":
        return cls.without_sentences(map(math.log, values))

    @property
    def seeds(self) -> int:
        return len(self.scores)

    @property
    def mean(self) -> Estimate:
        return bootstrap.mean(list(self.scores))

    @property
    def variance(self) -> float:
        return variance(score.value for score in self.scores)

    @property
    def variance_from_sentences(self) -> float:
        """The variance between the seeds' scores that the choice of sentences would cause even among equal models."""
        shifts = np.array([score.resampled - score.resampled.mean() for score in self.scores])
        return float(shifts.var(axis=0, ddof=1).mean())


@dataclass(frozen=True)
class Difference:
    """Our mean score less theirs."""

    value: float
    standard_error: float
    degrees_of_freedom: float = math.inf
    covers_seeds: bool = True  # If not, nothing shows how the seeds vary, and the interval covers the sentences alone.
    comparisons: int = 1  # How many are judged together. Bonferroni's correction allows for them.

    @property
    def interval(self) -> tuple[float, float]:
        tail = ERROR_RATE / self.comparisons / 2
        half = self.standard_error * float(stdtrit(self.degrees_of_freedom, 1 - tail))
        return self.value - half, self.value + half

    @property
    def p(self) -> float:
        if self.standard_error == 0:
            return float(self.value == 0)
        tail = float(stdtr(self.degrees_of_freedom, -abs(self.value) / self.standard_error))
        return min(1.0, 2 * tail * self.comparisons)


class _SeedNoise(NamedTuple):
    """An independent estimate of a part of the variance of a difference."""

    variance: float
    from_sentences: float  # How much of that the sentences cause.
    degrees_of_freedom: int


def _difference(ours: System, theirs: System, noise: list[_SeedNoise] | None, comparisons: int = 1) -> Difference:
    change = bootstrap.difference(ours.mean, theirs.mean)
    from_sentences = float(np.var(change.resampled - change.resampled[0]))  # The shift keeps a constant's at zero.
    if noise is None:
        return Difference(change.value, math.sqrt(from_sentences), covers_seeds=False)
    # Part of the bootstrap's variance is in the seeds' spread too, and must not be counted twice.
    shared_by_all_seeds = max(0.0, from_sentences - sum(part.from_sentences for part in noise))
    total = shared_by_all_seeds + sum(part.variance for part in noise)
    satterthwaite = sum(part.variance**2 / part.degrees_of_freedom for part in noise)
    degrees_of_freedom = total**2 / satterthwaite if satterthwaite else math.inf
    return Difference(change.value, math.sqrt(total), degrees_of_freedom, comparisons=comparisons)


def pooled(ours: System, theirs: System, others: Sequence[System] = ()) -> Difference:
    """A planned contrast in a one-way analysis of variance. The variance is pooled over all runs in the table.

    So a run with one seed can be judged, as long as some run has several.
    """
    with_seeds = [system for system in (ours, theirs, *others) if system.seeds > 1]
    if not with_seeds:
        return _difference(ours, theirs, None)
    weights = [system.seeds - 1 for system in with_seeds]
    within = fmean([system.variance for system in with_seeds], weights)
    from_sentences = fmean([system.variance_from_sentences for system in with_seeds], weights)
    share = 1 / ours.seeds + 1 / theirs.seeds
    return _difference(ours, theirs, [_SeedNoise(share * within, share * from_sentences, sum(weights))])


def welch(ours: System, theirs: System, comparisons: int = 1) -> Difference:
    """Welch's test, for systems whose seeds may vary by different amounts. Each needs two seeds, unless it is fixed."""
    seeded = [system for system in (ours, theirs) if not system.is_fixed]
    if any(system.seeds == 1 for system in seeded):
        return _difference(ours, theirs, None)
    noise = [
        _SeedNoise(system.variance / system.seeds, system.variance_from_sentences / system.seeds, system.seeds - 1)
        for system in seeded
    ]
    return _difference(ours, theirs, noise, comparisons)


def seed_by_seed(ours: System, theirs: System, comparisons: int = 1) -> Difference:
    """The paired test, for systems that share their models. The luck of a seed then cancels in each difference."""
    differences = [bootstrap.difference(*both) for both in zip(ours.scores, theirs.scores, strict=True)]
    return welch(System(differences), System.without_sentences([0], is_fixed=True), comparisons)
