"""An attentional LSTM in the manner of GNMT (Wu et al. 2016). docs/paper.md lists the deviations.

Both stacks have N layers of width d_model, and every layer above the bottom one has a residual connection.
"""

import math
from contextlib import nullcontext

import torch
from torch import Tensor, nn

from aiayn.config.settings import ModelSettings
from aiayn.models.interface import Flops
from aiayn.models.rival import Memory, Past, Rival, parameters_in, real_tokens


def _has_bf16_kernel(x: Tensor) -> bool:
    """Only some CPUs do. On a GPU, autocast may pick fp16 for cuDNN's LSTM, and its gradients would underflow."""
    return x.is_cpu and torch.backends.mkldnn.is_available() and torch.ops.mkldnn._is_mkldnn_bf16_supported()


class Layer(nn.Module):
    """One LSTM layer. A whole sequence goes through it in one call of torch's fused kernel."""

    def __init__(self, inputs: int, width: int) -> None:
        super().__init__()
        self.lstm = nn.LSTM(inputs, width, batch_first=True)

    def forward(self, x: Tensor, past: Past | None = None) -> Tensor:
        dtype, state = next(self.lstm.parameters()).dtype, None
        if past is not None and self in past:
            h, c = past[self].transpose(0, 1).contiguous().to(dtype).split(1)
            state = h, c
        with nullcontext() if _has_bf16_kernel(x) else torch.autocast(x.device.type, enabled=False):
            output, (h, c) = self.lstm(x.to(dtype), state)
        if past is not None:
            past[self] = torch.stack([h[0], c[0]], 1)  # [rows, 2, width]
        return output


class BidirectionalLayer(nn.Module):
    """Reads each sentence in both directions, and returns the output of each."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.left_to_right, self.right_to_left = Layer(width, width), Layer(width, width)

    def forward(self, x: Tensor, real: Tensor) -> tuple[Tensor, Tensor]:
        # Each sentence is reversed within its row, so that the padding comes last in both directions. Packed sequences
        # would do the same, but have no fused kernel on a CPU.
        positions = torch.arange(x.size(1), device=x.device)
        mirrored = torch.where(real, real.sum(1, keepdim=True) - 1 - positions, positions)
        reverse = mirrored[..., None].expand_as(x)
        backward = self.right_to_left(x.gather(1, reverse)).gather(1, reverse)
        return self.left_to_right(x), backward


class AdditiveAttention(nn.Module):
    """Scores each encoder output m against the query q with v . tanh(W q + U m), and returns their weighted mean."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.W = nn.Linear(width, width)
        self.U = nn.Linear(width, width, bias=False)
        self.v = nn.Parameter(torch.randn(width) * width**-0.5)

    def forward(self, q: Tensor, m: Tensor, U_m: Tensor, real: Tensor) -> Tensor:
        W_q = self.W(q).reshape(len(m), -1, U_m.size(-1))  # In a search, the queries of a sentence are its hypotheses.
        scores = (W_q[:, :, None] + U_m[:, None]).tanh_() @ self.v  # [sentences, queries, source length]
        weights = scores.masked_fill(~real[:, None], -math.inf).softmax(-1)
        return (weights @ m).reshape(*q.shape[:2], -1)


class LSTM(Rival):
    peak_rate_times_width = 0.5

    def __init__(self, c: ModelSettings, vocab_size: int, outputs: int | None = None) -> None:
        super().__init__(c, vocab_size, outputs, embedding_std=c.d_model**-0.5)
        d = c.d_model
        upper_layers = max(c.N - 1, 1)  # Only they read the attention's result, so there is always one.
        self.encoder_bottom = BidirectionalLayer(d)
        self.encoder = nn.ModuleList(Layer(2 * d if index == 0 else d, d) for index in range(upper_layers))
        self.decoder_bottom = Layer(d, d)
        self.attention = AdditiveAttention(d)
        self.decoder = nn.ModuleList(Layer(2 * d, d) for _ in range(upper_layers))
        # GNMT has no norms. Without them, a short training learns far more slowly.
        self.encoder_norm, self.decoder_norm = nn.LayerNorm(d), nn.LayerNorm(d)

    def embed(self, ids: Tensor) -> Tensor:
        return self.dropout(self.look_up(ids) * math.sqrt(self.settings.d_model))

    def encode(self, ids: Tensor) -> Memory:
        """The second layer reads both directions side by side. Its residual connection takes their sum."""
        real = real_tokens(ids)
        forward, backward = self.encoder_bottom(self.embed(ids), real)
        second, *later = self.encoder
        x = forward + backward + second(self.dropout(torch.cat([forward, backward], -1)))
        for layer in later:
            x = x + layer(self.dropout(x))
        m = self.encoder_norm(x)
        return m, self.attention.U(m), real

    def decode(self, ids: Tensor, first_position: int, memory: Memory, past: Past) -> Tensor:
        """The bottom layer reads only the target, and its output is the query. Every later layer reads the context."""
        x = self.decoder_bottom(self.embed(ids), past)
        context = self.attention(x, *memory)
        for layer in self.decoder:
            x = x + layer(self.dropout(torch.cat([x, context], -1)), past)
        return self.decoder_norm(x)

    def flops_per_token(self) -> Flops:
        """Two operations per parameter that is applied to a token. Attention scores are left out."""
        source = parameters_in(self.encoder_bottom, self.encoder, self.attention.U)
        return Flops(source=2 * source, target=2 * (self.parameter_count - source))
