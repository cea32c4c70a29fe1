"""A suite's result files, each read once."""

from collections.abc import Iterable
from functools import cached_property
from typing import Any

import pandas as pd

from aiayn.files import check_format, read_json
from aiayn.metrics import bleu, bootstrap, brackets
from aiayn.pipeline.layout import Output
from aiayn.pipeline.outcomes import BY_OTHER_CODE, Outcomes
from aiayn.report import paper
from aiayn.report.tasks import TASKS, TaskView
from aiayn.steps.common import GRID, SENTENCES

_PLOTTED = ["step", "tokens", "seconds", "loss", "dev_perplexity", "dev_bleu"]


def training_flops(training: dict[str, Any]) -> float:
    """The training FLOPs.

    If training.json lacks them, assume a Transformer's six operations per parameter and token.
    """
    return float(training.get("flops", 6 * training["parameters"] * training["tokens"]))


class Results:
    def __init__(self, outcomes: Outcomes) -> None:
        self.layout = layout = outcomes.layout
        self.is_current, self.stamps, self.state_of = outcomes.is_current, outcomes.stamps, outcomes.state
        self.of_set = outcomes.of_set
        names = dict.fromkeys([*layout.suite.runs, *layout.last.values()])
        self.outcomes = {name: outcomes[name] for name in names}
        self.studies = outcomes.studies
        self.finished = list(outcomes.finished)
        self.beside_paper = bool(layout.suite.runs.keys() & {*paper.TABLE_2, *paper.TABLE_3, *paper.TABLE_4})
        self.by_other_code = [run for run in self.finished if outcomes[run].state == BY_OTHER_CODE]
        self.counts = {name: self._read_counts(name) for name in names if self.outcomes[name]}
        self._estimates: dict[tuple[str, str, str], bootstrap.Estimate] = {}

    def task(self, run: str) -> TaskView:
        return TASKS[self.layout.suite.runs[run].task]

    def read(self, output: Output, name: str) -> dict[str, Any]:
        """Read an output's JSON file, or return {} if it is missing or stale.

        The data may be deleted while runs remain.
        """
        path = output.folder / name
        return read_json(path) if path.exists() and self.is_current(output) else {}

    def grid(self, run: str) -> dict[str, Any]:
        """The run's grid.json, or {} if it has none that is current."""
        output = self.layout.evaluations[run].grid
        found = self.read(output, GRID) if output else {}
        if output and found:
            check_format(output.folder / GRID, found["format"], 1)
        return found

    def checksums(self, output: Output) -> dict[str, str]:
        """The checksums of an output's files, or {} if it is stale."""
        stamp = self.stamps.of(output.folder) if self.is_current(output) else None
        return {name: facts.sha256 for name, facts in stamp.files.items()} if stamp else {}

    def _read_counts(self, name: str) -> dict[str, Any]:
        score = self.layout.evaluations[name].score
        counts = self.read(score, SENTENCES)
        if counts:  # The first release stored none. Such a score has no interval.
            check_format(score.folder / SENTENCES, counts["format"], 1)
        return counts

    def estimate(self, name: str, split: str, kind: str) -> bootstrap.Estimate | None:
        """The bootstrap estimate of a score.

        `kind` is one of the BLEU variants or, for a parser, one of the searches.
        """
        if not (counts := self.counts.get(name)):
            return None
        if (name, split, kind) not in self._estimates:
            score = bleu.from_counts(kind) if kind in bleu.BLEUS else brackets.from_counts
            self._estimates[name, split, kind] = bootstrap.estimate(counts[split][kind], score)
        return self._estimates[name, split, kind]

    def same_sentences(self, name: str, other: str, split: str) -> bool:
        """Whether two runs were scored on the same sentences, as a paired test requires.

        That can be so even for different corpora, if they differ only in their training text.
        """
        ours, theirs = (self.layout.evaluations[each].references for each in (name, other))
        files, other_files = (
            {file: checksum for file, checksum in self.checksums(output).items() if file.startswith(f"{split}.")}
            for output in (ours, theirs)
        )
        return ours is theirs or (bool(files) and files == other_files)

    def of_the_paper(self, table: Iterable[str]) -> list[str]:
        """The paper's rows of a table, or none if the suite has none of the paper's runs."""
        return list(table) if self.beside_paper else []

    def state(self, name: str) -> str:
        return self.outcomes[name].state if name in self.outcomes else "not in this suite"

    @cached_property
    def logs(self) -> dict[str, pd.DataFrame]:
        """The training logs that can be read.

        They have no checksum, since people may resave them from a spreadsheet.
        """
        logs = {}
        for run in filter(self.layout.trainings.__contains__, self.finished):
            try:
                path = self.layout.evaluations[run].model.folder / "log.csv"
                log = pd.read_csv(path, usecols=lambda name: name in _PLOTTED, dtype=float)
            except (FileNotFoundError, ValueError):
                continue
            if {"step", "loss", "dev_perplexity"} <= set(log):
                logs[run] = log.reindex(columns=_PLOTTED)
                if self.outcomes[run].training.get("logged_on_another_dev_set"):
                    logs[run][["dev_perplexity", "dev_bleu"]] = float("nan")
        return logs
