"""Faster matrix products for decoding on an x86 CPU. The fixed weights are converted once to the fastest layout."""

import math
import platform
from collections.abc import Callable
from functools import partial

import torch
import torch.nn.functional as F
from torch import Tensor, nn
from torch.nn.utils import parametrize

from aiayn.devices.hardware import Hardware, cpu_has
from aiayn.errors import InputError
from aiayn.models.interface import Model

_TYPICAL_ROWS = 256  # A hint for the layout. Any number of rows works.
_LEAST_STEP = 16  # More rows than this are rounded up to a multiple of at least this. Fewer are left as they are.
_SMALL_PRODUCT = 400_000  # Multiplications.
Multiply = Callable[[Tensor], Tensor]  # Maps [..., inputs] to [..., outputs].


def _with_rounded_rows(multiply: Multiply, x: Tensor) -> Tensor:
    """Multiply x as a matrix whose number of rows is rounded up.

    For each number of rows, oneDNN generates code and keeps about half a megabyte. So few numbers are used: at most
    four between one power of two and the next.
    """
    *shape, inputs = x.shape
    rows, count = x.reshape(-1, inputs), math.prod(shape)
    step = max(_LEAST_STEP, 2 ** count.bit_length() // 8)
    extra = -count % step if count > _LEAST_STEP else 0
    y = multiply(torch.cat([rows, rows[:extra]]))[:count] if extra else multiply(rows)
    return y.view(*shape, -1)


def _in_floats(weight: Tensor, bias: Tensor | None, dtype: torch.dtype) -> Multiply:
    W = torch.ops.mkldnn._reorder_linear_weight(weight.to(dtype), _TYPICAL_ROWS)
    b = None if bias is None else bias.to(dtype)
    return lambda x: torch.ops.mkldnn._linear_pointwise(x.to(dtype), W, b, "none", [], "")


def _plain_if_small(weight: Tensor, bias: Tensor | None, multiply: Multiply) -> Multiply:
    """A call of oneDNN costs ten microseconds, in which torch's own product finishes a small one."""
    most_inputs = _SMALL_PRODUCT // len(weight)
    return lambda x: F.linear(x, weight, bias) if x.numel() <= most_inputs else multiply(x)


def _in_integers(weight: Tensor, bias: Tensor | None) -> Multiply:
    """An int8 product. Each weight row and each token of x has its own scale, so no sentence affects another."""
    # Without VNNI, pairs of products are summed in 16 bits, which full-range weights could overflow.
    vnni = cpu_has("avx512_vnni", "avx_vnni")
    scales = weight.abs().amax(1).clamp(min=1e-30) / (127 if vnni else 63)
    zeros = torch.zeros(len(weight), dtype=torch.int64)
    integers = (weight / scales[:, None]).round().to(torch.int8)
    W = torch.ops.onednn.qlinear_prepack(integers, [_TYPICAL_ROWS, weight.size(1)])
    # oneDNN is fast only for unsigned inputs, so x is offset by 128. This takes the offset out of the product again.
    correction = -128 * integers.sum(1) * scales

    def multiply(x: Tensor) -> Tensor:
        largest = torch.maximum(x.amax(-1, keepdim=True), -x.amin(-1, keepdim=True))
        scale = largest.clamp_(min=1e-30).div_(127)
        # Adding 0.5 makes the cast round to nearest. Torch casts to bytes four times as fast by way of int16.
        x = (x / scale).add_(128.5).to(torch.int16).to(torch.uint8)
        y = torch.ops.onednn.qlinear_pointwise(
            x, 1.0, 0, W, scales, zeros, correction, 1.0, 0, scale.dtype, "none", [], ""
        )
        return y.mul_(scale) if bias is None else torch.addcmul(bias, y, scale, out=y)

    return multiply


def linear(weight: Tensor, bias: Tensor | None, where: Hardware) -> Multiply | None:
    """A faster function for x W^T + b, or None if this hardware has none."""
    x86 = platform.machine().lower() in ("x86_64", "amd64") and torch.backends.mkldnn.is_available()
    if where.precision == "int8":
        if not x86:
            raise InputError("int8 needs an x86 CPU. Use fp32, or an int8 model from `aiayn export`.")
        return partial(_with_rounded_rows, _in_integers(weight, bias))
    if not x86 or not where.is_cpu:
        return None
    # With AVX2, torch's own product beats oneDNN's. But on an AMD CPU it makes no use of AVX-512.
    if where.precision == "fp32" and not cpu_has("avx512_f"):
        return partial(F.linear, weight=weight.T.contiguous().T, bias=bias)  # It is fastest with [inputs, outputs].
    if where.precision == "fp32":
        return _plain_if_small(weight, bias, partial(_with_rounded_rows, _in_floats(weight, bias, where.dtype)))
    if where.bf16 and torch.ops.mkldnn._is_mkldnn_bf16_supported():
        return partial(_with_rounded_rows, _in_floats(weight, bias, where.dtype))
    return None


def freeze(model: Model, where: Hardware) -> Model:
    """Make `model` ready to search on `where`. It is changed in place, and can no longer be trained or saved."""
    model.to(where.device).eval().requires_grad_(False)
    for module in list(model.modules()):
        if parametrize.is_parametrized(module, "weight"):  # Weight normalization is applied once, not at every step.
            parametrize.remove_parametrizations(module, "weight")
    if logits := linear(model.output_weights, None, where):
        model.logits = logits  # type: ignore[method-assign, assignment]
    # With few sentences, a step is mostly torch's work to find a module's parts and to call them. So the parts become
    # plain attributes, and the linear layers plain functions.
    for module in model.modules():
        vars(module).update(module.named_parameters(recurse=False))
        for name, child in module.named_children():
            faster = linear(child.weight, child.bias, where) if isinstance(child, nn.Linear) else None
            vars(module)[name] = faster or child
    return model
