"""Saves and loads a model folder: the weights, the vocabulary, config.json and search.json."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, get_args

import torch

from aiayn.config.catalog import TREE_SIDES
from aiayn.config.settings import ModelSettings, SearchSettings, Tokenizer
from aiayn.data.bpe import Vocabulary
from aiayn.data.substitutes import characters_by_vocabulary, substitutes_for_unseen
from aiayn.data.tokenizers import ModelTokenizer
from aiayn.data.trees.vocabulary import TreeVocabulary
from aiayn.errors import InputError
from aiayn.files import check_format, copy_atomically, read_json, sha256, write_atomically, write_json
from aiayn.models import architectures, stored_search
from aiayn.models.interface import Model
from aiayn.models.tensor_files import Tensors, load_tensors, save_tensors

# The values of "format" in config.json. They differ so that a release which supports only Moses tokens, or no parsers
# or ensembles, refuses the other models instead of misreading them.
_MOSES_FORMAT, _PARSER_FORMAT, _NAMED_TOKENIZER_FORMAT, _ENSEMBLE_FORMAT = 1, 2, 3, 4


@dataclass(frozen=True)
class StoredModel:
    members: list[Model]  # One model, or those of an ensemble.
    vocabulary: Vocabulary
    tokenizer: ModelTokenizer  # A parser uses none of it but its languages, which are TREE_SIDES.
    search: SearchSettings

    def single(self, purpose: str) -> Model:
        if len(self.members) > 1:
            raise InputError(f"This is an ensemble of {len(self.members)} models, and {purpose} takes one of them.")
        return self.members[0]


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
    lowercase_and_tokenize: bool = False,
) -> None:
    named = _named(tokenizer)
    version = _NAMED_TOKENIZER_FORMAT if named else _MOSES_FORMAT
    save_tensors(folder / "model.safetensors", weights, _description([settings], list(languages), tokenizer))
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
    if lowercase_and_tokenize:
        config["lowercase_and_tokenize"] = True
    write_json(folder / "config.json", config)


def save_ensemble(folder: Path, members: list[Path], corpus: str) -> None:
    """Write one model folder with all of these models. Their weights' names start with their number, from 0."""
    stored = load_models(members)
    weights = {
        f"{number}.{name}": tensor
        for number, member in enumerate(stored.members)
        for name, tensor in member.state_dict().items()
    }
    languages, kind = list(stored.tokenizer.languages), stored.tokenizer.kind
    shapes = [member.settings for member in stored.members]
    save_tensors(folder / "model.safetensors", weights, _description(shapes, languages, kind, True))
    write_atomically(folder / "vocabulary.model", (members[0] / "vocabulary.model").read_bytes())
    config = read_json(members[0] / "config.json") | {"format": _ENSEMBLE_FORMAT, "corpus": corpus}
    config.pop("model", None)
    config |= {"tokenizer": kind, "members": [shape.model_dump() for shape in shapes]}
    write_json(folder / "config.json", config)


def save_half_copy(source: Path, folder: Path) -> None:
    """Write a copy of the model folder `source` whose weights are in fp16, and so take half the space."""
    load_model(source)  # A folder that is damaged, or is no model's, is reported here.
    weights, description = load_tensors(source / "model.safetensors")
    halves = {name: tensor.half() for name, tensor in weights.items()}
    for name, tensor in halves.items():
        if not tensor.isfinite().all():
            raise InputError(f"{source} cannot be stored in fp16: the values of {name} are too large.")
    folder.mkdir(parents=True, exist_ok=True)
    save_tensors(folder / "model.safetensors", halves, description)
    stored_search.save(folder, stored_search.load(source))
    for name in ("vocabulary.model", "training.json", "log.csv", "config.json"):
        if (source / name).exists():
            copy_atomically(source / name, folder / name)


def _description(
    shapes: list[ModelSettings], languages: list[str], tokenizer: Tokenizer, is_ensemble: bool = False
) -> dict[str, Any]:
    """What the checksummed weights file repeats of config.json.

    Loading can then detect damage to config.json even if the weights' shapes still fit.
    """
    changed = [shape.changed() for shape in shapes]
    models = {"members": changed} if is_ensemble else {"model": changed[0]}
    return {**models, "languages": languages, **_named(tokenizer)}


def load_models(folders: Sequence[Path]) -> StoredModel:
    """Load one folder, or several as an ensemble. The substitutes and the search are the first one's."""
    first, *others = map(load_model, folders)
    for folder, other in zip(folders[1:], others, strict=True):
        if difference := _difference(first, other):
            raise InputError(f"{folders[0]} and {folder} cannot be an ensemble: they have different {difference}.")
    return replace(first, members=[member for stored in (first, *others) for member in stored.members])


def _difference(first: StoredModel, other: StoredModel) -> str | None:
    if first.vocabulary.pieces() != other.vocabulary.pieces():
        return "vocabularies. Models share one if they have the same corpus and `data` settings"
    if first.tokenizer.languages != other.tokenizer.languages:
        return "languages"
    if replace(first.tokenizer, substitutes={}) != replace(other.tokenizer, substitutes={}):
        return "tokenizers"
    if (first.members[0].settings.positions == "words") != (other.members[0].settings.positions == "words"):
        return "kinds of positions"
    return None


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
    if version not in (_MOSES_FORMAT, _PARSER_FORMAT, _NAMED_TOKENIZER_FORMAT):
        check_format(path, version, _ENSEMBLE_FORMAT)
    for needed in (vocabulary_path, folder / "model.safetensors"):
        if not needed.is_file():
            raise InputError(f"{needed} is missing. Copy the whole model folder.")
    if sha256(vocabulary_path) != expected:
        raise InputError(f"{vocabulary_path} is damaged: it does not match the checksum in config.json.")
    is_ensemble = version == _ENSEMBLE_FORMAT
    is_parser = version == _PARSER_FORMAT or (is_ensemble and config.get("target_language") == TREE_SIDES[1])
    trees = TreeVocabulary(vocabulary_path) if is_parser else None
    vocabulary = trees or Vocabulary(vocabulary_path)
    weights, described = load_tensors(folder / "model.safetensors")
    search = stored_search.load(folder)
    try:
        shapes = [ModelSettings(**values) for values in (config["members"] if is_ensemble else [config["model"]])]
        languages = [config["source_language"], config["target_language"]]
        tokenizer: Tokenizer = config["tokenizer"] if version >= _NAMED_TOKENIZER_FORMAT else "moses"
        description = _description(shapes, languages, tokenizer, is_ensemble)
        # `described` is empty if the weights file has no metadata, which is allowed.
        if tokenizer not in get_args(Tokenizer) or (described and described != description):
            raise ValueError
        with torch.random.fork_rng(devices=[]):  # Leave the caller's random numbers as they were.
            members = [
                architectures.build(shape, len(vocabulary), trees.outputs if trees else None) for shape in shapes
            ]
        whole = torch.nn.ModuleList(members) if is_ensemble else members[0]
        whole.eval().load_state_dict(weights)
        seen = config.get("source_characters") or characters_by_vocabulary(vocabulary.pieces(), languages[0])
        lowercase = config.get("lowercase_and_tokenize", False)
        model_tokenizer = ModelTokenizer(
            tokenizer, (languages[0], languages[1]), lowercase, substitutes_for_unseen(set(seen))
        )
        return StoredModel(members, vocabulary, model_tokenizer, search)
    except (ValueError, KeyError, TypeError, RuntimeError):
        raise InputError(f"{path} does not describe the weights beside it.") from None
