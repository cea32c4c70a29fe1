"""Choosing the device and the number format."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

import torch

from aiayn import gpus
from aiayn.errors import InputError
from aiayn.settings import Device, Precision

_WAY_OUT = (
    "Install a torch build that suits the card and its driver (https://pytorch.org/get-started/locally/; "
    "V100 and older cards need a CUDA 12 build). To use the CPU on purpose, set `machine.device: cpu` "
    "in the config, or pass `--device cpu` to translate and bench."
)


@dataclass(frozen=True)
class Hardware:
    device: torch.device
    bf16: bool

    def autocast(self) -> torch.autocast:
        """Matrix products in bf16, if chosen. Weights, the residual stream and the loss stay in fp32."""
        return torch.autocast(self.device.type, torch.bfloat16, enabled=self.bf16)

    @property
    def precision(self) -> str:
        return "bf16" if self.bf16 else "fp32"

    @property
    def name(self) -> str:
        if self.device.type == "cuda":
            return torch.cuda.get_device_name(self.device)
        return f"CPU, {torch.get_num_threads()} thread{'s' * (torch.get_num_threads() > 1)}"

    def record(self) -> dict[str, str]:
        processor = torch.cpu.get_capabilities().get("cpu_name", "") if self.device.type == "cpu" else ""
        return {"torch": str(torch.__version__), "device": self.name, "cpu": processor, "precision": self.precision}


def choose(device: Device, precision: Precision) -> Hardware:
    if device != "cpu" and torch.cuda.is_available():
        try:
            torch.ones(1, device="cuda").add_(1).item()
        except RuntimeError as error:
            reason = str(error).splitlines()[0]
            raise InputError(f"torch {torch.__version__} cannot run on this GPU: {reason}. {_WAY_OUT}") from None
        chosen = torch.device("cuda", torch.cuda.current_device())
        native = torch.cuda.is_bf16_supported(including_emulation=False)
    elif device == "cuda":
        raise InputError(f"The device is set to cuda, but torch {torch.__version__} sees no GPU. {_WAY_OUT}")
    elif device == "auto" and gpus.driver_has_one():
        raise InputError(f"This machine has an NVIDIA GPU that torch {torch.__version__} cannot use. {_WAY_OUT}")
    else:
        chosen = torch.device("cpu")
        native = any(torch.cpu.get_capabilities().get(flag) for flag in ("avx512_bf16", "amx_bf16"))
    return Hardware(chosen, bf16=native if precision == "auto" else precision == "bf16")


@contextmanager
def memory_advice(advice: str) -> Iterator[None]:
    try:
        yield
    except torch.OutOfMemoryError:
        raise InputError(f"The GPU ran out of memory. {advice}") from None
