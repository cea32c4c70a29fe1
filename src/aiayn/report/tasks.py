"""How to read each task's results. This is all that the report needs to know about translation and parsing."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from aiayn.config.catalog import side_names
from aiayn.config.settings import Task
from aiayn.pipeline.layout import Evaluation
from aiayn.report import parser_scores

Scores = dict[str, Any]  # One split's part of scores.json.


@dataclass(frozen=True)
class TaskView:
    metric: str  # The name of the headline score.
    headline: Callable[[Scores], float]
    counts_key: str  # The key in sentences.json that has the headline score's counts.
    metrics: Callable[[Scores], dict[str, float]]  # What metrics.json holds.
    outputs_name: str
    reference_and_output: Callable[[Evaluation], tuple[Path, Path]]  # The paths of these two files for the test set.
    sample_words: range | None  # The sentence lengths that may be shown as samples, or None for any.


def _translator_files(evaluation: Evaluation) -> tuple[Path, Path]:
    name = f"test.{side_names(evaluation.model.settings.languages)[1]}"
    return evaluation.references.folder / name, evaluation.text.folder / name


TASKS: dict[Task, TaskView] = {
    "translate": TaskView(
        metric="sacreBLEU",
        headline=lambda scores: scores["sacrebleu"],
        counts_key="sacrebleu",
        metrics=lambda scores: {key: value for key, value in scores.items() if key != "details"},
        outputs_name="Translations",
        reference_and_output=_translator_files,
        sample_words=None,
    ),
    "parse": TaskView(
        metric="F1",
        headline=lambda scores: scores["constrained"]["f1"],
        counts_key="constrained",
        metrics=parser_scores.metrics,
        outputs_name="Trees",
        reference_and_output=lambda of: (of.text.folder / "test.gold.evalb", of.text.folder / "test.constrained.trees"),
        sample_words=range(5, 16),
    ),
}
