"""Files of tensors that carry their own checksum: checkpoints, training states and models."""

import hashlib
import json
from pathlib import Path
from typing import Any

import safetensors
import safetensors.torch
import torch
from torch import Tensor

from aiayn.errors import InputError
from aiayn.files import TENSORS_FORMAT, check_format, replacing

Tensors = dict[str, Tensor]
# A file with fp16 tensors has a format of its own, so that a release which cannot read it asks for an upgrade.
_HALF_FORMAT = 2


def _checksum(tensors: Tensors, info: dict[str, Any]) -> str:
    digest = hashlib.sha256(json.dumps(info, sort_keys=True).encode())
    for name in sorted(tensors):
        digest.update(name.encode())
        digest.update(tensors[name].numpy().data)
    return digest.hexdigest()


def save_tensors(path: Path, tensors: Tensors, info: dict[str, Any] | None = None) -> None:
    """safetensors loads damaged bytes without complaint, so the file carries its own checksum."""
    tensors, info = {name: tensor.detach().cpu().contiguous() for name, tensor in tensors.items()}, info or {}
    has_halves = any(tensor.dtype == torch.float16 for tensor in tensors.values())
    header = {
        "format": _HALF_FORMAT if has_halves else TENSORS_FORMAT,
        "sha256": _checksum(tensors, info),
        "info": info,
    }
    with replacing(path) as partial:
        partial.touch()
        usual_mode = partial.stat().st_mode
        try:
            # Unlike `save`, this lets other threads run. All metadata goes under one key, because safetensors writes
            # several keys in random order.
            safetensors.torch.save_file(tensors, partial, {"aiayn": json.dumps(header)})
        except safetensors.SafetensorError as error:
            raise InputError(f"{path} could not be written. {error}") from None
        partial.chmod(usual_mode)  # safetensors makes a file that only its owner can read.


def load_tensors(path: Path) -> tuple[Tensors, dict[str, Any]]:
    """The tensors in fp32, even if they are stored in fp16, and the file's `info`."""
    try:
        with safetensors.safe_open(path, "pt") as file:
            header = json.loads(file.metadata()["aiayn"])
            if header["format"] != TENSORS_FORMAT:
                check_format(path, header["format"], _HALF_FORMAT)
            tensors = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
        # The checksum does not cover the dtype.
        are_floats = all(tensor.dtype in (torch.float32, torch.float16) for tensor in tensors.values())
        if are_floats and _checksum(tensors, header["info"]) == header["sha256"]:
            return {name: tensor.float() for name, tensor in tensors.items()}, header["info"]
    except (safetensors.SafetensorError, json.JSONDecodeError, KeyError, TypeError):
        pass
    raise InputError(f"{path} is damaged: it does not match its checksum.")
