"""Scores translations with every metric that applies to them."""

from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np

from aiayn.data.language_codes import base_language
from aiayn.data.lines import blocks
from aiayn.metrics import METRICS, metric_class
from aiayn.metrics.metric import Line, Statistics

_CHUNK = 500  # Lines that are scored at a time. The n-grams of a line take about 60 kB.


class Scored(NamedTuple):
    scores: dict[str, Any]  # By metric. The key "details" holds signatures, n-gram precisions and lengths.
    statistics: dict[str, Statistics]  # By metric, if they were asked for.


def _without_blank_references(line: Line) -> Line:
    """A blank beside another reference is no reference. With its length of 0, it would cancel the brevity penalty."""
    output, *references = line
    return (output, *([reference for reference in references if reference.strip()] or [""]))


def score(
    lines: Iterable[Line],
    language: str,
    *,
    tokenized: bool = False,
    keys: Iterable[str] = METRICS,
    keep_statistics: bool = False,
) -> Scored:
    """If `tokenized`, the text is scored as it stands. Without `keep_statistics`, any amount of it fits in memory."""
    metrics = {key: metric_class(key)(base_language(language), tokenized) for key in keys}
    metrics = {key: metric for key, metric in metrics.items() if metric.applies()}
    totals: dict[str, Any] = dict.fromkeys(metrics, 0)
    statistics: dict[str, Statistics] = {key: [] for key in metrics if keep_statistics}
    details: dict[str, Any] = {"lines": 0, "empty_outputs": 0} | ({"tokenized": True} if tokenized else {})
    reference_counts = set()
    for chunk in blocks(map(_without_blank_references, lines), _CHUNK):
        reference_counts |= {len(line) - 1 for line in chunk}
        details["lines"] += len(chunk)
        details["empty_outputs"] += sum(not line[0] for line in chunk)
        for key, metric in metrics.items():
            rows = metric.statistics(chunk)
            totals[key] += np.sum(rows, axis=0)
            if keep_statistics:
                statistics[key] += rows

    references = reference_counts.pop() if len(reference_counts) == 1 else -1
    scores = {}
    for key, metric in metrics.items() if details["lines"] else ():
        scores[key] = round(metric.from_statistics(totals[key].tolist()), 4)
        details[key] = metric.details(totals[key].tolist(), references)
    return Scored(scores | {"details": details}, statistics)
