"""Exports a stored translation model in CTranslate2's format, with its vocabulary and a README on using it."""

import shutil
from pathlib import Path
from typing import Any, Literal

import torch
from torch import nn

from aiayn.convert import common, readme
from aiayn.data import bpe
from aiayn.data.bpe import EOS, PAD, UNK
from aiayn.errors import InputError
from aiayn.models.folder import load_model
from aiayn.models.interface import Model
from aiayn.models.transformer import Transformer

_POSITIONS = 2 * bpe.MAX_PIECES  # The number of rows in CTranslate2's table of positional encodings.
_SUPPORTED = common.SUPPORTED_BY_BOTH | {"positions": ("sinusoidal", "learned")}


def export(model: Path, folder: Path, precision: Literal["fp32", "int8"]) -> None:
    stored = load_model(model)
    if reason := common.obstacle(stored, _SUPPORTED):
        raise InputError(f"CTranslate2 cannot express {model}: {reason}.")
    common.check_empty(folder)
    spec = specification(stored.members[0], stored.vocabulary.pieces(), precision)
    with common.filling(folder) as scratch:
        spec.save(str(scratch))
        shutil.copyfile(model / "vocabulary.model", scratch / "vocabulary.model")
        (scratch / "README.md").write_text(
            readme.render("ctranslate2.md.j2", stored, precision=precision), encoding="utf-8"
        )


@torch.no_grad()
def specification(model: Model, pieces: list[str], precision: Literal["fp32", "int8"]) -> Any:
    """Build the CTranslate2 specification of the model. Its `save` method writes the converted model."""
    assert isinstance(model, Transformer)
    try:
        from ctranslate2.specs import Activation, TransformerSpec
    except ModuleNotFoundError:
        raise InputError('Exporting needs CTranslate2, an optional extra: pip install "ctranslate2>=4.6,<5"') from None

    c = model.settings
    spec = TransformerSpec.from_config(c.N, c.h, pre_norm=c.norm == "pre", activation=Activation[c.activation.upper()])
    spec.register_source_vocabulary(pieces)
    spec.register_target_vocabulary(pieces)
    spec.config.unk_token, spec.config.eos_token = pieces[UNK], pieces[EOS]
    spec.config.bos_token = spec.config.decoder_start_token = pieces[PAD]
    spec.config.add_source_eos = spec.decoder.start_from_zero_embedding = True
    spec.config.layer_norm_epsilon = model.encoder[0].get_submodule("norm_1").eps

    # PAD has a zero embedding, so this gives the positional encodings alone.
    table = model.embed(torch.full((_POSITIONS,), PAD), torch.arange(_POSITIONS)).numpy()
    spec.encoder.position_encodings.encodings = spec.decoder.position_encodings.encodings = table
    embedding = model.embedding.detach().numpy()
    spec.encoder.embeddings[0].weight = spec.decoder.embeddings.weight = spec.decoder.projection.weight = embedding
    # A large negative bias keeps CTranslate2 from generating PAD or UNK, which our own search also forbids.
    spec.decoder.projection.bias = torch.zeros(len(pieces)).index_fill(0, torch.tensor([PAD, UNK]), -1e4).numpy()

    for theirs, ours in zip([*spec.encoder.layer, *spec.decoder.layer], [*model.encoder, *model.decoder], strict=True):
        _copy(theirs.self_attention.linear, ours.get_submodule("self_attention"))
        _copy([theirs.ffn.linear_0, theirs.ffn.linear_1], ours.get_submodule("feed_forward"))
        sublayers = [theirs.self_attention, theirs.ffn]
        if hasattr(ours, "source_attention"):
            _copy(theirs.attention.linear, ours.get_submodule("source_attention"))
            sublayers.insert(1, theirs.attention)
        for number, sublayer in enumerate(sublayers, 1):
            _copy_norm(sublayer.layer_norm, ours.get_submodule(f"norm_{number}"))
    if c.norm == "pre":
        _copy_norm(spec.encoder.layer_norm, model.encoder_norm)
        _copy_norm(spec.decoder.layer_norm, model.decoder_norm)
    spec.validate()
    spec.optimize("int8" if precision == "int8" else None)
    return spec


def _copy_norm(theirs: Any, ours: nn.Module) -> None:
    theirs.gamma, theirs.beta = (parameter.detach().numpy() for parameter in ours.parameters())


def _copy(linears: list[Any], sublayer: nn.Module) -> None:
    """Copy the weights and biases of a sub-layer's projections into CTranslate2's `linears`.

    CTranslate2 lists the projections in the order of their use, so W_O comes last.
    """
    in_order = sorted(sublayer.named_children(), key=lambda child: child[0] == "W_O")
    for linear, (_, ours) in zip(linears, in_order, strict=True):
        linear.weight, linear.bias = (parameter.detach().numpy() for parameter in ours.parameters())
