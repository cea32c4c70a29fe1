"""The synthetic tasks of the three experiments, and how a model is trained and tested on one.

Every batch is drawn afresh, and its sequences have one length, so there is no padding.
"""

import math
from collections.abc import Callable
from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from aiayn.config.settings import ModelSettings
from aiayn.data.bpe import EOS, PAD
from aiayn.models import architectures
from aiayn.models.interface import Model, Rows

SYMBOLS, CLASSES = 32, 8
_FIRST_SYMBOL = EOS + 1
_BATCH, _TESTED = 32, 500  # In sequences.


class Examples(NamedTuple):
    rows: Rows
    scored: int  # Only this many tokens at the end of each target count, for the loss and for the accuracy.


def _rows(source: Tensor, target: Tensor, first_positions: Tensor | int = 0) -> Rows:
    def side(ids: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        return ids, first_positions + torch.arange(ids.size(1)).expand_as(ids), torch.ones_like(ids)

    return Rows(*side(F.pad(source, (0, 1), value=EOS)), *side(F.pad(target[:, :-1], (1, 0), value=PAD)), target)


def agreement(count: int, distance: int) -> Examples:
    """A subject, other nouns, and `distance` tokens after the subject, a verb that must have the subject's class.

    The source is empty, so that attention over it gives no shortcut: the dependency must cross the decoder itself.
    """
    subjects, nouns, verbs = (_FIRST_SYMBOL + CLASSES * group for group in range(3))
    subject_class = torch.randint(CLASSES, (count, 1))
    between = nouns + torch.randint(CLASSES, (count, distance - 1))
    target = torch.cat([subjects + subject_class, between, verbs + subject_class], 1)
    return Examples(_rows(target[:, :0], target), scored=1)


def copying(count: int, length: int, first_positions: Tensor | int = 0) -> Examples:
    """Random symbols, which the target repeats."""
    symbols = _FIRST_SYMBOL + torch.randint(SYMBOLS, (count, length))
    return Examples(_rows(symbols, symbols, first_positions), scored=length)


def new_model(settings: ModelSettings, seed: int) -> Model:
    """The seed also decides every example that is drawn afterwards."""
    torch.manual_seed(seed)
    return architectures.build(settings, _FIRST_SYMBOL + SYMBOLS)


def _logits_and_gold(model: Model, examples: Examples) -> tuple[Tensor, Tensor]:
    features = model.features(examples.rows)[:, -examples.scored :]
    return model.logits(features).flatten(0, 1), examples.rows.target[:, -examples.scored :].flatten()


def train(
    model: Model,
    draw: Callable[[int], Examples],
    steps: int,
    peak_rate: float,
    before_each_step: Callable[[int], None] = lambda step: None,
) -> None:
    """Train with Adam, at a rate that rises for a tenth of the steps and then falls to zero."""
    optimizer = torch.optim.Adam(model.train().parameters(), betas=(0.9, 0.98), fused=True)
    for step in range(steps):
        before_each_step(step)
        done = (step + 0.5) / steps
        optimizer.param_groups[0]["lr"] = peak_rate * min(done / 0.1, (1 - done) / 0.9)
        optimizer.zero_grad()
        F.cross_entropy(*_logits_and_gold(model, draw(_BATCH))).backward()
        nn.utils.clip_grad_norm_(model.parameters(), 1.0, foreach=True)
        optimizer.step()


@torch.no_grad()
def test_loss(model: Model, draw: Callable[[int], Examples]) -> float:
    return F.cross_entropy(*_logits_and_gold(model.eval(), draw(_TESTED))).nan_to_num(math.inf).item()


@torch.no_grad()
def accuracy(model: Model, draw: Callable[[int], Examples], whole_sequences: bool = False) -> float:
    """The percentage of scored tokens, or of whole sequences, that the model predicts from the right tokens before."""
    logits, gold = _logits_and_gold(model.eval(), draw(_TESTED))
    is_right = logits.argmax(-1).eq(gold).view(_TESTED, -1)
    if whole_sequences:
        is_right = is_right.all(1)
    return round(100 * is_right.double().mean().item(), 2)
