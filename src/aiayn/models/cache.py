"""The keys and values of one attention sub-layer, kept between the steps of a search."""

from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor

from aiayn.models.kernels import on_gpu

_MORE_STEPS = 4  # When the room runs out, it grows by this many steps, or by a quarter if that is more.


class Places(NamedTuple):
    """Where one step's keys and values go in a cache."""

    indices: Tensor  # [sentences, 1, hypotheses, 1], to broadcast over the heads and their widths.
    length: int  # The cache's length afterwards.


def free_places(visible: Tensor) -> tuple[Places, Tensor]:
    """A place for each hypothesis's next key, and the mask `visible` with those keys added.

    `visible` is [sentences, hypotheses, keys]. Most keys belong to hypotheses that have since left the beam. On a CPU,
    new keys take their places, so that attention has fewer to read.
    """
    sentences, hypotheses, length = visible.shape
    visible = F.pad(visible, (0, hypotheses))
    # Counting the places in use would make the CPU wait for a GPU. For one sentence, it costs more than it saves.
    if on_gpu(visible) or sentences == 1:
        index = torch.arange(length, length + hypotheses, device=visible.device).expand(sentences, -1)
        length += hypotheses
    else:
        index = visible.any(1).argsort(stable=True)[:, :hypotheses]
        length = max(length, int(index.max()) + 1)
    return Places(index[:, None, :, None], length), visible.scatter_(2, index[..., None], True)[..., :length]


class Cache:
    """K and V are [batch, h, length, d]. They are the start of larger buffers, so that a step copies only its own."""

    def __init__(self) -> None:
        self.length = 0
        self.places: Places | None = None  # Where `add` writes. A search sets this before each step but the first.
        self._buffers: list[Tensor] = []

    def keys_and_values(self) -> tuple[Tensor, Tensor]:
        K, V = self._buffers
        if K.size(2) == self.length:
            return K, V
        return K.narrow(2, 0, self.length), V.narrow(2, 0, self.length)

    def add(self, K: Tensor, V: Tensor) -> tuple[Tensor, Tensor]:
        """Add these keys and values, and return all that the cache holds."""
        if not self._buffers:
            self._buffers, self.length = [K, V], K.size(2)
            return K, V
        assert self.places is not None
        indices, length = self.places
        if length > self._buffers[0].size(2):
            room = length + max(_MORE_STEPS * K.size(2), length // 4)
            self._buffers = [F.pad(kept, (0, 0, 0, room - self.length)) for kept in self.keys_and_values()]
        for buffer, new in zip(self._buffers, (K, V), strict=True):
            buffer.scatter_(2, indices.expand_as(new), new)
        self.length = length
        return self.keys_and_values()

    def select(self, rows: Tensor) -> None:
        """Keep only these sentences, in this order. Only those whose place changes are copied."""
        (moved,) = torch.nonzero(rows != torch.arange(len(rows), device=rows.device), as_tuple=True)
        for kept in self.keys_and_values():
            kept.index_copy_(0, moved, kept.index_select(0, rows[moved]))
        self._buffers = [buffer[: len(rows)] for buffer in self._buffers]
