"""The contents of a row of Table 3, for both the report and the screen."""

from typing import Any

from aiayn.config.settings import ModelSettings
from aiayn.config.suite import Run
from aiayn.pipeline.layout import Layout
from aiayn.pipeline.outcomes import Outcome

_MODELS = {"en-de-base": "base", "en-de-big": "big"}


def settings(run: Run) -> dict[str, Any]:
    """The settings in which two of Table 3's rows can differ.

    Averaging settings are left out, as the table uses none.
    """
    train = run.train.model_dump(exclude={"average_last", "checkpoint_every"})
    return run.model.model_dump() | train | run.search.model_dump(exclude={"precision"})


def _changes(layout: Layout, run: str) -> dict[str, Any]:
    own, base = (settings(layout.runs[each]) for each in (run, layout.table3[0]))
    return {key: value for key, value in own.items() if value != base[key]}


def name(run: str, changes: dict[str, Any], base: ModelSettings) -> str:
    """A few words for a row, from the settings that it changes. Failing that, the name of its run."""
    if run in _MODELS:
        return _MODELS[run]
    if changes.keys() & {"h", "d_model"} and changes.get("d_k") == changes.get("d_v"):
        # The size of a head follows from their number and from the width, and so goes without saying.
        changes = {key: value for key, value in changes.items() if key not in ("d_k", "d_v")}
    match list(changes.items()):
        case [("h", heads)]:
            return "one head" if heads == 1 else f"{heads} heads"
        case [("d_k", size)]:
            return f"{'smaller' if size < base.d_k else 'larger'} keys ({size})"
        case [("N", layers)]:
            return "one layer" if layers == 1 else f"{layers} layers"
        case [("d_model", width)]:
            return f"{'narrower' if width < base.d_model else 'wider'} ({width})"
        case [("d_ff", width)]:
            return f"{'narrower' if width < base.d_ff else 'wider'} feed-forward ({width})"
        case [("dropout", rate)]:
            return f"dropout {rate}" if rate else "no dropout"
        case [("label_smoothing", rate)]:
            return f"smoothing {rate}" if rate else "no smoothing"
        case [("positions", kind)]:
            return f"{kind} positions"
        case [("seed", seed)]:
            return f"base, seed {seed}"
    return run


def name_of_run(layout: Layout, run: str) -> str:
    return name(run, _changes(layout, run), layout.runs[layout.table3[0]].model)


def row(layout: Layout, run: str, last: Outcome) -> dict[str, Any]:
    """One row of Table 3. Every figure is for the last checkpoint of the first seed, on the dev set."""
    return {
        "run": run,
        "name": name_of_run(layout, run),
        "differs_in": " ".join(f"{key}={value}" for key, value in _changes(layout, run).items()),
        "perplexity": last.training["dev_perplexity"],
        **{key: last.scores["dev"][key] for key in ("sacrebleu", "paper_bleu") if key in last.scores["dev"]},
        "parameters": last.training["parameters"],
    }
