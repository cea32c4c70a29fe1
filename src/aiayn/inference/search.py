"""Beam search with the length penalty of Wu et al. (section 6.1): ids in, ids out."""

import bisect
import math
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from aiayn import progress
from aiayn.config.settings import SearchSettings
from aiayn.data.batches import Renumber
from aiayn.data.bpe import EOS, PAD
from aiayn.devices import cpu
from aiayn.errors import InputError
from aiayn.inference.tree_constraint import WellFormed
from aiayn.models import kernels
from aiayn.models.ensemble import Ensemble
from aiayn.models.interface import Model

_BATCH_TOKENS_ON_A_CPU = 2048
_GPU_BYTES_PER_TOKEN = 2**19  # For each hypothesis. The big model's caches take about half of this.
_FEWEST_SENTENCES = 16  # A smaller batch is not divided among threads, as each would read all the weights for little.
_LEAST_WORK_OF_A_THREAD = 16_000_000  # Hypotheses times parameters. For less, waking another thread does not pay.
_MOST_WORKERS = 8  # More threads than this would mostly wait for Python's lock.
# Limits on the memory of one batch, however large a beam or batch is asked for.
_MAX_BATCH_TOKENS, _MAX_COMPARISONS, _MAX_SCORES = 2**15, 2**24, 2**28
# Builds a constraint from the sources, max_extra_length and the device.
Constraint = Callable[[list[list[int]], int, torch.device], WellFormed]


class Hypothesis(NamedTuple):
    ids: list[int]
    log_probability: float  # EOS included.
    score: float  # The log-probability divided by the length penalty.


class Output(NamedTuple):
    hypotheses: list[Hypothesis]  # The `n_best` best, or as many as were found. The best is first.
    # True if the length limit stopped a hypothesis that could still have won. The output itself may be shorter than the
    # limit.
    was_cut: bool

    @property
    def ids(self) -> list[int]:
        return self.hypotheses[0].ids


def search(
    model: Model | Ensemble,
    sources: list[list[int]],
    settings: SearchSettings,
    batch_tokens: int | None = None,
    constraint: Constraint | None = None,
    renumber: Renumber | None = None,
) -> list[list[int]]:
    """Like `best_outputs`, but returns only the ids."""
    return [output.ids for output in best_outputs(model, sources, settings, batch_tokens, constraint, renumber)]


def best_outputs(
    model: Model | Ensemble,
    sources: list[list[int]],
    settings: SearchSettings,
    batch_tokens: int | None = None,
    constraint: Constraint | None = None,
    renumber: Renumber | None = None,
    *,
    show_progress: bool = True,
) -> list[Output]:
    """The best output for each source, in order. Sources and outputs have no EOS. An empty source gives no tokens.

    A `constraint` says which tokens may come next. `renumber` gives the positions that the model was trained with.
    """
    settings = settings.model_copy(update={"beam": settings.effective_beam})
    outputs = [Output([Hypothesis([], 0.0, 0.0)], was_cut=False) for _ in sources]
    done = sum(not source for source in sources)
    device = model.device
    # On a CPU, each thread searches its own batches, so there must be at least one for each.
    work = len(sources) * settings.beam * sum(parameter.numel() for parameter in model.parameters())
    threads = min(torch.get_num_threads(), 1 + work // _LEAST_WORK_OF_A_THREAD)
    workers = min(threads, _MOST_WORKERS) if device.type == "cpu" else 1
    batch_tokens = batch_tokens or _batch_tokens_for(device, settings.beam)
    batches = list(_batches(sources, batch_tokens, settings, len(model.output_weights), workers))
    # Autocast is set for each thread apart, so the workers need to be told.
    dtype, is_cast = torch.get_autocast_dtype(device.type), torch.is_autocast_enabled(device.type)

    def search_batch(numbers: list[int]) -> list[Output]:
        # Inference mode makes each operation cheaper. But under it, autocast would convert the weights at every step.
        with torch.inference_mode(not is_cast), torch.no_grad(), torch.autocast(device.type, dtype, is_cast):
            return _beam_search(model, [sources[n] for n in numbers], settings, constraint, renumber)

    with cpu.using_threads(threads):
        for found, numbers in zip(cpu.side_by_side(search_batch, batches, workers), batches, strict=True):
            for number, output in zip(numbers, found, strict=True):
                outputs[number] = output
            done += len(numbers)
            if show_progress:
                progress.advance(done, len(sources), "sentences")
    return outputs


def _batch_tokens_for(device: torch.device, beam: int) -> int:
    """A small batch leaves most of a GPU idle, so its batches are as large as will fit."""
    if device.type != "cuda":
        return _BATCH_TOKENS_ON_A_CPU
    fitting = torch.cuda.get_device_properties(device).total_memory // (beam * _GPU_BYTES_PER_TOKEN)
    return max(fitting, _BATCH_TOKENS_ON_A_CPU)


def _batches(
    sources: list[list[int]], batch_tokens: int, settings: SearchSettings, vocab_size: int, workers: int
) -> Iterator[list[int]]:
    """Group sentences of similar length. The longest come first, so that a batch that is too large fails at once."""
    order = sorted((n for n, source in enumerate(sources) if source), key=lambda n: -len(sources[n]))
    share = max(_FEWEST_SENTENCES, math.ceil(len(order) / workers))
    start = 0
    while start < len(order):
        length = len(sources[order[start]]) + 1
        # Each hypothesis scores the whole vocabulary, and its attention covers every token of every hypothesis of its
        # sentence.
        comparisons = settings.beam**2 * (length + settings.max_extra_length)
        if comparisons > _MAX_COMPARISONS:
            widest = math.isqrt(_MAX_COMPARISONS // (length + settings.max_extra_length))
            raise InputError(
                f"The beam is {settings.beam}, and for a sentence of {length - 1:,} pieces the limit is {widest}."
            )
        fitting = min(_MAX_COMPARISONS // comparisons, _MAX_SCORES // (settings.beam * vocab_size))
        size = max(1, min(min(batch_tokens, _MAX_BATCH_TOKENS) // length, fitting, share))
        yield order[start : start + size]
        start += size


def length_penalty(length: int, alpha: float) -> float:
    """A finished output's score is its log-probability divided by this length penalty. The length includes EOS."""
    return math.pow((5 + length) / 6, alpha)


class _Finished:
    """Each sentence's best hypotheses that have ended in EOS, in order."""

    def __init__(self, sentences: int, n_best: int) -> None:
        self.hypotheses: list[list[Hypothesis]] = [[] for _ in range(sentences)]
        self.scores = np.full((sentences, n_best), -math.inf)

    def add(self, number: int, hypothesis: Hypothesis) -> None:
        kept = self.hypotheses[number]
        bisect.insort(kept, hypothesis, key=lambda each: -each.score)
        del kept[self.scores.shape[1] :]
        self.scores[number, : len(kept)] = [each.score for each in kept]


def _rows_that_stay(stays: NDArray[np.bool_]) -> NDArray[np.int64]:
    """The last of them take the places of those that leave, so that few sentences' caches have to move."""
    count = np.count_nonzero(stays)
    rows = np.arange(count)
    if count < len(stays):
        rows[~stays[:count]] = count + np.flatnonzero(stays[count:])
    return rows


def _beam_search(
    model: Model | Ensemble,
    sources: list[list[int]],
    settings: SearchSettings,
    constraint: Constraint | None,
    renumber: Renumber | None,
) -> list[Output]:
    """The model runs on its device. The beams are small, and are kept in NumPy, whose operations cost less to call."""

    def on_device(array: NDArray[Any]) -> Tensor:
        return torch.from_numpy(array).to(device)

    device, width = model.device, max(map(len, sources)) + 1
    padded = [[*source, EOS] + [PAD] * (width - len(source) - 1) for source in sources]
    state = model.start(torch.tensor(padded, device=device), renumber)
    trees = constraint(sources, settings.max_extra_length, device) if constraint else None
    limits = np.array(trees.limits if trees else [len(source) + settings.max_extra_length + 1 for source in sources])
    largest_penalty = np.array([length_penalty(limit, settings.alpha) for limit in limits.tolist()])
    finished, was_cut = _Finished(len(sources), settings.n_best), np.zeros(len(sources), dtype=bool)
    dtype = model.output_weights.dtype

    # Each of these has a row for every sentence still being searched.
    numbers = np.arange(len(sources))
    may_win = np.ones(len(sources), dtype=bool)  # Whether a live hypothesis could still beat the best finished one.
    live = np.full((len(sources), 1, 1), PAD, dtype=np.int64)  # [sentences, hypotheses, length]
    live_log_p = torch.zeros(len(sources), 1, dtype=dtype).numpy()

    while True:
        length = live.shape[2]
        log_p = state.log_probs(on_device(live))
        log_p[:, :, : EOS + 1 if length == 1 else EOS].fill_(-math.inf)  # PAD and UNK never come, and EOS not first.
        if (at_limit := limits[numbers] == length).any():  # At the length limit, EOS is the only token allowed.
            log_p[:, :, EOS + 1 :].masked_fill_(on_device(at_limit)[:, None, None], -math.inf)
            was_cut[numbers] = at_limit & may_win
        if trees:
            log_p.masked_fill_(~trees.allowed(), -math.inf)

        # Take 2 * beam candidates, the best first. At most `beam` of them end in EOS, so at least `beam` can continue.
        # A beam of one is greedy search.
        count = 2 * settings.beam if settings.beam > 1 else 1
        total, index = (each.cpu().numpy() for each in kernels.top_sums(on_device(live_log_p), log_p, count))
        parent, token = np.divmod(index, log_p.size(2))
        del log_p  # The next step can then use the same memory.

        ends, scores = token == EOS, total / length_penalty(length, settings.alpha)
        for row, column in zip(*np.nonzero(ends & (scores > finished.scores[numbers, -1:])), strict=True):
            ids = live[row, parent[row, column], 1:].tolist()
            finished.add(numbers[row], Hypothesis(ids, float(total[row, column]), float(scores[row, column])))

        # A hypothesis's log-probability can only fall, and the length penalty is largest at the length limit. Together
        # these bound the score of any continuation. A sentence leaves the batch when no live hypothesis can still beat
        # any of its `n_best` finished ones.
        total[ends] = -math.inf
        bound, best_scores = total.max(1) / largest_penalty[numbers], finished.scores[numbers]
        rows = _rows_that_stay(bound > best_scores[:, -1])
        if not len(rows):
            break
        chosen = rows[:, None], ends[rows].argsort(1, kind="stable")[:, : settings.beam]
        parent, token, live_log_p = parent[chosen], token[chosen], total[chosen]
        live = np.concatenate([live[rows[:, None], parent], token[:, :, None]], 2)
        numbers, may_win = numbers[rows], (bound > best_scores[:, 0])[rows]
        step = on_device(rows), on_device(parent), on_device(token)
        state.advance(*step)
        if trees:
            trees.advance(*step)
    nothing = [Hypothesis([], -math.inf, -math.inf)]
    return [Output(found or nothing, cut) for found, cut in zip(finished.hypotheses, was_cut.tolist(), strict=True)]
