"""Choosing the device and the number format."""

import ctypes
import platform
import resource
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

import torch
from numpy.typing import ArrayLike

from aiayn.config.settings import Device, SearchPrecision
from aiayn.devices import gpus
from aiayn.errors import InputError

_WAY_OUT = (
    "Install a torch build that suits the card and its driver (https://pytorch.org/get-started/locally/; "
    "V100 and older cards need a CUDA 12 build). To use the CPU on purpose, set `machine.device: cpu` "
    "in the config, or pass `--device cpu` to translate and bench."
)


@dataclass(frozen=True)
class Hardware:
    device: torch.device
    precision: str  # The precision of matrix products: fp32, bf16 or, in a search, int8.

    @property
    def bf16(self) -> bool:
        return self.precision == "bf16"

    @property
    def dtype(self) -> torch.dtype:
        """The dtype of a matrix product's inputs."""
        return torch.bfloat16 if self.bf16 else torch.float32

    @property
    def is_gpu(self) -> bool:
        return self.device.type == "cuda"

    def autocast(self) -> torch.autocast:
        """Matrix products in bf16, if chosen. Weights, the residual stream and the loss stay in fp32."""
        return torch.autocast(self.device.type, torch.bfloat16, enabled=self.bf16)

    def pinned(self, array: ArrayLike) -> torch.Tensor:
        """The array as a tensor. With a GPU it is in pinned memory, so that it can be copied asynchronously."""
        if not self.is_gpu:
            return torch.as_tensor(array)
        with torch.cuda.device(self.device):  # Otherwise a new thread would use the first GPU.
            return torch.as_tensor(array).pin_memory()

    def can_compile(self) -> bool:
        """Whether torch.compile works here. It needs Triton, a C compiler and a GPU that is not too old."""
        try:
            torch.compile(lambda x: x.sin() + 1, fullgraph=True)(torch.ones(8, device=self.device))
        except Exception:
            return False
        return True

    def wait(self) -> None:
        if self.is_gpu:
            torch.cuda.synchronize(self.device)

    def peak_bytes(self) -> int:
        """The peak memory so far: that of the tensors on a GPU, or that of the whole process on a CPU."""
        if self.is_gpu:
            return torch.cuda.max_memory_allocated(self.device)
        return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)

    @property
    def name(self) -> str:
        if self.is_gpu:
            return torch.cuda.get_device_name(self.device)
        return f"CPU, {torch.get_num_threads()} thread{'s' * (torch.get_num_threads() > 1)}"

    def record(self) -> dict[str, str]:
        processor = torch.cpu.get_capabilities().get("cpu_name", "") if not self.is_gpu else ""
        return {"torch": str(torch.__version__), "device": self.name, "cpu": processor, "precision": self.precision}


def choose(device: Device, precision: SearchPrecision) -> Hardware:
    if precision == "int8":
        if device == "cuda":
            raise InputError("int8 runs on a CPU alone. On a GPU, use bf16.")
        device = "cpu"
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
    return Hardware(chosen, ("bf16" if native else "fp32") if precision == "auto" else precision)


def keep_freed_memory() -> None:
    """Tell glibc to keep freed memory for reuse.

    By default it returns large blocks to the system, and the next update then has a page fault for every page. The
    setting affects the whole process, so only aiayn's own commands call this.
    """
    if platform.libc_ver()[0] == "glibc":
        trim_threshold, mmap_max = -1, -4  # From malloc.h.
        ctypes.CDLL(None).mallopt(trim_threshold, 2**31 - 1)
        ctypes.CDLL(None).mallopt(mmap_max, 0)


@contextmanager
def memory_advice(advice: str) -> Iterator[None]:
    try:
        yield
    except torch.OutOfMemoryError:
        raise InputError(f"The GPU ran out of memory. {advice}") from None


@contextmanager
def compiler_advice(advice: str) -> Iterator[None]:
    from torch._dynamo.exc import TorchDynamoException

    try:
        yield
    except TorchDynamoException as error:
        raise InputError(f"torch could not compile the model: {str(error).strip().splitlines()[0]}\n{advice}") from None
