"""Speed on this machine, of the very code that training and `translate` run, on random sentences."""

import multiprocessing
import statistics
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from functools import cache, partial
from typing import Any

import numpy as np
import torch

from aiayn import frozen, stock_model
from aiayn.data.batches import Updates
from aiayn.data.bpe import EOS
from aiayn.data.encoded import Pairs, Sentences
from aiayn.hardware import Hardware, compiler_advice, memory_advice
from aiayn.model import Transformer
from aiayn.search import BATCH_TOKENS, search
from aiayn.settings import ModelSettings, SearchSettings, TrainSettings
from aiayn.step import Trainer

MODELS = {
    "tiny": ModelSettings(N=4, d_model=128, d_ff=256, h=4, d_k=32, d_v=32),
    "base": ModelSettings(),
    "big": ModelSettings(d_model=1024, d_ff=4096, h=16, dropout=0.3),
}
# Pieces, tokens an update, a typical sentence, and the longest, which sets the width of the rows.
WMT14 = 37_000, 25_000, 32, 257
Work = Callable[[], float]  # Does a piece of work, and returns its size.
_GPU_TURN = 10  # Updates between two waits for a GPU. In training, too, the host runs ahead of it.


def _rate(work: Work, where: Hardware, repeats: int = 1) -> float:
    where.wait()
    start = time.perf_counter()
    size = sum(work() for _ in range(repeats))
    where.wait()
    return size / (time.perf_counter() - start)


def _figures(name: str, rates: list[float], prefix: str = "") -> dict[str, Any]:
    spread = [round(min(rates), 1), round(max(rates), 1)]
    return {prefix + name: round(statistics.median(rates), 1), f"{prefix}range": spread}


def _against_products(flops_per_second: float, where: Hardware) -> dict[str, float]:
    """Beside the best rate of a large matrix product on this device, in the same precision."""
    size = 8192 if where.is_gpu else 2048
    x, W = torch.randn(2, size, size, device=where.device, dtype=where.dtype)
    products = [frozen.linear(W, None, where), None if where.precision == "int8" else partial(torch.matmul, other=W)]

    def multiply(product: Callable[[torch.Tensor], torch.Tensor]) -> float:
        product(x)
        return 2.0 * size**3

    best = max(_rate(partial(multiply, product), where) for product in products * 10 if product)
    return {
        "gflops": round(flops_per_second / 1e9, 1),
        "matmul_gflops": round(best / 1e9, 1),
        "matmul_share": round(flops_per_second / best, 3),
    }


def _training(trainer: Trainer, batch_tokens: int, length: int, longest: int) -> Work:
    ids = np.random.default_rng(1).integers(EOS + 1, len(trainer.model.embedding), (4096, max(length, longest) - 1))
    sentences = Sentences.of([ids[0, : longest - 1].tolist(), *ids[1:, : length - 1].tolist()])
    coming = enumerate(trainer.prefetched(Updates(Pairs(sentences, sentences), batch_tokens, seed=1)), 1)

    def work() -> int:
        step, (share, _) = next(coming)
        trainer.update(step, share)
        return share.tokens

    return work


@cache
def _stock_training(c: ModelSettings, vocab_size: int, batch_tokens: int, length: int, where: Hardware) -> Work:
    """On a batch that needs no padding."""
    update = stock_model.updater(c, vocab_size, where)
    source, target = torch.randint(EOS + 1, vocab_size, (2, max(1, round(batch_tokens / length)), length))

    def work() -> int:
        update(source, target)
        return target.numel()

    return work


def _stock_rate(c: ModelSettings, vocab: int, batch_tokens: int, length: int, where: Hardware, repeats: int) -> float:
    return _rate(_stock_training(c, vocab, batch_tokens, length, where), where, repeats)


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
    """Median target tokens a second over `steps` turns. The `longest` sentence sets the width of our rows."""
    repeats = _GPU_TURN if ours.is_gpu else 1
    shape = MODELS[model], vocab_size, batch_tokens, length
    # In a process of its own, the stock model gets none of our tuning of the allocator, and adds nothing to our peak.
    apart = ProcessPoolExecutor(1, multiprocessing.get_context("spawn"))
    with apart, memory_advice("Pass --stock none, or lower --batch-tokens."), compiler_advice("Pass --no-compile."):
        trainer = Trainer(MODELS[model], vocab_size, TrainSettings(), ours, compiled=compiled)
        work = _training(trainer, batch_tokens, length, longest or length)
        contenders: dict[str, Callable[[int], float]] = {"": partial(_rate, work, ours)}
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
    result |= {"parameters": trainer.parameters, **_figures("target_tokens_per_second", rates[""])}
    # Forward and backward take six operations for each parameter and token.
    result |= {"peak_memory_gib": round(peak / 2**30, 2), **_against_products(6 * trainer.parameters * speed, ours)}
    if stock:
        result |= {
            "stock_precision": stock.precision,
            **_figures("target_tokens_per_second", rates["stock_"], "stock_"),
        }
        result["speedup"] = round(speed / statistics.median(rates["stock_"]), 2)
    return result


def decoding_task(model: str, vocab_size: int, sentences: int, length: int) -> tuple[Transformer, list[list[int]]]:
    """A random model and random sources. Such a model all but never ends an output before its cap."""
    torch.manual_seed(1)
    sources = np.random.default_rng(1).integers(EOS + 1, vocab_size, (sentences, length)).tolist()
    return Transformer(MODELS[model], vocab_size).eval(), sources


def decoder(
    model: Transformer, sources: list[list[int]], beam: int, where: Hardware, batch_tokens: int = BATCH_TOKENS
) -> Callable[[], list[list[int]]]:
    """A search whose outputs are capped at their sources' length."""
    frozen.freeze(model, where)

    def decode() -> list[list[int]]:
        with memory_advice("Lower --beam or --batch-tokens."), where.autocast():
            return search(model, sources, SearchSettings(beam=beam, max_extra_length=0), batch_tokens)

    return decode


def bench_decode(
    model: str, vocab_size: int, sentences: int, length: int, beam: int, batch_tokens: int, steps: int, where: Hardware
) -> dict[str, Any]:
    """Median sentences a second over `steps` searches, after one that is not timed."""
    network, sources = decoding_task(model, vocab_size, sentences, length)
    sizes = {name: parameter.numel() for name, parameter in network.named_parameters()}
    per_source_token = sum(size for name, size in sizes.items() if name.startswith("encoder") or "W_KV" in name)
    # Two operations for each parameter and token. The first step has one hypothesis, and the last writes EOS.
    flops = 2 * (per_source_token * (length + 1) + (sum(sizes.values()) - per_source_token) * (1 + beam * length))
    decode = decoder(network, sources, beam, where, batch_tokens)
    mean_length = statistics.mean(map(len, decode()))
    rates = [_rate(lambda: len(decode()), where) for _ in range(steps)]
    return {
        **{"model": model, "vocab": vocab_size, "sentences": sentences, "length": length, "beam": beam},
        **{"batch_tokens": batch_tokens, "steps": steps, "device": where.name, "precision": where.precision},
        **_figures("sentences_per_second", rates),
        "target_tokens_per_second": round(statistics.median(rates) * mean_length, 1),
        "peak_memory_gib": round(where.peak_bytes() / 2**30, 2),
        **_against_products(flops * statistics.median(rates), where),
    }
