"""Times the same update that training runs, on random sentences."""

import multiprocessing
import statistics
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from functools import cache, partial
from typing import Any, NamedTuple

import numpy as np
import torch

from aiayn.bench import stock_transformer
from aiayn.bench.timing import MODELS, Work, against_matmul, figures, rate_of
from aiayn.config.settings import MachineSettings, ModelSettings, TrainSettings
from aiayn.data.batches import Updates
from aiayn.data.bpe import EOS
from aiayn.data.encoded import Pairs, Sentences
from aiayn.devices.hardware import Hardware, memory_advice
from aiayn.training import fast_paths
from aiayn.training.step import Trainer

_GPU_TURN = 10  # Updates timed between two GPU synchronizations. As in training, the CPU runs ahead of the GPU.


class Shapes(NamedTuple):
    vocab_size: int
    batch_tokens: int
    length: int  # Of a typical sentence.
    longest: int  # The longest sentence sets the width of our rows.


WMT14 = Shapes(vocab_size=37_000, batch_tokens=25_000, length=32, longest=257)


def random_updates(shapes: Shapes) -> Updates:
    ids = np.random.default_rng(1).integers(EOS + 1, shapes.vocab_size, (4096, shapes.longest - 1))
    sentences = Sentences.of([ids[0].tolist(), *ids[1:, : shapes.length - 1].tolist()])
    return Updates(Pairs(sentences, sentences), shapes.batch_tokens, seed=1)


def _training(trainer: Trainer, shapes: Shapes) -> Work:
    coming = enumerate(trainer.prefetched(random_updates(shapes)), 1)

    def work() -> int:
        step, (share, _) = next(coming)
        trainer.update(step, share)
        return share.tokens

    return work


def quick_rate(model: ModelSettings, shapes: Shapes, where: Hardware) -> dict[str, Any]:
    """The speed of training, from three updates after one that is not timed."""
    trainer = Trainer(model, shapes.vocab_size, TrainSettings(), where)
    work = _training(trainer, shapes)
    work()
    return {
        "device": where.name,
        "precision": where.precision,
        "parameters": trainer.parameters,
        "vocab": shapes.vocab_size,
        "batch_tokens": shapes.batch_tokens,
        "target_tokens_per_second": statistics.median(rate_of(work, where) for _ in range(3)),
    }


@cache
def _stock_training(c: ModelSettings, shapes: Shapes, where: Hardware, compiled: bool, parts: int) -> Work:
    """Return a function that updates the stock model on a batch that needs no padding.

    If we split an update into `parts` to fit in memory, its updates are that much smaller.
    """
    update = stock_transformer.updater(c, shapes.vocab_size, where, compiled)
    sentences = max(1, round(shapes.batch_tokens / parts / shapes.length))
    source, target = torch.randint(EOS + 1, shapes.vocab_size, (2, sentences, shapes.length))

    def work() -> int:
        update(source, target)
        return target.numel()

    return work


def _stock_rate(c: ModelSettings, shapes: Shapes, where: Hardware, compiled: bool, parts: int, repeats: int) -> float:
    return _turn(_stock_training(c, shapes, where, compiled, parts), where, repeats)


def _turn(work: Work, where: Hardware, repeats: int) -> float:
    """Time some updates. Two contenders share one GPU, so each takes its memory first and gives it back afterwards."""
    if where.is_cuda:
        work()
    rate = rate_of(work, where, repeats)
    if where.is_cuda:
        torch.cuda.empty_cache()
    return rate


def bench_train(
    model: str, shapes: Shapes, steps: int, ours: Hardware, stock: Hardware | None, machine: MachineSettings
) -> dict[str, Any]:
    """Median target tokens per second over `steps` timed rounds. The stock model is compiled if ours is."""
    repeats = 1 if ours.is_cpu else _GPU_TURN
    # The stock model runs in a separate process, so that it does not benefit from our malloc settings. With CUDA it
    # cannot, because a card in exclusive-process mode admits only one.
    apart = ThreadPoolExecutor(1) if ours.is_cuda else ProcessPoolExecutor(1, multiprocessing.get_context("spawn"))
    with apart, memory_advice("Pass --stock none, or lower --batch-tokens."):
        trainer = Trainer(MODELS[model], shapes.vocab_size, TrainSettings(), ours)
        batch = next(random_updates(shapes))
        faults = trainer.choose_path(fast_paths.candidates(trainer.model, ours, machine), batch)
        parts = len(trainer.share(batch).micro_batches) if ours.is_cuda else 1
        work = _training(trainer, shapes)
        contenders: dict[str, Callable[[int], float]] = {"": partial(_turn, work, ours)}
        contenders[""](2)  # Not timed. The second update is the first with Adam's moments in memory.
        peak = ours.peak_bytes()  # Before the stock model takes any.
        if stock:
            stock_rate = partial(_stock_rate, MODELS[model], shapes, stock, trainer.path.compiled, parts)
            contenders["stock_"] = lambda updates: apart.submit(stock_rate, updates).result()
            contenders["stock_"](2)
        rates: dict[str, list[float]] = {name: [] for name in contenders}
        for name in [*contenders] * steps:
            rates[name].append(contenders[name](repeats))

    result: dict[str, Any] = {
        "model": model,
        "vocab": shapes.vocab_size,
        "batch_tokens": shapes.batch_tokens,
        "length": shapes.length,
        "steps": steps,
    }
    result |= {"device": ours.name, "precision": ours.precision, "compiled": trainer.path.compiled}
    result["varlen_attention"] = trainer.path.varlen
    if faults:
        result["not_used"] = {str(path): fault for path, fault in faults.items()}
    speed = statistics.median(rates[""])
    result |= {"parameters": trainer.parameters, **figures("target_tokens_per_second", rates[""])}
    flops = trainer.model.flops_per_token().training * speed
    result |= {"peak_memory_gib": round(peak / 2**30, 2), **against_matmul(flops, ours)}
    if stock:
        result |= {
            "stock_precision": stock.precision,
            **figures("target_tokens_per_second", rates["stock_"], "stock_"),
        }
        result["speedup"] = round(speed / statistics.median(rates["stock_"]), 2)
    return result
