"""Weights on disk: checked tensor files, their average (section 6.1), and the model folder."""

import hashlib
import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import safetensors
import safetensors.torch
import torch
from torch import Tensor

from aiayn.catalog import TREE_SIDES
from aiayn.data.bpe import Vocabulary
from aiayn.data.symbols import TreeVocabulary
from aiayn.errors import InputError
from aiayn.files import TENSORS_FORMAT, check_format, sha256, write_atomically, write_json
from aiayn.model import Transformer
from aiayn.settings import ModelSettings

_TRANSLATOR_FORMAT, _PARSER_FORMAT = 1, 2  # A release that knows no parsers must not take one for a translator.
Tensors = dict[str, Tensor]


def _checksum(tensors: Tensors, info: dict[str, Any]) -> str:
    digest = hashlib.sha256(json.dumps(info, sort_keys=True).encode())
    for name in sorted(tensors):
        digest.update(name.encode())
        digest.update(tensors[name].numpy().data)
    return digest.hexdigest()


def save_tensors(path: Path, tensors: Tensors, info: dict[str, Any] | None = None) -> None:
    """safetensors loads damaged bytes without complaint, so the file carries its own checksum."""
    tensors, info = {name: tensor.detach().cpu().contiguous() for name, tensor in tensors.items()}, info or {}
    header = {"format": TENSORS_FORMAT, "sha256": _checksum(tensors, info), "info": info}
    # One key, because safetensors writes several in random order.
    write_atomically(path, safetensors.torch.save(tensors, {"aiayn": json.dumps(header)}))


def load_tensors(path: Path) -> tuple[Tensors, dict[str, Any]]:
    try:
        with safetensors.safe_open(path, "pt") as file:
            header = json.loads(file.metadata()["aiayn"])
            check_format(path, header["format"], TENSORS_FORMAT)
            tensors = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
        is_fp32 = all(tensor.dtype == torch.float32 for tensor in tensors.values())  # The checksum is of bytes alone.
        if is_fp32 and _checksum(tensors, header["info"]) == header["sha256"]:
            return tensors, header["info"]
    except (safetensors.SafetensorError, json.JSONDecodeError, KeyError, TypeError):
        pass
    raise InputError(f"{path} is damaged: it does not match its checksum.")


def average(paths: list[Path]) -> Tensors:
    total: Tensors = {}
    for path in paths:
        for name, tensor in load_tensors(path)[0].items():
            total[name] = tensor.double() + total.get(name, 0)
    return {name: (tensor / len(paths)).float() for name, tensor in total.items()}


@dataclass(frozen=True)
class StoredModel:
    model: Transformer
    vocabulary: Vocabulary
    source_language: str
    target_language: str


def save_model(
    folder: Path, weights: Tensors, vocabulary: Path, settings: ModelSettings, languages: tuple[str, str], corpus: str
) -> None:
    # Some damage to config.json leaves it fitting the weights' shapes. These go under their checksum.
    save_tensors(folder / "model.safetensors", weights, {"model": settings.changed(), "languages": list(languages)})
    write_atomically(folder / "vocabulary.model", vocabulary.read_bytes())
    config = {
        "format": _PARSER_FORMAT if languages == TREE_SIDES else _TRANSLATOR_FORMAT,
        "corpus": corpus,
        "source_language": languages[0],
        "target_language": languages[1],
        "model": settings.model_dump(),
        "vocabulary_sha256": sha256(vocabulary),
    }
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
    if version != _TRANSLATOR_FORMAT:
        check_format(path, version, _PARSER_FORMAT)
    for needed in (vocabulary_path, folder / "model.safetensors"):
        if not needed.is_file():
            raise InputError(f"{needed} is missing. Copy the whole model folder.")
    if sha256(vocabulary_path) != expected:
        raise InputError(f"{vocabulary_path} is damaged: it does not match the checksum in config.json.")
    trees = TreeVocabulary(vocabulary_path) if version == _PARSER_FORMAT else None
    vocabulary = trees or Vocabulary(vocabulary_path)
    weights, described = load_tensors(folder / "model.safetensors")
    try:
        settings, languages = ModelSettings(**config["model"]), [config["source_language"], config["target_language"]]
        if described and described != {"model": settings.changed(), "languages": languages}:  # Older models have none.
            raise ValueError
        with torch.random.fork_rng(devices=[]):  # Leave the caller's random numbers as they were.
            model = Transformer(settings, len(vocabulary), trees.outputs if trees else None)
        model.load_state_dict(weights)
        return StoredModel(model.eval(), vocabulary, *languages)
    except (ValueError, KeyError, TypeError, RuntimeError):
        raise InputError(f"{path} does not describe the weights beside it.") from None
