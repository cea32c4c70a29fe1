"""The error rates and the power of the comparisons, in simulated experiments whose truth is known.

docs/results.md quotes what this prints:  pytest tests/metrics/test_calibration.py -m slow -s
"""

from itertools import islice

import numpy as np
import pytest

from aiayn.metrics import bootstrap
from aiayn.metrics.comparison import System, pooled, welch

SENTENCES = 1000
# Standard deviations of a whole set's BLEU, as the small suite's runs have them on Multi30k. The sentences move every
# model alike, all seeds of a run alike, and each model in a way of its own.
FOR_ALL, FOR_A_RUN, FOR_A_MODEL = 0.75, 0.15, 0.33
USUAL = 0.3  # A seed's luck. With the sentences' part, seeds then have a standard deviation of 0.45, as in Table 3.
TIMES_DRAWN = np.random.default_rng(0).multinomial(SENTENCES, [1 / SENTENCES] * SENTENCES, bootstrap.RESAMPLES) * 1.0


def noise(generator, size):
    """A skewed figure for each sentence. Their mean has the standard deviation `size`."""
    return size * np.sqrt(SENTENCES) * (generator.gamma(4, size=SENTENCES) - 4) / 2


def runs(generator, truths, luck, seeds):
    """`luck` has, for each run, the standard deviation of a seed's true score."""
    difficulty, models = noise(generator, FOR_ALL), []
    for truth, size, count in zip(truths, luck, seeds, strict=True):
        of_the_run = truth + difficulty + noise(generator, FOR_A_RUN)
        models += [of_the_run + size * generator.normal() + noise(generator, FOR_A_MODEL) for _ in range(count)]
    scores = map(bootstrap.Estimate, np.mean(models, axis=1), np.array(models) @ TIMES_DRAWN.T / SENTENCES)
    return [System(list(islice(scores, count))) for count in seeds]


def table(experiments, luck=(USUAL,) * 9, seeds=(3,) * 9):
    """For the first variant's claim: how often it is falsely found worse, covered, and found worse by a true 1.2."""
    generator, intervals = np.random.default_rng(1), []
    for _ in range(experiments):
        base, variant, *others = runs(generator, [0] * len(luck), luck, seeds)
        intervals.append(pooled(variant, base, others).interval)
    low, high = np.array(intervals).T
    return np.mean(high < 0), np.mean((low <= 0) & (high >= 0)), np.mean(high < 1.2)


def test_a_claim_in_a_table_has_few_false_findings_and_the_power_to_find_a_real_one():
    false, covered, power = table(600)
    assert false <= 0.05 and 0.93 <= covered <= 0.97 and power >= 0.75


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "luck", "seeds", "least_power"),
    [
        ("nine runs", [USUAL] * 9, [3] * 9, 0.75),
        ("nine runs whose seeds vary by 0.5", [0.376] * 9, [3] * 9, 0.75),
        ("nine runs with steady seeds", [0] * 9, [3] * 9, 0.75),
        ("three runs", [USUAL] * 3, [3] * 3, 0.6),
        ("one seed against base's three", [USUAL] * 2, [3, 1], 0.2),
    ],
)
def test_the_pooled_test(name, luck, seeds, least_power):
    false, covered, power = table(4000, luck, seeds)
    print(f"\n{name}: false findings {false:.1%}, coverage {covered:.1%}, power {power:.0%}")
    assert false <= 0.05 and covered >= 0.92 and power >= least_power


@pytest.mark.slow
def test_pooling_is_too_bold_for_a_variant_that_varies_twice_as_much():
    false, covered, power = table(4000, luck=[USUAL, 0.83, *[USUAL] * 7])
    print(f"\none wild variant of eight: false findings {false:.1%}, coverage {covered:.1%}, power {power:.0%}")
    assert 0.04 < false < 0.08, "the docs give this limit"


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "luck"),
    [
        ("one variant", [USUAL] * 2),
        ("one wild variant", [0.1, 0.8]),
        ("eight unequal", [USUAL, 0, 0.1, 0.2, 0.3, 0.4, 0.5, 0.7, 1]),
    ],
)
def test_welchs_test_for_a_users_own_variants(name, luck):
    generator, false, covered, found, naive = np.random.default_rng(1), [], [], [], []
    for _ in range(4000 if len(luck) == 2 else 1000):
        base, *variants = runs(generator, [0] * len(luck), luck, [3] * len(luck))
        low, high = np.array([welch(variant, base, len(variants)).interval for variant in variants]).T
        false.append(any(high < 0))
        covered.append(all((low <= 0) & (high >= 0)))
        found.append(high[0] < 1.2)
        naive.append(any(bootstrap.compare(variant.scores[0], base.scores[0])[1] < 0.05 for variant in variants))
    false, covered, found, naive = map(np.mean, (false, covered, found, naive))
    print(f"\n{name}: false findings {false:.1%}, coverage {covered:.1%}, power {found:.0%}; by sentences {naive:.0%}")
    assert false <= 0.05 and covered >= 0.92 and naive > 0.15
