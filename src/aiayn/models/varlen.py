"""Variable-length attention on CUDA. It visits only each sentence's own tokens, where a mask covers the whole row."""

from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from aiayn.config.settings import ModelSettings
from aiayn.devices.hardware import Hardware

_WIDEST_HEAD = 128


class Spans(NamedTuple):
    """Used in place of a mask: the nth span of queries attends to the nth span of keys. See `starts`."""

    query_starts: Tensor
    key_starts: Tensor
    causal: bool = False


def is_possible(c: ModelSettings, where: Hardware) -> bool:
    """Whether the kernel, FlashAttention, can run this model here. It needs an A100 or newer, and has no dropout."""
    if not where.is_cuda or torch.cuda.get_device_capability(where.device) < (8, 0):
        return False
    heads_fit = c.d_k == c.d_v and c.d_k % 8 == 0 and c.d_k <= _WIDEST_HEAD
    return heads_fit and not c.attention_dropout and where.dtype != torch.float32


def starts(segments: NDArray[np.int64]) -> NDArray[np.int32]:
    """Where each span starts when the rows are laid end to end, and then where the last one ends.

    A span is a sentence, or the padding at the end of a row. Every row must have padding, so that the source and the
    target have the same spans.
    """
    differs = np.diff(segments, axis=1, prepend=-1) != 0
    return np.append(np.flatnonzero(differs), segments.size).astype(np.int32)


def attention(Q: Tensor, K: Tensor, V: Tensor, spans: Spans, scale: float) -> Tensor:
    """The arguments and the result are [rows, h, width, d], as in `kernels.attention`."""
    # Imported here because it imports torch's compiler, which would add over a second to every command.
    from torch.nn.attention.varlen import varlen_attn

    rows, query_width, key_width = Q.size(0), Q.size(2), K.size(2)
    Q, K, V = (x.transpose(1, 2).flatten(0, 1) for x in (Q, K, V))
    window = (-1, 0) if spans.causal else (-1, -1)
    heads = varlen_attn(
        Q, K, V, spans.query_starts, spans.key_starts, query_width, key_width, scale=scale, window_size=window
    )
    assert isinstance(heads, Tensor)
    return heads.unflatten(0, (rows, query_width)).transpose(1, 2)
