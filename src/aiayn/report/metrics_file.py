"""metrics.json: the scores of every run and outside system that is finished and current."""

from typing import Any

from aiayn.files import read_json, write_json
from aiayn.pipeline.outcomes import Outcomes
from aiayn.report.tasks import TASKS


def contents(outcomes: Outcomes) -> dict[str, Any]:
    found: dict[str, dict[str, Any]] = {}
    for run, outcome in outcomes.finished.items():
        metrics = TASKS[outcomes.layout.runs[run].task].metrics
        dev = metrics(outcome.scores["dev"]) | {"perplexity": outcome.training["dev_perplexity"]}
        found[run] = {"dev": dev, "test": metrics(outcome.scores["test"])}
        found[run] |= {test: metrics(scores) for test, scores in outcomes.named_sets(run).items()}
    for (_, system), sets in outcomes.systems.items():
        found.setdefault(system, {}).update({test: TASKS["translate"].metrics(scores) for test, scores in sets.items()})
    return found


def update(outcomes: Outcomes) -> None:
    metrics, path = contents(outcomes), outcomes.layout.results / "metrics.json"
    try:
        before = read_json(path)
    except (FileNotFoundError, ValueError, TypeError):
        before = {}
    if metrics != before:
        write_json(path, metrics)
