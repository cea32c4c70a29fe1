"""The kinds of layer that Table 1 compares, built from the models' own. Each maps [batch, n, d] to the same shape."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from aiayn.config.settings import ModelSettings
from aiayn.config.studies import Table1
from aiayn.models import lstm, transformer
from aiayn.models.convolution import Convolution
from aiayn.models.rival import Past

RECURRENT = ("recurrent", "plain recurrent")  # An LSTM, as translation models have, and the layer of the paper's table.
KINDS = ("self-attention", "restricted self-attention", *RECURRENT, "convolutional", "dilated convolutional")
_HEAD_WIDTH = 64


class FullAttention(nn.Module):
    def __init__(self, d: int) -> None:
        super().__init__()
        h = max(1, d // _HEAD_WIDTH)
        self.attention = transformer.SelfAttention(ModelSettings(d_model=d, h=h, d_k=d // h, d_v=d // h))

    def forward(self, x: Tensor) -> Tensor:
        return self.attention(x, None)


class RestrictedAttention(FullAttention):
    """Each position attends to a neighbourhood of size r: itself, and r / 2 positions on each side.

    A mask alone would still cost n x n. So the positions are cut into blocks of r / 2, and each block is scored only
    against itself and the two blocks beside it.
    """

    def __init__(self, d: int, r: int) -> None:
        super().__init__(d)
        self.block = r // 2

    def forward(self, x: Tensor) -> Tensor:
        batch, n, _ = x.shape
        attention, block = self.attention, self.block
        Q, K, V = attention.W_QKV(x).split(attention.widths, -1)
        filler = -n % block

        def in_blocks(y: Tensor, margin: int) -> Tensor:
            """Becomes [batch * blocks, block + 2 * margin, width]."""
            y = F.pad(y, (0, 0, margin, margin + filler))
            return y.unfold(1, block + 2 * margin, block).mT.flatten(0, 1)

        query_positions = torch.arange(n + filler, device=x.device).view(-1, block, 1)
        key_positions = query_positions[:, :1] + torch.arange(-block, 2 * block, device=x.device)
        near = (query_positions - key_positions).abs() <= block
        allowed = near & (key_positions >= 0) & (key_positions < n)
        Q, K, V = map(attention.heads, (in_blocks(Q, 0), in_blocks(K, block), in_blocks(V, block)))
        output = attention.attend(Q, K, V, allowed.repeat(batch, 1, 1)[:, None])
        return output.view(batch, n + filler, -1)[:, :n]


class PlainRecurrent(nn.Module):
    """The state is tanh(W x + U h). It has two matrices, where an LSTM has eight."""

    def __init__(self, d: int) -> None:
        super().__init__()
        self.rnn = nn.RNN(d, d, batch_first=True)

    def forward(self, x: Tensor, past: Past | None = None) -> Tensor:
        output, state = self.rnn(x, past[self].transpose(0, 1) if past else None)
        if past is not None:
            past[self] = state.transpose(0, 1)  # [rows, 1, width]
        return output


class Convolutional(nn.Module):
    """As in a decoder, each position reads itself and k - 1 earlier ones."""

    def __init__(self, d: int, k: int, dilation: int) -> None:
        super().__init__()
        self.convolution = Convolution(d, d, k, dilation)

    def forward(self, x: Tensor) -> Tensor:
        return self.convolution.causal(x, {})


def build(kind: str, settings: Table1, d: int, depth: int) -> nn.Module:
    """A layer of width d, with `depth` layers below it. Only the dilation depends on that: it is k to that power."""
    match kind:
        case "self-attention":
            return FullAttention(d)
        case "restricted self-attention":
            return RestrictedAttention(d, settings.r)
        case "recurrent":
            return lstm.Layer(d, d)
        case "plain recurrent":
            return PlainRecurrent(d)
        case "convolutional":
            return Convolutional(d, settings.k, dilation=1)
        case _:
            return Convolutional(d, settings.k, dilation=settings.k**depth)
