"""Writing the report's folder, and checking whether it is up to date."""

import hashlib
from pathlib import Path
from typing import TypedDict, cast

from aiayn.files import digest_of, read_json, sha256, write_atomically, write_json
from aiayn.pipeline.layout import Layout
from aiayn.pipeline.outcomes import Outcomes
from aiayn.pipeline.stamps import STAMP

ANSWER = "answer.txt"  # What the report opens with, as plain text for the screen.
_PACKAGE = Path(__file__).parents[1]


class _Stamp(TypedDict, total=False):
    made_from: str
    files: dict[str, str]  # The checksum of each.


def path(layout: Layout) -> Path:
    return layout.results / "report"


def fingerprint(outcomes: Outcomes) -> str:
    """A hash of everything that the report shows, and of the code that builds it."""
    layout, stamps, shown = outcomes.layout, outcomes.stamps, []
    for output in layout.outputs.values():
        if output.step not in ("download", "train"):
            stamp = stamps.of(output.folder)
            content = (stamp.digest, stamp.earlier_revisions()) if stamp else None
            shown.append((str(output.folder), output.deciding, stamps.reason(output), content, output.may_be_shared))
    code = [path for name in ("report", "results", "metrics") for path in sorted((_PACKAGE / name).rglob("*.py"))]
    code += sorted(_PACKAGE.glob("report/templates/*"))
    suite = [layout.suite.about, layout.waiting, layout.suite.baselines, layout.suite.groups]
    return digest_of([list(map(sha256, code)), suite, sorted(shown, key=lambda each: each[0])])


def _stamp(folder: Path) -> _Stamp:
    try:
        return cast(_Stamp, read_json(folder / STAMP))
    except (FileNotFoundError, ValueError, TypeError):
        return {}


def is_current(outcomes: Outcomes) -> bool:
    folder = path(outcomes.layout)
    stamp = _stamp(folder)
    return stamp.get("made_from") == fingerprint(outcomes) and all(
        (folder / name).is_file() and sha256(folder / name) == digest for name, digest in stamp["files"].items()
    )


def write(folder: Path, made_from: str, files: dict[str, bytes]) -> None:
    """Write the report. Files left over from an earlier report are removed, but the user's own files are not."""
    outdated = _stamp(folder).get("files", {}).keys() - files.keys()
    for old in list(folder.rglob("*")):
        if old.relative_to(folder).as_posix() in outdated:
            old.unlink()
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        write_atomically(folder / name, content)
    digests = {name: hashlib.sha256(content).hexdigest() for name, content in files.items()}
    write_json(folder / STAMP, {"format": 1, "made_from": made_from, "files": digests})
