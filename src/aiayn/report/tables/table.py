"""A table: its rows of plain numbers, which its CSV file has, and its columns of text, which every other form has."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import pandas as pd

from aiayn.pipeline.outcomes import BY_OTHER_CODE
from aiayn.report import text
from aiayn.results.comparisons import Comparison

Row = Mapping[str, Any]  # It lacks the keys for which it has no value.
Cell = Callable[[Row], str]
Columns = dict[str, Cell]  # By heading.
FLOPS = "{:.1e}"


class Absent(str):
    """Text that is shown in place of a missing number."""


class Bold(str):
    """The best figure of its column."""


class Link(str):
    """Text that leads to the section of the report with the heading `to`."""

    to: str

    def __new__(cls, text: str, to: str) -> "Link":
        link = super().__new__(cls, text)
        link.to = to
        return link


@dataclass
class Table:
    name: str  # That of its files.
    rows: list[Row]
    columns: Columns
    is_shown: Callable[[Row], bool] = lambda row: True  # The CSV file has the other rows too.
    kept_in: str = ""  # The file that has its figures, if it has none of its own.

    def __bool__(self) -> bool:
        return not self.cells.empty

    @cached_property
    def cells(self) -> pd.DataFrame:
        """The text of each cell. Empty columns are left out."""
        rows = [{key: value for key, value in row.items() if value is not None and value == value} for row in self.rows]
        cells = {heading: [cell(row) for row in rows if self.is_shown(row)] for heading, cell in self.columns.items()}
        return pd.DataFrame({heading: column for heading, column in cells.items() if any(column)}, dtype=object)

    @property
    def files(self) -> list[str]:
        return [self.kept_in] if self.kept_in else [f"{self.name}.csv", f"{self.name}.tex"]

    def is_numeric(self, heading: str) -> bool:
        figures = [cell for cell in self.cells[heading] if cell and not isinstance(cell, Absent)]
        return bool(figures) and all(map(text.is_number, figures))

    def as_text(self) -> str:
        right = [number for number, heading in enumerate(self.cells) if self.is_numeric(heading)]
        return text.table(self.cells.to_numpy().tolist(), list(self.cells), right)


def csv(frame: pd.DataFrame) -> bytes:
    """Fractions have four decimals, whole numbers have none, and zero has no sign."""

    def written(value: float) -> str:
        return f"{round(float(value), 4) + 0.0:.15g}"

    return str(frame.to_csv(index=False, lineterminator="\n", float_format=written)).encode()


def cell(key: str, pattern: str = "{}") -> Cell:
    return lambda row: pattern.format(row[key]) if key in row else ""


def count(key: str) -> Cell:
    return cell(key, "{:,.0f}")


def score(key: str) -> Cell:
    return lambda row: cell(key, "{:.2f}")(row) + cell(f"{key}_ci", " ± {:.2f}")(row)


def millions(key: str, digits: int) -> Cell:
    return lambda row: f"{row[key] / 1e6:.{digits}f}M" if row.get(key) else ""


def or_state(of: Cell) -> Cell:
    return lambda row: of(row) or Absent(row["state"])


def run(row: Row) -> str:
    return f"{row['run']} †" if row["state"] == BY_OTHER_CODE else str(row["run"])


def seed_range(row: Row) -> str:
    return f"{row['lowest']:.2f} to {row['highest']:.2f}" if row.get("seeds", 0) > 1 else ""


def signed(value: float, digits: int) -> str:
    """A number with its sign. One that rounds to zero has none."""
    return f"{value:+,.{digits}f}" if round(value, digits) else f"{0:.{digits}f}"


def amount(value: float, unit: str) -> str:
    if unit.startswith("%") and value >= 10_000:
        return "over +10,000"
    if unit.startswith("%") or unit == "points":
        return signed(value, 1 if abs(value) < 10 else 0)
    return signed(value, 2)


def effect(value: float, unit: str) -> str:
    """As in "-0.90 BLEU" and "+17% perplexity"."""
    return f"{amount(value, unit)}{unit}" if unit.startswith("%") else f"{amount(value, unit)} {unit}"


def interval(ends: Iterable[float], unit: str) -> str:
    """An end that is near zero gets more digits, since a verdict depends on its sign."""
    written = (f"{end:+.1g}" if end and not amount(end, unit).strip("0.") else amount(end, unit) for end in ends)
    return f"[{', '.join(written)}]"


def change_figures(comparison: Comparison | None) -> dict[str, object]:
    """The figures that a comparison of BLEU or F1 has in every table."""
    if not comparison:
        return {}
    difference = comparison.difference
    low, high = difference.interval
    return {
        "change": difference.value,
        "change_low": low,
        "change_high": high,
        "change_ci": (high - low) / 2,
        "p_value": comparison.p_over_sentences,
        "p_seeds": difference.p if difference.covers_seeds else None,
        "fewest_seeds": comparison.fewest_seeds,
        "finding": comparison.finding,
    }


def _change(row: Row) -> str:
    if "change" not in row:
        return ""
    return f"{signed(row['change'], 2)} {interval((row['change_low'], row['change_high']), 'BLEU')}"


def _finding(row: Row) -> str:
    return "unclear: one seed" if "change" in row and "p_seeds" not in row else cell("finding")(row)


CHANGE: Columns = {"Change": _change, "Finding": _finding}
LENGTH_RATIO: Columns = {"Length ratio": cell("length_ratio", "{:.3f}")}
