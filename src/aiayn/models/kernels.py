"""The operations whose fastest form depends on the device: attention, dropout, the loss, log-softmax and top-k.

The tests compare each with a plain formula.
"""

import math
from typing import Any

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor
from torch.nn.attention import SDPBackend, sdpa_kernel

# cuDNN's backend is left out, since it gives NaN gradients under a mask at some lengths (pytorch/pytorch#196678).
_BACKENDS = [SDPBackend.FLASH_ATTENTION, SDPBackend.EFFICIENT_ATTENTION, SDPBackend.MATH]
LOSS_CHUNK_ON_A_GPU = 4096  # Tokens.


def attention(Q: Tensor, K: Tensor, V: Tensor, allowed: Tensor | None, p_drop: float, scaled: bool = True) -> Tensor:
    """Equation 1, softmax(Q K^T / sqrt(d_k)) V, with minus infinity where `allowed` is false.

    Q is [batch, h, queries, d_k], K [batch, h, keys, d_k], V [batch, h, keys, d_v], and
    `allowed` broadcasts to [batch, h, queries, keys]. Every query must be allowed some key.
    If `scaled` is false, the division by sqrt(d_k) is left out.
    """
    divisor = math.sqrt(Q.size(-1)) if scaled else 1.0
    if Q.is_cuda:
        with sdpa_kernel(_BACKENDS):
            return F.scaled_dot_product_attention(Q, K, V, allowed, p_drop, scale=1 / divisor)
    # For sequences as short as sentences, plain matrix products are faster than the CPU's fused kernel, especially in
    # the backward pass.
    scores = (Q / divisor) @ K.contiguous().mT
    if allowed is not None:
        scores += torch.where(allowed, 0.0, -math.inf).to(scores.dtype)
    return dropout(scores.softmax(-1), p_drop) @ V


def dropout(x: Tensor, p: float) -> Tensor:
    if p == 0 or x.is_cuda or torch.compiler.is_compiling():
        return F.dropout(x, p)
    # Torch's CPU dropout draws a whole random number for each element. Sixteen bits are enough: they set p to within
    # 1/65,536. The seed comes from torch, so torch.manual_seed controls this generator too.
    generator = np.random.SFC64(int(torch.randint(2**62, ())))
    bits = generator.random_raw((x.numel() + 3) // 4).view(np.uint16)[: x.numel()]
    dropped = int(p * 2**16)
    keep = torch.from_numpy((bits >= dropped).view(np.uint8)).view(x.shape).to(x.dtype)
    # The scale is applied in a second product, because bf16 would round it if it were stored in the mask.
    return (x * keep).mul_(2**16 / (2**16 - dropped))


class _ChunkedCrossEntropy(torch.autograd.Function):
    """Output projection, softmax and loss, computed for one chunk of tokens at a time.

    The logits of a base model's update would take 1.85 GB in bf16. Each chunk's gradient is computed right after its
    logits, so that they are neither stored nor computed twice.
    """

    @staticmethod
    def forward(
        ctx: Any, x: Tensor, W: Tensor, gold: Tensor, real: Tensor, smoothing: float, needs_grad: bool
    ) -> tuple[Tensor, Tensor]:
        device, exact = x.device.type, W.dtype
        fast = torch.get_autocast_dtype(device) if torch.is_autocast_enabled(device) else exact
        x, W = (x * real[:, None]).to(fast), W.to(fast)  # Zeroing x keeps padding from adding to grad_W.
        chunks = math.ceil(len(x) / (LOSS_CHUNK_ON_A_GPU if x.is_cuda else 512))
        golds_p, grads_x, grad_W = [], [], torch.zeros_like(W, dtype=exact)
        with torch.autocast(device, enabled=False):
            for part, right in zip(x.chunk(chunks), gold.chunk(chunks), strict=True):
                p, at_gold = (part @ W.T).softmax(-1), (torch.arange(len(part), device=x.device), right)
                golds_p.append(p[at_gold].to(exact))
                # The gradient at the logits is p minus the target distribution. This subtracts the gold token's 1 -
                # smoothing.
                if needs_grad:
                    p[at_gold] = (golds_p[-1] - (1 - smoothing)).to(fast)
                    grads_x.append(p @ W)
                    grad_W += p.T @ part
            nll = -torch.cat(golds_p).clamp(min=torch.finfo(exact).tiny).log()
            # The rest of the target distribution is uniform. Its loss needs only the mean logit, which is x times the
            # mean row of W.
            x, mean_W = x.to(exact), W.mean(0, dtype=exact)
            uniform = nll + (x * (W[gold] - mean_W)).sum(-1)
        if needs_grad:
            grad_x = (torch.cat(grads_x) - smoothing * mean_W) * real[:, None]
            ctx.save_for_backward(grad_x, grad_W.sub_(smoothing / len(W) * x.sum(0)))
        total_nll = (nll * real).sum()
        ctx.mark_non_differentiable(total_nll)
        return (1 - smoothing) * total_nll + smoothing * (uniform * real).sum(), total_nll

    @staticmethod
    def backward(ctx: Any, *grads: Tensor) -> tuple[Tensor | None, ...]:
        grad_x, grad_W = ctx.saved_tensors
        return grad_x * grads[0], grad_W * grads[0], None, None, None, None


def cross_entropy(x: Tensor, W: Tensor, gold: Tensor, real: Tensor, smoothing: float) -> tuple[Tensor, Tensor]:
    """The smoothed and the plain cross-entropy of the logits x W^T, summed over the `real` tokens.

    x is [tokens, d_model] and W [vocabulary, d_model]. Smoothing is as in F.cross_entropy.
    """
    return _ChunkedCrossEntropy.apply(x, W, gold, real, smoothing, torch.is_grad_enabled())


def log_softmax(logits: Tensor) -> Tensor:
    """Log-softmax, which may overwrite `logits`: on a CPU, allocating the result costs more than the arithmetic."""
    return logits.log_softmax(-1) if logits.is_cuda else torch.log_softmax(logits, -1, out=logits)


def top_k(x: Tensor, k: int, block: int = 64) -> tuple[Tensor, Tensor]:
    """The same as x.topk(k), but faster on a CPU. It searches only the k blocks that have the largest maxima."""
    size = x.size(-1)
    if x.is_cuda or size < 4 * k * block:
        return x.topk(k)
    whole = size - size % block
    blocks = x[..., :whole].unflatten(-1, (-1, block)).amax(-1).topk(k).indices
    places = (blocks[..., None] * block + torch.arange(block)).flatten(-2)
    places = torch.cat([places, torch.arange(whole, size).expand(*x.shape[:-1], -1)], -1)
    values, index = x.gather(-1, places).topk(k)
    return values, places.gather(-1, index)
