"""Table 3 as a figure, and the learning curves."""

import io
import warnings
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import matplotlib.style
import pandas as pd
from matplotlib import font_manager
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.rcsetup import cycler
from matplotlib.ticker import EngFormatter, LogLocator, MaxNLocator, NullLocator

from aiayn.report import seeds, table3_rows
from aiayn.report.paper import BASE
from aiayn.report.results import Results
from aiayn.report.tables import Row

INK, GREY, RULE = "#1f2328", "#6a737d", "#e3e6ea"
# Okabe and Ito's colours, which colour-blind readers can tell apart; a darker yellow for a white page.
COLOURS = ["#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#8c7b00", "#4d4d4d"]
_FINDINGS = {"better": COLOURS[0], "worse": COLOURS[1], "same": COLOURS[2], "unclear": GREY}
_GROUPS = {"a": "A: heads", "b": "B: key size", "c": "C: model size", "d": "D: regularization", "e": "E: positions"}
_STYLE: dict[Any, Any] = {
    "font.size": 9,
    "font.sans-serif": ["DejaVu Sans", "Verdana", "Arial"],
    "text.parse_math": False,  # Do not treat $ in a sentence as the start of a formula.
    "text.color": INK,
    "axes.titlesize": 10,
    "axes.titlelocation": "left",
    "axes.edgecolor": GREY,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.axisbelow": True,
    "axes.prop_cycle": cycler(color=COLOURS),
    "figure.constrained_layout.h_pad": 0.08,
    "figure.constrained_layout.w_pad": 0.08,
    "grid.color": RULE,
    "lines.linewidth": 1.4,
    "legend.frameon": False,
    "legend.fontsize": 8,
    "savefig.dpi": 150,
    "svg.fonttype": "none",  # Keep text as text, so that the viewer's fonts can draw any script.
    "svg.hashsalt": "aiayn",  # The same figure gives the same bytes.
}


@contextmanager
def style() -> Iterator[None]:
    """Apply our plot style, overriding the user's matplotlibrc. Both drawing and saving need it."""
    with matplotlib.style.context(["default", _STYLE]):
        yield


def svg(figure: Figure) -> bytes:
    file = io.BytesIO()
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        figure.savefig(file, format="svg", metadata=dict.fromkeys(("Date", "Creator", "Format", "Type")))
    return file.getvalue()


def lacking_glyphs(text: str) -> str:
    drawn = font_manager.get_font(font_manager.findfont("DejaVu Sans")).get_charmap()
    return "".join(dict.fromkeys(character for character in text if ord(character) not in drawn))


def table3(rows: list[Row]) -> Figure:
    """Plot our changes in BLEU from base next to the paper's, each on its own scale."""
    rows = [row for row in rows if row["name"] and row["run"] != BASE and not row["seed_of"]]
    figure = Figure((10, 1.1 + 0.3 * len(rows)), layout="constrained")
    ours, theirs = figure.subplots(1, 2, width_ratios=(3, 2), gridspec_kw={"wspace": 0.06})
    for y, row in enumerate(rows):
        if "change" in row:
            colour = _FINDINGS[row["finding"]]
            has_one_seed = row["fewest_seeds"] == 1
            ends = [row["change_low"], row["change_high"]]
            ours.plot(ends, [y, y], color=colour, linewidth=2, linestyle=":" if has_one_seed else "-")
            face, key = ("white", "one seed only") if has_one_seed else (colour, row["finding"])
            ours.plot(row["change"], y, "o", color=colour, markerfacecolor=face, label=key)
        else:
            why = "not compared" if row["sacrebleu"] is not None else row["state"]
            label = ours.text(0, y, why, transform=ours.get_yaxis_transform(), va="center", color=GREY, style="italic")
            label.set_backgroundcolor("white")
        if row.get("published_change") is not None:
            theirs.plot(row["published_change"], y, "D", color=INK, markersize=5)
    ours.set_yticks(range(len(rows)), [row["name"] for row in rows])
    theirs.set_yticks(range(len(rows)), [row.get("published_name", "") for row in rows])
    ours.set(title="This suite", xlabel="Change in sacreBLEU, with its interval")
    theirs.set(title="The paper, on newstest2013", xlabel="Change in BLEU")
    for axes in (ours, theirs):
        axes.set_ylim(len(rows) - 0.5, -0.5)
        axes.axvline(0, color=INK, linewidth=0.8)
        axes.grid(axis="y")
        axes.tick_params(left=False)
        axes.spines["left"].set_visible(False)
    handles, labels = ours.get_legend_handles_labels()
    keys = dict(sorted(zip(labels, handles, strict=True), key=lambda key: key[0]))
    ours.legend(keys.values(), keys, loc="lower right", bbox_to_anchor=(1, 1), ncols=5, borderaxespad=0.2)
    return figure


def _curves(axes: Axes, logs: dict[str, pd.DataFrame], column: str) -> None:
    for run, log in logs.items():
        points = log[["step", column]].dropna()
        axes.plot(points.step, points[column], label=run, marker="o" if len(points) < 8 else "", markersize=3)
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


def curves(results: Results) -> Figure | None:
    """Plot the learning curves, with one column of panels for each dev set."""
    layout, groups = results.layout, defaultdict[str, dict[str, pd.DataFrame]](dict)
    further_seeds = seeds.further(layout)
    for run, log in results.logs.items():
        if layout.runs[run].table != "table3" and run not in further_seeds:
            groups[layout.evaluations[run].references.name][run] = log
    if not groups:
        return None
    figure = Figure((max(3.4 * len(groups), 6), 5), layout="constrained")
    grid = figure.subplots(2, len(groups), squeeze=False, sharex="col")
    for (corpus, logs), (top, bottom) in zip(groups.items(), grid.T, strict=True):
        _curves(top, logs, "loss")
        _curves(bottom, logs, "dev_perplexity")
        top.set_title(corpus)
        top.legend()
        bottom.set_xlabel("Updates")
    grid[0, 0].set_ylabel("Training loss")
    grid[1, 0].set_ylabel("Dev perplexity")
    return figure


def table3_curves(results: Results) -> Figure | None:
    """Plot dev perplexity, with one panel for each of Table 3's groups. The base model is in every panel."""
    layout, groups = results.layout, defaultdict[str, dict[str, pd.DataFrame]](dict)
    repeats = seeds.repeats(layout, last=True)
    for run, log in results.logs.items():
        if layout.runs[run].table == "table3" and run in layout.table3 and run not in repeats:
            group = _GROUPS.get(run.removeprefix("table3-").rstrip("0123456789"), "Other variants")
            name = table3_rows.name_of_run(layout, run)
            groups[group][run if name in groups[group] else name] = log
    if not groups:
        return None
    base = {"base": results.logs[BASE]} if BASE in results.logs else {}
    columns, lines = min(len(groups), 3), (len(groups) + 2) // 3
    figure = Figure((max(3.4 * columns, 6), 2.7 * lines), layout="constrained")
    for index, (title, logs) in enumerate(groups.items()):
        axes = figure.add_subplot(lines, columns, index + 1)
        _curves(axes, base | logs, "dev_perplexity")
        axes.set(title=title, xlabel="Updates", ylabel="" if index % 3 else "Dev perplexity")
        axes.legend()
    return figure
