"""One update of the weights. Training and `aiayn bench train` both run exactly this."""

import copy
import math
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, nullcontext
from functools import cache, partial
from itertools import islice
from typing import Any, NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from aiayn.config.settings import ModelSettings, TrainSettings
from aiayn.data.batches import Batch, Packer, Updates
from aiayn.data.encoded import Pairs
from aiayn.data.length_batches import UpdatesByLength, in_order_of_length
from aiayn.data.trees.vocabulary import TreeVocabulary
from aiayn.devices.hardware import Hardware
from aiayn.models import architectures, varlen
from aiayn.models.interface import Model
from aiayn.training import distributed, fast_paths, micro_batch
from aiayn.training.fast_paths import PLAIN, FastPath, Gradients
from aiayn.training.objective import summed_loss

_ALIGNED_WIDTH = 8  # A GPU's attention kernels are fastest on rows whose width is a multiple of this.
_TIMED_TRIES = 5


class Share(NamedTuple):
    """This process's part of an update, ready to be sent to the device."""

    micro_batches: list[list[Tensor]]
    tokens: int  # The target tokens of the whole update, not counting padding.


class _Objective(nn.Module):
    """The loss as a module's forward pass, which is what DistributedDataParallel wraps."""

    def __init__(self, model: Model, label_smoothing: float) -> None:
        super().__init__()
        self.model, self.label_smoothing = model, label_smoothing

    def forward(self, batch: list[Tensor], compiled: bool) -> Tensor:
        loss = _compiled_loss() if compiled else summed_loss
        return loss(self.model, batch, self.label_smoothing)[0]


@cache
def _compiled_loss() -> Callable[..., tuple[Tensor, Tensor]]:
    # With `fallback_random`, compiled code draws the same dropout masks as plain code, so the two can be compared.
    options: dict[str, Any] = {"fallback_random": True}
    if torch.__version__ < "2.13":
        # To save memory, the compiler could reorder the dropouts, which changes their masks (pytorch/pytorch#192635).
        options["reorder_for_peak_memory"] = False
    return torch.compile(summed_loss, fullgraph=True, dynamic=False, options=options)


class Trainer:
    def __init__(
        self,
        model: ModelSettings,
        vocab_size: int,
        settings: TrainSettings,
        hardware: Hardware,
        micro_batch_tokens: int | None = None,
        trees: TreeVocabulary | None = None,
    ) -> None:
        self.settings, self.hardware = settings, hardware
        torch.manual_seed(settings.seed)
        self.model = architectures.build(model, vocab_size, trees.outputs if trees else None).to(hardware.device)
        self._renumber = trees.word_positions if trees and model.positions == "words" else None
        self.parameters = self.model.parameter_count
        # The processes share out the dev set by micro-batch, so all of them must cut it in the same places.
        own_size = micro_batch_tokens or micro_batch.micro_batch_tokens(self.model, hardware)
        self.micro_batch_tokens = distributed.smallest(own_size)
        self.path = PLAIN
        self._spans = 0  # The length of the lists of spans that variable-length attention is given.
        self._objective: nn.Module = _Objective(self.model, settings.label_smoothing)
        self._without_all_reduce: Callable[[], AbstractContextManager[None]] = nullcontext
        if distributed.size() > 1:
            self._objective = distributed.wrap(self._objective, in_bf16=hardware.is_cuda and hardware.bf16)
            self._without_all_reduce = self._objective.no_sync
        self.optimizer = torch.optim.Adam(
            self.model.parameters(),
            betas=(settings.beta1, settings.beta2),
            eps=settings.epsilon,
            weight_decay=settings.weight_decay,
            decoupled_weight_decay=True,  # As in AdamW. The paper has no weight decay.
            fused=True,
        )
        # In fp16, small gradients would round to zero, so the loss is scaled up. An update that overflows is skipped.
        self.scaler = torch.amp.GradScaler(hardware.device.type, enabled=hardware.precision == "fp16")

    def choose_path(self, candidates: list[FastPath], batch: Batch) -> dict[FastPath, str]:
        """Take the fastest path that gives the plain gradients in every process. Returns the faults that were found.

        Compiled code is taken to be faster than other code. Which kind of attention is faster depends on the sentences'
        lengths and on the card, so that is timed.
        """
        faults: dict[FastPath, str] = {}
        expected = self.gradients(batch, PLAIN, like=candidates[0]) if candidates else {}

        def is_right(path: FastPath) -> bool:
            fault = fast_paths.fault_of(partial(self.gradients, batch, path), expected, self.hardware)
            [any_fault] = distributed.largest(bool(fault))
            if any_fault:
                faults[path] = fault or "it failed in another process"
            return not any_fault

        right = [path for path in candidates if path.compiled and is_right(path)]
        if not right:
            right = [path for path in candidates if not path.compiled and is_right(path)] + [PLAIN]
        self.path = min(right, key=partial(self._microseconds, batch)) if len(right) > 1 else right[0]
        return faults

    def _microseconds(self, batch: Batch, path: FastPath) -> int:
        """The time of the batch's forward and backward passes: the best of a few tries, in the slowest process."""
        parts = [self._on_device(part) for part in self._share(batch, path).micro_batches]
        parameters, seconds = list(self.model.train().parameters()), []
        for _ in range(_TIMED_TRIES):
            self.hardware.wait()
            start = time.perf_counter()
            for part in parts:
                with self._without_all_reduce():
                    torch.autograd.grad(self._loss(part, path), parameters)
            self.hardware.wait()
            seconds.append(time.perf_counter() - start)
        return distributed.largest(round(1e6 * min(seconds)))[0]

    def _loss(self, part: list[Tensor], path: FastPath) -> Tensor:
        with self.hardware.autocast():
            return self._objective(part, path.compiled)

    def gradients(self, batch: Batch, path: FastPath, like: FastPath | None = None) -> Gradients:
        """The gradients of the batch's first micro-batch. They are neither all-reduced nor applied.

        The micro-batch is padded as it would be for the path `like`, since its shape decides the dropout masks.
        """
        part = self._on_device(self._share(batch, like or path).micro_batches[0])
        if not path.varlen:
            part = part[: len(Batch._fields)]
        with self._without_all_reduce():
            return fast_paths.gradients(self.model.train(), partial(self._loss, part, path), batch.tokens)

    def learning_rate(self, step: int) -> float:
        """The model's own schedule or, with `lr_decay: linear`, a straight line from its peak down to zero."""
        scale, warmup, steps = self.settings.lr_scale, self.settings.warmup_steps, self.settings.steps
        if self.settings.lr_decay == "linear" and step > warmup:
            peak = scale * self.model.learning_rate(warmup, warmup)
            return peak * (steps + 1 - step) / (steps + 1 - warmup)  # The last update still has a small rate.
        return scale * self.model.learning_rate(step, warmup)

    def _renumbered(self, batch: Batch) -> Batch:
        return batch.renumbered(self._renumber) if self._renumber else batch

    def share(self, batch: Batch) -> Share:
        """Take this process's part of the batch. Every process builds the whole batch."""
        return self._share(batch, self.path)

    def _share(self, batch: Batch, path: FastPath) -> Share:
        own = self._renumbered(batch.share(distributed.rank(), distributed.size()))
        if path == PLAIN:
            parts = own.split(self.micro_batch_tokens)
        else:  # Pad to one shape, so that it compiles only once.
            parts = own.widened(_ALIGNED_WIDTH).split(self.micro_batch_tokens)
            parts = [part.padded(len(parts[0].source)) for part in parts]
        arrays: list[list[NDArray[Any]]] = [
            [*part, *self._span_starts(part)] if path.varlen else [*part] for part in parts
        ]
        return Share([[self.hardware.pinned(array) for array in part] for part in arrays], batch.tokens)

    def _span_starts(self, part: Batch) -> list[NDArray[np.int32]]:
        """The spans of both sides, filled up with empty ones to a length that seldom changes."""
        sides = [varlen.starts(segments) for segments in (part.source_segments, part.target_segments)]
        if len(sides[0]) > self._spans:
            self._spans = round(1.2 * len(sides[0])) + 16
        return [np.pad(side, (0, self._spans - len(side)), mode="edge") for side in sides]

    def _on_device(self, part: list[Tensor]) -> list[Tensor]:
        return [tensor.to(self.hardware.device, non_blocking=self.hardware.is_cuda) for tensor in part]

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
            on_device = self._on_device(part)
            with nullcontext() if part is share.micro_batches[-1] else self._without_all_reduce():
                with self.hardware.autocast():
                    # Divide by the tokens of the whole update, however it was split.
                    loss = self._objective(on_device, self.path.compiled) / share.tokens
                self.scaler.scale(loss * distributed.size()).backward()  # All-reduce averages, and we want the sum.
            total += loss.detach()
        if self.settings.clip_norm:
            self.scaler.unscale_(self.optimizer)
            nn.utils.clip_grad_norm_(self.model.parameters(), self.settings.clip_norm)
        self.optimizer.param_groups[0]["lr"] = self.learning_rate(step)
        self.scaler.step(self.optimizer)
        self.scaler.update()
        return total

    def model_to_search(self) -> Model:
        """The model, or a copy on the CPU if it is on Apple's GPU, which would keep a kernel for every shape."""
        model = copy.deepcopy(self.model).cpu() if self.hardware.device.type == "mps" else self.model
        return model.eval()

    @torch.no_grad()
    def perplexity(self, pairs: Pairs) -> float:
        """The perplexity per piece, EOS included, without label smoothing."""
        self.model.eval()
        if self.model.packs_rows:
            batches = Packer(pairs).in_order(self.micro_batch_tokens)
        else:
            batches = in_order_of_length(pairs, self.micro_batch_tokens)
        nll = torch.zeros((), dtype=torch.float64)
        for batch in islice(batches, distributed.rank(), None, distributed.size()):
            with self.hardware.autocast():
                nll += summed_loss(self.model, self._renumbered(batch), 0.0)[1].cpu()
        per_token = distributed.total(nll) / int(pairs.target.lengths.sum())
        return math.exp(min(per_token, 700))  # Beyond that, exp overflows.
