"""Exports a translation model for Hugging Face's transformers: the model, a tokenizer and a card.

The paper's model is a MarianMTModel there. Pegasus is the same but for having its norms first, as with `norm: pre`.

Marian's tools, such as CTranslate2's converter, take PAD to be the last piece, and it is our first. So the exported
vocabulary is ours rotated by one place.
"""

from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from aiayn.config.settings import SearchSettings
from aiayn.convert import common, model_card
from aiayn.data import bpe
from aiayn.data.bpe import EOS, PAD, UNK
from aiayn.errors import InputError
from aiayn.models.folder import load_model
from aiayn.models.interface import Model

_POSITIONS = 2 * bpe.MAX_PIECES
_DEFAULT_LENGTH = 512  # transformers has no limit that follows the source's length. The card's program sets one.
_SUPPORTED = common.SUPPORTED_BY_BOTH | {"positions": ("sinusoidal",)}


def export(model: Path, folder: Path) -> None:
    stored = load_model(model)
    if reason := common.obstacle(stored, _SUPPORTED):
        raise InputError(f"transformers cannot express {model}: {reason}.")
    common.check_empty(folder)
    try:
        import transformers
    except ModuleNotFoundError:
        raise InputError(
            'This export needs transformers, an optional extra: pip install "transformers>=5,<6"'
        ) from None
    from aiayn.convert import hugging_face_tokenizer

    transformers.utils.logging.disable_progress_bar()
    converted = _converted(transformers, stored.members[0], stored.search)
    pieces = stored.vocabulary.pieces()
    ids = {piece: _their_id(number, len(pieces)) for number, piece in enumerate(pieces)}
    tokenizer = hugging_face_tokenizer.build(stored, ids)
    with common.filling(folder) as scratch:
        try:
            converted.save_pretrained(scratch)
            tokenizer.save_pretrained(scratch)
        except Exception as error:  # The tokenizers library reports a full disk as a bare Exception.
            raise InputError(f"{folder} could not be written. {error}") from None
        (scratch / "README.md").write_text(model_card.text(model, stored), encoding="utf-8")
        for path in scratch.iterdir():  # safetensors makes a file that only its owner can read.
            path.chmod((scratch / "README.md").stat().st_mode)


def _their_id(ours: int, vocab_size: int) -> int:
    return (ours - 1) % vocab_size


def _converted(transformers: Any, model: Model, search: SearchSettings) -> Any:
    c = model.settings
    pad, eos = _their_id(PAD, model.vocab_size), _their_id(EOS, model.vocab_size)
    special = {"pad_token_id": pad, "decoder_start_token_id": pad, "eos_token_id": eos, "forced_eos_token_id": eos}
    stack = {"layers": c.N, "ffn_dim": c.d_ff, "attention_heads": c.h}
    their_class = transformers.PegasusForConditionalGeneration if c.norm == "pre" else transformers.MarianMTModel
    config = their_class.config_class(
        vocab_size=model.vocab_size,
        d_model=c.d_model,
        max_position_embeddings=_POSITIONS,
        activation_function=c.activation,
        scale_embedding=True,
        dropout=c.dropout,
        attention_dropout=c.attention_dropout,
        tokenizer_class="PreTrainedTokenizerFast",
        normalize_before=c.norm == "pre",  # Only CTranslate2's converter reads this and the next.
        normalize_embedding=False,
        **{f"{side}_{key}": value for side in ("encoder", "decoder") for key, value in stack.items()},
        **special,
    )
    converted = their_class(config)
    converted.load_state_dict(converted.state_dict() | _weights(model))
    converted.generation_config = transformers.GenerationConfig(
        num_beams=search.beam,
        length_penalty=search.alpha if search.beam > 1 else None,  # transformers refuses one for a greedy search.
        min_length=2,  # As in our own search, no output is empty.
        max_length=_DEFAULT_LENGTH,
        **special,
    )
    return converted


def _weights(model: Model) -> dict[str, Tensor]:
    """Our weights under Marian's names.

    Our positional encoding alternates sines and cosines, and Marian's has all the sines first. So every vector of width
    d_model is put in that order too: even dimensions, then odd.
    """
    c, ours = model.settings, model.state_dict()
    order = torch.cat([torch.arange(0, c.d_model, 2), torch.arange(1, c.d_model, 2)])
    embedding = ours["embedding"][:, order]
    embedding[PAD] = 0  # We embed PAD as zero, and it is the decoder's first input.
    tied = ("model.shared", "model.encoder.embed_tokens", "model.decoder.embed_tokens", "lm_head")
    theirs = dict.fromkeys((f"{name}.weight" for name in tied), embedding.roll(-1, 0))
    # A large negative bias keeps it from generating PAD or UNK, which our own search also forbids.
    bias = torch.zeros(1, len(embedding)).index_fill(1, torch.tensor([PAD, UNK]), -1e4)
    theirs["final_logits_bias"] = bias.roll(-1, 1)

    def reading(source: str, *names: str) -> None:
        """Copy a projection that reads d_model dimensions. If it is several of theirs in one, it is split."""
        weights, biases = ours[f"{source}.weight"].chunk(len(names)), ours[f"{source}.bias"].chunk(len(names))
        for name, weight, bias in zip(names, weights, biases, strict=True):
            theirs[f"{name}.weight"], theirs[f"{name}.bias"] = weight[:, order], bias

    def writing(source: str, name: str) -> None:
        """Copy a projection or a norm that writes d_model dimensions."""
        for part in ("weight", "bias"):
            theirs[f"{name}.{part}"] = ours[f"{source}.{part}"][order]

    for side in ("encoder", "decoder"):
        if c.norm == "pre":
            writing(f"{side}_norm", f"model.{side}.layer_norm")
        for number in range(c.N):
            layer, their_layer = f"{side}.{number}", f"model.{side}.layers.{number}"
            reading(f"{layer}.self_attention.W_QKV", *(f"{their_layer}.self_attn.{x}_proj" for x in "qkv"))
            writing(f"{layer}.self_attention.W_O", f"{their_layer}.self_attn.out_proj")
            writing(f"{layer}.norm_1", f"{their_layer}.self_attn_layer_norm")
            if side == "decoder":
                reading(f"{layer}.source_attention.W_Q", f"{their_layer}.encoder_attn.q_proj")
                reading(f"{layer}.source_attention.W_KV", *(f"{their_layer}.encoder_attn.{x}_proj" for x in "kv"))
                writing(f"{layer}.source_attention.W_O", f"{their_layer}.encoder_attn.out_proj")
                writing(f"{layer}.norm_2", f"{their_layer}.encoder_attn_layer_norm")
            reading(f"{layer}.feed_forward.W_1", f"{their_layer}.fc1")
            writing(f"{layer}.feed_forward.W_2", f"{their_layer}.fc2")
            writing(f"{layer}.norm_{3 if side == 'decoder' else 2}", f"{their_layer}.final_layer_norm")
    return theirs
