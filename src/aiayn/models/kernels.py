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
Mask = Tensor | varlen.Spans


def on_gpu(x: Tensor) -> bool:
    return x.is_cuda or x.is_mps


def attention(Q: Tensor, K: Tensor, V: Tensor, allowed: Mask | None, p_drop: float, scaled: bool = True) -> Tensor:
    """Equation 1, softmax(Q K^T / sqrt(d_k)) V, with minus infinity where `allowed` is false.

    Q is [batch, h, queries, d_k], K [batch, h, keys, d_k], V [batch, h, keys, d_v], and
    `allowed` broadcasts to [batch, h, queries, keys]. Every query must be allowed some key.
    If `scaled` is false, the division by sqrt(d_k) is left out.
    """
    divisor = math.sqrt(Q.size(-1)) if scaled else 1.0
    if isinstance(allowed, varlen.Spans):
        return varlen.attention(Q, K, V, allowed, scale=1 / divisor)
    # Before torch 2.13, the kernel that Apple's GPU uses for up to eight queries could be wrong.
    if on_gpu(Q) and not (Q.is_mps and Q.size(2) <= 8):
        with sdpa_kernel(_BACKENDS):
            return F.scaled_dot_product_attention(Q, K, V, allowed, p_drop, scale=1 / divisor)
    # For sequences as short as sentences, plain matrix products are faster than the CPU's fused kernel, especially in
    # the backward pass.
    K = K.flatten(0, 1).view(K.shape)  # If the product needs a copy, it is cheaper before the transpose than after.
    Q = Q / divisor
    # With as few queries as one step of a search has, the product is faster the other way round.
    scores = (K @ Q.mT).mT if Q.size(2) <= 8 else Q @ K.mT
    if allowed is not None:
        scores += torch.where(allowed, 0.0, -math.inf).to(scores.dtype)
    return dropout(scores.softmax(-1), p_drop) @ V


def dropout(x: Tensor, p: float) -> Tensor:
    if p == 0 or on_gpu(x):
        return F.dropout(x, p)
    # Torch's CPU dropout draws a whole random number for each element. Sixteen bits are enough: they set p to within
    # 1/65,536. The seed comes from torch, so torch.manual_seed controls this generator too.
    dropped = int(p * 2**16)
    keep = _kept(torch.randint(2**62, ()), x.numel(), dropped).view(x.shape).to(x.dtype)
    scale = 2**16 / (2**16 - dropped)
    if x.dtype.itemsize > 2:
        return x * keep.mul_(scale)
    return (x * keep).mul_(scale)  # In sixteen bits, the scale would be rounded if it were stored in the mask.


@torch.library.custom_op("aiayn::kept", mutates_args=())  # This lets compiled code call NumPy.
def _kept(seed: Tensor, count: int, dropped: int) -> Tensor:
    """`count` random bytes. Of every 65,536, about `dropped` are 0 and the others are 1."""
    bits = np.random.SFC64(int(seed)).random_raw((count + 3) // 4).view(np.uint16)[:count]
    return torch.from_numpy((bits >= dropped).view(np.uint8))


@_kept.register_fake
def _shape_of_kept(seed: Tensor, count: int, dropped: int) -> Tensor:
    return seed.new_empty(count, dtype=torch.uint8)


def log_softmax(logits: Tensor) -> Tensor:
    """Log-softmax, which may overwrite `logits`: on a CPU, allocating the result costs more than the arithmetic."""
    return logits.log_softmax(-1) if on_gpu(logits) else torch.log_softmax(logits, -1, out=logits)


def top_k(x: Tensor, k: int, block: int = 64) -> tuple[Tensor, Tensor]:
    """The same as x.topk(k), but faster on a CPU. It searches only the k blocks that have the largest maxima."""
    size = x.size(-1)
    if on_gpu(x) or size < 4 * k * block:
        return x.topk(k)
    whole = size - size % block
    blocks = x[..., :whole].unflatten(-1, (-1, block)).amax(-1).topk(k).indices
    places = (blocks[..., None] * block + torch.arange(block)).flatten(-2)
    places = torch.cat([places, torch.arange(whole, size).expand(*x.shape[:-1], -1)], -1)
    values, index = x.gather(-1, places).topk(k)
    return values, places.gather(-1, index)
