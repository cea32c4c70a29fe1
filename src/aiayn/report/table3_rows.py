"""The contents of a row of Table 3, for both the report and the screen."""

from typing import Any

from aiayn.config.suite import Run
from aiayn.pipeline.graph import Graph
from aiayn.pipeline.outcomes import Outcome


def settings(run: Run) -> dict[str, Any]:
    """The settings in which two of Table 3's rows can differ.

    Averaging settings are left out, as the table uses none.
    """
    train = run.train.model_dump(exclude={"average_last", "checkpoint_every"})
    return run.model.model_dump() | train | run.search.model_dump(exclude={"precision"})


def row(graph: Graph, run: str, last: Outcome) -> dict[str, Any]:
    """One row of Table 3. Every figure is for the last checkpoint, on the dev set."""
    own, base = (settings(graph.runs[name]) for name in (run, next(iter(graph.table3))))
    return {
        "run": run,
        "differs_in": " ".join(f"{key}={value}" for key, value in own.items() if value != base[key]),
        "perplexity": last.training["dev_perplexity"],
        **{key: last.scores["dev"][key] for key in ("sacrebleu", "paper_bleu") if key in last.scores["dev"]},
        "parameters": last.training["parameters"],
    }
