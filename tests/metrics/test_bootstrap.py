"""Intervals and paired tests, against sacreBLEU's own command."""

import json
import random
import sys
from itertools import islice

import numpy as np
import pytest
from helpers import run

from aiayn.data.synthetic.grammar import sentence_pairs
from aiayn.metrics import bootstrap, brackets, metric_class, scoring

REFERENCES = [german for _, german in islice(sentence_pairs(5, "de"), 200)]


def damaged(lines, rate, seed):
    generator = random.Random(seed)
    return [" ".join(word for word in line.split() if generator.random() > rate) for line in lines]


def estimate(outputs, references=REFERENCES, kind="sacrebleu"):
    scored = scoring.score(zip(outputs, references, strict=True), "de", keys=[kind], keep_statistics=True)
    return bootstrap.estimate(scored.statistics[kind], metric_class(kind).from_statistics)


def check_against_sacrebleu(folder, references, systems):
    """Returns the p-values."""
    for number, lines in enumerate([references, *systems]):
        (folder / str(number)).write_text("".join(line + "\n" for line in lines))
    names = map(str, range(1, len(systems) + 1))
    command = [sys.executable, "-m", "sacrebleu", "0", "-i", *names, "-m", "bleu", "--paired-bs", "-f", "json"]
    theirs = [entry["BLEU"] for entry in json.loads(run(*command, cwd=folder).stdout)]
    ours = [estimate(system, references) for system in systems]
    for mine, expected in zip(ours, theirs, strict=True):
        low, high = mine.interval
        found = (mine.value, mine.resampled.mean(), (high - low) / 2)
        assert found == pytest.approx((expected["score"], expected["mean"], expected["ci"]), abs=1e-4)
    p_values = [bootstrap.compare(mine, ours[0])[1] for mine in ours[1:]]
    assert p_values == pytest.approx([expected["p_value"] for expected in theirs[1:]], abs=1e-9)
    return p_values


def test_intervals_and_p_values_are_sacrebleus(tmp_path):
    systems = [damaged(REFERENCES, rate, seed) for seed, rate in enumerate((0.2, 0.2, 0.22, 0.17, 0.6))]
    p_values = check_against_sacrebleu(tmp_path, REFERENCES, systems)
    assert min(p_values) < 0.002 and max(p_values) > 0.1 and len(set(p_values)) > 2


def test_so_they_are_on_a_real_systems_output(public_data, tmp_path):
    references, outputs = (
        (public_data / "expected" / name).read_text().splitlines()
        for name in ("newstest2017.de", "newstest2017.sockeye.de")
    )
    check_against_sacrebleu(tmp_path, references, [outputs, [*damaged(outputs[:8], 0.3, 1), *outputs[8:]]])


def test_identical_systems_are_not_different():
    change, p = bootstrap.compare(*(estimate(damaged(REFERENCES, 0.2, 1)) for _ in range(2)))
    assert (change.value, change.interval, p) == (0, (0, 0), 1)


def test_each_bleu_is_the_sum_of_its_sentences():
    references = [f"„{line}“ im Science-Fiction-Film" for line in REFERENCES]
    outputs = ["", *damaged([line.replace("„", '"') for line in references[1:]], 0.2, 1)]
    expected = scoring.score(zip(outputs, references, strict=True), "de").scores
    kinds = ("sacrebleu", "paper_bleu", "paper_bleu_quotes")
    assert len({expected[kind] for kind in kinds}) == 3
    for kind in kinds:
        assert estimate(outputs, references, kind).value == pytest.approx(expected[kind], abs=1e-4)


def test_the_interval_of_f1_is_that_of_the_binomial_formula():
    """With one bracket in each sentence, F1 is a share of independent trials."""
    found = bootstrap.estimate([[2, int(n < 1600), 1, 1] for n in range(2000)], brackets.from_statistics)
    half = 100 * 1.96 * np.sqrt(0.8 * 0.2 / 2000)
    assert (found.value, *found.interval) == pytest.approx((80, 80 - half, 80 + half), abs=0.15)
