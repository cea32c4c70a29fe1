"""Table 1's maximum path length, measured from gradients: how far the first position is from the last.

A gradient that crosses a thousand layers underflows to zero. So it is passed back through one layer or step at a time,
and made large again before the next.
"""

from itertools import count

import torch
from torch import nn

from aiayn.config.studies import Table1
from aiayn.models.rival import Past
from aiayn.studies import layers

_WIDTH = 8  # Which positions depend on which is the same at any width.


def longest_path(kind: str, settings: Table1, n: int) -> int:
    """The layers, or the steps of a recurrent layer, after which the last of n positions depends on the first."""
    if kind in layers.RECURRENT:
        return _steps(layers.build(kind, settings, _WIDTH, depth=0), n)
    x = torch.randn(1, n, _WIDTH, requires_grad=True)
    reached = torch.arange(n) == n - 1  # The positions that the last one depends on so far.
    for depth in count():
        output = layers.build(kind, settings, _WIDTH, depth)(x)
        (gradient,) = torch.autograd.grad(output, x, torch.randn_like(output) * reached[:, None])
        now_reached = gradient[0].ne(0).any(-1)
        if now_reached[0]:
            break
        assert not now_reached.equal(reached), "no number of these layers connects the two positions"
        reached = now_reached
    return depth + 1


def _steps(layer: nn.Module, n: int) -> int:
    """Follow the gradient of the last state back through the recurrence, until it arrives at the first input."""
    inputs = torch.randn(1, n, _WIDTH, requires_grad=True)
    first_past: Past = {}
    layer(inputs[:, :1], first_past)
    gradient = torch.randn_like(first_past[layer])  # With respect to the state.
    steps = 0
    while True:
        steps += 1
        before = torch.randn_like(gradient, requires_grad=True)
        past: Past = {layer: before}
        layer(inputs[:, n - steps, None], past)
        to_inputs, to_state = torch.autograd.grad(past[layer], (inputs, before), gradient)
        if to_inputs[0, 0].any():
            return steps
        assert to_state.any(), "the recurrence does not connect the two positions"
        gradient = to_state / to_state.norm()
