"""What made a result: the commit, the system and the libraries."""

import json
import platform
import subprocess
from contextlib import suppress
from importlib import metadata
from pathlib import Path

from aiayn.files import PACKAGE


def commit(folder: Path = Path()) -> str | None:
    """The git commit of the repository that contains `folder`, if any.

    It ends in -dirty if a tracked file is edited.
    """
    with suppress(OSError):
        command = ["git", "describe", "--always", "--dirty", "--abbrev=40", "--exclude=*"]
        return subprocess.run(command, cwd=folder, capture_output=True, text=True, check=False).stdout.strip() or None
    return None


def _own_commit() -> str | None:
    """aiayn's own commit: that of the checkout, or the one that pip installed from a git URL."""
    if (PACKAGE.parents[1] / ".git").exists():
        return commit(PACKAGE)
    with suppress(metadata.PackageNotFoundError, KeyError):
        return json.loads(metadata.distribution("aiayn").read_text("direct_url.json") or "{}")["vcs_info"]["commit_id"]
    return None


def versions(*names: str) -> dict[str, str]:
    """The versions of those packages that are installed. On a GPU node, aiayn itself may only be on PYTHONPATH."""
    found = {}
    for name in names:
        with suppress(metadata.PackageNotFoundError):
            found[name] = metadata.version(name)
    return found


def surroundings() -> dict[str, object]:
    """The commits, system and library versions. This is published, so it must not name a path, a user or a host."""
    return {
        "commit": commit(),
        "aiayn_commit": _own_commit(),
        "system": f"{platform.system()} {platform.machine()}",
        "versions": {"python": platform.python_version()}
        | versions("aiayn", "numpy", "sacremoses", "sentencepiece", "safetensors"),
    }
