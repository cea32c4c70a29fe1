"""A digest of the code that decides a run's weights.

Editing that code retrains nothing: days of work may be at stake. A run records the digest, and
the table of scores says when it is no longer the current one.
"""

import ast
import hashlib
from pathlib import Path

_TRAINING_CODE = ("model.py", "kernels.py", "objective.py", "step.py", "train.py", "data/batches.py")


def code_digest(package: Path = Path(__file__).parent) -> str:
    """Comments, docstrings and layout do not count."""
    digest = hashlib.sha256()
    for name in _TRAINING_CODE:
        tree = ast.parse((package / name).read_bytes())
        for node in ast.walk(tree):
            if isinstance(node, ast.Module | ast.ClassDef | ast.FunctionDef) and ast.get_docstring(node) is not None:
                del node.body[0]
        digest.update(ast.unparse(tree).encode())
    return digest.hexdigest()[:16]
