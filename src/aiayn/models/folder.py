"""Saves and loads a model folder: the weights, the vocabulary and config.json, which is all that a model needs."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any, get_args

import torch

from aiayn.config.catalog import TREE_SIDES
from aiayn.config.settings import ModelSettings, Tokenizer
from aiayn.data.bpe import Vocabulary
from aiayn.data.trees.vocabulary import TreeVocabulary
from aiayn.data.twins import characters_by_vocabulary, plain_twins
from aiayn.errors import InputError
from aiayn.files import check_format, sha256, write_atomically, write_json
from aiayn.models import architectures, length_limit
from aiayn.models.interface import Model
from aiayn.models.tensor_files import Tensors, load_tensors, save_tensors

# The values of "format" in config.json. They differ so that a release which supports only Moses tokens, or no parsers,
# refuses the other models instead of misreading them.
_MOSES_FORMAT, _PARSER_FORMAT, _NAMED_TOKENIZER_FORMAT = 1, 2, 3


@dataclass(frozen=True)
class StoredModel:
    model: Model
    vocabulary: Vocabulary
    source_language: str
    target_language: str
    tokenizer: Tokenizer  # A parser ignores this field.
    max_extra_length: int
    twins: dict[str, str]  # Substitutes for characters that the model never saw in its source text.


def _named(tokenizer: Tokenizer) -> dict[str, Any]:
    """The tokenizer's entry in a model's metadata. Moses gets none, because a missing entry means Moses."""
    return {} if tokenizer == "moses" else {"tokenizer": tokenizer}


def save_model(
    folder: Path,
    weights: Tensors,
    vocabulary: Path,
    settings: ModelSettings,
    languages: tuple[str, str],
    corpus: str,
    tokenizer: Tokenizer,
    source_characters: str | None = None,
) -> None:
    named = _named(tokenizer)
    version = _NAMED_TOKENIZER_FORMAT if named else _MOSES_FORMAT
    # The settings, languages and tokenizer are also stored in the checksummed weights file. Loading can then detect
    # damage to config.json even if the weights' shapes still fit.
    save_tensors(
        folder / "model.safetensors", weights, {"model": settings.changed(), "languages": list(languages), **named}
    )
    write_atomically(folder / "vocabulary.model", vocabulary.read_bytes())
    config = {
        "format": _PARSER_FORMAT if languages == TREE_SIDES else version,
        "corpus": corpus,
        "source_language": languages[0],
        "target_language": languages[1],
        **named,
        "model": settings.model_dump(),
        "vocabulary_sha256": sha256(vocabulary),
    }
    if source_characters:
        config["source_characters"] = source_characters
    write_json(folder / "config.json", config)


def load_model(folder: Path) -> StoredModel:
    path, vocabulary_path = folder / "config.json", folder / "vocabulary.model"
    if not path.is_file():
        hint = f" Did you mean {folder / 'model'}?" if (folder / "model" / "config.json").is_file() else ""
        raise InputError(f"{folder} is not a model folder: it has no config.json.{hint}")
    try:
        config = json.loads(path.read_bytes())
        version, expected = config["format"], config.get("vocabulary_sha256")
    except (ValueError, KeyError, TypeError):
        raise InputError(f"{path} is damaged, or is not the config of an aiayn model.") from None
    if version not in (_MOSES_FORMAT, _PARSER_FORMAT):
        check_format(path, version, _NAMED_TOKENIZER_FORMAT)
    for needed in (vocabulary_path, folder / "model.safetensors"):
        if not needed.is_file():
            raise InputError(f"{needed} is missing. Copy the whole model folder.")
    if sha256(vocabulary_path) != expected:
        raise InputError(f"{vocabulary_path} is damaged: it does not match the checksum in config.json.")
    trees = TreeVocabulary(vocabulary_path) if version == _PARSER_FORMAT else None
    vocabulary = trees or Vocabulary(vocabulary_path)
    weights, described = load_tensors(folder / "model.safetensors")
    limit = length_limit.load(folder)
    try:
        settings, languages = ModelSettings(**config["model"]), [config["source_language"], config["target_language"]]
        tokenizer: Tokenizer = config["tokenizer"] if version == _NAMED_TOKENIZER_FORMAT else "moses"
        description = {"model": settings.changed(), "languages": languages, **_named(tokenizer)}
        # `described` is empty if the weights file has no metadata, which is allowed.
        if tokenizer not in get_args(Tokenizer) or (described and described != description):
            raise ValueError
        with torch.random.fork_rng(devices=[]):  # Leave the caller's random numbers as they were.
            model = architectures.build(settings, len(vocabulary), trees.outputs if trees else None)
        model.load_state_dict(weights)
        seen = config.get("source_characters") or characters_by_vocabulary(vocabulary.pieces(), languages[0])
        return StoredModel(
            model.eval(), vocabulary, languages[0], languages[1], tokenizer, limit, plain_twins(set(seen))
        )
    except (ValueError, KeyError, TypeError, RuntimeError):
        raise InputError(f"{path} does not describe the weights beside it.") from None
