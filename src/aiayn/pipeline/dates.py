"""Makes files' dates mean what Snakemake takes them to mean, after any copy or checkout.

Snakemake reruns a job whose input is newer than its output, and fails one whose input is dated in the future.
"""

import os
import time
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from aiayn.pipeline import job_files
from aiayn.pipeline.layout import Output
from aiayn.pipeline.stamps import STAMP, Stamps, joined

_FOLDERS_DATE = ".snakemake_timestamp"  # Snakemake dates a folder by this file, if it is there.
_MOST_PASSES = 10


def _date(path: Path) -> int:
    return path.lstat().st_mtime_ns


def _set(path: Path, date: int) -> bool:
    """Returns whether the date has changed."""
    if _date(path) != date:
        with suppress(OSError):  # The folder may be read-only.
            os.utime(path, ns=(date, date), follow_symlinks=False)
            return True
    return False


def restore(outputs: Iterable[Output], stamps: Stamps) -> None:
    """Date each output no earlier than what it came from, and nothing in the future."""
    files: dict[Path, list[Path]] = {}  # By folder. One of the user's files stands for itself.
    sources: dict[Path, list[Path]] = {}
    for output in outputs:
        folder, own = output.folder, output.settings.own_files()
        files |= {path: [path] for path in own if path not in files and path.exists()}
        if stamp := stamps.of(folder):
            paths = (joined(folder, name) for name in (*stamp.files, STAMP, _FOLDERS_DATE))
            files[folder] = [path for path in paths if path.exists()]
            files[folder] += job_files.of(folder).glob("benchmark*")  # Snakemake counts it as an output.
            sources[folder] = [*(joined(folder, name) for name in stamp.sources), *own]
    for path in (path for paths in files.values() for path in paths):
        if _date(path) > time.time_ns():
            _set(path, time.time_ns() - 10**9)

    def newest(folder: Path) -> int:
        return max(max(_date(path), path.stat().st_mtime_ns) for path in files[folder])  # A link has two dates.

    # A folder has more sources than any of its sources has, so they come first. More passes are needed only where DVC
    # has hard-linked equal files, which then share a date.
    for _ in range(_MOST_PASSES):
        dates, has_changed = {folder: newest(folder) for folder in files}, False
        for folder in sorted(sources, key=lambda folder: len(sources[folder])):
            earliest = max((dates.get(source, 0) for source in sources[folder]), default=0)
            for path in files[folder]:
                has_changed |= _set(path, max(_date(path), earliest))
            dates[folder] = max(dates[folder], earliest)
            if not (folder / _FOLDERS_DATE).exists():
                _set(folder, dates[folder])
        if not has_changed:
            return
