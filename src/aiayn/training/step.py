"""One update of the weights. Training and `aiayn bench train` both run exactly this."""

import math
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, nullcontext
from itertools import islice
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.parallel import DistributedDataParallel

from aiayn.config.settings import ModelSettings, TrainSettings
from aiayn.data.batches import Batch, Packer, Updates
from aiayn.data.encoded import Pairs
from aiayn.data.length_batches import UpdatesByLength, in_order_of_length
from aiayn.data.trees.vocabulary import TreeVocabulary
from aiayn.devices.hardware import Hardware
from aiayn.models import architectures
from aiayn.models.interface import Model
from aiayn.training import distributed, micro_batch
from aiayn.training.objective import summed_loss

# In parameters. A smaller model trains too briefly to win back the minutes spent compiling.
_WORTH_COMPILING = 10_000_000


class Share(NamedTuple):
    """This process's part of an update, ready to be sent to the device."""

    micro_batches: list[list[Tensor]]
    tokens: int  # The target tokens of the whole update, not counting padding.


class _Objective(nn.Module):
    """The loss as a module's forward pass, which is what gets compiled and what DistributedDataParallel wraps."""

    def __init__(self, model: Model, label_smoothing: float) -> None:
        super().__init__()
        self.model, self.label_smoothing = model, label_smoothing

    def forward(self, *batch: Tensor) -> Tensor:
        return summed_loss(self.model, batch, self.label_smoothing)[0]


class Trainer:
    def __init__(
        self,
        model: ModelSettings,
        vocab_size: int,
        settings: TrainSettings,
        hardware: Hardware,
        micro_batch_tokens: int | None = None,
        trees: TreeVocabulary | None = None,
        compiled: bool | None = None,
    ) -> None:
        self.settings, self.hardware = settings, hardware
        torch.manual_seed(settings.seed)
        self.model = architectures.build(model, vocab_size, trees.outputs if trees else None).to(hardware.device)
        self._renumber = trees.word_positions if trees and model.positions == "words" else None
        self.parameters = self.model.parameter_count
        self.micro_batch_tokens = micro_batch_tokens or micro_batch.micro_batch_tokens(self.model, hardware)
        self._objective: nn.Module = _Objective(self.model, settings.label_smoothing)
        if compiled is None:
            compiled = hardware.is_gpu and self.parameters >= _WORTH_COMPILING and hardware.can_compile()
        # Only packed rows have one shape. With any others, nearly every update would be compiled anew.
        self.compiled = compiled and self.model.packs_rows
        if self.compiled:
            self._objective.compile(fullgraph=True, dynamic=False)
        self._without_all_reduce: Callable[[], AbstractContextManager[None]] = nullcontext
        if distributed.size() > 1:
            self._objective = DistributedDataParallel(self._objective, gradient_as_bucket_view=True)
            self._without_all_reduce = self._objective.no_sync
        self.optimizer = torch.optim.Adam(
            self.model.parameters(), betas=(settings.beta1, settings.beta2), eps=settings.epsilon, fused=True
        )

    def learning_rate(self, step: int) -> float:
        return self.settings.lr_scale * self.model.learning_rate(step, self.settings.warmup_steps)

    def _renumbered(self, batch: Batch) -> Batch:
        return batch.renumbered(self._renumber) if self._renumber else batch

    def share(self, batch: Batch) -> Share:
        """Take this process's part of the batch. Every process builds the whole batch."""
        parts = self._renumbered(batch.share(distributed.rank(), distributed.size())).split(self.micro_batch_tokens)
        if self.compiled:  # Pad to one shape, so that it compiles only once.
            parts = [part.padded(len(parts[0].source)) for part in parts]
        return Share([[self.hardware.pinned(array) for array in part] for part in parts], batch.tokens)

    def updates(self, pairs: Pairs, cursor: tuple[int, int] = (0, 0)) -> Updates | UpdatesByLength:
        """The stream of batches, in the form that this model takes."""
        stream = Updates if self.model.packs_rows else UpdatesByLength
        return stream(pairs, self.settings.batch_tokens, self.settings.seed, cursor)

    def prefetched(self, updates: Updates | UpdatesByLength) -> Iterator[tuple[Share, tuple[int, int]]]:
        """Yield this process's part of each update, and the data cursor after it.

        A thread prepares the next meanwhile.
        """

        def fetch() -> tuple[Share, tuple[int, int]]:
            return self.share(next(updates)), updates.cursor

        with ThreadPoolExecutor(1) as thread:
            coming = thread.submit(fetch)
            while True:
                ready, coming = coming.result(), thread.submit(fetch)
                yield ready

    def update(self, step: int, batch: Batch | Share) -> Tensor:
        """Run update number `step`, and return this process's part of the loss per token.

        The result stays on the device, so that the CPU need not wait for the GPU.
        """
        share = batch if isinstance(batch, Share) else self.share(batch)
        # The dropout masks depend only on the seed, the step and the rank, so resuming needs no saved random state.
        torch.manual_seed(
            int(np.random.SeedSequence([self.settings.seed, step, distributed.rank()]).generate_state(1)[0])
        )
        self.model.train()
        self.optimizer.zero_grad()
        total = torch.zeros((), device=self.hardware.device)
        for part in share.micro_batches:
            on_device = [tensor.to(self.hardware.device, non_blocking=True) for tensor in part]
            with nullcontext() if part is share.micro_batches[-1] else self._without_all_reduce():
                with self.hardware.autocast():
                    # Divide by the tokens of the whole update, however it was split.
                    loss = self._objective(*on_device) / share.tokens
                (loss * distributed.size()).backward()  # All-reduce averages, and we want the sum.
            total += loss.detach()
        if self.settings.clip_norm:
            nn.utils.clip_grad_norm_(self.model.parameters(), self.settings.clip_norm, foreach=True)
        self.optimizer.param_groups[0]["lr"] = self.learning_rate(step)
        self.optimizer.step()
        return total

    @torch.no_grad()
    def perplexity(self, pairs: Pairs) -> float:
        """The perplexity per piece, EOS included, without label smoothing."""
        self.model.eval()
        nll = torch.zeros((), dtype=torch.float64, device=self.hardware.device)
        if self.model.packs_rows:
            batches = Packer(pairs).in_order(self.micro_batch_tokens)
        else:
            batches = in_order_of_length(pairs, self.micro_batch_tokens)
        for batch in islice(batches, distributed.rank(), None, distributed.size()):
            with self.hardware.autocast():
                nll += summed_loss(self.model, self._renumbered(batch), 0.0)[1]
        return math.exp(
            min(distributed.total(nll) / int(pairs.target.lengths.sum()), 700)
        )  # Beyond that, exp overflows.
