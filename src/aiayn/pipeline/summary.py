"""A suite's current scores: metrics.json, Tables 3 and 4, and all for the screen. Stale runs are in none."""

import json
from typing import Any

from aiayn.files import write_atomically, write_json
from aiayn.pipeline import stamps, table4
from aiayn.pipeline.graph import Graph
from aiayn.provenance import code_digest

_REHEARSAL = (
    "A rehearsal of a few updates, scored on a few lines. It shows that the runs work; the scores mean nothing."
)


def _results(graph: Graph, name: str) -> dict[str, Any] | None:
    """A model's scores and the summary of its training, if all of its stages are current."""
    model, *_, score = stages = graph.outputs(name)
    if any(map(stamps.why_stale, stages)):
        return None
    training = json.loads((model.folder / "training.json").read_bytes())
    return dict(json.loads((score.folder / "scores.json").read_bytes()), training=training)


def _finished(graph: Graph) -> dict[str, dict[str, Any]]:
    return {run: results for run in graph.runs if (results := _results(graph, run))}


def _scores(results: dict[str, Any], split: str) -> dict[str, float]:
    if "constrained" in results[split]:
        return table4.metrics(results, split)
    return {key: value for key, value in results[split].items() if key != "details"}


def _table3(graph: Graph) -> Any:
    """A pandas table of the finished rows, or None. Every figure is of the last checkpoint, on the dev set."""
    finished = {run: results for run, name in graph.table3.items() if (results := _results(graph, name))}
    if not finished:
        return None
    import pandas as pd

    def settings(run: str) -> dict[str, Any]:
        train = graph.suite.runs[run].train.model_dump(include={"label_smoothing", "steps"})
        return graph.suite.runs[run].model.model_dump() | train

    base = settings(next(iter(graph.table3)))
    return pd.DataFrame(
        {
            "run": run,
            "differs_in": " ".join(f"{key}={value}" for key, value in settings(run).items() if value != base[key]),
            "perplexity": results["training"]["dev_perplexity"],
            **{key: results["dev"][key] for key in ("sacrebleu", "paper_bleu")},
            "parameters": results["training"]["parameters"],
        }
        for run, results in finished.items()
    )


def _table4(graph: Graph) -> Any:
    if not (rows := table4.rows(graph, _finished(graph))):
        return None
    import pandas as pd

    return pd.DataFrame(rows, dtype=object)  # Or counts beside an empty cell become floats.


def write_metrics(graph: Graph, *, only_add: bool = False) -> None:
    """With `only_add`, leave the files alone unless they lack a finished run's scores."""
    metrics = {
        run: {
            "dev": _scores(results, "dev") | {"perplexity": results["training"]["dev_perplexity"]},
            "test": _scores(results, "test"),
        }
        for run, results in _finished(graph).items()
    }
    path = graph.results / "metrics.json"
    try:
        before = dict(json.loads(path.read_bytes()))
    except (FileNotFoundError, ValueError, TypeError):
        before = {}
    if (before | metrics if only_add else metrics) != before:
        write_json(path, before | metrics if only_add else metrics)

    for name, make in (("table3.csv", _table3), ("table4.csv", _table4)):
        path = graph.results / "report" / name
        if only_add and (path.exists() or not metrics):
            continue
        if (frame := make(graph)) is None:
            path.unlink(missing_ok=True)
        else:
            path.parent.mkdir(parents=True, exist_ok=True)
            write_atomically(path, frame.to_csv(index=False).encode())


def table(graph: Graph) -> str:
    """Empty if no run is finished."""
    finished = _finished(graph)
    if not finished:
        return ""
    import pandas as pd

    lines = [f"\nSuite {graph.suite.name}. {_REHEARSAL if graph.rehearsal else graph.suite.about}\n"]
    files = {"Scores": graph.results / "metrics.json"}
    translators = {run: results for run, results in finished.items() if run not in graph.parsers}
    rows = [
        {"run": run, "set": split, **_scores(results, split)}
        for run, results in translators.items()
        for split in ("dev", "test")
        if not run.startswith("table3-")
    ]
    if rows:
        lines.append(pd.DataFrame(rows).to_string(index=False, float_format="{:.2f}".format) + "\n")
    if (table3 := _table3(graph)) is not None:
        lines.append("Table 3: the dev set, and the last checkpoint with no averaging\n")
        lines.append(table3.to_string(index=False, float_format="{:.2f}".format) + "\n")
        files["Table 3"] = graph.results / "report" / "table3.csv"
    if parsing := table4.text(graph, finished):
        lines += parsing
        files["Table 4"] = graph.results / "report" / "table4.csv"
    if translators:
        lines.append(f"sacreBLEU: {next(iter(translators.values()))['test']['details']['sacrebleu']['signature']}")
    today = code_digest()
    for run, results in finished.items():
        if any(sitting["code"] != today for sitting in results["training"]["sittings"]):
            folder = graph.results / "runs" / run
            lines.append(f"Note: other code than today's trained {run}. To retrain: rm -r {folder}, and rerun.")
    folder = graph.results / "runs" / (next(iter(finished)) if len(finished) == 1 else "RUN")
    files["Model"] = folder / "model"
    if translators:
        files["Translations"] = folder / "translations"
    if len(translators) < len(finished):
        files["Trees"] = folder / "trees"
    files["Training log"] = folder / "model/log.csv"
    return "\n".join([*lines, "", *(f"{what:<14}{path}" for what, path in files.items()), ""])
