"""The faster ways to compute an update, and the check that each must pass at the start of a training.

A compiler or a fused kernel can give wrong gradients without any error, and some do so only at large sizes. So a fast
path is first compared with the plain one: on this device, with this model, and on a real micro-batch.
"""

import copy
import math
from collections.abc import Callable
from typing import NamedTuple

import torch
from torch import Tensor, nn

from aiayn.config.settings import MachineSettings
from aiayn.devices.hardware import Hardware
from aiayn.models import varlen
from aiayn.models.interface import Model
from aiayn.training.objective import summed_loss

# In parameters. A smaller model trains too briefly to win back the minutes spent compiling.
_WORTH_COMPILING = 10_000_000
_LOSS_SCALE = 1024.0  # Keeps small gradients from vanishing in fp16.
Gradients = dict[str, Tensor]  # By the parameter's name.


class FastPath(NamedTuple):
    compiled: bool = False
    varlen: bool = False

    def __str__(self) -> str:
        parts = ["compiled code"] * self.compiled + ["variable-length attention"] * self.varlen
        return " with ".join(parts) or "plain code"


PLAIN = FastPath()


def candidates(model: Model, where: Hardware, machine: MachineSettings) -> list[FastPath]:
    """The paths that this model and machine allow, besides the plain one."""
    if not model.packs_rows:  # Only packed rows have one shape. Others would be compiled anew for nearly every update.
        return []
    may_compile = machine.compile
    if may_compile is None:
        may_compile = where.is_cuda and model.parameter_count >= _WORTH_COMPILING
    may_varlen = machine.varlen_attention and varlen.is_possible(model.settings, where)
    paths = [FastPath(compiled=True, varlen=True), FastPath(compiled=True), FastPath(varlen=True)]
    return [path for path in paths if (may_compile or not path.compiled) and (may_varlen or not path.varlen)]


def gradients(model: nn.Module, loss: Callable[[], Tensor], tokens: int) -> Gradients:
    """The gradient of the loss per token. Every call draws the same dropout masks."""
    names, parameters = zip(*model.named_parameters(), strict=True)
    torch.manual_seed(0)
    scaled = torch.autograd.grad(loss() * (_LOSS_SCALE / tokens), parameters)
    return {name: gradient.cpu() / _LOSS_SCALE for name, gradient in zip(names, scaled, strict=True)}


def largest_error(found: Gradients, expected: Gradients) -> tuple[str, float]:
    """The parameter whose gradient differs most, and by what share of its norm.

    Some gradients are so small that they are mostly rounding. So a tenth of a typical gradient is added to each norm.
    """
    everything = torch.cat([gradient.flatten() for gradient in expected.values()])
    typical = everything.square().mean().sqrt().item()
    errors = {}
    for name, gradient in expected.items():
        size = gradient.norm() + 0.1 * typical * math.sqrt(gradient.numel())
        errors[name] = ((found[name] - gradient).norm() / size).nan_to_num(math.inf, math.inf).item()
    return max(errors.items(), key=lambda item: item[1])


def tolerance(where: Hardware) -> float:
    """The largest error that rounding can explain."""
    return 0.02 if where.precision == "fp32" else 0.2


def fault_of(compute: Callable[[], Gradients], expected: Gradients, where: Hardware) -> str | None:
    """Why a path cannot be used, or None if it gives the expected gradients."""
    try:
        name, error = largest_error(compute(), expected)
    except Exception as failure:  # Compilers and kernels fail in many ways, and the plain path is there for them all.
        first_line = str(failure).strip().partition("\n")[0]
        return f"it failed with {type(failure).__name__}: {first_line}"
    if error > tolerance(where):
        return f"its gradient of {name} is off by {error:.0%}"
    return None


def fault_of_device(model: Model, batch: list[Tensor], where: Hardware) -> str | None:
    """Why the device cannot be used, or None if it gives the CPU's gradients. Dropout is off, as their masks differ."""
    on_cpu, tokens = copy.deepcopy(model).cpu().eval(), batch[-1].numel()
    expected = gradients(on_cpu, lambda: summed_loss(on_cpu, batch, 0.1)[0], tokens)

    def loss() -> Tensor:
        with where.autocast():
            return summed_loss(model.eval(), batch, 0.1)[0]

    return fault_of(lambda: gradients(model, loss, tokens), expected, where)
