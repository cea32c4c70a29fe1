"""ByteNet (Kalchbrenner et al. 2016): dilated convolutions and no attention. docs/paper.md lists the deviations.

The paper's d is d_model. Blocks take and return 2d channels, and work on d inside.
"""

import math

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from aiayn.config.settings import ModelSettings
from aiayn.models import kernels
from aiayn.models.convolution import Convolution
from aiayn.models.interface import Flops
from aiayn.models.rival import Memory, Past, Rival, parameters_in, real_tokens

DILATIONS = (1, 2, 4, 8, 16)  # The blocks of a stack take these in turn.


def norm_and_relu(channels: int) -> nn.Module:
    """The norm is over the channels of one position. Over several positions, it would let the decoder see ahead."""
    return nn.Sequential(nn.LayerNorm(channels), nn.ReLU())


class Block(nn.Module):
    """x + F(x). F is three convolutions, each after a norm and a ReLU. Those with a kernel of 1 are linear layers."""

    def __init__(self, c: ModelSettings, number: int) -> None:
        super().__init__()
        d, self.p_drop = c.d_model, c.dropout
        self.before = nn.Sequential(norm_and_relu(2 * d), nn.Linear(2 * d, d), norm_and_relu(d))
        self.convolution = Convolution(d, d, c.kernel, DILATIONS[number % len(DILATIONS)])
        self.after = nn.Sequential(norm_and_relu(d), nn.Linear(d, 2 * d))

    def add(self, x: Tensor, convolved: Tensor) -> Tensor:
        return x + kernels.dropout(self.after(convolved), self.p_drop * self.training)


class EncoderBlock(Block):
    def forward(self, x: Tensor, unfolded: Tensor) -> Tensor:
        return self.add(x, self.convolution.centred(self.before(x), unfolded))


class DecoderBlock(Block):
    def forward(self, x: Tensor, past: Past) -> Tensor:
        return self.add(x, self.convolution.causal(self.before(x), past))


class ByteNet(Rival):
    peak_rate_times_width = 0.24  # At the paper's width of 800, this is its rate of 0.0003.

    def __init__(self, c: ModelSettings, vocab_size: int, outputs: int | None = None) -> None:
        super().__init__(c, vocab_size, outputs, embedding_std=c.d_model**-0.5)
        d = c.d_model
        self.encoder_input = nn.Linear(d, 2 * d)
        self.encoder = nn.ModuleList(EncoderBlock(c, number) for number in range(c.N))
        self.encoder_output = nn.Sequential(nn.Linear(2 * d, d), nn.LayerNorm(d))
        self.decoder = nn.ModuleList(DecoderBlock(c, number) for number in range(c.N))
        self.head = nn.Sequential(nn.LayerNorm(2 * d), nn.Linear(2 * d, 2 * d), nn.ReLU(), nn.Linear(2 * d, d))

    def embed(self, ids: Tensor) -> Tensor:
        return self.dropout(self.look_up(ids) * math.sqrt(self.settings.d_model))

    def encode(self, ids: Tensor) -> Memory:
        """Dynamic unfolding: each source is padded to the length that its target is expected to have at most."""
        lengths = (real_tokens(ids).sum(1, keepdim=True) * self.settings.unfolding).round()
        width = math.ceil(ids.size(1) * self.settings.unfolding)
        unfolded = torch.arange(width, device=ids.device) < lengths
        embedding = self.embed(F.pad(ids, (0, width - ids.size(1))))
        x = self.encoder_input(embedding).to(embedding.dtype)  # The residual stream stays in fp32 under autocast.
        for block in self.encoder:
            x = block(x, unfolded)
        return (self.encoder_output(x) * unfolded[..., None],)

    def decode(self, ids: Tensor, first_position: int, memory: Memory, past: Past) -> Tensor:
        """The decoder is stacked on the encoder: position t reads the encoder's output t, or zeros beyond its end."""
        rows, length = ids.shape
        below = memory[0][:, first_position : first_position + length]
        below = F.pad(below, (0, 0, 0, length - below.size(1)))
        below = below.repeat_interleave(rows // len(below), 0)  # In a search, once for each hypothesis.
        x = torch.cat([below, self.embed(ids)], -1)
        for block in self.decoder:
            x = block(x, past)
        return self.head(x)

    def flops_per_token(self) -> Flops:
        """Two operations per parameter that is applied to a position. Unfolding adds positions to the source."""
        source = parameters_in(self.encoder_input, self.encoder, self.encoder_output)
        return Flops(source=round(2 * source * self.settings.unfolding), target=2 * (self.parameter_count - source))
