"""Tables and durations as plain text, for the screen."""

import io
import math
import re
from collections.abc import Collection, Mapping, Sequence

from rich.console import Console
from rich.table import Table
from rich.text import Text


def is_number(text: str) -> bool:
    """Whether a cell is a figure, perhaps with its unit, interval or mark of significance. A checksum is none."""
    return bool(re.fullmatch(r"[-+]?\d([-+\d.,:%M ±*\[\]]|e[-+]|to )*", text)) and not re.fullmatch(r"\d{12,}", text)


def table(rows: Sequence[Sequence[str]], headings: Sequence[str] = (), right: Collection[int] = ()) -> str:
    """Format aligned columns. `right` has the indices of the right-aligned ones. No cell is ever cut or wrapped."""
    grid = Table(box=None, pad_edge=False, show_header=bool(headings))
    for number in range(max(map(len, [headings, *rows]))):
        grid.add_column(Text(headings[number] if headings else ""), justify="right" if number in right else "left")
    for row in rows:
        grid.add_row(*map(Text, row))
    output = io.StringIO()
    Console(file=output, width=10_000, color_system=None).print(grid)
    return "\n".join(line.rstrip() for line in output.getvalue().splitlines())


def table_of(records: Sequence[Mapping[str, object]]) -> str:
    """A column for each key. Numbers are aligned on the right, and fractions have two decimals."""

    def cell(value: object) -> str:
        if value is None:
            return ""
        return f"{value:.2f}" if isinstance(value, float) else str(value)

    keys = list(dict.fromkeys(key for record in records for key in record))
    numeric = [n for n, key in enumerate(keys) if any(isinstance(record.get(key), int | float) for record in records)]
    return table([[cell(record.get(key)) for key in keys] for record in records], keys, numeric)


def duration(seconds: float) -> str:
    if seconds < 100:
        return f"{math.ceil(seconds)} s"
    if seconds < 100 * 60:
        return f"{seconds / 60:.0f} min"
    return f"{seconds / 3600:,.1f} h"
