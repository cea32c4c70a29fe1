"""Beam search with the length penalty of Wu et al. (section 6.1): ids in, ids out."""

import math
from collections.abc import Callable, Iterator
from typing import NamedTuple

import torch
from torch import Tensor

from aiayn import progress
from aiayn.config.settings import SearchSettings
from aiayn.data.batches import Renumber
from aiayn.data.bpe import EOS, PAD, UNK
from aiayn.devices import cpu
from aiayn.errors import InputError
from aiayn.inference.tree_constraint import WellFormed
from aiayn.models import kernels
from aiayn.models.ensemble import Ensemble
from aiayn.models.interface import Model

_BATCH_TOKENS_ON_A_CPU = 2048
_GPU_BYTES_PER_TOKEN = 2**19  # For each hypothesis. The big model's caches take about half of this.
_FEWEST_SENTENCES = 16  # A smaller batch is not divided among threads, as each would read all the weights for little.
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
    workers = min(torch.get_num_threads(), _MOST_WORKERS) if device.type == "cpu" else 1
    batch_tokens = batch_tokens or _batch_tokens_for(device, settings.beam)
    batches = list(_batches(sources, batch_tokens, settings, len(model.output_weights), workers))
    # Autocast is set for each thread apart, so the workers need to be told.
    dtype, is_cast = torch.get_autocast_dtype(device.type), torch.is_autocast_enabled(device.type)

    def search_batch(numbers: list[int]) -> list[Output]:
        with torch.autocast(device.type, dtype, is_cast):
            return _beam_search(model, [sources[n] for n in numbers], settings, constraint, renumber)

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


def length_penalty(length: Tensor | int, alpha: float) -> Tensor | float:
    """A finished output's score is its log-probability divided by this length penalty. The length includes EOS."""
    return ((5 + length) / 6) ** alpha


class _Finished:
    """Each sentence's best hypotheses that have ended in EOS, in order."""

    def __init__(self, sentences: int, n_best: int, longest: int, like: Tensor) -> None:
        self.scores = like.new_full((sentences, n_best), -math.inf)
        self.tokens = torch.full((sentences, n_best, longest), PAD, device=like.device)

    def add(self, numbers: Tensor, scores: Tensor, tokens: Tensor) -> Tensor:
        """Merge in candidates for the sentences `numbers`, and return those sentences' best scores."""
        n_best, length = self.scores.size(1), tokens.size(2)
        scores, order = torch.cat([self.scores[numbers], scores], 1).sort(dim=1, descending=True, stable=True)
        tokens = torch.cat([self.tokens[numbers, :, :length], tokens], 1)
        self.scores[numbers] = scores[:, :n_best]
        self.tokens[numbers, :, :length] = tokens.take_along_dim(order[:, :n_best, None], 1)
        return scores[:, :n_best]

    def hypotheses(self, alpha: float) -> Iterator[list[Hypothesis]]:
        for scores, outputs in zip(self.scores.tolist(), self.tokens.tolist(), strict=True):
            found: list[Hypothesis] = []
            for score, padded in zip(scores, outputs, strict=True):
                ids = [token for token in padded if token != PAD]
                if math.isfinite(score) or not found:
                    found.append(Hypothesis(ids, score * float(length_penalty(len(ids) + 1, alpha)), score))
            yield found


@torch.no_grad()  # Not inference_mode, under which autocast would convert the weights again at every step.
def _beam_search(
    model: Model | Ensemble,
    sources: list[list[int]],
    settings: SearchSettings,
    constraint: Constraint | None,
    renumber: Renumber | None,
) -> list[Output]:
    device, vocab_size = model.device, len(model.output_weights)
    width = max(map(len, sources)) + 1
    ids = torch.tensor([[*s, EOS] + [PAD] * (width - len(s) - 1) for s in sources], device=device)
    state = model.start(ids, renumber)
    trees = constraint(sources, settings.max_extra_length, device) if constraint else None
    limits = trees.limits if trees else [len(source) + settings.max_extra_length + 1 for source in sources]
    # The results stay on the device until the end, so that a step waits for the device only once.
    finished = _Finished(len(sources), settings.n_best, max(limits), model.output_weights)
    was_cut = torch.zeros(len(sources), dtype=torch.bool, device=device)

    # Each of these has a row for every sentence still being searched.
    numbers = torch.arange(len(sources), device=device)
    max_length = torch.tensor(limits, device=device)
    may_win = torch.ones_like(was_cut)  # Whether a live hypothesis could still beat the best finished one.
    live = torch.full((len(sources), 1, 1), PAD, device=device)  # [sentences, hypotheses, length]
    live_log_p = model.output_weights.new_zeros(len(sources), 1)

    while len(numbers):
        _, hypotheses, length = live.shape
        log_p = state.log_probs(live)
        for never in (PAD, UNK, EOS) if length == 1 else (PAD, UNK):  # No output is empty.
            log_p[:, :, never].fill_(-math.inf)
        if length in limits:  # At the length limit, EOS is the only token allowed.
            at_limit = max_length == length
            log_p[:, :, EOS + 1 :].masked_fill_(at_limit[:, None, None], -math.inf)
            was_cut[numbers] = at_limit & may_win
        if trees:
            log_p.masked_fill_(~trees.allowed(), -math.inf)

        # Take 2 * beam candidates. At most `beam` of them end in EOS, so at least `beam` can continue. A beam of one is
        # greedy search.
        count = min(2 * settings.beam if settings.beam > 1 else 1, hypotheses * vocab_size)
        log_p, tokens = kernels.top_k(log_p, min(count, vocab_size))
        total, index = (live_log_p[:, :, None] + log_p).flatten(1).topk(count)
        parent, token = index // tokens.size(2), tokens.flatten(1).gather(1, index)

        scores = total.masked_fill(token != EOS, -math.inf) / length_penalty(length, settings.alpha)
        best_scores = finished.add(numbers, scores, live[:, :, 1:].take_along_dim(parent[:, :, None], 1))

        # A hypothesis's log-probability can only fall, and the length penalty is largest at the length limit. Together
        # these bound the score of any continuation. A sentence leaves the batch when no live hypothesis can still beat
        # any of its `n_best` finished ones.
        live_log_p, chosen = total.masked_fill(token == EOS, -math.inf).topk(min(settings.beam, count))
        bound = live_log_p[:, 0] / length_penalty(max_length, settings.alpha)
        (rows,) = (bound > best_scores[:, -1]).nonzero(as_tuple=True)
        may_win = (bound > best_scores[:, 0])[rows]
        parent, token = parent.gather(1, chosen)[rows], token.gather(1, chosen)[rows]
        live = torch.cat([live[rows[:, None], parent], token[:, :, None]], 2)
        state.advance(rows, parent, token)
        if trees:
            trees.advance(rows, parent, token)
        numbers, max_length, live_log_p = numbers[rows], max_length[rows], live_log_p[rows]
    return list(map(Output, finished.hypotheses(settings.alpha), was_cut.tolist()))
