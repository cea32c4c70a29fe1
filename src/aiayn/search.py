"""Beam search with the length penalty of Wu et al. (section 6.1): ids in, ids out."""

import math
from collections.abc import Callable, Iterator
from itertools import chain

import torch
from torch import Tensor

from aiayn import kernels
from aiayn.constraint import WellFormed
from aiayn.data.batches import Renumber
from aiayn.data.bpe import EOS, PAD, UNK
from aiayn.model import Transformer
from aiayn.settings import SearchSettings

BATCH_TOKENS = 2048
Constraint = Callable[[list[list[int]], int, torch.device], WellFormed]  # From sources and max_extra_length.


def search(
    model: Transformer,
    sources: list[list[int]],
    settings: SearchSettings,
    batch_tokens: int = BATCH_TOKENS,
    constraint: Constraint | None = None,
    renumber: Renumber | None = None,
) -> list[list[int]]:
    """The best output for each source, in order. Neither holds EOS. An empty source stays empty.

    A `constraint` says which tokens may come next. `renumber` gives the positions that the model was trained with.
    """
    outputs: list[list[int]] = [[] for _ in sources]
    for numbers in _batches(sources, batch_tokens):
        found = _beam_search(model, [sources[n] for n in numbers], settings, constraint, renumber)
        for number, output in zip(numbers, found, strict=True):
            outputs[number] = output
    return outputs


def _batches(sources: list[list[int]], batch_tokens: int) -> Iterator[list[int]]:
    """Sentences of similar length together, longest first, so that too large a batch fails at once."""
    order = sorted((n for n, source in enumerate(sources) if source), key=lambda n: -len(sources[n]))
    start = 0
    while start < len(order):
        size = max(1, batch_tokens // (len(sources[order[start]]) + 1))
        yield order[start : start + size]
        start += size


def _penalty(length: Tensor | int, alpha: float) -> Tensor | float:
    """A finished output's score is its log-probability over this. The length counts EOS."""
    return ((5 + length) / 6) ** alpha


def _positions(ids: Tensor, renumber: Renumber | None) -> Tensor:
    positions = torch.arange(ids.size(-1), device="cpu" if renumber else ids.device).view(*[1] * (ids.ndim - 1), -1)
    return torch.from_numpy(renumber(ids.cpu().numpy(), positions.numpy())).to(ids.device) if renumber else positions


@torch.no_grad()  # Not inference_mode, under which autocast converts the weights anew at every step.
def _beam_search(
    model: Transformer,
    sources: list[list[int]],
    settings: SearchSettings,
    constraint: Constraint | None,
    renumber: Renumber | None,
) -> list[list[int]]:
    device, vocab_size = model.embedding.device, len(model.output_weights)
    width = max(map(len, sources)) + 1
    ids = torch.tensor([[*s, EOS] + [PAD] * (width - len(s) - 1) for s in sources], device=device)
    memory_mask = (ids != PAD)[:, None, None, :]
    memory = model.encode(ids, _positions(ids, renumber), memory_mask)
    caches = model.empty_caches()
    best: list[list[int]] = [[] for _ in sources]

    # Each of these has a row for every sentence still being searched.
    numbers = torch.arange(len(sources), device=device)
    max_length = torch.tensor([len(s) + settings.max_extra_length + 1 for s in sources], device=device)
    if state := constraint(sources, settings.max_extra_length, device) if constraint else None:
        max_length = state.max_length
    best_score = torch.full((len(sources),), -math.inf, dtype=model.embedding.dtype, device=device)
    live = torch.full((len(sources), 1, 1), PAD, device=device)  # [sentences, hypotheses, length]
    live_log_p = torch.zeros_like(best_score)[:, None]
    # A sentence's hypotheses share one row of the caches, which is never reordered. Each sees its own tokens there.
    own = torch.ones_like(live, dtype=torch.bool)  # [sentences, hypotheses, keys]

    while len(numbers):
        sentences, hypotheses, length = live.shape
        x = model.decode(live[..., -1], _positions(live, renumber)[..., -1], own[:, None], memory, memory_mask, caches)
        log_p = kernels.log_softmax(model.logits(x))
        log_p[:, :, [PAD, UNK, EOS] if length == 1 else [PAD, UNK]] = -math.inf  # No output is empty.
        log_p[(max_length == length).nonzero()[:, 0], :, EOS + 1 :] = -math.inf  # At its cap, a sentence can only end.
        if state:
            log_p.masked_fill_(~state.allowed(), -math.inf)

        # At most `beam` of twice as many candidates end, so `beam` remain. A beam of one is greedy.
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

        # Log-probability only falls and the penalty is largest at the cap, which bounds any
        # continuation's score. A sentence leaves the batch when no live hypothesis can still win.
        live_log_p, chosen = total.masked_fill(token == EOS, -math.inf).topk(min(settings.beam, count))
        (rows,) = (live_log_p[:, 0] / _penalty(max_length, settings.alpha) > best_score).nonzero(as_tuple=True)
        parent, token = parent.gather(1, chosen)[rows], token.gather(1, chosen)[rows]
        live = torch.cat([live[rows[:, None], parent], token[:, :, None]], 2)
        newest = torch.eye(parent.size(1), dtype=torch.bool, device=device).expand(len(rows), -1, -1)
        own = torch.cat([own[rows[:, None], parent], newest], 2)
        if state:
            state.advance(rows, parent, token)
        if len(rows) < sentences:
            for cache in chain.from_iterable(caches):
                cache.select(rows)
        numbers, max_length, best_score, live_log_p, memory_mask = (
            tensor[rows] for tensor in (numbers, max_length, best_score, live_log_p, memory_mask)
        )
    return best
