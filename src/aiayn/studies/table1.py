"""Table 1, measured: the time, memory and longest path of each kind of layer, as the sequence length n grows."""

import math
import statistics
import time
from collections.abc import Sequence
from itertools import product
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from aiayn import progress
from aiayn.config.studies import SHORTEST_TIMED, Table1
from aiayn.devices.hardware import Hardware
from aiayn.studies import layers, paths
from aiayn.training.micro_batch import saved_for_backward

_ROUNDS = 5
# Exponents are fitted to this many of the longest lengths. At short ones, the fixed cost of a call hides the growth.
_FITTED = 3


def measure(settings: Table1, where: Hardware) -> dict[str, Any]:
    torch.manual_seed(1)
    lengths = [SHORTEST_TIMED * 2**power for power in range((settings.longest // SHORTEST_TIMED).bit_length())]
    rows = []
    for n, kind in product(lengths, layers.KINDS):
        layer = layers.build(kind, settings, settings.d, depth=1).to(where.device)
        x = torch.randn(settings.sequences, n, settings.d, device=where.device, requires_grad=True)
        # By default a GPU rounds the products of LSTMs and convolutions to TF32, which is faster, but not attention's.
        with torch.backends.cudnn.flags(enabled=True, allow_tf32=False):
            cost = _cost(layer, x, where)
        rows.append({"layer": kind, "n": n, **cost, "path": paths.longest_path(kind, settings, n)})
        progress.advance(len(rows), len(lengths) * len(layers.KINDS), "measurements")

    def column(kind: str, name: str) -> list[Any]:
        return [row[name] for row in rows if row["layer"] == kind]

    exponents = {
        kind: {name: exponent(lengths, column(kind, name)) for name in ("total_ms", "memory_mb", "path")}
        for kind in layers.KINDS
    }
    overtakes = crossover(lengths, column("recurrent", "total_ms"), column("self-attention", "total_ms"))
    about = {"settings": settings.model_dump(), "machine": where.record()}
    return about | {"rows": rows, "exponents": exponents, "recurrence_overtakes_at": overtakes}


def _cost(layer: nn.Module, x: Tensor, where: Hardware) -> dict[str, float]:
    """The median time of each pass, and the memory that the forward pass keeps for the backward pass."""
    gradient = torch.randn_like(x)
    saved = saved_for_backward(lambda: layer(x))
    for parameter in layer.parameters():
        saved.pop(parameter.untyped_storage().data_ptr(), None)

    def now() -> float:
        where.wait()
        return 1000 * time.perf_counter()

    forward, backward = [], []
    for _ in range(1 + _ROUNDS):  # The first round, which prepares the kernels, is not counted.
        start = now()
        output = layer(x)
        middle = now()
        torch.autograd.grad(output, [x, *layer.parameters()], gradient)
        forward.append(middle - start)
        backward.append(now() - middle)
    times = {"forward_ms": statistics.median(forward[1:]), "backward_ms": statistics.median(backward[1:])}
    figures = times | {"total_ms": sum(times.values()), "memory_mb": sum(saved.values()) / 1e6}
    return {name: round(value, 3) for name, value in figures.items()}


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
