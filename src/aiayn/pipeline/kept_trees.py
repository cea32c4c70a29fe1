"""Keeps the trees on which two parsers agreed, in results/SUITE/kept/RUN/TREEBANK-K/. They can take days to make.

A copy is restored when the same models are to parse the same text with the same settings again.
"""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from aiayn.files import digest_of, link_or_copy
from aiayn.pipeline import kept, stamps
from aiayn.pipeline.stage import STAMP
from aiayn.pipeline.stamps import Stamp


def key_of(version: int, settings: dict[str, Any], made_from: Mapping[str, str | None]) -> str:
    return digest_of([version, settings, made_from])[:12]


def folder_name(stamp: Stamp) -> str:
    return f"{key_of(stamp.version, stamp.settings, stamp.made_from)}-{stamp.digest[:6]}"


def keep(root: Path, folder: Path) -> None:
    """Keep a copy of a stage's folder, if it is finished."""
    stamp = stamps.read(folder)
    if not stamp or (root / folder_name(stamp)).exists() or stamp.damaged_files(folder):
        return
    partial = kept.partial_folder(root)
    for name in (*stamp.files, STAMP):
        link_or_copy(folder / name, partial / name)
    partial.rename(root / folder_name(stamp))


def restore(root: Path, key: str, folder: Path) -> Stamp | None:
    """Fill a stage's folder from the latest undamaged copy with this key. Returns the copy's stamp, if there is one."""
    for path in sorted(root.glob(f"{key}-*/{STAMP}"), key=lambda path: -path.stat().st_mtime):
        stamp = stamps.read(path.parent)
        if stamp and not stamp.damaged_files(path.parent):
            for name in stamp.files:
                link_or_copy(path.parent / name, folder / name)
            return stamp
    return None
