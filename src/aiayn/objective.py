"""What training minimizes, and at what rate (sections 5.3 and 5.4)."""

from collections.abc import Sequence

import torch
from torch import Tensor

from aiayn import kernels
from aiayn.data.batches import Batch
from aiayn.model import Transformer


def learning_rate(step: int, d_model: int, warmup_steps: int) -> float:
    """Equation 3. Steps count from 1."""
    return float(d_model**-0.5 * min(step**-0.5, step * warmup_steps**-1.5))


def _same_sentence(queries: Tensor, keys: Tensor) -> Tensor:
    """The mask for two arrays of segments. Padding may look anywhere, since nothing reads its result."""
    return ((queries[:, :, None] == keys[:, None, :]) | (queries[:, :, None] == 0))[:, None]


def summed_loss(model: Transformer, batch: Batch | Sequence[Tensor], label_smoothing: float) -> tuple[Tensor, Tensor]:
    """The label-smoothed loss and the plain negative log-likelihood, summed over the real target tokens."""
    source, source_positions, source_segments, target_input, target_positions, target_segments, target = (
        torch.as_tensor(array, device=model.embedding.device) for array in batch
    )
    memory = model.encode(source, source_positions, _same_sentence(source_segments, source_segments))
    causal = _same_sentence(target_segments, target_segments).tril()
    x = model.decode(target_input, target_positions, causal, memory, _same_sentence(target_segments, source_segments))
    real = target_segments.flatten() != 0
    return kernels.cross_entropy(x.flatten(0, 1), model.output_weights, target.flatten(), real, label_smoothing)
