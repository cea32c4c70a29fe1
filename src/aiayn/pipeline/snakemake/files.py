"""Fixes two things that would make Snakemake refuse a job: read-only result files, and files dated in the future."""

import os
import time
from collections.abc import Iterable
from pathlib import Path

from aiayn.files import copy_atomically
from aiayn.pipeline.stage import AnyStage


def make_writable(paths: Iterable[Path]) -> bool:
    """Replace each read-only file, such as a hard link into DVC's cache, by a copy. Returns whether there was one."""
    protected = [path for path in paths if path.is_file() and not path.is_symlink() and not os.access(path, os.W_OK)]
    for path in protected:
        copy_atomically(path, path)
    return bool(protected)


def bring_back_future_dates(stages: Iterable[AnyStage]) -> None:
    """Reset modification times that are in the future, as after a copy from a machine whose clock is ahead.

    Snakemake fails a job whose input is newer than its output.
    """
    now = time.time()
    for stage in stages:
        for path in (stage.folder, *stage.folder.iterdir()) if stage.folder.is_dir() else ():
            if path.lstat().st_mtime > now:
                os.utime(path, follow_symlinks=False)
