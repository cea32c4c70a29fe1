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
from aiayn.files import TENSORS_FORMAT, check_format, write_atomically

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
    # All metadata goes under one key, because safetensors writes several keys in random order.
    write_atomically(path, safetensors.torch.save(tensors, {"aiayn": json.dumps(header)}))


def load_tensors(path: Path) -> tuple[Tensors, dict[str, Any]]:
    try:
        with safetensors.safe_open(path, "pt") as file:
            header = json.loads(file.metadata()["aiayn"])
            check_format(path, header["format"], TENSORS_FORMAT)
            tensors = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
        # The checksum does not cover the dtype.
        is_fp32 = all(tensor.dtype == torch.float32 for tensor in tensors.values())
        if is_fp32 and _checksum(tensors, header["info"]) == header["sha256"]:
            return tensors, header["info"]
    except (safetensors.SafetensorError, json.JSONDecodeError, KeyError, TypeError):
        pass
    raise InputError(f"{path} is damaged: it does not match its checksum.")
