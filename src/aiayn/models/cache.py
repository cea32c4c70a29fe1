"""The keys and values of one attention sub-layer, kept between the steps of a search."""

import torch
from torch import Tensor

_MORE_STEPS = 8  # When the room runs out, it grows by this many steps, or by a quarter if that is more.


class Cache:
    """K and V are [batch, h, length, d]. They are the start of larger buffers, so that a step copies only its own."""

    def __init__(self) -> None:
        self.length = 0
        self._buffers: list[Tensor] = []

    def keys_and_values(self) -> tuple[Tensor, Tensor]:
        K, V = self._buffers
        if K.size(2) == self.length:
            return K, V
        return K.narrow(2, 0, self.length), V.narrow(2, 0, self.length)

    def append(self, K: Tensor, V: Tensor) -> tuple[Tensor, Tensor]:
        """Add these keys and values, and return all so far."""
        start, end = self.length, self.length + K.size(2)
        if not self._buffers:
            self._buffers = [K, V]
        else:
            if end > self._buffers[0].size(2):
                room = end + max(_MORE_STEPS * K.size(2), end // 4)
                self._buffers = [_with_room(kept, room) for kept in self.keys_and_values()]
            for buffer, new in zip(self._buffers, (K, V), strict=True):
                buffer.narrow(2, start, end - start).copy_(new)
        self.length = end
        return self.keys_and_values()

    def select(self, rows: Tensor) -> None:
        """Keep only these sentences, in this order. Only those whose place changes are copied."""
        (places,) = torch.nonzero(rows != torch.arange(len(rows), device=rows.device), as_tuple=True)
        for kept in self.keys_and_values():
            kept.index_copy_(0, places, kept.index_select(0, rows[places]))
        self._buffers = [buffer[: len(rows)] for buffer in self._buffers]


def _with_room(x: Tensor, length: int) -> Tensor:
    batch, h, filled, d = x.shape
    buffer = x.new_empty(batch, h, length, d)
    buffer[:, :, :filled] = x
    return buffer
