"""The learning curves."""

from collections import defaultdict

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter, LogLocator, MaxNLocator, NullLocator

from aiayn.models.architectures import ARCHITECTURES
from aiayn.results import comparisons, variants
from aiayn.results.frame import Results, Selection
from aiayn.results.paper import BASE

_ROWS = {"a": "A: heads", "b": "B: key size", "c": "C: model size", "d": "D: regularization", "e": "E: positions"}


def _logged(results: Results) -> list[str]:
    """The first seeds that have a log."""
    return [run for run in results.curves.run.unique() if run in results.groups]


def _plot(axes: Axes, results: Results, runs: dict[str, str], column: str) -> None:
    """`runs` has each run under its label."""
    for label, run in runs.items():
        points = results.curve(run, column)
        axes.plot(points.step, points[column], label=label, marker="o" if len(points) < 8 else "", markersize=3)
    axes.set_xlim(left=0)
    axes.xaxis.set(
        major_locator=MaxNLocator(5, integer=True, steps=(1, 2, 5, 10)), major_formatter=EngFormatter(sep="")
    )
    axes.grid(axis="y")
    low, high = axes.dataLim.intervaly
    if column == "dev_perplexity" and high > 4 * low > 0:
        axes.set_yscale("log")
        ticks = LogLocator(subs=(1, 2, 5) if high < 1000 * low else (1,))
        axes.yaxis.set(major_locator=ticks, minor_locator=NullLocator(), major_formatter="{x:,.0f}")


def learning(results: Results) -> Figure | None:
    """The loss and the dev perplexity, with one column of panels for each corpus."""
    panels = defaultdict[str, dict[str, str]](dict)
    for run in _logged(results):
        if results.suite.runs[run].table != "table3":
            panels[results.model(run).corpus][run] = run
    if not panels:
        return None
    figure = Figure((max(3.4 * len(panels), 6), 5), layout="constrained")
    grid = figure.subplots(2, len(panels), squeeze=False, sharex="col")
    for (corpus, runs), (top, bottom) in zip(panels.items(), grid.T, strict=True):
        _plot(top, results, runs, "loss")
        _plot(bottom, results, runs, "dev_perplexity")
        top.set_title(corpus)
        top.legend()
        bottom.set_xlabel("Updates")
    grid[0, 0].set_ylabel("Training loss")
    grid[1, 0].set_ylabel("Dev perplexity")
    return figure


def of_table3(results: Results) -> Figure | None:
    """Dev perplexity, with one panel for each of Table 3's groups of rows. The base model is in every panel."""
    runs, logged, panels = results.suite.runs, _logged(results), defaultdict[str, dict[str, str]](dict)
    for run in logged:
        if runs[run].table == "table3":
            panel = panels[_ROWS.get(run.removeprefix("table3-").rstrip("0123456789"), "Other variants")]
            base = runs[results.facts.table3[0]]
            name = variants.name(run, variants.changes(runs[run], base), base.model)
            panel[run if name in panel else name] = run
    if not panels:
        return None
    columns, lines = min(len(panels), 3), (len(panels) + 2) // 3
    figure = Figure((max(3.4 * columns, 6), 2.7 * lines), layout="constrained")
    for index, (title, panel) in enumerate(panels.items()):
        axes = figure.add_subplot(lines, columns, index + 1)
        _plot(axes, results, ({"base": BASE} if BASE in logged else {}) | panel, "dev_perplexity")
        axes.set(title=title, xlabel="Updates", ylabel="" if index % 3 else "Dev perplexity")
        axes.legend()
    return figure


def with_dev_bleu(results: Results) -> list[str]:
    """The finished runs that logged dev BLEU, on the same dev set as the first of them. The rivals come first."""
    logged = [run for run in _logged(results) if not results.curve(run, "dev_bleu").empty]
    logged.sort(key=lambda run: run not in comparisons.rivals(results))
    sentences = {run: results.seeds(run, Selection("dev")).references.iloc[0] for run in logged}
    return [run for run in logged if sentences[run] == sentences[logged[0]]]


def dev_bleu(results: Results) -> Figure | None:
    """Dev BLEU against the operations and against the time that training had taken."""
    curves = {run: results.curve(run, "dev_bleu") for run in with_dev_bleu(results)}
    if not curves:
        return None
    figure = Figure((10, 3.8), layout="constrained")
    by_flops, by_time = figure.subplots(1, 2, sharey=True)
    longest = max(points.seconds.max() for points in curves.values())
    unit, seconds = ("hours", 3600) if longest > 7200 else ("minutes", 60) if longest > 120 else ("seconds", 1)
    for run, points in curves.items():
        label = f"{ARCHITECTURES[results.suite.runs[run].model.architecture].title} ({run})"
        by_flops.plot(points.flops, points.dev_bleu, marker="o", markersize=3, label=label)
        by_time.plot(points.seconds / seconds, points.dev_bleu, marker="o", markersize=3)
    by_flops.set(xlabel="Training operations", ylabel="Dev BLEU, greedy")
    by_flops.xaxis.set(major_locator=MaxNLocator(5), major_formatter=EngFormatter(unit="FLOP"))
    by_time.set(xlabel=f"Training time, {unit}")
    for axes in (by_flops, by_time):
        axes.set_xlim(left=0)
        axes.grid(axis="y")
    figure.legend(loc="outside lower center", ncols=4)
    return figure
