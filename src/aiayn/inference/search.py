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
from aiayn.errors import InputError
from aiayn.inference.tree_constraint import WellFormed
from aiayn.models import kernels
from aiayn.models.interface import Model

BATCH_TOKENS = 2048
# Limits on the memory of one batch, however large a beam or batch is asked for.
_MAX_BATCH_TOKENS, _MAX_COMPARISONS, _MAX_SCORES = 2**15, 2**24, 2**28
# Builds a constraint from the sources, max_extra_length and the device.
Constraint = Callable[[list[list[int]], int, torch.device], WellFormed]


class Output(NamedTuple):
    ids: list[int]
    # True if the length limit stopped a hypothesis that could still have won. The output itself may be shorter than the
    # limit.
    was_cut: bool


def search(
    model: Model,
    sources: list[list[int]],
    settings: SearchSettings,
    batch_tokens: int = BATCH_TOKENS,
    constraint: Constraint | None = None,
    renumber: Renumber | None = None,
) -> list[list[int]]:
    """Like `best_outputs`, but returns only the ids."""
    return [output.ids for output in best_outputs(model, sources, settings, batch_tokens, constraint, renumber)]


def best_outputs(
    model: Model,
    sources: list[list[int]],
    settings: SearchSettings,
    batch_tokens: int = BATCH_TOKENS,
    constraint: Constraint | None = None,
    renumber: Renumber | None = None,
    *,
    show_progress: bool = True,
) -> list[Output]:
    """The best output for each source, in order. Sources and outputs have no EOS. An empty source gives no tokens.

    A `constraint` says which tokens may come next. `renumber` gives the positions that the model was trained with.
    """
    outputs = [Output([], was_cut=False) for _ in sources]
    done = sum(not source for source in sources)
    for numbers in _batches(sources, batch_tokens, settings, len(model.output_weights)):
        found = _beam_search(model, [sources[n] for n in numbers], settings, constraint, renumber)
        for number, output in zip(numbers, found, strict=True):
            outputs[number] = output
        done += len(numbers)
        if show_progress:
            progress.advance(done, len(sources), "sentences")
    return outputs


def _batches(
    sources: list[list[int]], batch_tokens: int, settings: SearchSettings, vocab_size: int
) -> Iterator[list[int]]:
    """Group sentences of similar length. The longest come first, so that a batch that is too large fails at once."""
    order = sorted((n for n, source in enumerate(sources) if source), key=lambda n: -len(sources[n]))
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
        size = max(1, min(min(batch_tokens, _MAX_BATCH_TOKENS) // length, fitting))
        yield order[start : start + size]
        start += size


def _penalty(length: Tensor | int, alpha: float) -> Tensor | float:
    """A finished output's score is its log-probability divided by this length penalty. The length includes EOS."""
    return ((5 + length) / 6) ** alpha


@torch.no_grad()  # Not inference_mode, under which autocast would convert the weights again at every step.
def _beam_search(
    model: Model,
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
    best: list[list[int]] = [[] for _ in sources]
    was_cut = torch.zeros(len(sources), dtype=torch.bool, device=device)

    # Each of these has a row for every sentence still being searched.
    numbers = torch.arange(len(sources), device=device)
    max_length = torch.tensor([len(s) + settings.max_extra_length + 1 for s in sources], device=device)
    if trees:
        max_length = trees.max_length
    best_score = torch.full((len(sources),), -math.inf, dtype=model.output_weights.dtype, device=device)
    live = torch.full((len(sources), 1, 1), PAD, device=device)  # [sentences, hypotheses, length]
    live_log_p = torch.zeros_like(best_score)[:, None]

    while len(numbers):
        _, hypotheses, length = live.shape
        log_p = state.log_probs(live)
        log_p[:, :, [PAD, UNK, EOS] if length == 1 else [PAD, UNK]] = -math.inf  # No output is empty.
        # At the length limit, EOS is the only token allowed.
        (at_limit,) = (max_length == length).nonzero(as_tuple=True)
        log_p[at_limit, :, EOS + 1 :] = -math.inf
        was_cut[numbers[at_limit]] = True
        if trees:
            log_p.masked_fill_(~trees.allowed(), -math.inf)

        # Take 2 * beam candidates. At most `beam` of them end in EOS, so at least `beam` can continue. A beam of one is
        # greedy search.
        count = min(2 * settings.beam if settings.beam > 1 else 1, hypotheses * vocab_size)
        log_p, tokens = kernels.top_k(log_p, min(count, vocab_size))
        total, index = (live_log_p[:, :, None] + log_p).flatten(1).topk(count)
        parent, token = index // tokens.size(2), tokens.flatten(1).gather(1, index)

        score, winner = (total.masked_fill(token != EOS, -math.inf) / _penalty(length, settings.alpha)).max(1)
        (improved,) = (score > best_score).nonzero(as_tuple=True)
        finished = live[improved, parent[improved, winner[improved]], 1:]
        for number, output in zip(numbers[improved].tolist(), finished.tolist(), strict=True):
            best[number] = output
        best_score = torch.maximum(best_score, score)

        # A hypothesis's log-probability can only fall, and the length penalty is largest at the length limit. Together
        # these bound the score of any continuation. A sentence leaves the batch when no live hypothesis can still beat
        # its best finished one.
        live_log_p, chosen = total.masked_fill(token == EOS, -math.inf).topk(min(settings.beam, count))
        (rows,) = (live_log_p[:, 0] / _penalty(max_length, settings.alpha) > best_score).nonzero(as_tuple=True)
        parent, token = parent.gather(1, chosen)[rows], token.gather(1, chosen)[rows]
        live = torch.cat([live[rows[:, None], parent], token[:, :, None]], 2)
        state.advance(rows, parent, token)
        if trees:
            trees.advance(rows, parent, token)
        numbers, max_length, best_score, live_log_p = (
            numbers[rows],
            max_length[rows],
            best_score[rows],
            live_log_p[rows],
        )
    return list(map(Output, best, was_cut.tolist()))
