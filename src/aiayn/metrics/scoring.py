"""Scores translations with every metric that applies to them."""

import multiprocessing
import signal
from collections.abc import Iterable, Iterator
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from aiayn.data.language_codes import base_language
from aiayn.data.lines import blocks
from aiayn.metrics import METRICS, metric_class
from aiayn.metrics.metric import Line, Metric, Statistics

_CHUNK = 500  # Lines that are scored at a time. The n-grams of a line take about 60 kB.
_CHUNKS_FOR_A_PROCESS = 40


class Scored(NamedTuple):
    scores: dict[str, Any]  # By metric. The key "details" holds signatures, n-gram precisions and lengths.
    statistics: dict[str, Statistics]  # By metric, if they were asked for.


def _without_blank_references(line: Line) -> Line:
    """A blank beside another reference is no reference. With its length of 0, it would cancel the brevity penalty."""
    output, *references = line
    return (output, *([reference for reference in references if reference.strip()] or [""]))


def _statistics(metrics: dict[str, Metric], lines: list[Line]) -> dict[str, Statistics]:
    return {key: metric.statistics(lines) for key, metric in metrics.items()}


def _by_chunk(
    metrics: dict[str, Metric], lines: Iterable[Line], processes: int
) -> Iterator[tuple[list[Line], dict[str, Statistics]]]:
    """Each chunk of lines, with its statistics by metric."""
    work = partial(_statistics, metrics)
    read_ahead = _CHUNKS_FOR_A_PROCESS * processes if processes > 1 else 1
    for chunks in blocks(blocks(lines, _CHUNK), read_ahead):
        workers = min(processes, len(chunks) // 2)
        if workers < 2:
            yield from zip(chunks, map(work, chunks), strict=True)
            continue
        # Ctrl-C is left to this process, which then ends the others.
        with multiprocessing.Pool(workers, signal.signal, (signal.SIGINT, signal.SIG_IGN)) as pool:
            statistics = pool.map(work, chunks, chunksize=1)
            pool.close()
            pool.join()
        yield from zip(chunks, statistics, strict=True)


def score(
    lines: Iterable[Line],
    language: str,
    *,
    tokenized: bool = False,
    keys: Iterable[str] = METRICS,
    keep_statistics: bool = False,
    processes: int = 1,
) -> Scored:
    """If `tokenized`, the text is scored as it stands. Without `keep_statistics`, any amount of it fits in memory."""
    metrics = {key: metric_class(key)(base_language(language), tokenized) for key in keys}
    metrics = {key: metric for key, metric in metrics.items() if metric.applies()}
    totals: dict[str, Any] = dict.fromkeys(metrics, 0)
    statistics: dict[str, Statistics] = {key: [] for key in metrics if keep_statistics}
    details: dict[str, Any] = {"lines": 0, "empty_outputs": 0} | ({"tokenized": True} if tokenized else {})
    reference_counts = set()
    for chunk, by_metric in _by_chunk(metrics, map(_without_blank_references, lines), processes):
        reference_counts |= {len(line) - 1 for line in chunk}
        details["lines"] += len(chunk)
        details["empty_outputs"] += sum(not line[0] for line in chunk)
        for key, rows in by_metric.items():
            totals[key] += np.sum(rows, axis=0)
            if keep_statistics:
                statistics[key] += rows

    references = reference_counts.pop() if len(reference_counts) == 1 else -1
    scores = {}
    for key, metric in metrics.items() if details["lines"] else ():
        scores[key] = round(metric.from_statistics(totals[key].tolist()), 4)
        details[key] = metric.details(totals[key].tolist(), references)
    return Scored(scores | {"details": details}, statistics)
