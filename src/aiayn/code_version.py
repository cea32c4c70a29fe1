"""Which version of the code made a result. A version is a digest of the source files that determine that result.

Refactoring changes the digest without changing the result. So code_versions.json lists the digests that are known to
give the same results as an earlier version. scripts/code_versions.py updates that file.
"""

import ast
from functools import cache
from pathlib import Path

from aiayn.files import digest_of, read_json

PACKAGE = Path(__file__).parent
KNOWN = PACKAGE / "code_versions.json"
FIRST = "1"  # The version that is assumed when a stamp records none.


def _shape(node: object) -> object:
    """The syntax tree as plain lists, which unlike `ast.dump` are the same under every version of Python."""
    if isinstance(node, list):
        return [_shape(item) for item in node if not _is_docstring(item)]
    if isinstance(node, ast.Constant):
        return ascii(node.value)
    if isinstance(node, ast.JoinedStr):  # Some versions put empty strings between an f-string's fields.
        return [_shape(part) for part in node.values if not (isinstance(part, ast.Constant) and part.value == "")]
    if isinstance(node, ast.AST):
        return [type(node).__name__, {name: _shape(value) for name, value in ast.iter_fields(node) if value}]
    return node


def _is_docstring(node: object) -> bool:
    return isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)


@cache
def _source_digest(source: bytes) -> str:
    return digest_of(_shape(ast.parse(source)))


def digest(files: tuple[str, ...]) -> str:
    """A digest of these source files of the package. It ignores comments, docstrings and formatting."""
    return digest_of([_source_digest((PACKAGE / name).read_bytes()) for name in files])[:16]


@cache
def of(files: tuple[str, ...]) -> str:
    """The version of these source files. It is cached, so later edits do not change it within one process."""
    same_as = {entry["digest"]: entry["same_as"] for entry in read_json(KNOWN).values()}
    found = digest(files)
    return same_as.get(found, found)
