"""A suite's current scores, in metrics.json and on the screen. Stale runs are in neither."""

import json
from typing import Any

from aiayn.config import Run
from aiayn.files import write_json
from aiayn.pipeline import outcomes, table4
from aiayn.pipeline.graph import Graph
from aiayn.pipeline.outcomes import Outcome

REHEARSAL = "A rehearsal of a few updates, scored on a few lines. It shows that the runs work; the scores mean nothing."


def _scores(outcome: Outcome, split: str) -> dict[str, float]:
    if "constrained" in outcome.scores[split]:
        return table4.metrics(outcome.scores, split)
    return {key: value for key, value in outcome.scores[split].items() if key != "details"}


def table3_settings(run: Run) -> dict[str, Any]:
    """Those that can tell two of the table's rows apart. It uses no averaging."""
    train = run.train.model_dump(exclude={"average_last", "checkpoint_every"})
    return run.model.model_dump() | train | run.search.model_dump(exclude={"precision"})


def table3_row(graph: Graph, run: str, last: Outcome) -> dict[str, Any]:
    """Every figure is of the last checkpoint, on the dev set."""
    own, base = (table3_settings(graph.runs[name]) for name in (run, next(iter(graph.table3))))
    return {
        "run": run,
        "differs_in": " ".join(f"{key}={value}" for key, value in own.items() if value != base[key]),
        "perplexity": last.training["dev_perplexity"],
        **{key: last.scores["dev"][key] for key in ("sacrebleu", "paper_bleu")},
        "parameters": last.training["parameters"],
    }


def all_metrics(graph: Graph) -> dict[str, Any]:
    return {
        run: {
            "dev": _scores(outcome, "dev") | {"perplexity": outcome.training["dev_perplexity"]},
            "test": _scores(outcome, "test"),
        }
        for run, outcome in outcomes.finished(graph).items()
    }


def write_metrics(graph: Graph, *, only_add: bool = False) -> None:
    """With `only_add`, leave the file alone unless it lacks a finished run's scores."""
    metrics, path = all_metrics(graph), graph.results / "metrics.json"
    try:
        before = dict(json.loads(path.read_bytes()))
    except (FileNotFoundError, ValueError, TypeError):
        before = {}
    if (before | metrics if only_add else metrics) != before:
        write_json(path, before | metrics if only_add else metrics)


def table(graph: Graph) -> str:
    """Empty if no run is finished."""
    finished = outcomes.finished(graph)
    if not finished:
        return ""
    import pandas as pd

    def laid_out(rows: list[dict[str, Any]]) -> str:
        return pd.DataFrame(rows).to_string(index=False, float_format="{:.2f}".format) + "\n"

    lines = [f"\nSuite {graph.suite.name}. {REHEARSAL if graph.rehearsal else graph.suite.about}\n"]
    translators = {run: outcome for run, outcome in finished.items() if run not in graph.parsers}
    rows = [
        {"run": run, "set": split, **_scores(outcome, split)}
        for run, outcome in translators.items()
        for split in ("dev", "test")
        if not run.startswith("table3-")
    ]
    if rows:
        lines.append(laid_out(rows))
    lasts = {run: outcomes.outcome(graph, name) for run, name in graph.table3.items()}
    if rows := [table3_row(graph, run, last) for run, last in lasts.items() if last]:
        lines += ["Table 3: the dev set, and the last checkpoint with no averaging\n", laid_out(rows)]
    lines += table4.text(graph, {run: outcome.scores for run, outcome in finished.items()})
    if translators:
        details = next(iter(translators.values())).scores["test"]["details"]
        lines.append(f"sacreBLEU: {details['sacrebleu']['signature']}")
    lines += outcomes.other_code_notes(graph)

    folder = graph.results / "runs" / (next(iter(finished)) if len(finished) == 1 else "RUN")
    files = {"Report": graph.results / "report/index.html", "Scores": graph.results / "metrics.json"}
    files["Model"] = folder / "model"
    if translators:
        files["Translations"] = folder / "translations"
    if len(translators) < len(finished):
        files["Trees"] = folder / "trees"
    files["Training log"] = folder / "model/log.csv"
    return "\n".join([*lines, "", *(f"{what:<14}{path}" for what, path in files.items()), ""])
