"""Table 1, measured: the time, memory and longest path of each kind of layer, as the sequence length n grows."""

import math
import statistics
import time
from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from aiayn import progress
from aiayn.config.studies import SENTENCE_LENGTH, SHORTEST_TIMED, Table1
from aiayn.devices.hardware import Hardware
from aiayn.studies import layers, paths
from aiayn.training.micro_batch import saved_for_backward

_ROUNDS = 5
# Exponents are fitted to this many of the longest lengths. At short ones, the fixed cost of a call hides the growth.
_FITTED = 3


def measure(settings: Table1, where: Hardware) -> dict[str, Any]:
    torch.manual_seed(1)
    lengths = [SHORTEST_TIMED * 2**power for power in range((settings.longest // SHORTEST_TIMED).bit_length())]
    rows: list[dict[str, Any]] = []
    for n in lengths:
        for kind, cost in _costs(settings, settings.sequences, n, where).items():
            rows.append({"layer": kind, "n": n, **cost, "path": paths.longest_path(kind, settings, n)})
        progress.advance(len(rows), len(lengths) * len(layers.KINDS), "measurements")
    # With few sequences, a recurrent layer's time is mostly the overhead of its steps. Training has many short ones.
    in_a_full_batch = _costs(settings, settings.sequences * lengths[-1] // SENTENCE_LENGTH, SENTENCE_LENGTH, where)
    for row in rows:
        if row["n"] == SENTENCE_LENGTH:
            row |= {f"full_batch_{name}": in_a_full_batch[row["layer"]][name] for name in ("total_ms", "rounds_ms")}

    def column(kind: str, name: str) -> list[Any]:
        return [row[name] for row in rows if row["layer"] == kind]

    exponents = {
        kind: {name: exponent(lengths, column(kind, name)) for name in ("total_ms", "memory_mb", "path")}
        for kind in layers.KINDS
    }
    overtakes = crossover(lengths, column("recurrent", "total_ms"), column("self-attention", "total_ms"))
    about = {"settings": settings.model_dump(), "machine": where.record()}
    return about | {"rows": rows, "exponents": exponents, "recurrence_overtakes_at": overtakes}


def _costs(settings: Table1, sequences: int, n: int, where: Hardware) -> dict[str, dict[str, Any]]:
    """By kind of layer. The kinds take turns, so that a slow moment of the machine falls on all of them."""
    built = {kind: layers.build(kind, settings, settings.d, depth=1).to(where.device) for kind in layers.KINDS}
    x = torch.randn(sequences, n, settings.d, device=where.device, requires_grad=True)
    # By default a GPU rounds the products of LSTMs and convolutions to TF32, which is faster, but not attention's.
    with torch.backends.cudnn.flags(enabled=True, allow_tf32=False):
        # The first round, which prepares the kernels, is not counted.
        _, *rounds = [{kind: _time(layer, x, where) for kind, layer in built.items()} for _ in range(1 + _ROUNDS)]
        return {
            kind: _summary([times[kind] for times in rounds]) | {"memory_mb": _memory_mb(layer, x)}
            for kind, layer in built.items()
        }


def _time(layer: nn.Module, x: Tensor, where: Hardware) -> tuple[float, float]:
    """The milliseconds of a forward pass and of a backward pass."""

    def now() -> float:
        where.wait()
        return 1000 * time.perf_counter()

    gradient = torch.randn_like(x)
    start = now()
    output = layer(x)
    middle = now()
    torch.autograd.grad(output, [x, *layer.parameters()], gradient)
    return middle - start, now() - middle


def _summary(rounds: list[tuple[float, float]]) -> dict[str, Any]:
    """The median time of each pass, and the time of both passes in each round."""
    forward, backward = (statistics.median(times) for times in zip(*rounds, strict=True))
    medians = {"forward_ms": forward, "backward_ms": backward, "total_ms": forward + backward}
    each_round = [round(sum(times), 3) for times in rounds]
    return {name: round(value, 3) for name, value in medians.items()} | {"rounds_ms": each_round}


def _memory_mb(layer: nn.Module, x: Tensor) -> float:
    """What the forward pass keeps for the backward pass, without the weights."""
    saved = saved_for_backward(lambda: layer(x))
    for parameter in layer.parameters():
        saved.pop(parameter.untyped_storage().data_ptr(), None)
    return round(sum(saved.values()) / 1e6, 3)


def exponent(lengths: Sequence[int], values: Sequence[float]) -> float:
    """The power of n that the values grow with: the slope of a straight line through their logarithms."""
    slope = np.polyfit(np.log(lengths[-_FITTED:]), np.log(values[-_FITTED:]), 1)[0]
    return round(float(slope), 2) or 0.0  # Never -0.0.


def crossover(lengths: Sequence[int], times: Sequence[float], other_times: Sequence[float]) -> int | None:
    """The length from which `times` stay below `other_times`, interpolated. None if they are not below at the end."""
    behind = [math.log(ours / theirs) for ours, theirs in zip(times, other_times, strict=True)]
    if behind[-1] >= 0:
        return None
    if max(behind) < 0:
        return lengths[0]
    last = max(index for index, gap in enumerate(behind) if gap >= 0)
    share = behind[last] / (behind[last] - behind[last + 1])
    return round(lengths[last] * math.pow(lengths[last + 1] / lengths[last], share))
