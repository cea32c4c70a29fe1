"""What has come of each run. One that is missing or stale has a state, and no figures."""

import json
from dataclasses import dataclass, field
from typing import Any

from aiayn import provenance
from aiayn.pipeline import stamps
from aiayn.pipeline.graph import Graph

DONE = "done"
_STALE = {
    "settings-changed": "stale: settings changed",
    "input-changed": "stale: inputs changed",
    "files-damaged": "stale: files damaged",
}


@dataclass(frozen=True)
class Outcome:
    state: str
    scores: dict[str, Any] = field(default_factory=dict)  # scores.json
    training: dict[str, Any] = field(default_factory=dict)  # training.json

    def __bool__(self) -> bool:
        return self.state == DONE


def _training(graph: Graph, name: str) -> dict[str, Any]:
    return dict(json.loads((graph.stages["average", name].folder / "training.json").read_bytes()))


def outcome(graph: Graph, name: str) -> Outcome:
    """`name` is a run, or RUN/last."""
    if name in graph.waiting:
        return Outcome("missing: no treebank")
    *_, score = stages = graph.outputs(name)
    reasons = list(map(stamps.why_stale, stages))
    if stale := next((_STALE[reason] for reason in reasons if reason in _STALE), None):
        return Outcome(stale)
    if any(reasons):
        return Outcome("missing: not trained" if reasons[0] else "missing: not scored")
    return Outcome(DONE, json.loads((score.folder / "scores.json").read_bytes()), _training(graph, name))


def finished(graph: Graph) -> dict[str, Outcome]:
    return {run: found for run in graph.runs if (found := outcome(graph, run))}


def by_other_code(graph: Graph) -> list[str]:
    """The runs whose model fits the settings, but was trained by code that has since been edited."""
    trained = [run for run in graph.runs if not stamps.why_stale(graph.stages["average", run])]
    return [
        run for run in trained if any(provenance.is_other_code(s["code"]) for s in _training(graph, run)["sittings"])
    ]


def other_code_notes(graph: Graph) -> list[str]:
    return [
        f"Note: other code than today's trained {run}. To retrain: rm -r {graph.results / 'runs' / run}, and rerun."
        for run in by_other_code(graph)
    ]
