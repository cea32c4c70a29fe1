"""The comparisons between runs that the paper's claims rest on."""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd

from aiayn.metrics import comparison, metric_class
from aiayn.metrics.comparison import System
from aiayn.results import comparisons, paper
from aiayn.results.comparisons import MARGIN, Comparison
from aiayn.results.frame import LAST, Results, Selection

_LARGEST_LOGARITHM = 100  # The interval of two seeds can be wide enough to overflow.
_LEVELS = 10  # The number of perplexities at which two learning curves are compared.


class Scale(NamedTuple):
    """What an effect is measured in, and the margin inside which it counts as none. Margins are fixed beforehand."""

    unit: str
    margin: float
    is_ratio: bool = False  # If so, logarithms are compared, and the effect and the margin are percentages.

    def to_show(self, difference: float) -> float:
        if self.is_ratio:
            return 100 * math.expm1(min(difference, _LARGEST_LOGARITHM))
        return max(-100, min(100, difference))  # Every other score lies between 0 and 100.


BLEU, F1, PERPLEXITY = Scale("BLEU", MARGIN), Scale("F1", MARGIN), Scale("% perplexity", 2, is_ratio=True)
_SCALES = {"sacrebleu": BLEU, paper.AS_IN_THE_PAPER: BLEU, "f1": F1, "free_f1": F1, "perplexity": PERPLEXITY}


class Missing(Exception):
    """The results lack what a comparison needs. The message says what."""


class Untestable(Missing):
    """Finishing the suite would not supply it."""


class Evidence(ABC):
    section = "Other comparisons"  # The heading in the report under which its figures are.
    at_least: float = 0  # The least effect that bears a claim out.

    @property
    @abstractmethod
    def runs(self) -> tuple[str, ...]:
        """The runs or studies that make its figures."""

    @property
    @abstractmethod
    def scale(self) -> Scale: ...

    @abstractmethod
    def __str__(self) -> str:
        """What is compared with what."""

    @abstractmethod
    def compare(self, results: Results) -> Comparison:
        """Raises Missing if a run is not finished, and Untestable if the runs do not make the paper's comparison."""

    def paper_effect(self) -> float | None:
        """The same effect in the paper, if it measures one."""
        return None

    def is_at_full_size(self, results: Results) -> bool:
        """Whether it has the paper's own models and data. The first of the two sides may differ by design."""
        return self.runs[-1] in results.suite.runs and not results.model(self.runs[-1]).departures


def _check_finished(results: Results, runs: tuple[str, ...], checkpoint: str) -> None:
    for run in runs:
        model = results.model(run, checkpoint)
        if not model.training:
            raise Missing(
                f"{run if model is results.model(run) else 'The last checkpoint of ' + run} is {model.state}."
            )


@dataclass(frozen=True)
class TwoRuns(Evidence):
    """Any run against any other that is scored on the same sentences."""

    ours: str
    theirs: str
    selection: Selection = Selection("test")  # noqa: RUF009

    @property
    def runs(self) -> tuple[str, ...]:
        return self.ours, self.theirs

    @property
    def scale(self) -> Scale:
        return _SCALES.get(self.selection.metric) or Scale(metric_class(self.selection.metric).title, MARGIN)

    def __str__(self) -> str:
        return f"{self.selection.set.capitalize()} {self.scale.unit.lstrip('% ')} of {self.ours} against {self.theirs}"

    def table(self, results: Results) -> list[str]:
        """The runs over which the variance between seeds is pooled, besides these two."""
        return []

    def check_fairness(self, results: Results) -> None:
        """Raises Untestable if the suite's runs of these names do not make the paper's comparison."""

    def compare(self, results: Results) -> Comparison:
        self.check_fairness(results)
        _check_finished(results, self.runs, self.selection.checkpoint)
        if found := comparisons.planned(results, self.ours, self.theirs, self.selection, self.table(results)):
            return found
        raise Untestable(f"{self.ours} and {self.theirs} have no {self.selection.metric} on the same sentences.")


class Table3Row(TwoRuns):
    """As the paper compares a variant with base: the last checkpoints, on the dev set."""

    section = "Table 3: variations"

    def __init__(self, run: str, metric: str = "sacrebleu") -> None:
        super().__init__(run, paper.BASE, Selection("dev", metric, LAST))

    def paper_effect(self) -> float:
        ours, base = (paper.TABLE_3[run] for run in self.runs)
        return 100 * (ours.perplexity / base.perplexity - 1) if self.scale.is_ratio else ours.bleu - base.bleu

    def table(self, results: Results) -> list[str]:
        return results.facts.table3

    def check_fairness(self, results: Results) -> None:
        if not paper.makes_the_same_change(results.suite, self.ours):
            raise Untestable(f"Here, {self.ours} does not differ from base as the paper's row does.")


class Rival(TwoRuns):
    section = "The Transformer and its rivals"

    def paper_effect(self) -> float:
        """From the paper's English-German figures, whatever our own language."""
        bleu, flops = paper.TABLE_2[f"en-de-{paper.RIVALS[self.theirs][self.ours]}"]
        base_bleu, base_flops = paper.TABLE_2[paper.BASE]
        return 100 * (flops / base_flops - 1) if self.scale.is_ratio and flops and base_flops else bleu - base_bleu

    def table(self, results: Results) -> list[str]:
        return comparisons.rivals(results)

    def check_fairness(self, results: Results) -> None:
        rival, base = (results.suite.runs[run] for run in self.runs)
        if (rival.model.architecture, base.model.architecture) != (paper.RIVALS[self.theirs][self.ours], "transformer"):
            raise Untestable(f"Here, {self.ours} or {self.theirs} has another architecture than its name says.")
        tokens = {run.train.steps * run.train.batch_tokens for run in (rival, base)}
        if rival.corpus != base.corpus or len(tokens) > 1:
            raise Untestable(
                f"Here, {self.ours} does not train on the same data and number of tokens as {self.theirs}."
            )


class RivalCost(Rival):
    """The training operations that it takes to reach a dev perplexity, as a geometric mean over a range of those.

    The range ends at the lowest level that every seed of both models reaches. There the curves are flat, and a little
    noise moves the cost a lot. So it starts where the best of them stood after a quarter of its training.
    """

    scale = Scale("% FLOPs", 10, is_ratio=True)
    at_least = scale.margin  # The paper claims a multiple of the cost, which a few percent would not bear out.

    def __str__(self) -> str:
        return f"FLOPs that {self.ours} needs for the same dev perplexity as {self.theirs}"

    def compare(self, results: Results) -> Comparison:
        self.check_fairness(results)
        _check_finished(results, self.runs, self.selection.checkpoint)
        sides = [[_curve(results, run) for run in results.seeds(group, self.selection).run] for group in self.runs]
        curves = [curve for side in sides for curve in side]
        lowest = max(curve.dev_perplexity.min() for curve in curves)
        highest = min(np.interp(curve.flops.max() / 4, curve.flops, curve.dev_perplexity) for curve in curves)
        levels = np.geomspace(max(highest, lowest), lowest, _LEVELS).clip(min=lowest)
        ours, theirs = (
            System.without_sentences(np.log([flops_until(curve, level) for level in levels]).mean() for curve in side)
            for side in sides
        )
        return Comparison(ours, theirs, comparison.pooled(ours, theirs))


def _curve(results: Results, run: str) -> pd.DataFrame:
    curve = results.curve(run, "dev_perplexity").dropna(subset="flops")
    if len(curve) < 2:
        raise Missing(f"{run} has no learning curve on this dev set.")
    return curve


def flops_until(curve: pd.DataFrame, level: float) -> float:
    """Interpolates between the first checkpoint that reaches the level and the one before it."""
    first = int(np.argmax(curve.dev_perplexity <= level))
    around = curve.iloc[[first, max(first - 1, 0)]]
    return float(np.interp(level, around.dev_perplexity, around.flops))


class AddedTrees(TwoRuns):
    """A parser that also learns from machine-parsed trees, against one that has the gold trees alone."""

    section = "Table 4: parsing"

    def paper_effect(self) -> float:
        return paper.TABLE_4[self.ours] - paper.TABLE_4[self.theirs]

    def check_fairness(self, results: Results) -> None:
        suite, treebank = results.suite, results.suite.runs[self.ours].corpus
        if treebank not in suite.treebanks or suite.treebanks[treebank].adds_to != suite.runs[self.theirs].corpus:
            raise Untestable(f"Here, {self.ours} does not add trees to those of {self.theirs}.")
        agreement = suite.treebanks[treebank].agreement
        if agreement and agreement.corpus.startswith("multi30k") and treebank not in suite.local_files:
            raise Untestable("The added trees are of image captions, and the parser is tested on biomedical text.")


@dataclass(frozen=True)
class PublishedScore(Evidence):
    """A run against a figure that somebody published for the same test set, so that only our seeds vary."""

    run: str
    figure: float
    metric: str = paper.AS_IN_THE_PAPER
    section: str = "Table 2: translation"
    at_least: float = 0

    def paper_effect(self) -> float:
        return (paper.TABLE_4.get(self.run) or paper.TABLE_2[self.run][0]) - self.figure

    @property
    def runs(self) -> tuple[str, ...]:
        return (self.run,)

    @property
    def scale(self) -> Scale:
        return _SCALES[self.metric]

    def __str__(self) -> str:
        return f"Test {self.scale.unit} of {self.run} against the published {self.figure}"

    def compare(self, results: Results) -> Comparison:
        departures, selection = results.model(self.run).departures, Selection("test", self.metric)
        if departures == [paper.ANOTHER_SUITE]:
            raise Untestable("It is about published scores, so it needs the paper's own data and sizes.")
        if departures:
            raise Untestable(f"{self.run} is not comparable with published scores: {', '.join(departures)}.")
        _check_finished(results, self.runs, selection.checkpoint)
        ours = System.without_sentences(results.seeds(self.run, selection).value)
        theirs = System.without_sentences([self.figure], is_fixed=True)
        return Comparison(ours, theirs, comparison.welch(ours, theirs))
