"""The parsers' scores, laid out for metrics.json, for table4.csv and for the screen."""

from collections.abc import Iterable
from typing import Any

from aiayn.pipeline.layout import Layout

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


def metrics(scores: dict[str, Any]) -> dict[str, float]:
    """The figures of the constrained search, then those of the free one."""
    constrained, free = scores["constrained"], scores["free"]
    return {
        **{key: constrained[key] for key in ("f1", "precision", "recall", "matched", "gold", "predicted", "sentences")},
        **{f"f1_words_{lengths}": row["f1"] for lengths, row in constrained["by_length"].items()},
        **{f"free_{key}": free[key] for key in ("f1", "precision", "recall", "repaired")},
    }


def _note(layout: Layout, run: str, results: Results) -> str:
    if "added" not in results:
        return ""
    name, added = layout.runs[run].corpus, results["added"]
    bank = layout.suite.treebanks[name]
    if bank.agreement and name not in layout.suite.local_files:
        parsed = added["kept"] + added.get("disagreed", 0)
        origin = f"on which two seeds of {bank.agreement.run} agree, of {parsed:,} parsed from {bank.agreement.corpus}"
    else:
        origin = "that you supplied"
    return f"Not the paper's data: {bank.adds_to} and {added['kept']:,} machine-parsed trees {origin}."


def baseline(layout: Layout, run: str, finished: Iterable[str]) -> str | None:
    """For a parser with added machine-parsed trees, the finished parser that was trained on the gold trees only."""
    adds_to = layout.suite.treebanks[layout.runs[run].corpus].adds_to
    return next((other for other in finished if layout.runs[other].corpus == adds_to), None)


def rows(layout: Layout, finished: dict[str, Results]) -> list[dict[str, Any]]:
    """A row for each finished parser and search, and one for each parser that waits for its treebank."""
    table: list[dict[str, Any]] = []
    for run in layout.suite.in_table("table4"):
        if run in layout.waiting:
            table.append({"run": run, "note": layout.waiting[run]})
        results = finished.get(run)
        if not results:
            continue
        gold = finished.get(baseline(layout, run, finished) or "")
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
                "note": _note(layout, run, results),
            }
            for search, test in results["test"].items()
        ]
    return table
