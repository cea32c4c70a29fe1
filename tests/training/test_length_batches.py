"""Batches of one pair per row, grouped by length."""

from collections import Counter

import numpy as np
import pytest
from helpers import pairs_of, random_sentences

from aiayn.data.length_batches import UpdatesByLength, in_order_of_length

SOURCES, TARGETS = random_sentences(2000, 50, 30, seed=1), random_sentences(2000, 50, 30, seed=2)
PAIRS = pairs_of(SOURCES, TARGETS)
EVERY_PAIR = Counter((tuple(source), tuple(target)) for source, target in zip(SOURCES, TARGETS, strict=True))


def pairs_in(batches):
    rows = (row for batch in batches for row in zip(batch.source, batch.target, strict=True))
    return Counter(tuple(tuple(side[side > 2].tolist()) for side in row) for row in rows)


def test_an_epoch_has_each_pair_once_in_updates_of_the_right_size_with_little_padding():
    updates, epochs = UpdatesByLength(PAIRS, 1000, seed=1), [[], []]
    while (batch := next(updates)) and updates.cursor[0] < 2:
        epochs[updates.cursor[0]].append(batch)
    for epoch in epochs:
        assert pairs_in(epoch) == EVERY_PAIR
        assert [batch.tokens for batch in epoch] == pytest.approx([1000] * len(epoch), rel=0.05)
        assert sum(batch.tokens for batch in epoch) > 0.95 * sum(batch.target.size for batch in epoch)
    widths = [[batch.target.shape[1] for batch in epoch] for epoch in epochs]
    assert sorted(widths[0]) != widths[0] != widths[1]


def test_the_stream_resumes_from_any_cursor():
    updates = UpdatesByLength(PAIRS, 9000, seed=3)
    for _ in range(9):
        resumed = UpdatesByLength(PAIRS, 9000, seed=3, cursor=updates.cursor)
        assert all(map(np.array_equal, next(resumed), next(updates)))


@pytest.mark.parametrize("max_tokens", [1, 300, 10**6])
def test_evaluation_sees_each_pair_once(max_tokens):
    assert pairs_in(in_order_of_length(PAIRS, max_tokens)) == EVERY_PAIR
