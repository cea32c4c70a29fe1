"""Checkpoint averaging (section 6.1)."""

from pathlib import Path

from aiayn.models.tensor_files import Tensors, load_tensors


def average(paths: list[Path]) -> Tensors:
    total: Tensors = {}
    for path in paths:
        for name, tensor in load_tensors(path)[0].items():
            total[name] = tensor.double() + total.get(name, 0)
    return {name: (tensor / len(paths)).float() for name, tensor in total.items()}
