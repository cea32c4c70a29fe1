"""File locks that the system releases when their holder dies, so that nothing ever has to be unlocked by hand."""

from contextlib import ExitStack
from pathlib import Path

import filelock

from aiayn import progress
from aiayn.errors import InputError


def try_lock(path: Path) -> ExitStack | None:
    """Take the lock and return a context that releases it, or return None if it is already held."""
    path.parent.mkdir(parents=True, exist_ok=True)
    path.touch()  # A full disk or a read-only folder fails here, with its own message.
    held = ExitStack()
    try:
        held.enter_context(filelock.FileLock(path, blocking=False, thread_local=False, preserve_lock_file=True))
    except filelock.Timeout:
        return None
    except OSError as error:
        raise InputError(
            f"The file system of {path.parent} cannot lock files ({error.strerror}). Work in a folder on another, "
            "or ask for this one to be mounted with locking (on Lustre, the `flock` option)."
        ) from None
    return held


def say_waiting(what: object) -> None:
    progress.say(f"An earlier job is still writing {what}. Waiting for it to end.")


def wait_for_lock(path: Path, what: object) -> ExitStack:
    """Take the lock, waiting if needed.

    It may be held by a job that is still running after its Snakemake was killed.
    """
    held = try_lock(path)
    if held is None:
        say_waiting(what)
        held = ExitStack()
        held.enter_context(filelock.FileLock(path, poll_interval=0.5, thread_local=False, preserve_lock_file=True))
    return held


def is_held(path: Path) -> bool:
    if not path.exists():
        return False
    held = try_lock(path)
    if held:
        held.close()
    return held is None
