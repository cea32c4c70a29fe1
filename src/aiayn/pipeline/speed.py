"""How fast training runs: as `aiayn bench train` measured it, as this machine's GPU suggests, or else as assumed."""

import json
import math
import subprocess
import sys
from pathlib import Path
from typing import Any, NamedTuple

from aiayn.devices import gpus
from aiayn.errors import InputError
from aiayn.files import check_format, write_json
from aiayn.pipeline import caches
from aiayn.pipeline.cost import ModelSize

PATH = Path("results/speed.json")
_FORMAT = 1
_KEPT = ("parameters", "target_tokens_per_second", "vocab", "batch_tokens", "precision")


class Speed(NamedTuple):
    """A training speed. A run is assumed to reach the same FLOP/s as the measured model that is nearest in size."""

    basis: str
    device: str  # "CPU", or the model of a GPU.
    flops_per_second: dict[int, float]  # Keyed by the parameter count of the model that was measured.

    def seconds(self, size: ModelSize, target_tokens: int) -> float:
        nearest = min(self.flops_per_second, key=lambda measured: abs(math.log(measured / size.parameters)))
        return size.flops_per_token * target_tokens / self.flops_per_second[nearest]


# NVIDIA reports 82,000 tokens a second for the big model on one A100, which is about this rate.
_ON_A_GPU = Speed("at 100 TFLOP/s; `aiayn bench train --paper` measures your GPU", "A100", {1: 100e12})
_SHARE_OF_MATMUL = 0.4  # That is about this share of what an A100 reaches in a large matrix product.
# The published runs of the small suite reached about this.
_ON_A_CPU = Speed("at 55 GFLOP/s (one or two cores); `aiayn bench train` measures yours", "CPU", {1: 55e9})


def of(device: str, models: dict[str, Any]) -> Speed:
    """Convert measured tokens per second to FLOP/s, at a Transformer's six operations per parameter and token."""
    rates = {int(m["parameters"]): 6 * m["parameters"] * float(m["target_tokens_per_second"]) for m in models.values()}
    if min(*rates, *rates.values()) <= 0:
        raise ValueError("no rate")
    shapes = (f"{name}, {m['batch_tokens']:,} tokens an update, {m['precision']}" for name, m in models.items())
    basis = f"for {device}, from `aiayn bench train` ({'; '.join(shapes)})"
    return Speed(basis, "CPU" if device.startswith("CPU") else device, rates)


def _stored() -> dict[str, Any]:
    try:
        stored = json.loads(PATH.read_bytes())
        if stored["format"] == _FORMAT:
            of(stored["device"], stored["models"])
    except (ValueError, KeyError, TypeError, AttributeError):
        raise InputError(f"{PATH} is damaged. Delete it; `aiayn bench train` writes it anew.") from None
    check_format(PATH, stored["format"], _FORMAT)
    return stored


def _of_card(model: str) -> Speed:
    """An estimate from a second of matrix products. They run in a subprocess, which leaves nothing in GPU memory."""

    def measure() -> float:
        code = "from aiayn.devices import hardware; print(hardware.choose('cuda', 'auto').matmul_rate())"
        return float(subprocess.run([sys.executable, "-c", code], capture_output=True, check=True).stdout)

    try:
        rate = caches.cached("matmul rate", model, measure)
    except subprocess.CalledProcessError:  # The plan reports a GPU that cannot be used, before any work starts.
        return _ON_A_GPU
    basis = f"at {_SHARE_OF_MATMUL:.0%} of the {rate / 1e12:.0f} TFLOP/s of its matrix products, as measured here"
    return Speed(f"{basis}; `aiayn bench train --paper` measures training itself", model, {1: _SHARE_OF_MATMUL * rate})


def _applies(measured_on: str, card: str | None, needs_a_gpu: bool) -> bool:
    if card:
        return measured_on.partition(" MIG ")[0] == card
    return not (needs_a_gpu and measured_on.startswith("CPU"))


def current(on_gpu: bool, cluster: bool = False) -> Speed:
    card = gpus.first_model() if on_gpu and not cluster else None
    stored = _stored() if PATH.exists() else None
    if stored and _applies(stored["device"], card, needs_a_gpu=on_gpu and cluster):
        return of(stored["device"], stored["models"])
    if card:
        return _of_card(card)
    return _ON_A_GPU if on_gpu else _ON_A_CPU


def record(result: dict[str, Any]) -> None:
    """Save a benchmark result. Earlier results from the same device are kept, and those from another are discarded."""
    earlier = _stored() if PATH.exists() else {}
    models = earlier["models"] if earlier.get("device") == result["device"] else {}
    models[result["model"]] = {key: result[key] for key in _KEPT}
    PATH.parent.mkdir(exist_ok=True)
    write_json(PATH, {"format": _FORMAT, "device": result["device"], "models": models})
