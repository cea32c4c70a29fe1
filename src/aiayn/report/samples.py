"""The sample sentences in the report. Fixed rules choose them, so they are not cherry-picked."""

import re
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from aiayn.config.catalog import side_names
from aiayn.config.suite import Suite
from aiayn.data.lines import read_lines
from aiayn.inference.word_attention import POSSESSIVES, WordAttention
from aiayn.pipeline.layout import Evaluation
from aiayn.pipeline.outcomes import Outcomes
from aiayn.report.tables.table import Columns, Table, cell

FILE = "samples.csv"
_SAMPLES, _FIGURE_WORDS = 4, 24
_WORDS_IN_A_TREE = range(5, 16)

Attend = Callable[[Path, str], WordAttention]


class Sample(NamedTuple):
    corpus: str
    line: int
    origin: str  # "Source", "Reference", or a run.
    text: str


class Examples(NamedTuple):
    """All the sentences in a report."""

    samples: list[Sample]
    attention: WordAttention | None
    attending_run: str
    from_corpus: bool

    def tables(self) -> dict[str, Table]:
        """By corpus."""
        columns: Columns = {"Line": lambda row: str(row["line"]) if row["origin"] == "Source" else ""}
        columns |= {"From": cell("origin"), "Text": cell("text")}
        return {
            corpus: Table(
                corpus, [each._asdict() for each in self.samples if each.corpus == corpus], columns, kept_in=FILE
            )
            for corpus in dict.fromkeys(each.corpus for each in self.samples)
        }


def from_corpus(outcomes: Outcomes, attend: Attend) -> Examples:
    """The attention figures are of the first finished Transformer, on its longest dev sentence that fits.

    Sentences with a possessive pronoun are preferred.
    """
    samples = of_test_sets(outcomes)
    for run in _quotable(outcomes):
        evaluation = outcomes.layout.evaluations[run]
        lines = read_lines(evaluation.sources("dev")) if has_self_attention(outcomes.layout.suite, run) else ()
        if fitting := [line for line in lines if any(map(str.isalnum, line)) and _words(line) <= _FIGURE_WORDS]:
            sentence = max(fitting, key=lambda line: (bool(POSSESSIVES & set(line.lower().split())), _words(line)))
            return Examples(samples, attend(evaluation.model.folder, sentence), run, from_corpus=True)
    return Examples(samples, None, "", from_corpus=True)


def is_shown(suite: Suite, run: str) -> bool:
    return suite.runs[run].table != "table3" and suite.runs[run].group == run


def has_self_attention(suite: Suite, run: str) -> bool:
    return suite.runs[run].model.architecture == "transformer" and not suite.runs[run].members


def _quotable(outcomes: Outcomes) -> list[str]:
    """The finished runs whose text is at hand. The report is shared with the results, so it has no licensed text."""
    texts = {run: outcomes.layout.evaluations[run].references for run in outcomes.finished}
    return [run for run, text in texts.items() if outcomes.is_current(text) and text.may_be_shared]


def _reference_and_output(evaluation: Evaluation) -> tuple[Path, Path]:
    settings, outputs = evaluation.model.settings, evaluation.text.folder
    if settings.task == "parse":
        return outputs / "test.gold.evalb", outputs / "test.constrained.trees"
    name = f"test.{side_names(settings.languages)[1]}"
    return evaluation.references.folder / name, outputs / name


def of_test_sets(outcomes: Outcomes) -> list[Sample]:
    """Evenly spaced lines of each test set. For a parser, they are taken from the short sentences."""
    suite, files, samples = outcomes.layout.suite, dict[str, dict[str, Path]](), []
    for run in (run for run in _quotable(outcomes) if is_shown(suite, run)):
        evaluation = outcomes.layout.evaluations[run]
        reference, output = _reference_and_output(evaluation)
        files.setdefault(evaluation.references.name, {"Source": evaluation.sources("test"), "Reference": reference})[
            run
        ] = output
    for corpus, paths in files.items():
        # A rehearsal decodes fewer lines than the test set has.
        lines = list(enumerate(zip(*map(read_lines, paths.values()), strict=False), 1))
        if corpus in suite.treebanks:
            lines = [(number, texts) for number, texts in lines if len(texts[0].split()) in _WORDS_IN_A_TREE] or lines
        for number, texts in lines[:: max(1, len(lines) // _SAMPLES)][:_SAMPLES]:
            samples += [Sample(corpus, number, origin, text) for origin, text in zip(paths, texts, strict=True)]
    return samples


def _words(line: str) -> int:
    """An upper bound on the number of tokens in the line."""
    return len(re.findall(r"[^\W_]+|\S", line))
