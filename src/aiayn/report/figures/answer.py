"""The picture that a report opens with: each effect and its interval, grouped by verdict.

Effects have different units, so each row has a scale of its own. All rows share the place of zero.
"""

from itertools import accumulate, groupby
from typing import NamedTuple

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch, Rectangle

from aiayn.report.answer import Line
from aiayn.report.figures.style import COLOURS, GREY, INK, RULE
from aiayn.report.tables.table import effect
from aiayn.results.verdicts import NOT_SEEN

_COLOURS = dict.fromkeys(("holds", "better"), COLOURS[0]) | dict.fromkeys(("fails", NOT_SEEN, "worse"), COLOURS[1])
_COLOURS["same"] = COLOURS[2]
_CLAIMED = "#e4eef6"
_LONGEST_NAME = 38
# In inches.
_ROW, _HEADING, _LEGEND_ROW = 0.235, 0.42, 0.26


class Layout(NamedTuple):
    """The widths of a column's parts, in inches."""

    name: float
    plot: float
    number: float  # Zero leaves the numbers to the table below the picture.
    columns: int
    legend_columns: int


WIDE = Layout(name=2.6, plot=1.4, number=1.25, columns=2, legend_columns=4)
NARROW = Layout(name=2.55, plot=1.1, number=0, columns=1, legend_columns=2)  # For a phone.


def _height(lines: list[Line]) -> float:
    return _ROW * len(lines) + _HEADING * len({line.outcome for line in lines})


def _in_columns(lines: list[Line], columns: int) -> list[list[Line]]:
    """Split the lines between two groups, where that makes the columns most nearly equal."""
    ends = list(accumulate(len(list(group)) for _, group in groupby(lines, lambda line: line.outcome)))
    if columns == 1 or len(lines) < 8:
        return [lines]
    if len(ends) == 1:
        ends = [(len(lines) + 1) // 2]
    end = min(ends, key=lambda end: max(_height(lines[:end]), _height(lines[end:])))
    return [lines[:end], lines[end:]]


def _shortened(name: str) -> str:
    """The start of a long name has the run, and its end has the set. So the middle is left out."""
    half = _LONGEST_NAME // 2
    return name if len(name) <= _LONGEST_NAME else f"{name[:half]}…{name[1 - half :]}"


def _row(axes: Axes, line: Line, left: float, y: float, layout: Layout) -> None:
    colour, half = _COLOURS.get(line.outcome, GREY), layout.plot / 2
    zero = left + layout.name + half
    reach = 1.12 * max(map(abs, [line.effect, *(line.interval or ()), line.paper_effect or 0, 2 * line.margin]))

    def x(value: float) -> float:
        return zero + half * value / reach

    axes.text(left, y, _shortened(line.name), va="center")
    if line.claimed:
        ends = {"higher": (0, reach), "lower": (-reach, 0), "no difference": (-line.margin, line.margin)}
        start, end = map(x, ends[line.claimed])
        axes.add_patch(Rectangle((start, y - 0.42 * _ROW), end - start, 0.84 * _ROW, color=_CLAIMED, linewidth=0))
    axes.plot([zero - half, zero + half], [y, y], color=RULE, linewidth=0.6)
    axes.plot([zero, zero], [y - _ROW / 2, y + _ROW / 2], color=INK, linewidth=0.7)
    if line.interval:
        style = "-" if line.covers_seeds else ":"
        axes.plot([x(end) for end in line.interval], [y, y], color=colour, linewidth=2, linestyle=style)
    if line.paper_effect is not None:
        axes.plot(x(line.paper_effect), y, "D", color=INK, markerfacecolor="white", markersize=4.5)
    axes.plot(x(line.effect), y, "o", color=colour, markersize=5.5)
    if layout.number:
        axes.text(zero + half + 0.08, y, effect(line.effect, line.unit), va="center", color=GREY, size=8)


def _legend(lines: list[Line]) -> list[Line2D | Patch]:
    keys: list[Line2D | Patch] = [Line2D([], [], color=GREY, marker="o", linewidth=2, label="Here, with its interval")]
    if any(line.interval and not line.covers_seeds for line in lines):
        keys.append(Line2D([], [], color=GREY, linestyle=":", linewidth=2, label="One seed only"))
    if any(line.paper_effect is not None for line in lines):
        keys.append(Line2D([], [], color=INK, marker="D", markerfacecolor="white", linestyle="", label="In the paper"))
    if any(line.claimed for line in lines):
        keys.append(Patch(color=_CLAIMED, label="Where the claim puts it"))
    return keys


def draw(lines: list[Line], layout: Layout) -> Figure:
    columns, keys = _in_columns(lines, layout.columns), _legend(lines)
    column_width = layout.name + layout.plot + layout.number
    legend_columns = layout.legend_columns if len(columns) > 1 else 2
    legend_height = _LEGEND_ROW * len(keys[::legend_columns])
    width, height = column_width * len(columns) + 0.1, max(map(_height, columns)) + legend_height + 0.1
    figure = Figure((width, height))
    axes = figure.add_axes((0, 0, 1, 1), xlim=(0, width), ylim=(height, 0))
    axes.set_axis_off()
    for number, column in enumerate(columns):
        left, y = 0.03 + number * column_width, 0.0
        for outcome, group in groupby(column, lambda line: line.outcome):
            heading = f"{outcome.capitalize()}: {sum(line.outcome == outcome for line in lines)}"
            y += _HEADING
            axes.text(left, y - 0.08, heading, color=_COLOURS.get(outcome, GREY), weight="bold", size=11)
            for line in group:
                _row(axes, line, left, y + _ROW / 2, layout)
                y += _ROW
    figure.legend(handles=keys, loc="lower left", ncols=legend_columns, borderpad=0.1)
    return figure
