"""Whether two runs differ by more than their seeds do."""

import math
import statistics

import numpy as np


def welch(first: list[float], second: list[float]) -> float:
    """The two-sided p-value of Welch's t-test. Each list has two scores or more."""
    change = abs(statistics.fmean(first) - statistics.fmean(second))
    a, b = (statistics.variance(scores) / len(scores) for scores in (first, second))
    if a + b == 0:
        return float(change == 0)
    freedom = (a + b) ** 2 / (a**2 / (len(first) - 1) + b**2 / (len(second) - 1))
    # With t = sqrt(freedom) tan(angle), Student's density is cos(angle)^(freedom - 1), but for a constant.
    angles = np.linspace(0, math.pi / 2, 200_001)
    density = np.cos(angles) ** (freedom - 1)
    return float(density[angles >= math.atan(change / math.sqrt((a + b) * freedom))].sum() / density.sum())
