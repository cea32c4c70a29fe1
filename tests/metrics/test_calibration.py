"""The error rates and the power of the comparisons, in simulated experiments whose truth is known.

docs/results.md quotes what this prints:  pytest tests/metrics/test_calibration.py -m slow -s
"""

from itertools import islice

import numpy as np
import pytest

from aiayn.metrics import bootstrap
from aiayn.metrics.comparison import System, pooled, welch

SENTENCES = 1000
# Standard deviations of a whole set's BLEU, measured on the nine runs with three seeds in the small suite's Table 3.
# The sentences move every model alike, and each model in a way of its own.
FOR_ALL, FOR_A_MODEL = 0.7, 0.37
USUAL = 0.34  # A seed's luck. With the sentences' part, seeds then have the measured standard deviation of 0.5.
FOR_A_RUN = 0.15  # Sentences may also suit all seeds of one run. Table 3 shows none of that, but other variants may.
TIMES_DRAWN = np.random.default_rng(0).multinomial(SENTENCES, [1 / SENTENCES] * SENTENCES, bootstrap.RESAMPLES) * 1.0


def noise(generator, size):
    """A skewed figure for each sentence. Their mean has the standard deviation `size`."""
    return size * np.sqrt(SENTENCES) * (generator.gamma(4, size=SENTENCES) - 4) / 2


def runs(generator, luck, seeds, for_a_run):
    """Runs that are equally good. `luck` has, for each, the standard deviation of a seed's true score."""
    difficulty, models = noise(generator, FOR_ALL), []
    for size, count in zip(luck, seeds, strict=True):
        of_the_run = difficulty + noise(generator, for_a_run)
        models += [of_the_run + size * generator.normal() + noise(generator, FOR_A_MODEL) for _ in range(count)]
    scores = map(bootstrap.Estimate, np.mean(models, axis=1), np.array(models) @ TIMES_DRAWN.T / SENTENCES)
    return [System(list(islice(scores, count))) for count in seeds]


def table(experiments, luck=(USUAL,) * 9, seeds=(3,) * 9, for_a_run=0):
    """For the first variant's claim: how often it is falsely found worse, covered, and found worse by a true 1.2."""
    generator, intervals = np.random.default_rng(1), []
    for _ in range(experiments):
        base, variant, *others = runs(generator, luck, seeds, for_a_run)
        intervals.append(pooled(variant, base, others).interval)
    low, high = np.array(intervals).T
    return np.mean(high < 0), np.mean((low <= 0) & (high >= 0)), np.mean(high < 1.2)


def test_a_claim_in_a_table_has_few_false_findings_and_the_power_to_find_a_real_one():
    false, covered, power = table(600)
    assert false <= 0.05 and 0.93 <= covered <= 0.97 and power >= 0.75


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "luck", "seeds", "for_a_run", "least_power"),
    [
        ("nine runs", [USUAL] * 9, [3] * 9, 0, 0.75),
        ("nine runs that suit other sentences", [USUAL] * 9, [3] * 9, FOR_A_RUN, 0.65),
        ("three runs", [USUAL] * 3, [3] * 3, 0, 0.6),
        ("one seed against base's three", [USUAL] * 2, [3, 1], 0, 0.2),
    ],
)
def test_the_pooled_test(name, luck, seeds, for_a_run, least_power):
    false, covered, power = table(4000, luck, seeds, for_a_run)
    print(f"\n{name}: false findings {false:.1%}, coverage {covered:.1%}, power {power:.0%}")
    assert false <= 0.05 and covered >= 0.92 and power >= least_power


@pytest.mark.slow
def test_pooling_is_too_bold_for_a_variant_that_varies_twice_as_much():
    false, covered, power = table(4000, luck=[USUAL, 0.93, *[USUAL] * 7])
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
        base, *variants = runs(generator, luck, [3] * len(luck), FOR_A_RUN)
        low, high = np.array([welch(variant, base, len(variants)).interval for variant in variants]).T
        false.append(any(high < 0))
        covered.append(all((low <= 0) & (high >= 0)))
        found.append(high[0] < 1.2)
        naive.append(any(bootstrap.compare(variant.scores[0], base.scores[0])[1] < 0.05 for variant in variants))
    false, covered, found, naive = map(np.mean, (false, covered, found, naive))
    print(f"\n{name}: false findings {false:.1%}, coverage {covered:.1%}, power {found:.0%}; by sentences {naive:.0%}")
    assert false <= 0.05 and covered >= 0.92 and naive > 0.15
