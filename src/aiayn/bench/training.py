"""Times the same update that training runs, on random sentences."""

import multiprocessing
import statistics
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from functools import cache, partial
from typing import Any

import numpy as np
import torch

from aiayn.bench import stock_transformer
from aiayn.bench.timing import MODELS, Work, against_matmul, figures, rate_of
from aiayn.config.settings import ModelSettings, TrainSettings
from aiayn.data.batches import Updates
from aiayn.data.bpe import EOS
from aiayn.data.encoded import Pairs, Sentences
from aiayn.devices.hardware import Hardware, compiler_advice, memory_advice
from aiayn.training.step import Trainer

# The vocabulary size, the tokens per update, the length of a typical sentence, and the length of the longest sentence,
# which sets the width of the rows.
WMT14 = 37_000, 25_000, 32, 257
_GPU_TURN = 10  # Updates timed between two GPU synchronizations. As in training, the CPU runs ahead of the GPU.


def _training(trainer: Trainer, batch_tokens: int, length: int, longest: int) -> Work:
    ids = np.random.default_rng(1).integers(EOS + 1, trainer.model.vocab_size, (4096, max(length, longest) - 1))
    sentences = Sentences.of([ids[0, : longest - 1].tolist(), *ids[1:, : length - 1].tolist()])
    coming = enumerate(trainer.prefetched(Updates(Pairs(sentences, sentences), batch_tokens, seed=1)), 1)

    def work() -> int:
        step, (share, _) = next(coming)
        trainer.update(step, share)
        return share.tokens

    return work


@cache
def _stock_training(c: ModelSettings, vocab_size: int, batch_tokens: int, length: int, where: Hardware) -> Work:
    """Return a function that updates the stock model on a batch that needs no padding."""
    update = stock_transformer.updater(c, vocab_size, where)
    source, target = torch.randint(EOS + 1, vocab_size, (2, max(1, round(batch_tokens / length)), length))

    def work() -> int:
        update(source, target)
        return target.numel()

    return work


def _stock_rate(c: ModelSettings, vocab: int, batch_tokens: int, length: int, where: Hardware, repeats: int) -> float:
    return rate_of(_stock_training(c, vocab, batch_tokens, length, where), where, repeats)


def bench_train(
    model: str,
    vocab_size: int,
    batch_tokens: int,
    length: int,
    steps: int,
    ours: Hardware,
    stock: Hardware | None,
    longest: int | None = None,
    compiled: bool | None = None,
) -> dict[str, Any]:
    """Median target tokens per second over `steps` timed rounds. The `longest` sentence sets the width of our rows."""
    repeats = _GPU_TURN if ours.is_gpu else 1
    shape = MODELS[model], vocab_size, batch_tokens, length
    # The stock model runs in a separate process, so that it does not benefit from our malloc settings or add to our
    # peak memory.
    apart = ProcessPoolExecutor(1, multiprocessing.get_context("spawn"))
    with apart, memory_advice("Pass --stock none, or lower --batch-tokens."), compiler_advice("Pass --no-compile."):
        trainer = Trainer(MODELS[model], vocab_size, TrainSettings(), ours, compiled=compiled)
        work = _training(trainer, batch_tokens, length, longest or length)
        contenders: dict[str, Callable[[int], float]] = {"": partial(rate_of, work, ours)}
        if stock:
            contenders["stock_"] = lambda updates: apart.submit(_stock_rate, *shape, stock, updates).result()
        for turn in contenders.values():
            turn(2)  # Not timed. The second update is the first with Adam's moments in memory.
        rates: dict[str, list[float]] = {name: [] for name in contenders}
        for name in [*contenders] * steps:
            rates[name].append(contenders[name](repeats))
        peak = ours.peak_bytes()

    result: dict[str, Any] = {
        "model": model,
        "vocab": vocab_size,
        "batch_tokens": batch_tokens,
        "length": length,
        "steps": steps,
    }
    result |= {"device": ours.name, "precision": ours.precision, "compiled": trainer.compiled}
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
