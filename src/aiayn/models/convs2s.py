"""ConvS2S (Gehring et al. 2017), with the section numbers of its paper. docs/paper.md lists the deviations."""

import math
from typing import TypeVar

import torch
import torch.nn.functional as F
from torch import Tensor, nn
from torch.nn.utils.parametrizations import weight_norm

from aiayn.config.settings import LEARNED_POSITIONS, ModelSettings
from aiayn.models import kernels
from aiayn.models.convolution import Convolution
from aiayn.models.interface import Flops
from aiayn.models.rival import Memory, Past, Rival, parameters_in, real_tokens

# 3.4 Normalization: a sum of two terms is multiplied by this, which keeps the variance of one.
SQRT_HALF = math.sqrt(0.5)
_EMBEDDING_STD = 0.1
Weighted = TypeVar("Weighted", nn.Linear, Convolution)


# 3.5 Initialization


def initialized(layer: Weighted, gain: float) -> Weighted:
    """Draw the weights with a variance of `gain` over the inputs of one unit, then add weight normalization."""
    assert layer.bias is not None
    nn.init.normal_(layer.weight, std=math.sqrt(gain / layer.weight[0].numel()))
    nn.init.zeros_(layer.bias)
    weight_norm(layer)
    return layer


def linear(inputs: int, outputs: int, p_drop: float = 0.0) -> nn.Linear:
    """`p_drop` is the dropout on the layer's input."""
    return initialized(nn.Linear(inputs, outputs), gain=1 - p_drop)


# 3.2 Convolutional blocks


class Block(nn.Module):
    """A convolution with twice the block's width, for a gated linear unit to halve, and a residual connection."""

    def __init__(self, c: ModelSettings, inputs: int, width: int, kernel: int) -> None:
        super().__init__()
        self.p_drop = c.dropout
        self.convolution = initialized(Convolution(inputs, 2 * width, kernel), gain=4 * (1 - c.dropout))
        self.residual = nn.Identity() if inputs == width else linear(inputs, width)

    def add_input(self, h: Tensor, x: Tensor) -> Tensor:
        return (h + self.residual(x).to(x.dtype)) * SQRT_HALF


class EncoderBlock(Block):
    def forward(self, x: Tensor, real: Tensor) -> Tensor:
        h = F.glu(self.convolution.centred(kernels.dropout(x, self.p_drop * self.training), real))
        return self.add_input(h, x)


class DecoderBlock(Block):
    def __init__(self, c: ModelSettings, inputs: int, width: int, kernel: int) -> None:
        super().__init__(c, inputs, width, kernel)
        self.attention = Attention(width, c.d_model)

    def forward(self, x: Tensor, target_embedding: Tensor, memory: Memory, past: Past) -> Tensor:
        h = F.glu(self.convolution.causal(kernels.dropout(x, self.p_drop * self.training), past))
        h = (h + self.attention(h, target_embedding, *memory)) * SQRT_HALF
        return self.add_input(h, x)


# 3.3 Multi-step attention: every decoder block has its own.


class Attention(nn.Module):
    def __init__(self, width: int, d_model: int) -> None:
        super().__init__()
        self.W_in, self.W_out = linear(width, d_model), linear(d_model, width)

    def forward(self, h: Tensor, target_embedding: Tensor, keys: Tensor, values: Tensor, mask: Tensor) -> Tensor:
        queries = (self.W_in(h) + target_embedding) * SQRT_HALF
        # In a search, the queries of a sentence are its hypotheses. The dot products are not scaled.
        scores = queries.reshape(len(keys), -1, keys.size(-1)) @ keys.mT + mask
        context = scores.softmax(-1) @ values
        return self.W_out(context.reshape(queries.shape))


class ConvS2S(Rival):
    peak_rate_times_width = 0.5

    def __init__(self, c: ModelSettings, vocab_size: int, outputs: int | None = None) -> None:
        super().__init__(c, vocab_size, outputs, _EMBEDDING_STD)
        self.position_embedding = nn.Parameter(torch.randn(LEARNED_POSITIONS, c.d_model) * _EMBEDDING_STD)
        # For each block: the width of its input, its own width, and its kernel.
        shapes: list[tuple[int, int, int]] = []
        for count, width, kernel in c.blocks or [(c.N, c.d_model, c.kernel)]:
            for _ in range(count):
                inputs = shapes[-1][1] if shapes else width
                shapes.append((inputs, width, kernel))
        first, last = shapes[0][1], shapes[-1][1]
        self.encoder_input, self.encoder_output = linear(c.d_model, first, c.dropout), linear(last, c.d_model)
        self.encoder = nn.ModuleList(EncoderBlock(c, *shape) for shape in shapes)
        self.decoder_input, self.decoder_output = linear(c.d_model, first, c.dropout), linear(last, c.d_model)
        self.decoder = nn.ModuleList(DecoderBlock(c, *shape) for shape in shapes)

    def embed(self, ids: Tensor, first_position: int) -> Tensor:
        """Section 3.1: the token's embedding plus a learned embedding of its position."""
        positions = torch.arange(first_position, first_position + ids.size(1), device=ids.device)
        return self.dropout(self.look_up(ids) + self.position_embedding[positions.clamp(max=LEARNED_POSITIONS - 1)])

    def encode(self, ids: Tensor) -> Memory:
        real, embedding = real_tokens(ids), self.embed(ids, 0)
        x = self.encoder_input(embedding).to(embedding.dtype)  # The residual stream stays in fp32 under autocast.
        for block in self.encoder:
            x = block(x, real)
        z = self.encoder_output(x)
        # Section 3.4: every attention sends a gradient to z, so their sum is scaled down. The value of z is unchanged.
        z = z.detach() + (z - z.detach()) / (2 * len(self.decoder))
        # Section 3.4 again: averaging m values shrinks their deviation by the square root of m, and this restores it.
        m = real.sum(1).to(embedding.dtype)[:, None, None]
        values = (z + embedding) * (SQRT_HALF * m.sqrt())
        mask = torch.where(real[:, None], 0.0, -math.inf).to(z.dtype)
        return z, values, mask

    def decode(self, ids: Tensor, first_position: int, memory: Memory, past: Past) -> Tensor:
        embedding = self.embed(ids, first_position)
        x = self.decoder_input(embedding).to(embedding.dtype)
        for block in self.decoder:
            x = block(x, embedding, memory, past)
        return self.dropout(self.decoder_output(x))

    def flops_per_token(self) -> Flops:
        """Two operations per parameter that is applied to a token. Attention scores are left out."""
        source = parameters_in(self.encoder_input, self.encoder, self.encoder_output)
        target = parameters_in(self.decoder_input, self.decoder, self.decoder_output) + self.embedding.numel()
        return Flops(source=2 * source, target=2 * target)
