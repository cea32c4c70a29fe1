"""The sample sentences in the report. Fixed rules choose them, so they are not cherry-picked."""

import re
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from aiayn.data.lines import read_lines
from aiayn.report import seeds
from aiayn.report.attention_figures import POSSESSIVES
from aiayn.report.explorer import Maps
from aiayn.report.results import Results

_SAMPLES, _FIGURE_WORDS = 4, 24

Attend = Callable[[Path, str], Maps]


class Examples(NamedTuple):
    """All the sentences in a report."""

    samples: dict[str, pd.DataFrame]  # By corpus.
    attention: tuple[str, Maps] | None  # The run's name, and its attention weights.
    from_corpus: bool


def from_corpus(results: Results, attend: Attend) -> Examples:
    attention = None
    if chosen := _for_attention(results):
        run, sentence = chosen
        attention = run, attend(results.layout.evaluations[run].model.folder, sentence)
    return Examples(_outputs(results), attention, from_corpus=True)


def runs(results: Results) -> list[str]:
    """The runs whose outputs are shown."""
    runs, further_seeds = results.layout.runs, seeds.further(results.layout)
    return [name for name in results.finished if runs[name].table != "table3" and name not in further_seeds]


def has_self_attention(results: Results, run: str) -> bool:
    settings = results.layout.runs[run]
    return settings.model.architecture == "transformer" and not settings.members


def table(lines: dict[int, dict[str, str]]) -> pd.DataFrame:
    """A table with one row for each text of each line: the source, any reference, and each run's output."""
    rows = [
        {"Line": str(number) if who == "Source" else "", "From": who, "Text": text}
        for number, texts in lines.items()
        for who, text in texts.items()
    ]
    return pd.DataFrame(rows, dtype=object)


def _may_quote(results: Results, run: str) -> bool:
    """Whether the report may quote this run's corpus.

    The report is shared with the results, so it has no licensed text.
    """
    references = results.layout.evaluations[run].references
    return results.is_current(references) and references.may_be_shared


def _outputs(results: Results) -> dict[str, pd.DataFrame]:
    """Evenly spaced sample lines from each test set whose text is available and may be quoted."""
    files: dict[str, dict[str, Path]] = {}
    lengths: dict[str, range | None] = {}
    for run in runs(results):
        if _may_quote(results, run):
            evaluation, task = results.layout.evaluations[run], results.task(run)
            reference, output = task.reference_and_output(evaluation)
            corpus = evaluation.references.name
            files.setdefault(corpus, {"Source": evaluation.sources("test"), "Reference": reference})[run] = output
            lengths[corpus] = task.sample_words
    tables = {}
    for corpus, paths in files.items():
        # A rehearsal decodes fewer lines than the test set has.
        lines = list(enumerate(zip(*map(read_lines, paths.values()), strict=False), 1))
        if wanted := lengths[corpus]:
            lines = [(number, texts) for number, texts in lines if len(texts[0].split()) in wanted] or lines
        chosen = lines[:: max(1, len(lines) // _SAMPLES)][:_SAMPLES]
        tables[corpus] = table({number: dict(zip(paths, texts, strict=True)) for number, texts in chosen})
    return tables


def _for_attention(results: Results) -> tuple[str, str] | None:
    """Choose the run and the sentence for the attention figures.

    These are the first finished Transformer, and its longest dev sentence that fits a figure. Sentences with a
    possessive pronoun are preferred.
    """
    for run in results.finished:
        if not (has_self_attention(results, run) and _may_quote(results, run)):
            continue
        lines = read_lines(results.layout.evaluations[run].sources("dev"))
        fitting = [line for line in lines if any(map(str.isalnum, line)) and _words(line) <= _FIGURE_WORDS]
        if fitting:
            return run, max(fitting, key=lambda line: (bool(POSSESSIVES & set(line.lower().split())), _words(line)))
    return None


def _words(line: str) -> int:
    """An upper bound on the number of tokens in the line."""
    return len(re.findall(r"[^\W_]+|\S", line))
