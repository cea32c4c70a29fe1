import functools
import itertools
import threading
from concurrent.futures import ThreadPoolExecutor

import plain
import pytest
import torch
from helpers import random_model, random_sentences

from aiayn.config.settings import SearchSettings
from aiayn.inference.search import search

EOS = 2


def sharp_model(vocab_size, seed):
    """A random model whose outputs end at many different lengths."""
    model = random_model(vocab_size, seed, N=1).double()
    model.decoder[0].norm_3.weight.data *= torch.randn(16).sign() * 1.5  # Or tied weights repeat one token.
    return model


def next_log_p(model, source):
    w = plain.weights_of(model)
    return functools.cache(lambda prefix: plain.logits(w, model.settings, source, prefix)[-1].log_softmax(0).tolist())


def score(log_p, output, alpha):
    tokens = (*output, EOS)
    return sum(log_p(tokens[:i])[token] for i, token in enumerate(tokens)) / ((5 + len(tokens)) / 6) ** alpha


def test_a_wide_beam_equals_exhaustive_search():
    sources, lengths = [[3], [5, 4]], set()
    for seed in range(6):
        model = sharp_model(6, seed)
        models = [next_log_p(model, source) for source in sources]
        for alpha in (0.0, 0.6, 2.0, 4.0):
            found = search(model, sources, SearchSettings(beam=100, alpha=alpha, max_extra_length=2))
            for source, log_p, output in zip(sources, models, found, strict=True):
                every = [o for n in range(1, len(source) + 3) for o in itertools.product((3, 4, 5), repeat=n)]
                assert tuple(output) == max(every, key=lambda o: score(log_p, o, alpha))
                lengths.add(len(output))
    assert lengths == {1, 2, 3, 4}


@pytest.mark.parametrize("alpha", [0.6, 1.5])
def test_stopping_early_loses_nothing_against_a_search_that_runs_to_the_cap(alpha):
    for seed in range(4):
        model, sources = sharp_model(10, seed), random_sentences(3, 10, 4, seed)
        found = search(model, sources, SearchSettings(beam=3, alpha=alpha, max_extra_length=8))
        for source, output in zip(sources, found, strict=True):
            log_p, live, finished = next_log_p(model, source), [(0.0, ())], []
            for length in range(len(source) + 8):
                tokens = range(EOS if length else EOS + 1, 10)
                top = sorted(((p + log_p(o)[t], (*o, t)) for p, o in live for t in tokens), reverse=True)[:6]
                finished += [o[:-1] for _, o in top if o[-1] == EOS]
                live = [(p, o) for p, o in top if o[-1] != EOS][:3]
            finished += [o for _, o in live]
            assert tuple(output) == max(finished, key=lambda o: score(log_p, o, alpha))


def test_a_beam_of_one_is_greedy():
    for seed in range(4):
        model, sources = sharp_model(8, seed), random_sentences(4, 8, 5, seed)
        found = search(model, sources, SearchSettings(beam=1, max_extra_length=6))
        for source, output in zip(sources, found, strict=True):
            log_p, greedy = next_log_p(model, source), ()
            while len(greedy) < len(source) + 6:
                token = max(range(EOS if greedy else EOS + 1, 8), key=log_p(greedy).__getitem__)
                if token == EOS:
                    break
                greedy += (token,)
            assert tuple(output) == greedy


def test_a_sentence_decodes_the_same_alone_and_in_any_batch():
    model, settings = sharp_model(12, 1).float(), SearchSettings(alpha=1.5, max_extra_length=5)
    sources = [*random_sentences(24, 12, 20, seed=3), []]
    alone = [search(model, [source], settings)[0] for source in sources]
    assert len(set(map(len, alone))) > 5
    assert alone[-1] == []
    for batch_tokens in (1, 50, 10_000):
        assert search(model, sources, settings, batch_tokens) == alone
    assert search(model, sources[::-1], settings) == alone[::-1]


def test_each_sentence_has_its_own_cap():
    found = search(random_model(300), [[5], [7] * 30], SearchSettings(alpha=5.0))
    assert list(map(len, found)) == [51, 80]


def test_threads_that_search_side_by_side_find_what_one_finds_and_leave_torch_as_it_was(monkeypatch):
    model, settings = sharp_model(12, 1), SearchSettings(alpha=1.5, max_extra_length=5)
    sources, before, used = random_sentences(60, 12, 9, seed=3), torch.get_num_threads(), set()
    model.encoder[0].register_forward_hook(lambda *_: used.add((threading.get_ident(), torch.get_num_threads())))
    try:
        torch.set_num_threads(1)
        alone = search(model, sources, settings)
        used.clear()
        torch.set_num_threads(3)
        search(model, sources[:20], settings)
        assert used == {(threading.get_ident(), 1)}, "so little work is not worth a second thread"
        monkeypatch.setattr("aiayn.inference.search._LEAST_WORK_OF_A_THREAD", 1)
        assert search(model, sources, settings) == alone
        assert len(used) > 1 and {threads for _, threads in used} == {1}
        assert torch.get_num_threads() == ThreadPoolExecutor().submit(torch.get_num_threads).result() == 3
    finally:
        torch.set_num_threads(before)
