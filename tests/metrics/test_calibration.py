"""How often the comparison finds a difference that is not there, in simulated experiments whose truth is known.

docs/verdicts.md quotes what this prints:  pytest tests/metrics/test_calibration.py -m slow -s
"""

import numpy as np
import pytest

from aiayn.metrics import bootstrap
from aiayn.metrics.comparison import Pair, System, judge

SENTENCES = 1000
# Standard deviations of a whole set's BLEU, as the small suite's runs have them on Multi30k. The sentences move every
# model alike, all seeds of a run alike, and each model in a way of its own.
FOR_ALL, FOR_A_RUN, FOR_A_MODEL = 0.75, 0.15, 0.33
TIMES_DRAWN = np.random.default_rng(0).multinomial(SENTENCES, [1 / SENTENCES] * SENTENCES, bootstrap.RESAMPLES) * 1.0


def noise(generator, size):
    """A skewed figure for each sentence. Their mean has the standard deviation `size`."""
    return size * np.sqrt(SENTENCES) * (generator.gamma(4, size=SENTENCES) - 4) / 2


def run(generator, difficulty, truth, luck, seeds):
    """`luck` is the standard deviation of a seed's true score."""
    of_the_run = truth + difficulty + noise(generator, FOR_A_RUN)
    models = np.array([of_the_run + luck * generator.normal() + noise(generator, FOR_A_MODEL) for _ in range(seeds)])
    return System(list(map(bootstrap.Estimate, models.mean(axis=1), models @ TIMES_DRAWN.T / SENTENCES)))


def rates(experiments, truths, luck, seeds=3):
    """`truths` has each variant's true change from base, and `luck` an entry for base and then for each variant."""
    generator, false, covered, naive = np.random.default_rng(1), [], [], []
    for _ in range(experiments):
        difficulty = noise(generator, FOR_ALL)
        base, *variants = (run(generator, difficulty, *each, seeds) for each in zip((0, *truths), luck, strict=True))
        pairs = {n: Pair(ours, base, variants[:n] + variants[n + 1 :]) for n, ours in enumerate(variants)}
        intervals = [difference.interval() for difference in judge(pairs).values()]
        is_inside = [low <= truth <= high for truth, (low, high) in zip(truths, intervals, strict=True)]
        covered.append(all(is_inside))
        false.append(any(truth == 0 and not inside for truth, inside in zip(truths, is_inside, strict=True)))
        alike = [ours for ours, truth in zip(variants, truths, strict=True) if truth == 0]
        naive.append(any(bootstrap.compare(ours.scores[0], base.scores[0])[1] < 0.05 for ours in alike))
    return np.mean(false), np.mean(covered), np.mean(naive)


def test_a_usual_experiment_is_calibrated_where_the_sentences_alone_are_not():
    false, covered, naive = rates(1000, [0], [0.3, 0.3])
    assert false <= 0.05 and 0.94 <= covered <= 0.98
    assert naive > 0.15


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "truths", "luck", "seeds"),
    [
        ("usual seeds", [0], [0.3, 0.3], 3),
        ("steady seeds", [0], [0, 0], 3),
        ("wild seeds", [0], [1, 1], 3),
        ("one wild run", [0], [0.1, 0.8], 3),
        ("two seeds", [0], [0.3, 0.3], 2),
        ("eight variants", [0] * 8, [0.3] * 9, 3),
        ("eight variants of unequal spread", [0] * 8, [0.3, 0, 0.1, 0.2, 0.3, 0.4, 0.5, 0.7, 1], 3),
        ("three variants of a wild base", [0] * 3, [0.9, 0.2, 0.2, 0.2], 3),
        ("eight variants, four of them real", [0] * 4 + [1, -1.5, 2, -9], [0.3] * 9, 3),
    ],
)
def test_false_findings_stay_below_five_percent(name, truths, luck, seeds):
    false, covered, naive = rates(4000 if len(truths) == 1 else 1000, truths, luck, seeds)
    print(f"\n{name}: false findings {false:.1%}, coverage {covered:.1%}; by one seed's sentences {naive:.1%}")
    assert false <= 0.05 and covered >= 0.94
