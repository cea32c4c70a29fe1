"""The architectures that `model.architecture` can name. Importing this does not import torch."""

import pkgutil
from typing import TYPE_CHECKING, NamedTuple

from aiayn.config.settings import ModelSettings

if TYPE_CHECKING:
    from aiayn.models.interface import Model


class Architecture(NamedTuple):
    title: str
    model_class: str


ARCHITECTURES = {
    "transformer": Architecture("Transformer", "aiayn.models.transformer:Transformer"),
    "lstm": Architecture("LSTM", "aiayn.models.lstm:LSTM"),
    "convs2s": Architecture("ConvS2S", "aiayn.models.convs2s:ConvS2S"),
    "bytenet": Architecture("ByteNet", "aiayn.models.bytenet:ByteNet"),
}


def model_class(settings: ModelSettings) -> type["Model"]:
    return pkgutil.resolve_name(ARCHITECTURES[settings.architecture].model_class)


def build(settings: ModelSettings, vocab_size: int, outputs: int | None = None) -> "Model":
    """A model with fresh random weights."""
    return model_class(settings)(settings, vocab_size, outputs)
