"""What made a run: the commit, the libraries, and a digest of the code that decides its weights.

Editing that code retrains nothing: days of work may be at stake. A run records the digest, and
the plan, the table of scores and the report say when it is no longer the current one.
"""

import ast
import hashlib
import json
import platform
import subprocess
from contextlib import suppress
from functools import cache
from importlib import metadata
from pathlib import Path

_PACKAGE = Path(__file__).parent
_TRAINING_CODE = ("model.py", "kernels.py", "objective.py", "step.py", "train.py", "data/batches.py")


@cache
def code_digest(package: Path = _PACKAGE) -> str:
    """Comments, docstrings and layout do not count."""
    digest = hashlib.sha256()
    for name in _TRAINING_CODE:
        tree = ast.parse((package / name).read_bytes())
        for node in ast.walk(tree):
            if isinstance(node, ast.Module | ast.ClassDef | ast.FunctionDef) and ast.get_docstring(node) is not None:
                del node.body[0]
        digest.update(ast.unparse(tree).encode())
    return digest.hexdigest()[:16]


def is_other_code(digest: str) -> bool:
    return digest != code_digest()


def commit(folder: Path = Path()) -> str | None:
    """Of the repository around `folder`, if there is one. It ends in -dirty if a tracked file has been edited."""
    with suppress(OSError):
        command = ["git", "describe", "--always", "--dirty", "--abbrev=40", "--exclude=*"]
        return subprocess.run(command, cwd=folder, capture_output=True, text=True, check=False).stdout.strip() or None
    return None


def _own_commit() -> str | None:
    """Of a checkout, or the one that pip installed from a git address."""
    if (_PACKAGE.parents[1] / ".git").exists():
        return commit(_PACKAGE)
    with suppress(metadata.PackageNotFoundError, KeyError):
        return json.loads(metadata.distribution("aiayn").read_text("direct_url.json") or "{}")["vcs_info"]["commit_id"]
    return None


def versions(*names: str) -> dict[str, str]:
    """Of those that are installed. On a GPU node, aiayn itself may only be on the path."""
    found = {}
    for name in names:
        with suppress(metadata.PackageNotFoundError):
            found[name] = metadata.version(name)
    return found


def surroundings() -> dict[str, object]:
    """Nothing here may name a path, a user or a host: it is published with the results."""
    return {
        "code": code_digest(),
        "commit": commit(),
        "aiayn_commit": _own_commit(),
        "system": f"{platform.system()} {platform.machine()}",
        "versions": {"python": platform.python_version()}
        | versions("aiayn", "numpy", "sacremoses", "sentencepiece", "safetensors"),
    }
