"""metrics.json: the scores of every run and outside system that is finished and current."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from aiayn.config.settings import Task
from aiayn.files import read_json, write_json
from aiayn.pipeline.outcomes import Outcomes

Metrics = dict[str, dict[str, dict[str, float]]]  # By run, set and metric.


class Headline(NamedTuple):
    key: str
    title: str


HEADLINES: dict[Task, Headline] = {"translate": Headline("sacrebleu", "sacreBLEU"), "parse": Headline("f1", "F1")}
PREFIXES = {"constrained": "", "free": "free_"}  # Of the metrics of each of a parser's searches.


def of_set(scores: Mapping[str, Any]) -> dict[str, float]:
    """The figures in one set's part of a scores.json."""
    if "constrained" not in scores:
        return {key: value for key, value in scores.items() if key != "details"}
    constrained, free = scores["constrained"], scores["free"]
    return {
        **{key: constrained[key] for key in ("f1", "precision", "recall", "matched", "gold", "predicted", "sentences")},
        **{f"f1_words_{lengths}": row["f1"] for lengths, row in constrained["by_length"].items()},
        **{f"free_{key}": free[key] for key in ("f1", "precision", "recall", "repaired")},
    }


def contents(outcomes: Outcomes) -> Metrics:
    found: Metrics = {}
    for run, outcome in outcomes.finished.items():
        dev = of_set(outcome.scores["dev"]) | {"perplexity": outcome.training["dev_perplexity"]}
        found[run] = {"dev": dev, "test": of_set(outcome.scores["test"])}
        found[run] |= {test: of_set(scores) for test, scores in outcomes.named_sets(run).items()}
    for (_, system), sets in outcomes.systems.items():
        found.setdefault(system, {}).update({test: of_set(scores) for test, scores in sets.items()})
    return found


def update(outcomes: Outcomes) -> None:
    metrics, path = contents(outcomes), outcomes.layout.results / "metrics.json"
    try:
        before = read_json(path)
    except (FileNotFoundError, ValueError, TypeError):
        before = {}
    if metrics != before:
        write_json(path, metrics)
