"""The tables of the studies. Their CSV files have a row for each measurement."""

from typing import NamedTuple

import pandas as pd

from aiayn.report.tables.table import Columns, Row, Table, cell, count
from aiayn.results.facts import Study

# The paper's Table 1: the work per layer, and the longest path. It gives the plain convolution's path in its text.
_IN_THE_PAPER = {
    "self-attention": ("n² d", "1"),
    "restricted self-attention": ("r n d", "n / r"),
    "recurrent": ("n d²", "n"),
    "plain recurrent": ("n d²", "n"),
    "convolutional": ("k n d²", "n / k"),
    "dilated convolutional": ("k n d²", "log n / log k"),
}


class Experiment(NamedTuple):
    variable: str  # The key, in its rows, of what it varies.
    title: str


EXPERIMENTS = {
    "study-distance": Experiment("distance", "Accuracy on a dependency, by its distance"),
    "study-length": Experiment("length", "Inputs that are copied whole, by their length"),
    "study-scaling": Experiment("d_k", "Accuracy in copying, by d_k"),
}


def layer_name(row: Row) -> str:
    return "recurrent (LSTM)" if row["layer"] == "recurrent" else str(row["layer"])


def _table1(study: Study) -> Table:
    """It shows each kind of layer at the longest length, with the powers of n that its figures grow with."""
    rows = pd.DataFrame(study.rows)
    longest, in_a_full_batch = rows.n.max(), rows.groupby("layer").full_batch_total_ms.max()
    columns: Columns = {
        "Layer": layer_name,
        "Published work": lambda row: _IN_THE_PAPER[row["layer"]][0],
        f"ms at n = {longest:,}": cell("total_ms", "{:,.1f}"),
        "ms in a full batch": lambda row: f"{in_a_full_batch[row['layer']]:,.1f}",
        "Time exponent": lambda row: f"{study.exponents[row['layer']]['total_ms']:.2f}",
        "MB": cell("memory_mb", "{:,.1f}"),
        "Memory exponent": lambda row: f"{study.exponents[row['layer']]['memory_mb']:.2f}",
        "Published path": lambda row: _IN_THE_PAPER[row["layer"]][1],
        "Path": count("path"),
    }
    return Table("table1", list(study.rows), columns, lambda row: row["n"] == longest)


def _experiment(target: str, study: Study) -> Table:
    """It shows each variant once, with its mean accuracy over the seeds."""
    variable = EXPERIMENTS[target].variable
    means = pd.DataFrame(study.rows).pivot_table(index="variant", columns=variable, values="accuracy")

    def mean_at(value: int) -> Columns:
        return {f"{variable} {value}": lambda row: f"{means[value][row['variant']]:.0f}%"}

    columns: Columns = {"Variant": cell("variant")}
    for value in means:
        columns |= mean_at(value)
    return Table(target, list(study.rows), columns, lambda row: (row[variable], row["seed"]) == (means.columns[0], 1))


def table(target: str, study: Study) -> Table:
    return _table1(study) if target == "table1" else _experiment(target, study)


def overtaking(study: Study) -> str:
    """A sentence on where an LSTM becomes faster than self-attention."""
    n, lengths = study.recurrence_overtakes_at, pd.DataFrame(study.rows).n
    if n is None:
        found = f"Self-attention is still faster than an LSTM at n = {lengths.max():,}"
    elif n == lengths.min():
        found = f"An LSTM is faster than self-attention at every length from n = {n:,}"
    else:
        found = f"An LSTM overtakes self-attention at about n = {n:,}"
    return f"{found}, with d = {study.settings['d']:,} ({study.machine['device']})."


def as_text(target: str, study: Study) -> str:
    if target == "table1":
        return f"Table 1: a forward and a backward pass\n{_table1(study).as_text()}\n{overtaking(study)}"
    return f"{EXPERIMENTS[target].title}\n{_experiment(target, study).as_text()}"


def every_length(study: Study) -> Table:
    """Table 1 in full, as `aiayn bench layers` prints it."""
    columns: Columns = {"Layer": layer_name, "n": count("n"), "Forward, ms": cell("forward_ms", "{:,.2f}")}
    columns |= {"Backward, ms": cell("backward_ms", "{:,.2f}"), "Memory, MB": cell("memory_mb", "{:,.2f}")}
    return Table("table1", list(study.rows), columns | {"Path": count("path")})
