"""Staleness. A finished stage leaves stamp.json in its folder; file dates count for nothing."""

import hashlib
import json
from pathlib import Path
from typing import Any

from aiayn import provenance
from aiayn.files import check_format, sha256, write_json
from aiayn.pipeline.graph import RULES, Stage

STAMP = "stamp.json"
_FORMAT = 1
_QUICK_BYTES = 4_000_000  # Files up to this size are always read and checked. Larger ones go by their size.


def write(folder: Path, rule: str, recipe: str, settings: dict[str, Any], inputs: dict[str, Path]) -> None:
    # People open the log in a spreadsheet and save it, which must not cost them a run.
    paths = [path for path in sorted(folder.glob("[!.]*")) if path.is_file() and path.name not in (STAMP, "log.csv")]
    files = {path.name: {"bytes": path.stat().st_size, "sha256": sha256(path)} for path in paths}
    stamp = {
        "format": _FORMAT,
        "rule": rule,
        "version": RULES[rule][1],
        "recipe": recipe,
        "settings": settings,
        "made_from": {name: digest(upstream) for name, upstream in inputs.items()},
        "files": files,
        "digest": hashlib.sha256(json.dumps(files).encode()).hexdigest(),
    }
    write_json(folder / STAMP, stamp | ({"commit": provenance.commit()} if rule == "score" else {}))


def read(folder: Path) -> dict[str, Any]:
    """The folder's stamp. Empty if there is none, or if it cannot be read."""
    try:
        stamp = dict(json.loads((folder / STAMP).read_bytes()))
        version = stamp["format"]
    except (FileNotFoundError, ValueError, TypeError, KeyError):
        return {}
    check_format(folder / STAMP, version, _FORMAT)
    return stamp


def digest(folder: Path) -> str | None:
    """Stands for the content of the folder's files."""
    return read(folder).get("digest")


def why_stale(stage: Stage, verify: bool = False) -> str | None:
    """None if the stage's folder holds what it would make now. With `verify`, large files are read too."""
    stamp = read(stage.folder)
    if not stamp:
        return "unfinished"
    if not {"recipe", "made_from", "files", "digest"} <= stamp.keys():
        return "files-damaged"
    if stamp["recipe"] != stage.recipe:
        return "settings-changed"
    for name, facts in stamp["files"].items():
        if stage.only is not None and name not in stage.only:
            continue
        path = stage.folder / name
        if not path.is_file() or path.stat().st_size != facts.get("bytes"):
            return "files-damaged"
        if (verify or facts["bytes"] <= _QUICK_BYTES) and sha256(path) != facts.get("sha256"):
            return "files-damaged"
    for name, upstream in stage.inputs.items():
        # An input may be absent, as when downloads are deleted. It may not be another than was used.
        found = read(upstream.folder)
        if found.get("recipe") == upstream.recipe and found.get("digest") != stamp["made_from"].get(name):
            return "input-changed"
    return None
