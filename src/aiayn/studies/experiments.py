"""Three experiments that the paper argues for and does not run. docs/paper.md has the methods.

Each yields a row for every variant, value of its variable, and seed.
"""

from collections.abc import Iterator
from functools import partial
from itertools import product
from statistics import fmean
from typing import Any

import torch
from torch import nn

from aiayn import progress
from aiayn.config.settings import ModelSettings
from aiayn.config.studies import Distance, Length, Scaling
from aiayn.models.architectures import ARCHITECTURES
from aiayn.models.interface import Model
from aiayn.studies import tasks

Row = dict[str, Any]
_SMALL = ModelSettings(N=1, d_model=32, d_ff=64, h=2, d_k=16, d_v=16, dropout=0.0)
# The stacks of the distance experiment. Five blocks are one round of ByteNet's dilations, and ConvS2S gets as many.
_LAYERS = {"convs2s": 5, "bytenet": 5}
_OTHER_LAYERS = 2
_PLAIN_LSTM = "LSTM, plain biases"
_AGREEMENT_RATE, _COPYING_RATE = 0.004, 0.01  # Peak learning rates. All variants of an experiment get the same.
_SCALING_RATES = (0.0003, 0.001, 0.003, 0.01, 0.03)  # But in the experiment on scaling, each gets its best of these.
_TUNING_SEED = 0  # It chooses that rate, and is not among the seeds that are reported.
_SCALING_LENGTH = 12
_GRADIENT_MEASUREMENTS = 10


def _trainings(seeds: int, *choices: Any) -> Iterator[tuple[Any, ...]]:
    """Every combination of the choices with a seed, while showing the progress."""
    combinations = list(product(*choices, range(1, seeds + 1)))
    for done, combination in enumerate(combinations, 1):
        yield combination
        progress.advance(done, len(combinations), "models")


def distance(settings: Distance) -> Iterator[Row]:
    """Section 4: are distant dependencies easier to learn over short paths? Each distance gets a model of its own."""
    architectures = {architecture.title: name for name, architecture in ARCHITECTURES.items()} | {_PLAIN_LSTM: "lstm"}
    for variant, apart, seed in _trainings(settings.seeds, architectures, settings.distances):
        name = architectures[variant]
        shape = _SMALL.model_copy(update={"architecture": name, "N": _LAYERS.get(name, _OTHER_LAYERS)})
        model, draw = tasks.new_model(shape, seed), partial(tasks.agreement, distance=apart)
        if variant != _PLAIN_LSTM:
            _open_forget_gates(model, max(settings.distances))
        tasks.train(model, draw, settings.steps, _AGREEMENT_RATE)
        yield {"variant": variant, "distance": apart, "seed": seed, "accuracy": tasks.accuracy(model, draw)}


@torch.no_grad()
def _open_forget_gates(model: Model, longest: int) -> None:
    """Chrono initialization (Tallec and Ollivier 2018): each cell of an LSTM starts with a memory of 1 to `longest`.

    With torch's own biases a cell halves at every step, and the experiment would measure only that.
    """
    for layer in model.modules():
        if isinstance(layer, nn.LSTM):
            layer.get_parameter("bias_hh_l0").zero_()
            input_gate, forget_gate, _, _ = layer.get_parameter("bias_ih_l0").chunk(4)
            forget_gate.uniform_(1, longest).log_()
            input_gate.copy_(-forget_gate)


def length(settings: Length) -> Iterator[Row]:
    """Section 3.5: do sinusoids carry over to inputs that are longer than any in training?

    Trained as in the paper, a learned position beyond the longest input stays random, so it is bound to fail. In the
    `shifted` variants, each training sequence starts at a random position, so that every tested position is trained.
    """

    def of_any_trained_length(count: int, is_shifted: bool) -> tasks.Examples:
        length = 1 + int(torch.randint(settings.longest_trained, ()))
        room = max(max(settings.lengths) - length, 0) if is_shifted else 0
        return tasks.copying(count, length, first_positions=torch.randint(room + 1, (count, 1)))

    for is_shifted, positions, seed in _trainings(settings.seeds, (False, True), ("sinusoidal", "learned")):
        model = tasks.new_model(_SMALL.model_copy(update={"positions": positions}), seed)
        tasks.train(model, partial(of_any_trained_length, is_shifted=is_shifted), settings.steps, _COPYING_RATE)
        variant = f"{positions}, shifted" if is_shifted else positions
        for tested in settings.lengths:
            accuracy = tasks.accuracy(model, partial(tasks.copying, length=tested), whole_sequences=True)
            yield {"variant": variant, "length": tested, "seed": seed, "accuracy": accuracy}


def scaling(settings: Scaling) -> Iterator[Row]:
    """Section 3.2.1: without the division by sqrt(d_k), does a large d_k saturate the softmax and hinder learning?"""
    rates: dict[ModelSettings, float] = {}
    for variant, d_k, seed in _trainings(settings.seeds, ("scaled", "unscaled"), settings.d_k):
        shape = _SMALL.model_copy(update={"d_k": d_k, "scale_attention": variant == "scaled"})
        if shape not in rates:
            rates[shape] = _best_rate(shape, settings.steps)
        model, gradient = _trained_to_copy(shape, settings.steps, rates[shape], seed)
        accuracy = tasks.accuracy(model, partial(tasks.copying, length=_SCALING_LENGTH))
        measured = {"rate": rates[shape], "accuracy": accuracy, "softmax_gradient": gradient}
        yield {"variant": variant, "d_k": d_k, "seed": seed, **measured}


def _best_rate(shape: ModelSettings, steps: int) -> float:
    """The rate with the lowest loss. Accuracy could not choose among several that reach 100%."""

    def loss_with(rate: float) -> float:
        model, _ = _trained_to_copy(shape, steps, rate, _TUNING_SEED)
        return tasks.test_loss(model, partial(tasks.copying, length=_SCALING_LENGTH))

    return min(_SCALING_RATES, key=loss_with)


def _trained_to_copy(shape: ModelSettings, steps: int, rate: float, seed: int) -> tuple[Model, float]:
    """The model, and the mean of `softmax_gradient` at even intervals of its training."""
    model, draw = tasks.new_model(shape, seed), partial(tasks.copying, length=_SCALING_LENGTH)
    gradients, interval = [], max(1, steps // _GRADIENT_MEASUREMENTS)

    def measure(step: int) -> None:
        if step % interval == 0:
            gradients.append(softmax_gradient(model, draw(50)))

    tasks.train(model, draw, steps, rate, before_each_step=measure)
    return model, round(fmean(gradients), 4)


@torch.no_grad()
def softmax_gradient(model: Model, examples: tasks.Examples) -> float:
    """How much gradient the encoder's softmax lets through: the trace of its Jacobian, the sum of p (1 - p).

    It is near 1 when attention is spread evenly, and 0 when all of it is on one key.
    """
    p = model.attention_weights(examples.rows).encoder
    return (p * (1 - p)).sum(-1).mean().item()
