"""How fast training runs: as `aiayn bench train` last measured it in this folder, or else as assumed."""

import json
import math
from pathlib import Path
from typing import Any, NamedTuple

from aiayn.errors import InputError
from aiayn.files import check_format, write_json

PATH = Path("results/speed.json")
_FORMAT = 1
_KEPT = ("parameters", "target_tokens_per_second", "vocab", "batch_tokens", "precision")
_ASSUMED_TFLOPS = 100  # NVIDIA reports 82,000 tokens a second for the big model on one A100, which is about this rate.


class Speed(NamedTuple):
    """A run is taken to do as many operations a second as the measured model that is nearest in size."""

    basis: str = f"at {_ASSUMED_TFLOPS} TFLOP/s (about one A100); `aiayn bench train --paper` measures your device"
    unit: str = "GPU-hours"
    rates: dict[int, float] = {1: _ASSUMED_TFLOPS * 1e12 / 6}  # By parameters: those, times tokens a second.

    def hours(self, parameters: int, target_tokens: int) -> float:
        nearest = min(self.rates, key=lambda measured: abs(math.log(measured / parameters)))
        return parameters * target_tokens / self.rates[nearest] / 3600


def of(device: str, models: dict[str, Any]) -> Speed:
    rates = {int(m["parameters"]): m["parameters"] * float(m["target_tokens_per_second"]) for m in models.values()}
    if min(*rates, *rates.values()) <= 0:
        raise ValueError("no rate")
    shapes = (f"{name}, {m['batch_tokens']:,} tokens an update, {m['precision']}" for name, m in models.items())
    basis = f"for {device}, from `aiayn bench train` ({'; '.join(shapes)})"
    return Speed(basis, "CPU hours" if device.startswith("CPU") else "GPU-hours", rates)


def _stored() -> dict[str, Any]:
    try:
        stored = json.loads(PATH.read_bytes())
        if stored["format"] == _FORMAT:
            of(stored["device"], stored["models"])
    except (ValueError, KeyError, TypeError, AttributeError):
        raise InputError(f"{PATH} is damaged. Delete it; `aiayn bench train` writes it anew.") from None
    check_format(PATH, stored["format"], _FORMAT)
    return stored


def current() -> Speed:
    if not PATH.exists():
        return Speed()
    stored = _stored()
    return of(stored["device"], stored["models"])


def record(result: dict[str, Any]) -> None:
    """It joins the other models that were measured on the same device, and replaces those of another."""
    earlier = _stored() if PATH.exists() else {}
    models = earlier["models"] if earlier.get("device") == result["device"] else {}
    models[result["model"]] = {key: result[key] for key in _KEPT}
    PATH.parent.mkdir(exist_ok=True)
    write_json(PATH, {"format": _FORMAT, "device": result["device"], "models": models})
