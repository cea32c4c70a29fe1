"""What makes training fast on a GPU, as far as a CPU can show it. tests/devices/test_devices.py has the rest."""

from contextlib import contextmanager
from itertools import islice

import numpy as np
import pytest
import torch
from helpers import TINY, pairs_of, random_model, random_sentences
from torch._dynamo.testing import CompileCounterWithBackend
from torch.utils._python_dispatch import TorchDispatchMode

from aiayn.config.settings import DataSettings, ModelSettings, SearchSettings, TrainSettings
from aiayn.data import bpe, moses
from aiayn.data.batches import Updates
from aiayn.data.encoded import open_pairs
from aiayn.data.lines import read_lines
from aiayn.devices import hardware
from aiayn.inference.search import search
from aiayn.training import micro_batch
from aiayn.training.fast_paths import FastPath
from aiayn.training.objective import summed_loss
from aiayn.training.step import Trainer

CPU = hardware.choose("cpu", "fp32")
PAIRS = pairs_of(*(random_sentences(300, 50, 30, seed) for seed in (1, 2)))


@pytest.fixture
def demo(finished):
    return open_pairs(finished[0] / "results/demo/data/demo-en-de/encoded", "train"), 700


@pytest.fixture
def multi30k(public_data, tmp_path):
    sides = [
        [moses.tokenize(line, side) for line in read_lines(public_data / f"mirror/multi30k/train.{side}.gz")]
        for side in ("en", "de")
    ]
    (tmp_path / "pieces").write_bytes(bpe.learn(zip(*sides, strict=True), 29_000, DataSettings(vocab_size=1500)))
    return pairs_of(*map(bpe.Vocabulary(tmp_path / "pieces").encode, sides)), 4096


@pytest.mark.parametrize("corpus", ["demo", pytest.param("multi30k", marks=pytest.mark.slow)])
def test_the_step_is_one_graph_and_compiles_once_in_an_epoch(corpus, request, monkeypatch):
    (pairs, batch_tokens), counter = request.getfixturevalue(corpus), CompileCounterWithBackend("aot_eager")
    torch.compiler.reset()
    compiled = torch.compile(summed_loss, backend=counter, fullgraph=True, dynamic=False)
    monkeypatch.setattr("aiayn.training.step._compiled_loss", lambda: compiled)
    shape = ModelSettings(**TINY | {"N": 1, "dropout": 0.1, "attention_dropout": 0.1})
    batch = next(Updates(pairs, batch_tokens, seed=1))
    slots = next(
        n for n in range(batch_tokens, 0, -1) if len({len(part.source) for part in batch.widened(8).split(n)}) > 1
    )
    trainer = Trainer(shape, 1500, TrainSettings(), hardware.choose("cpu", "bf16"), slots)
    assert trainer.choose_path([FastPath(compiled=True)], batch) == {}
    tokens = 0
    for step, (share, _) in enumerate(trainer.prefetched(Updates(pairs, batch_tokens, seed=1)), 1):
        assert trainer.update(step, share).isfinite()
        if step == 3:
            trainer.perplexity(PAIRS)
        if (tokens := tokens + share.tokens) > 1.1 * pairs.target.lengths.sum():
            break
    assert counter.frame_count == 1 and step > 10


class Waits(TorchDispatchMode):
    """Lists the operations for which the CPU would have to wait for a GPU."""

    def __init__(self):
        super().__init__()
        self.found = []

    def __torch_dispatch__(self, operation, types, arguments=(), options=None):
        by_number = operation is torch.ops.aten.index.Tensor and all(i.dtype == torch.int64 for i in arguments[1])
        if {torch.Tag.data_dependent_output, torch.Tag.dynamic_output_shape} & set(operation.tags) and not by_number:
            self.found.append(operation)
        return operation(*arguments, **options or {})


def test_forward_and_backward_read_no_value_from_the_device(monkeypatch):
    monkeypatch.setattr(torch.Tensor, "is_cuda", True)  # Take CUDA's branches in kernels.py.
    trainer = Trainer(ModelSettings(**TINY | {"dropout": 0.1}), 50, TrainSettings(), CPU, 500)
    monkeypatch.setattr(trainer.optimizer, "step", lambda: None)  # On a CPU, Adam reads its count of steps.
    with Waits() as waits:
        loss = trainer.update(1, next(Updates(PAIRS, 900, seed=1)))
        assert waits.found == []
        loss.item()
    assert len(waits.found) == 1


def test_a_step_of_the_search_reads_only_its_best_candidates_from_the_device(monkeypatch):
    model, copied = random_model(300), []
    monkeypatch.setattr(torch.Tensor, "is_cuda", True)  # Take CUDA's branches.
    monkeypatch.setattr(torch.Tensor, "cpu", lambda tensor: copied.append(tensor.numel()) or tensor)
    with Waits() as waits:
        outputs = search(model, [[5], [7] * 10], SearchSettings(alpha=5.0, max_extra_length=9))
    assert list(map(len, outputs)) == [10, 19] and not waits.found
    assert len(copied) == 20 * 2 and max(copied) == 2 * 8, "in each of twenty steps, the candidates and their sums"


def test_gradients_are_all_reduced_on_the_last_micro_batch_alone():
    trainer, events = Trainer(ModelSettings(**TINY), 50, TrainSettings(), CPU, 400), []

    @contextmanager
    def without_all_reduce():
        events.append("held")
        yield
        events.append("released")

    trainer._without_all_reduce = without_all_reduce
    trainer.model.embedding.register_post_accumulate_grad_hook(lambda _: events.append("gradient"))
    trainer.update(1, next(Updates(PAIRS, 900, seed=1)))
    assert events == ["held", "gradient", "released"] * 2 + ["gradient"]


def test_prefetching_gives_each_batch_with_its_own_cursor():
    trainer, plain = Trainer(ModelSettings(**TINY), 50, TrainSettings(), CPU), Updates(PAIRS, 900, seed=1)
    for share, cursor in islice(trainer.prefetched(Updates(PAIRS, 900, seed=1)), 12):
        batch = next(plain)
        assert (share.tokens, cursor) == (batch.tokens, plain.cursor)
        assert all(np.array_equal(*both) for both in zip(*share.micro_batches, batch, strict=True))


def test_a_micro_batch_stays_within_the_memory_that_it_is_given(monkeypatch):
    monkeypatch.setattr(torch.Tensor, "is_cuda", True)
    model = random_model(50, d_model=64, d_ff=256).train()
    for free in (2**25, 2**27):
        rows = micro_batch.tokens_that_fit(model, free) // 256
        with torch.profiler.profile(profile_memory=True) as profile:
            summed_loss(model, [torch.ones(rows, 256, dtype=torch.int64)] * 7, 0.1)[0].backward()
        changes = [event for event in profile.profiler.kineto_results.events() if event.name() == "[memory]"]
        peak = np.cumsum([event.nbytes() for event in sorted(changes, key=lambda event: event.start_ns())]).max()
        assert free / 4 < peak < free
