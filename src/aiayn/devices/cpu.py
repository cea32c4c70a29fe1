"""How torch uses the CPU: its threads, and its pages of memory. This imports torch only when it is needed."""

import os
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from typing import TypeVar

_Task = TypeVar("_Task")
_Result = TypeVar("_Result")


def configure_torch() -> None:
    """Set the variables that torch reads when it is imported. This is for commands: it affects the whole process."""
    # Every operation waits for all of its threads. If another program has taken the core of one of them, the others
    # spin for milliseconds, on cores where that thread could have run. So they are told to sleep much sooner.
    if "OMP_WAIT_POLICY" not in os.environ:
        os.environ.setdefault("GOMP_SPINCOUNT", "1000")  # For GNU's OpenMP, which torch uses on Linux.
        os.environ.setdefault("KMP_BLOCKTIME", "0")  # For LLVM's, on macOS.
    if Path("/sys/kernel/mm/transparent_hugepage").exists():
        os.environ.setdefault("THP_MEM_ALLOC_ENABLE", "1")  # Large tensors get large pages, which are faster to read.


def cores() -> int:
    """Those that this process may use."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


@contextmanager
def using_threads(threads: int) -> Iterator[None]:
    import torch

    before = torch.get_num_threads()
    if threads == before:
        yield
        return
    torch.set_num_threads(threads)
    try:
        yield
    finally:
        torch.set_num_threads(before)


def side_by_side(work: Callable[[_Task], _Result], tasks: Sequence[_Task], workers: int) -> Iterator[_Result]:
    """Like `map`, but up to `workers` tasks run at once, and torch's threads are divided among them.

    That is faster than dividing each operation among the threads, as they need not wait for each other.
    """
    import torch

    threads, workers = torch.get_num_threads(), min(workers, len(tasks))
    if workers <= 1:
        yield from map(work, tasks)
        return

    def take_own_share() -> None:
        torch.get_num_threads()  # A thread's first call resets its number to the process's.
        torch.set_num_threads(max(1, threads // workers))

    pool = ThreadPoolExecutor(workers, initializer=take_own_share)
    try:
        yield from pool.map(work, tasks)
    finally:
        pool.shutdown(cancel_futures=True)
        torch.set_num_threads(threads)  # The workers have also changed the number that new threads start with.
