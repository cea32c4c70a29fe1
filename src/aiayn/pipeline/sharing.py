"""Keeping text that may not be shared out of DVC, by listing its folders in .dvcignore."""

from pathlib import Path

from aiayn.files import write_atomically
from aiayn.pipeline.layout import Layout

_DVCIGNORE = Path(".dvcignore")
_HEADING = "# Text that may not be shared. aiayn keeps this list; `share: true` on a treebank takes it off."


def update_dvcignore(layout: Layout) -> None:
    """Update .dvcignore, even where DVC is not in use yet, since `dvc init` keeps an existing file."""
    before = _DVCIGNORE.read_bytes().splitlines() if _DVCIGNORE.exists() else []
    heading = _HEADING.encode()
    start = before.index(heading) + 1 if heading in before else len(before)
    patterns = {f"/{folder.as_posix()}/".encode(): output.may_be_shared for folder, output in layout.outputs.items()}
    listed = [line for line in before[start:] if not patterns.get(line, False)]
    added = [pattern for pattern, shared in patterns.items() if not shared and pattern not in before]
    after = [*before[:start], *([heading] if added and heading not in before else []), *listed, *added]
    if after != before:
        write_atomically(_DVCIGNORE, b"".join(line + b"\n" for line in after))
