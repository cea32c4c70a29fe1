"""The comparison of two systems, against SciPy and textbook cases. test_calibration.py has its error rates."""

import math

import numpy as np
import pytest
from scipy import stats

from aiayn.metrics.bootstrap import Estimate
from aiayn.metrics.comparison import System, pooled, seed_by_seed, welch

seeds = System.without_sentences
ZERO = seeds([0], is_fixed=True)
OURS, THEIRS = [3.1, 4.0, 5.2, 4.4], [2.0, 2.4, 2.1]


def assert_same(difference, test):
    assert (difference.p, *difference.interval) == pytest.approx((test.pvalue, *test.confidence_interval()))


def test_the_tests_are_scipys():
    assert_same(welch(seeds(OURS), ZERO), stats.ttest_1samp(OURS, 0))
    assert_same(welch(seeds(OURS), seeds(THEIRS)), stats.ttest_ind(OURS, THEIRS, equal_var=False))
    assert_same(pooled(seeds(OURS), seeds(THEIRS)), stats.ttest_ind(OURS, THEIRS))
    assert_same(seed_by_seed(seeds(OURS[:3]), seeds(THEIRS)), stats.ttest_rel(OURS[:3], THEIRS))


def test_the_variance_is_pooled_over_the_table():
    others = [seeds([6, 8, 10]), seeds([6, 8, 10]), seeds([50])]
    half = 2.306 * math.sqrt(2.5 * 2 / 3)  # Four runs have eight degrees of freedom, and a mean variance of 2.5.
    assert pooled(seeds([4, 5, 6]), seeds([0, 1, 2]), others).interval == pytest.approx((4 - half, 4 + half), abs=1e-3)


def test_one_seed_is_judged_by_the_others_spread_but_not_alone():
    half = 4.303 * math.sqrt(1 + 1 / 3)
    assert pooled(seeds([90]), seeds([10, 11, 12])).interval == pytest.approx((79 - half, 79 + half), abs=1e-3)
    assert not pooled(seeds([90]), seeds([10])).covers_seeds and not welch(seeds([90]), seeds([10, 11])).covers_seeds


def test_several_comparisons_share_the_error_rate():
    test, difference = stats.ttest_ind(OURS, THEIRS, equal_var=False), welch(seeds(OURS), seeds(THEIRS), comparisons=5)
    assert (difference.p, *difference.interval) == pytest.approx((5 * test.pvalue, *test.confidence_interval(0.99)))


def test_the_sentences_noise_remains_when_the_seeds_agree():
    shifts = np.random.default_rng(0).normal(size=1000)
    for compare in (pooled, welch):
        interval = compare(System([Estimate(1, 1 + shifts)] * 3), seeds([0, 0, 0])).interval
        assert interval == pytest.approx((1 - 1.96 * shifts.std(), 1 + 1.96 * shifts.std()), abs=1e-3)


def test_a_small_change_to_one_seed_moves_the_interval_a_little():
    others = [seeds([33.9, 34.5, 35.1]), seeds([33.0, 33.4, 33.6]), seeds([35.5, 35.8, 36.0])]
    scores = np.arange(31, 37, 0.02)
    ends = [pooled(seeds([score, 32.4, 33.9]), others[0], others[1:]).interval for score in scores]
    assert 0 < np.abs(np.diff(ends, axis=0)).max() < 0.03
