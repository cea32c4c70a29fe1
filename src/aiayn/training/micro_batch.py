"""The size of a micro-batch: how many tokens of each side, padding included, go into one forward pass."""

import math

import torch
from torch import Tensor

from aiayn.data.batches import Batch
from aiayn.devices.hardware import Hardware
from aiayn.models import kernels
from aiayn.models.interface import Model
from aiayn.training.objective import summed_loss

_WIDTH = 256  # Of the paper's rows.


def micro_batch_tokens(model: Model, hardware: Hardware) -> int:
    if not hardware.is_gpu:
        return 4608 if model.settings.d_model <= 256 else 2304  # More is little faster, and takes more memory.
    with hardware.autocast():
        return tokens_that_fit(model, torch.cuda.mem_get_info(hardware.device)[0])


def tokens_that_fit(model: Model, free_bytes: int) -> int:
    """A power of two, so that a little more or less free memory seldom changes how a run is split."""
    # Adam's moments, the gradient, the one being added to it, and the weights in bf16. Then a chunk of the loss.
    fixed = 18 * sum(parameter.numel() for parameter in model.parameters())
    fixed += 8 * kernels.LOSS_CHUNK_ON_A_GPU * len(model.output_weights)
    per_slot = (_kept_for_backward(model, 2) - _kept_for_backward(model, 1)) / _WIDTH
    slots = 0.7 * (free_bytes - fixed) / per_slot  # The rest is for the backward pass's own work, and for fragments.
    return 2 ** int(math.log2(max(slots, _WIDTH)))


def _kept_for_backward(model: Model, rows: int) -> int:
    """Measured, since it depends on which attention kernel the device picks."""
    sizes = {}

    def note(tensor: Tensor) -> Tensor:
        sizes[tensor.untyped_storage().data_ptr()] = tensor.untyped_storage().nbytes()
        return tensor.detach()

    with torch.autograd.graph.saved_tensors_hooks(note, lambda tensor: tensor):
        summed_loss(model, [torch.ones(rows, _WIDTH, dtype=torch.int64) for _ in Batch._fields], 0.0)
    return sum(sizes.values())
