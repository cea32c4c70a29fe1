"""A convolution along a sentence, as ConvS2S and ByteNet use it."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from aiayn.models.rival import Past


class Convolution(nn.Conv1d):
    """Takes and returns [rows, length, channels]. The length stays the same."""

    def __init__(self, inputs: int, outputs: int, kernel: int, dilation: int = 1) -> None:
        super().__init__(inputs, outputs, kernel, dilation=dilation)
        self.reach = (kernel - 1) * dilation  # The distance from the first position that it reads to the last.

    def centred(self, x: Tensor, real: Tensor) -> Tensor:
        """For an encoder: each position reads both sides. Where `real` is false, it reads zeros."""
        return self._convolve(x * real[..., None], self.reach // 2)

    def causal(self, x: Tensor, past: Past) -> Tensor:
        """For a decoder: each position reads itself and earlier ones. `past` keeps the last inputs between calls."""
        length = x.size(1)
        earlier = past[self] if self in past else x.new_zeros(len(x), self.reach, x.size(2))
        x = torch.cat([earlier, x], 1)
        past[self] = x[:, length:]
        return self._convolve(x, 0)

    def _convolve(self, x: Tensor, padding: int) -> Tensor:
        # Seen as an image of height one, x is in the layout that the fused kernels are fastest in, with no copy.
        image = x[:, None].permute(0, 3, 1, 2)
        y = F.conv2d(image, self.weight[:, :, None], self.bias, padding=(0, padding), dilation=(1, *self.dilation))
        return y.permute(0, 2, 3, 1).squeeze(1)
