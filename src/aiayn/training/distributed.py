"""The processes that train one model together. Without torchrun, there is just one."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta

import torch
import torch.distributed as dist
from torch import Tensor

from aiayn.config.settings import MachineSettings


@contextmanager
def join(machine: MachineSettings) -> Iterator[None]:
    """Join the process group, at the address that torchrun gave."""
    on_gpu = machine.device != "cpu" and torch.cuda.is_available()
    if on_gpu:
        torch.cuda.set_device(int(os.environ["LOCAL_RANK"]))
    # Gradients are all-reduced over NCCL. Control flags, such as whether to stop, use gloo, so that they never wait for
    # a GPU.
    backend = "cpu:gloo,cuda:nccl" if on_gpu else "gloo"
    dist.init_process_group(backend, timeout=timedelta(minutes=machine.timeout_minutes))
    yield
    dist.destroy_process_group()  # This is skipped after a failure, when it could wait for a dead process.


def rank() -> int:
    return dist.get_rank() if dist.is_initialized() else 0


def size() -> int:
    return dist.get_world_size() if dist.is_initialized() else 1


def largest(*values: int) -> list[int]:
    """Each value's maximum over all processes. For a boolean, that is whether it is true in any process."""
    if size() == 1:
        return list(values)
    shared = torch.tensor(values, dtype=torch.int64)
    dist.all_reduce(shared, dist.ReduceOp.MAX)
    return shared.tolist()


def wait_for_all() -> None:
    largest(0)


def total(value: Tensor) -> float:
    shared = value.detach().cpu().clone()
    if size() > 1:
        dist.all_reduce(shared)
    return shared.item()
