"""Tests whether two runs differ by more than the variation between their seeds."""

from statistics import fmean, stdev


def welch(first: list[float], second: list[float]) -> float:
    """The two-sided p-value of Welch's t-test. Each list has two scores or more."""
    from scipy import stats  # It takes a second to import, and most reports compare no seeds.

    if stdev(first) == stdev(second) == 0:  # The test would divide by zero.
        return float(first[0] == second[0])
    summaries = (fmean(first), stdev(first), len(first), fmean(second), stdev(second), len(second))
    return float(stats.ttest_ind_from_stats(*summaries, equal_var=False).pvalue)
