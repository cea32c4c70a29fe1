from collections import Counter

import numpy as np
from helpers import pairs_of, random_sentences
from hypothesis import given, settings
from hypothesis import strategies as st

from aiayn.data.batches import Packer, Updates
from aiayn.data.encoded import open_pairs, write_pairs

SENTENCE = st.lists(st.integers(3, 65_535), max_size=70)


def unpack(batch):
    for row in range(len(batch.source)):
        for segment in range(1, batch.source_segments[row].max() + 1):
            in_source, in_target = batch.source_segments[row] == segment, batch.target_segments[row] == segment
            source, target = batch.source[row, in_source].tolist(), batch.target[row, in_target].tolist()
            assert source[-1] == target[-1] == 2
            assert batch.source_positions[row, in_source].tolist() == list(range(len(source)))
            assert batch.target_positions[row, in_target].tolist() == list(range(len(target)))
            assert batch.target_input[row, in_target].tolist() == [0, *target[:-1]]
            yield tuple(source[:-1]), tuple(target[:-1])


@settings(derandomize=True, deadline=None, database=None, max_examples=60)
@given(st.lists(st.tuples(SENTENCE, SENTENCE), min_size=1, max_size=30), st.integers(1, 400))
def test_any_pairs_survive_the_disk_and_packing(tmp_path_factory, pairs, max_tokens):
    folder = tmp_path_factory.mktemp("ids")
    write_pairs(folder, "dev", (pairs_of([source], [target]) for source, target in pairs))
    found = [pair for batch in Packer(open_pairs(folder, "dev")).in_order(max_tokens) for pair in unpack(batch)]
    assert Counter(found) == Counter((tuple(source), tuple(target)) for source, target in pairs)


def test_each_epoch_has_every_pair_once_in_a_new_order():
    sources = [[3 + n, *rest] for n, rest in enumerate(random_sentences(5000, 99, 20, seed=1))]
    updates = Updates(pairs_of(sources, random_sentences(5000, 99, 20, seed=2)), 700, seed=5)
    seen = []
    while len(seen) < 10_000:
        seen += [source[0] - 3 for source, _ in unpack(next(updates))]
    assert sorted(seen[:5000]) == sorted(seen[5000:10_000]) == list(range(5000))
    assert seen[:5000] != seen[5000:10_000]


def test_the_cursor_continues_the_stream_from_any_update():
    pairs = pairs_of(random_sentences(2500, 99, 9, seed=1), random_sentences(2500, 99, 9, seed=2))
    updates = Updates(pairs, 2000, seed=1)
    for _ in range(20):
        resumed = Updates(pairs, 2000, seed=1, cursor=updates.cursor)
        np.testing.assert_equal(tuple(next(resumed)), tuple(next(updates)))
    assert not np.array_equal(next(Updates(pairs, 2000, seed=2)).source, next(Updates(pairs, 2000, seed=1)).source)


def test_updates_have_one_shape_the_tokens_asked_for_and_little_padding():
    generator = np.random.default_rng(0)
    lengths = generator.gamma(3, 9, 20_000).clip(1, 200)  # Like news: a mean of 27, and a long tail.
    sides = ([[7] * max(1, round(n * generator.normal(ratio, 0.15))) for n in lengths] for ratio in (1.0, 1.1))
    updates = Updates(pairs_of(*sides), 25_000, seed=1)
    batches = [next(updates) for _ in range(20)]
    assert len({(batch.source.shape, batch.target.shape) for batch in batches}) == 1
    assert all(24_500 < batch.tokens < 25_500 for batch in batches)
    assert np.mean([batch.source != 0 for batch in batches]) > 0.96
    assert np.mean([batch.target != 0 for batch in batches]) > 0.96


@settings(derandomize=True, deadline=None, database=None, max_examples=60)
@given(st.lists(st.tuples(SENTENCE, SENTENCE), min_size=1, max_size=60), st.integers(1, 600), st.integers(0, 2**32 - 1))
def test_every_pair_of_any_corpus_comes_once_an_epoch(pairs, batch_tokens, seed):
    sources = [[3 + number, *source] for number, (source, _) in enumerate(pairs)]
    updates, seen, count = (
        Updates(pairs_of(sources, [target for _, target in pairs]), batch_tokens, seed),
        [],
        len(pairs),
    )
    while len(seen) < 3 * count:
        seen += unpack(next(updates))
    epoch = sorted((tuple(source), tuple(target)) for source, (_, target) in zip(sources, pairs, strict=True))
    assert [sorted(seen[start : start + count]) for start in range(0, 3 * count, count)] == [epoch] * 3
