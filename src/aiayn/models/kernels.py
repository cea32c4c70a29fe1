"""The operations whose fastest form depends on the device: attention, dropout, log-softmax and top-k.

The tests compare each with a plain formula.
"""

import math

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor
from torch.nn.attention import SDPBackend, sdpa_kernel

from aiayn.models import varlen

# cuDNN's backend is left out, since it gives NaN gradients under a mask at some lengths (pytorch/pytorch#196678).
_BACKENDS = [SDPBackend.FLASH_ATTENTION, SDPBackend.EFFICIENT_ATTENTION, SDPBackend.MATH]
_FEW_SENTENCES, _MANY_KEYS = 4, 128
_FLOATS_IN_A_REGISTER = 16  # With AVX-512.
Mask = Tensor | varlen.Spans | None


def on_gpu(x: Tensor) -> bool:
    return x.is_cuda or x.is_mps


def attention(Q: Tensor, K: Tensor, V: Tensor, allowed: Mask, p_drop: float, scaled: bool = True) -> Tensor:
    """The same as `transformer.attention`, which is equation 1, in the form that is fastest here."""
    divisor = math.sqrt(Q.size(-1)) if scaled else 1.0
    if isinstance(allowed, varlen.Spans):
        return varlen.attention(Q, K, V, allowed, scale=1 / divisor)
    # Before torch 2.13, the kernel that Apple's GPU uses for up to eight queries could be wrong.
    if on_gpu(Q) and not (Q.is_mps and Q.size(2) <= 8):
        with sdpa_kernel(_BACKENDS):
            return F.scaled_dot_product_attention(Q, K, V, allowed, p_drop, scale=1 / divisor)
    # For sequences as short as sentences, plain products are faster than the CPU's kernel, above all in the backward
    # pass. But the kernel is one call, which is cheaper for a few sentences, and it saves memory on long ones.
    suits_the_kernel = Q.size(0) <= _FEW_SENTENCES or K.size(2) > _MANY_KEYS
    if Q.is_cpu and suits_the_kernel and not torch.is_grad_enabled() and Q.size(3) == V.size(3):
        return F.scaled_dot_product_attention(Q, K, V, allowed, p_drop, scale=1 / divisor)
    K = K.flatten(0, 1).view(K.shape)  # If the product needs a copy, it is cheaper before the transpose than after.
    scores = (Q / divisor) @ K.mT
    if allowed is not None:
        scores += torch.where(allowed, 0.0, -math.inf).to(scores.dtype)
    return dropout(_softmax(scores), p_drop) @ V


def _softmax(scores: Tensor) -> Tensor:
    """A CPU's softmax is several times slower in bf16, and on a row that does not fill one vector register."""
    x, keys = scores.to(torch.promote_types(scores.dtype, torch.float32)), scores.size(-1)
    if keys >= _FLOATS_IN_A_REGISTER:
        return x.softmax(-1).to(scores.dtype)
    padded = F.pad(x, (0, _FLOATS_IN_A_REGISTER - keys), value=-math.inf)
    return padded.softmax(-1)[..., :keys].to(scores.dtype)


def dropout(x: Tensor, p: float) -> Tensor:
    if p == 0:
        return x
    if on_gpu(x):
        return F.dropout(x, p)
    # Torch's CPU dropout draws a whole random number for each element. Sixteen bits are enough: they set p to within
    # 1/65,536. The seed comes from torch, so torch.manual_seed controls this generator too.
    dropped = int(p * 2**16)
    keep = torch.ops.aiayn.kept(torch.randint(2**62, ()), x.numel(), dropped).view(x.shape).to(x.dtype)
    scale = 2**16 / (2**16 - dropped)
    if x.dtype.itemsize > 2:
        return x * keep.mul_(scale)
    return (x * keep).mul_(scale)  # In sixteen bits, the scale would be rounded if it were stored in the mask.


def _kept(seed: Tensor, count: int, dropped: int) -> Tensor:
    """`count` random bytes. Of every 65,536, about `dropped` are 0 and the others are 1."""
    bits = np.random.SFC64(int(seed)).random_raw((count + 3) // 4).view(np.uint16)[:count]
    return torch.from_numpy((bits >= dropped).view(np.uint8))


def _shape_of_kept(seed: Tensor, count: int, dropped: int) -> Tensor:
    return seed.new_empty(count, dtype=torch.uint8)


# An operator lets compiled code call NumPy. `custom_op` would be shorter, but slows the start of every command.
torch.library.define("aiayn::kept", "(Tensor seed, SymInt count, int dropped) -> Tensor")
torch.library.impl("aiayn::kept", "cpu", _kept)
torch.library.impl("aiayn::kept", "meta", _shape_of_kept)


def log_softmax(logits: Tensor) -> Tensor:
    """Log-softmax, which may overwrite `logits`: on a CPU, allocating the result costs more than the arithmetic."""
    return logits.log_softmax(-1) if on_gpu(logits) else torch.log_softmax(logits, -1, out=logits)


def top_sums(a: Tensor, x: Tensor, k: int, block: int = 64) -> tuple[Tensor, Tensor]:
    """(a[:, :, None] + x).flatten(1).topk(k), or all of the sums if there are fewer than k.

    On a CPU it is faster to cut each row of x into blocks, and to search only the k that have the largest sums.
    """
    groups, rows, size = x.shape
    if on_gpu(x) or size < 4 * k * block or groups == 1:
        return (a[:, :, None] + x).flatten(1).topk(min(k, rows * size))
    blocks = x.unfold(2, block, block)  # [groups, rows, blocks, block]. The rest of each row is always searched.
    count, whole = blocks.size(2), blocks.size(2) * block
    best = (a[:, :, None] + blocks.amax(3)).flatten(1).topk(k, sorted=False).indices
    group, row, number = torch.arange(groups)[:, None], best // count, best % count
    of_blocks = a[group, row, None] + blocks[group, row, number]
    of_rest = a[:, :, None] + x[:, :, whole:]
    sums, index = torch.cat([of_blocks.flatten(1), of_rest.flatten(1)], 1).topk(k)

    places_in_blocks = (row * size + number * block)[:, :, None] + torch.arange(block)
    places_in_rest = torch.arange(rows)[:, None] * size + torch.arange(whole, size)
    places = torch.cat([places_in_blocks.flatten(1), places_in_rest.flatten().expand(groups, -1)], 1)
    return sums, places.gather(1, index)
