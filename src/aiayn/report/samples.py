"""The sentences that the report shows. Rules pick them, so that nobody has picked the best."""

import re
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from aiayn.data.lines import read_lines
from aiayn.report.attention_figures import POSSESSIVES, Attention
from aiayn.report.results import Results

_SAMPLES, _FIGURE_WORDS = 4, 24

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
    runs = results.graph.runs
    return [name for name in results.finished if runs[name].table != "table3" and not runs[name].seed_of]


def table(lines: dict[int, dict[str, str]]) -> pd.DataFrame:
    """Each line's texts, by where they are from."""
    rows = [
        {"Line": str(number) if who == "Source" else "", "From": who, "Text": text}
        for number, texts in lines.items()
        for who, text in texts.items()
    ]
    return pd.DataFrame(rows, dtype=object)


def _may_quote(results: Results, run: str) -> bool:
    """The report goes wherever the results do, so it holds no text that may not be shared."""
    references = results.graph.evaluations[run].references
    return results.is_current(references) and references.may_be_shared


def _outputs(results: Results) -> dict[str, pd.DataFrame]:
    """For each test set whose text is here, evenly spaced lines of it."""
    files: dict[str, dict[str, Path]] = {}
    lengths: dict[str, range | None] = {}
    for run in runs(results):
        if _may_quote(results, run):
            evaluation, task = results.graph.evaluations[run], results.task(run)
            reference, output = task.reference_and_output(evaluation)
            corpus = evaluation.references.name
            files.setdefault(corpus, {"Source": evaluation.sources("test"), "Reference": reference})[run] = output
            lengths[corpus] = task.sample_words
    tables = {}
    for corpus, paths in files.items():
        lines = list(enumerate(zip(*map(read_lines, paths.values()), strict=False), 1))  # A rehearsal decodes fewer.
        if wanted := lengths[corpus]:
            lines = [(number, texts) for number, texts in lines if len(texts[0].split()) in wanted] or lines
        chosen = lines[:: max(1, len(lines) // _SAMPLES)][:_SAMPLES]
        tables[corpus] = table({number: dict(zip(paths, texts, strict=True)) for number, texts in chosen})
    return tables


def _for_attention(results: Results) -> tuple[str, str] | None:
    """The first finished run, and the longest dev sentence that fits a figure, with a possessive if one has."""
    for run in results.finished:
        if not _may_quote(results, run):
            continue
        lines = read_lines(results.graph.evaluations[run].sources("dev"))
        fitting = [line for line in lines if any(map(str.isalnum, line)) and _words(line) <= _FIGURE_WORDS]
        if fitting:
            return run, max(fitting, key=lambda line: (bool(POSSESSIVES & set(line.lower().split())), _words(line)))
    return None


def _words(line: str) -> int:
    """No fewer than a tokenizer makes of it."""
    return len(re.findall(r"[^\W_]+|\S", line))
