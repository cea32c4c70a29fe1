"""The studies' results as tables of text, for both the report and the screen."""

from collections import defaultdict
from statistics import fmean
from typing import Any, NamedTuple

from aiayn.report.text import table

Study = dict[str, Any]  # A study.json.
Cells = list[dict[str, str]]  # A table's rows, each by heading.

# The paper's Table 1: the work per layer, and the longest path. It gives the plain convolution's path in its text.
_IN_THE_PAPER = {
    "self-attention": ("n² d", "1"),
    "restricted self-attention": ("r n d", "n / r"),
    "recurrent": ("n d²", "n"),
    "convolutional": ("k n d²", "n / k"),
    "dilated convolutional": ("k n d²", "log n / log k"),
}


class Experiment(NamedTuple):
    variable: str  # The key, in its rows, of what it varies.
    title: str


EXPERIMENTS = {
    "study-distance": Experiment("distance", "Accuracy on a dependency, by its distance"),
    "study-length": Experiment("length", "Accuracy in copying, by the length of the input"),
    "study-scaling": Experiment("d_k", "Accuracy in copying, by d_k"),
}


def _table1(study: Study) -> Cells:
    """A row for each kind of layer, with its figures at the longest length and the powers of n that they grow with."""
    longest = max(row["n"] for row in study["rows"])
    rows = []
    for row in study["rows"]:
        if row["n"] == longest:
            (work, path), exponents = _IN_THE_PAPER[row["layer"]], study["exponents"][row["layer"]]
            rows.append(
                {
                    "Layer": row["layer"],
                    "Paper's work": work,
                    f"ms at n = {longest:,}": f"{row['total_ms']:,.1f}",
                    "Time exponent": f"{exponents['total_ms']:.2f}",
                    "MB": f"{row['memory_mb']:,.1f}",
                    "Memory exponent": f"{exponents['memory_mb']:.2f}",
                    "Paper's path": path,
                    "Path": f"{row['path']:,}",
                }
            )
    return rows


def overtaking(study: Study) -> str:
    """A sentence on where recurrence becomes faster than self-attention."""
    n, lengths = study["recurrence_overtakes_at"], [row["n"] for row in study["rows"]]
    if n is None:
        found = f"Self-attention is still faster than recurrence at n = {max(lengths):,}"
    elif n == min(lengths):
        found = f"Recurrence is faster than self-attention at every length from n = {n:,}"
    else:
        found = f"Recurrence overtakes self-attention at about n = {n:,}"
    return f"{found}, with d = {study['settings']['d']:,} ({study['machine']['device']})."


def by_variant(study: Study, variable: str, measure: str = "accuracy") -> dict[str, dict[int, list[float]]]:
    """For each variant of an experiment, and each value of its variable, the figure of every seed."""
    found: dict[str, dict[int, list[float]]] = defaultdict(lambda: defaultdict(list))
    for row in study["rows"]:
        found[row["variant"]][row[variable]].append(row[measure])
    return found


def _accuracies(target: str, study: Study) -> Cells:
    """A row for each variant, with its mean accuracy over the seeds."""
    variable = EXPERIMENTS[target].variable
    return [
        {variable: variant} | {str(value): f"{fmean(seeds):.0f}%" for value, seeds in sorted(figures.items())}
        for variant, figures in by_variant(study, variable).items()
    ]


def cells(target: str, study: Study) -> Cells:
    return _table1(study) if target == "table1" else _accuracies(target, study)


def _as_text(rows: Cells) -> str:
    headings = list(rows[0])
    return table([list(row.values()) for row in rows], headings, right=range(1, len(headings)))


def text(target: str, study: Study) -> str:
    if target == "table1":
        return f"Table 1: a forward and a backward pass\n{_as_text(_table1(study))}\n{overtaking(study)}"
    return f"{EXPERIMENTS[target].title}\n{_as_text(_accuracies(target, study))}"


def table1_in_full(study: Study) -> str:
    every = [
        {
            "Layer": row["layer"],
            "n": f"{row['n']:,}",
            "Forward, ms": f"{row['forward_ms']:,.2f}",
            "Backward, ms": f"{row['backward_ms']:,.2f}",
            "Memory, MB": f"{row['memory_mb']:,.2f}",
            "Path": f"{row['path']:,}",
        }
        for row in study["rows"]
    ]
    return f"{_as_text(every)}\n\n{text('table1', study)}"
