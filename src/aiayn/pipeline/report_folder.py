"""The report's folder, and whether it still tells the truth. aiayn/report/ makes what goes into it."""

import hashlib
import json
from pathlib import Path

from aiayn.files import sha256, write_atomically, write_json
from aiayn.pipeline import outcomes, stamps
from aiayn.pipeline.graph import Graph

_VERSION = 1  # Raise it when the report should be made anew from the same results.


def path(graph: Graph) -> Path:
    return graph.results / "report"


def fingerprint(graph: Graph) -> str:
    """Stands for all that the report shows."""
    shown = (stage for stage in graph.stages.values() if stage.rule not in ("download", "train"))
    states = [(str(s.folder), s.recipe, stamps.why_stale(s), stamps.digest(s.folder)) for s in shown]
    facts = [_VERSION, graph.suite.about, graph.waiting, outcomes.by_other_code(graph), states]
    facts += [graph.suite.baselines, graph.suite.seeds]
    return hashlib.sha256(json.dumps(facts).encode()).hexdigest()


def is_current(graph: Graph) -> bool:
    folder = path(graph)
    stamp = stamps.read(folder)
    return stamp.get("made_from") == fingerprint(graph) and all(
        (folder / name).is_file() and sha256(folder / name) == digest for name, digest in stamp["files"].items()
    )


def write(folder: Path, made_from: str, files: dict[str, bytes]) -> None:
    """Files that an earlier report had and this one has not are removed. The user's own stay."""
    outdated = stamps.read(folder).get("files", {}).keys() - files.keys()
    for old in list(folder.rglob("*")):
        if old.relative_to(folder).as_posix() in outdated:
            old.unlink()
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        write_atomically(folder / name, content)
    digests = {name: hashlib.sha256(content).hexdigest() for name, content in files.items()}
    write_json(folder / stamps.STAMP, {"format": 1, "made_from": made_from, "files": digests})
