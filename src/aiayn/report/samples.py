"""The sentences that the report shows. Rules pick them, so that nobody has picked the best."""

import re
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from aiayn.data.lines import read_lines
from aiayn.pipeline import stamps
from aiayn.report.heads import POSSESSIVES, Attention
from aiayn.report.results import Results

_SAMPLES, _TREE_WORDS, _FIGURE_WORDS = 4, 15, 24

Attend = Callable[[Path, str], Attention]


class Examples(NamedTuple):
    """All the sentences in a report."""

    samples: dict[str, pd.DataFrame]  # By corpus.
    attention: tuple[str, Attention] | None  # With its run.
    from_corpus: bool


def from_corpus(results: Results, attend: Attend) -> Examples:
    attention = None
    if chosen := _for_attention(results):
        run, sentence = chosen
        attention = run, attend(results.graph.stages["average", run].folder, sentence)
    return Examples(_outputs(results), attention, from_corpus=True)


def runs(results: Results) -> list[str]:
    """Those whose outputs are shown."""
    return [run for run in results.finished if not run.startswith("table3-") and run not in results.graph.repeats]


def table(lines: dict[int, dict[str, str]]) -> pd.DataFrame:
    """Each line's texts, by where they are from."""
    rows = [
        {"Line": str(number) if who == "Source" else "", "From": who, "Text": text}
        for number, texts in lines.items()
        for who, text in texts.items()
    ]
    return pd.DataFrame(rows, dtype=object)


def _texts(results: Results, run: str) -> tuple[str, dict[str, Path]]:
    """The test set's name, and the files of its source, its references and the run's output."""
    stages, data = results.graph.stages, results.graph.references(run)
    if run in results.graph.parsers:
        built = stages["build_trees", run].folder
        source, reference = data.folder / "test.words", built / "test.gold.evalb"
        output = built / "test.constrained.trees"
    else:
        source, reference = (data.folder / f"test.{language}" for language in data.settings["languages"])
        output = stages["detokenize", run].folder / reference.name
    return data.name, {} if stamps.why_stale(data) else {"Source": source, "Reference": reference, run: output}


def _outputs(results: Results) -> dict[str, pd.DataFrame]:
    """For each test set whose text is here, evenly spaced lines of it."""
    files: dict[str, dict[str, Path]] = {}
    for run in runs(results):
        corpus, paths = _texts(results, run)
        files[corpus] = files.get(corpus, {}) | paths
    tables = {}
    for corpus, paths in filter(lambda item: item[1], files.items()):
        lines = list(enumerate(zip(*map(read_lines, paths.values()), strict=False), 1))  # A rehearsal decodes fewer.
        if corpus not in results.graph.suite.corpora:
            lines = [line for line in lines if 4 < len(line[1][0].split()) <= _TREE_WORDS] or lines
        chosen = lines[:: max(1, len(lines) // _SAMPLES)][:_SAMPLES]
        tables[corpus] = table({number: dict(zip(paths, texts, strict=True)) for number, texts in chosen})
    return tables


def _for_attention(results: Results) -> tuple[str, str] | None:
    """The first finished run, and the longest dev sentence that fits a figure, with a possessive if one has."""
    for run in results.finished:
        parses, data = run in results.graph.parsers, results.graph.references(run)
        if stamps.why_stale(data):
            continue
        lines = read_lines(data.folder / f"dev.{'words' if parses else data.settings['languages'][0]}")
        fitting = [line for line in lines if any(map(str.isalnum, line)) and _words(line) <= _FIGURE_WORDS]
        if fitting:
            return run, max(fitting, key=lambda line: (bool(POSSESSIVES & set(line.lower().split())), _words(line)))
    return None


def _words(line: str) -> int:
    """No fewer than Moses makes of it."""
    return len(re.findall(r"[^\W_]+|\S", line))
