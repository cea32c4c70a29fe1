"""The parsers' scores, laid out for metrics.json, for table4.csv and for the screen."""

from typing import Any

from aiayn.pipeline.graph import Graph

Results = dict[str, Any]  # A run's scores.json.
COLUMNS = (
    "run",
    "search",
    "dev_f1",
    "test_f1",
    "change",
    "test_sentences",
    "repaired",
    "training_trees",
    "added_trees",
    "note",
)


def metrics(results: Results, split: str) -> dict[str, float]:
    """The figures of the constrained search, then those of the free one."""
    constrained, free = results[split]["constrained"], results[split]["free"]
    return {
        **{key: constrained[key] for key in ("f1", "precision", "recall", "matched", "gold", "predicted", "sentences")},
        **{f"f1_words_{lengths}": row["f1"] for lengths, row in constrained["by_length"].items()},
        **{f"free_{key}": free[key] for key in ("f1", "precision", "recall", "repaired")},
    }


def _note(graph: Graph, run: str, results: Results) -> str:
    if "added" not in results:
        return ""
    name, added = graph.runs[run].corpus, results["added"]
    bank = graph.suite.treebanks[name]
    if bank.agreement and name not in graph.suite.supplied:
        parsed = added["kept"] + added.get("disagreed", 0)
        origin = f"on which two seeds of {bank.agreement.run} agree, of {parsed:,} parsed from {bank.agreement.corpus}"
    else:
        origin = "that you supplied"
    return f"Not the paper's data: {bank.adds_to} and {added['kept']:,} machine-parsed trees {origin}."


def baseline(graph: Graph, run: str, finished: dict[str, Results]) -> str | None:
    """The parser of the gold trees alone, for one that adds to them."""
    adds_to = graph.suite.treebanks[graph.runs[run].corpus].adds_to
    return next((other for other in finished if graph.runs[other].corpus == adds_to), None)


def rows(graph: Graph, finished: dict[str, Results]) -> list[dict[str, Any]]:
    """A row for each finished parser and search, and one for each parser that waits for its treebank."""
    table: list[dict[str, Any]] = []
    for run in graph.parsers:
        if run in graph.waiting:
            table.append({"run": run, "note": graph.waiting[run]})
        if not (results := finished.get(run)):
            continue
        gold = finished.get(baseline(graph, run, finished) or "")
        table += [
            {
                "run": run,
                "search": search,
                "dev_f1": results["dev"][search]["f1"],
                "test_f1": test["f1"],
                "change": round(test["f1"] - gold["test"][search]["f1"], 4) if gold else None,
                "test_sentences": test["sentences"],
                "repaired": test["repaired"],
                "training_trees": results["training_trees"],
                "added_trees": results.get("added", {"kept": 0})["kept"],
                "note": _note(graph, run, results),
            }
            for search, test in results["test"].items()
        ]
    return table


def text(graph: Graph, finished: dict[str, Results]) -> list[str]:
    import pandas as pd

    table, lines = rows(graph, finished), []
    if scored := [row for row in table if "search" in row]:
        frame = pd.DataFrame(scored).drop(columns="note").astype({"change": float})
        by_length = {
            f"{run}, {search}": {lengths: row["f1"] for lengths, row in test["by_length"].items()}
            for run in graph.parsers
            for search, test in finished.get(run, {"test": {}})["test"].items()
        }
        lines += [
            "Table 4: labelled bracket F1 on sentences of all lengths\n",
            frame.to_string(index=False, float_format="{:.2f}".format, na_rep="") + "\n",
            "Test F1 by the sentence's words\n",
            pd.DataFrame(by_length).T.to_string(float_format="{:.2f}".format, na_rep="") + "\n",
        ]
    notes = dict.fromkeys(f"Table 4, {row['run']}: {row['note']}" for row in table if row["note"])
    return [*lines, *notes, *[""] * bool(notes)]
