"""Faster matrix products for decoding on an x86 CPU. The fixed weights are converted once to oneDNN's layout."""

import platform
from collections.abc import Callable

import torch
from torch import Tensor, nn
from torch.nn.utils import parametrize

from aiayn.devices.hardware import Hardware
from aiayn.errors import InputError
from aiayn.models.interface import Model

_TYPICAL_ROWS = 256  # A hint for the layout. Any number of rows works.


class _Product(nn.Module):
    """A linear layer that rounds up its number of rows, since oneDNN generates and caches code for each number."""

    def __init__(self, multiply: Callable[[Tensor], Tensor]) -> None:
        super().__init__()
        self.multiply = multiply

    def forward(self, x: Tensor) -> Tensor:
        rows = x.flatten(0, -2)
        count = len(rows)
        if extra := -count % (16 if count > 16 else 1):
            rows = torch.cat([rows, rows[:extra]])
        return self.multiply(rows)[:count].unflatten(0, x.shape[:-1])


def _in_floats(weight: Tensor, bias: Tensor | None, dtype: torch.dtype) -> Callable[[Tensor], Tensor]:
    W = torch.ops.mkldnn._reorder_linear_weight(weight.to(dtype), _TYPICAL_ROWS)
    b = None if bias is None else bias.to(dtype)
    return lambda x: torch.ops.mkldnn._linear_pointwise(x.to(dtype), W, b, "none", [], "")


def _in_integers(weight: Tensor, bias: Tensor | None) -> Callable[[Tensor], Tensor]:
    """An int8 product. Each weight row and each token of x has its own scale, so no sentence affects another."""
    # Without VNNI, pairs of products are summed in 16 bits, which full-range weights could overflow.
    vnni = any(torch.cpu.get_capabilities().get(flag) for flag in ("avx512_vnni", "avx_vnni"))
    scales = weight.abs().amax(1).clamp(min=1e-30) / (127 if vnni else 63)
    zeros = torch.zeros(len(weight), dtype=torch.int64)
    integers = (weight / scales[:, None]).round().to(torch.int8)
    W = torch.ops.onednn.qlinear_prepack(integers, [_TYPICAL_ROWS, weight.size(1)])

    def multiply(x: Tensor) -> Tensor:
        scale = x.abs().amax(-1, keepdim=True).clamp_(min=1e-30).div_(127)
        # oneDNN is fast only for unsigned inputs, so values are offset by 128. Adding 0.5 makes the cast round to
        # nearest.
        x = (x / scale).add_(128.5).to(torch.uint8)
        y = torch.ops.onednn.qlinear_pointwise(x, 1.0, 128, W, scales, zeros, None, 1.0, 0, scale.dtype, "none", [], "")
        return y.mul_(scale) if bias is None else torch.addcmul(bias, y, scale, out=y)

    return multiply


def _is_possible(where: Hardware) -> bool:
    x86 = platform.machine().lower() in ("x86_64", "amd64") and torch.backends.mkldnn.is_available()
    if where.precision == "int8" and not x86:
        raise InputError("int8 needs an x86 CPU. Use fp32, or an int8 model from `aiayn export`.")
    return x86 and not where.is_gpu and (not where.bf16 or torch.ops.mkldnn._is_mkldnn_bf16_supported())


def linear(weight: Tensor, bias: Tensor | None, where: Hardware) -> nn.Module | None:
    """A faster module for x W^T + b, or None if this hardware has none."""
    if not _is_possible(where):
        return None
    return _Product(_in_integers(weight, bias) if where.precision == "int8" else _in_floats(weight, bias, where.dtype))


def freeze(model: Model, where: Hardware) -> Model:
    """Make `model` ready to search on `where`. It is changed in place, and can no longer be trained or saved."""
    model.to(where.device).eval().requires_grad_(False)
    for module in list(model.modules()):
        if parametrize.is_parametrized(module, "weight"):  # Weight normalization is applied once, not at every step.
            parametrize.remove_parametrizations(module, "weight")
    if logits := linear(model.output_weights, None, where):
        model.logits = logits.forward  # type: ignore[method-assign]
        for parent in list(model.modules()):
            for name, child in list(parent.named_children()):
                if isinstance(child, nn.Linear):
                    setattr(parent, name, linear(child.weight, child.bias, where))
    return model
