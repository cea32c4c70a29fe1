"""The architectures that `model.architecture` can name. Importing this does not import torch."""

import pkgutil
from typing import TYPE_CHECKING

from aiayn.config.settings import ModelSettings

if TYPE_CHECKING:
    from aiayn.models.interface import Model

ARCHITECTURES = {
    "transformer": "aiayn.models.transformer:Transformer",
}


def build(settings: ModelSettings, vocab_size: int, outputs: int | None = None) -> "Model":
    """A model with fresh random weights."""
    return pkgutil.resolve_name(ARCHITECTURES[settings.architecture])(settings, vocab_size, outputs)


def source_file(architecture: str) -> str:
    """The path of the architecture's source file, relative to the package."""
    module = ARCHITECTURES[architecture].partition(":")[0]
    return module.removeprefix("aiayn.").replace(".", "/") + ".py"
