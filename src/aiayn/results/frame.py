"""A suite's results in memory: one long frame of scores, the learning curves, and the facts about each model."""

from typing import NamedTuple

import pandas as pd

from aiayn.config.suite import Suite
from aiayn.metrics import METRICS, bootstrap, brackets, metric_class
from aiayn.metrics.comparison import System
from aiayn.pipeline.outcomes import BY_OTHER_CODE
from aiayn.results import paper
from aiayn.results.facts import Facts, Model, Training

AVERAGED, LAST = "averaged", "last"  # A run's model, and its last checkpoint alone, which Table 3 scores.
# `references` is equal for rows that were scored on the same sentences. `statistics` has a row for each of those.
SCORES = ["run", "checkpoint", "corpus", "set", "metric", "value", "signature", "references", "statistics"]
CURVES = ["run", "step", "tokens", "seconds", "loss", "dev_perplexity", "dev_bleu"]


class Selection(NamedTuple):
    """Which of a run's scores are meant."""

    set: str
    metric: str = "sacrebleu"
    checkpoint: str = AVERAGED
    corpus: str = ""  # By default, the run's own.


class Results:
    """A group is a run with all of its seeds, or an outside system."""

    def __init__(self, suite: Suite, facts: Facts, scores: pd.DataFrame, curves: pd.DataFrame) -> None:
        self.suite, self.facts, self.curves, self.groups = suite, facts, curves, suite.groups
        self.finished = [run for run in suite.runs if facts.models[run].training]
        self.by_other_code = [run for run in self.finished if facts.models[run].state == BY_OTHER_CODE]
        self.beside_paper = bool(suite.runs.keys() & paper.RUNS)
        scores = scores[SCORES].reset_index(drop=True)
        scores.insert(1, "group", [suite.runs[run].group if run in suite.runs else run for run in scores.run])
        scores.insert(2, "seed", [suite.runs[run].train.seed if run in suite.runs else None for run in scores.run])
        self.scores = scores
        self._by_set = scores.groupby(["group", "checkpoint", "corpus", "set"]).indices
        self._estimates: dict[int, bootstrap.Estimate] = {}

    def model(self, run: str, checkpoint: str = AVERAGED) -> Model:
        last = self.facts.models.get(f"{run}/last") if checkpoint == LAST else None
        return last or self.facts.models[run]

    def training(self, run: str, checkpoint: str = AVERAGED) -> Training:
        training = self.model(run, checkpoint).training
        assert training, f"{run} is not finished"
        return training

    def state(self, run: str, checkpoint: str = AVERAGED) -> str:
        return self.model(run, checkpoint).state if run in self.suite.runs else "not in this suite"

    def curve(self, run: str, column: str) -> pd.DataFrame:
        """The rows of a run's log that have this column, with the training operations up to each."""
        points = self.curves[self.curves.run == run].dropna(subset=column)
        training = self.training(run)
        return points.assign(flops=points.tokens * (training.flops / training.tokens))

    def _rows(self, group: str, selection: Selection) -> pd.DataFrame:
        """Every metric and finished seed of a group, on one set."""
        corpus = selection.corpus or self.suite.runs[group].corpus
        return self.scores.iloc[self._by_set.get((group, selection.checkpoint, corpus, selection.set), [])]

    def _seeds_that_count(self, group: str, rows: pd.DataFrame) -> pd.DataFrame:
        """The first seed stands alone until all are finished. Those that finish first are a biased sample."""
        planned = {self.suite.runs[run].train.seed for run in self.groups.get(group, [])}
        rows = rows.drop_duplicates(["seed", "metric"])
        is_complete = rows.groupby("metric").value.transform("size") >= len(planned)
        return rows[is_complete | (rows.run == group)]

    def seeds(self, group: str, selection: Selection) -> pd.DataFrame:
        """A row for each seed that counts in the group's mean."""
        rows = self._rows(group, selection)
        return self._seeds_that_count(group, rows[rows.metric == selection.metric])

    def system(self, seeds: pd.DataFrame) -> System:
        """The scores in these rows, each with its resamples."""
        for index, row in seeds.iterrows():
            if index in self._estimates:
                continue
            if row.statistics is None:
                self._estimates[index] = bootstrap.exact(row.value)
            else:
                score = metric_class(row.metric).from_statistics if row.metric in METRICS else brackets.from_statistics
                self._estimates[index] = bootstrap.estimate(row.statistics, score)
        return System([self._estimates[index] for index in seeds.index], is_fixed=bool(seeds.seed.isna().all()))

    def _summary(self, rows: pd.DataFrame, with_intervals: pd.DataFrame) -> dict[str, float | str]:
        summary: dict[str, float | str] = rows.groupby("metric", sort=False).value.mean().to_dict()
        for metric, seeds in with_intervals.dropna(subset="statistics").groupby("metric", sort=False):
            low, high = self.system(seeds).mean.interval
            summary |= {f"{metric}_low": low, f"{metric}_high": high, f"{metric}_ci": (high - low) / 2}
        signatures = rows[rows.metric == "sacrebleu"].signature
        return summary | ({"signature": signatures.iloc[0]} if len(signatures) else {})

    def of_run(self, run: str, selection: Selection) -> dict[str, float | str]:
        """Every metric of one model, each with its interval over the sentences. It is empty until that is finished."""
        rows = self._rows(self.suite.runs[run].group, selection)
        rows = rows[rows.run == run]
        return self._summary(rows, with_intervals=rows)

    def over_seeds(self, group: str, selection: Selection) -> dict[str, float | str]:
        """The mean of every metric. The selected one also gets its interval, and its spread over the seeds."""
        rows = self._seeds_that_count(group, self._rows(group, selection))
        selected = rows[rows.metric == selection.metric]
        if selected.empty:
            return {}
        values = selected.value
        spread = {"mean": values.mean(), "sd": values.std(), "lowest": values.min(), "highest": values.max()}
        return self._summary(rows, with_intervals=selected) | {"seeds": len(selected)} | spread
