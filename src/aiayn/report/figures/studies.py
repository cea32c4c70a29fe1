"""The studies' results as figures."""

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import NullLocator

from aiayn.report.figures.style import GREY
from aiayn.report.tables.studies import EXPERIMENTS, layer_name
from aiayn.results.facts import Study

_TABLE_1 = {"total_ms": "Forward and backward, ms", "memory_mb": "Memory, MB", "path": "Longest path"}
_VARIABLES = {"distance": "Distance from the subject to the verb", "length": "Length of the input", "d_k": "d_k"}


def draw(target: str, study: Study) -> Figure:
    return _table1(study) if target == "table1" else _experiment(EXPERIMENTS[target].variable, study)


def _logarithmic_x(axes: Axes, values: list[int]) -> None:
    axes.set_xscale("log")
    axes.set_xticks(values, [str(value) for value in values])
    axes.xaxis.set_minor_locator(NullLocator())


def _table1(study: Study) -> Figure:
    rows = pd.DataFrame(study.rows)
    figure = Figure((10, 3.6), layout="constrained")
    for axes, (column, title) in zip(figure.subplots(1, 3), _TABLE_1.items(), strict=True):
        for layer, own in rows.groupby("layer", sort=False):
            axes.plot(own.n, own[column], marker="o", markersize=3, label=layer_name({"layer": layer}))
        axes.set(title=title, xlabel="Sequence length n", yscale="log")
        axes.yaxis.set(major_formatter="{x:,g}", minor_locator=NullLocator())
        _logarithmic_x(axes, sorted(set(rows.n))[::-2])
        axes.grid(axis="y")
    figure.legend(*axes.get_legend_handles_labels(), loc="outside lower center", ncols=6)
    return figure


def _experiment(variable: str, study: Study) -> Figure:
    """A line for the mean over the seeds, and a dot for each seed."""
    rows, measures = pd.DataFrame(study.rows), {"accuracy": "Accuracy, %"}
    if "softmax_gradient" in rows:
        measures["softmax_gradient"] = "Gradient through the softmax, in training"
    figure = Figure((3 + 3.4 * len(measures), 3.2), layout="constrained")
    for axes, (measure, title) in zip(
        figure.subplots(1, len(measures), squeeze=False)[0], measures.items(), strict=True
    ):
        for variant, own in rows.groupby("variant", sort=False):
            [line] = axes.plot(own.groupby(variable)[measure].mean(), label=variant)
            axes.plot(own[variable], own[measure], "o", color=line.get_color(), markersize=3, alpha=0.6)
        if variable == "length":
            axes.axvline(study.settings["longest_trained"], color=GREY, linestyle=":", label="longest in training")
        else:
            _logarithmic_x(axes, sorted(set(rows[variable])))
        axes.set(title=title, xlabel=_VARIABLES[variable], ylim=(0, 104 if measure == "accuracy" else 1))
        axes.grid(axis="y")
    figure.legend(*axes.get_legend_handles_labels(), loc="outside right center")
    return figure
