"""The comparisons behind the paper's claims and tables. Each kind knows where its figures are in a suite's results."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple

import numpy as np
import pandas as pd

from aiayn.config.suite import Run
from aiayn.metrics import bootstrap
from aiayn.metrics.comparison import Pair, System
from aiayn.pipeline.layout import Layout
from aiayn.report import findings, paper, seeds
from aiayn.report.paper import BASE
from aiayn.report.results import Results, training_flops

_LARGEST_LOGARITHM = 100  # The interval of two seeds can be wide enough to overflow.


class Scale(NamedTuple):
    """What an effect is measured in, and the margin inside which it counts as none. Margins are fixed beforehand."""

    unit: str
    margin: float
    is_ratio: bool = False  # If so, logarithms are compared, and the effect and the margin are percentages.

    def to_compare(self, effect: float) -> float:
        return math.log1p(effect / 100) if self.is_ratio else effect

    def to_show(self, difference: float) -> float:
        if self.is_ratio:
            return 100 * math.expm1(min(difference, _LARGEST_LOGARITHM))
        return max(-100, min(100, difference))  # Every other score lies between 0 and 100.


BLEU, F1 = Scale("BLEU", findings.MARGIN), Scale("F1", findings.MARGIN)
ACCURACY = Scale("points", 5)  # Of accuracy in percent.
PERPLEXITY = Scale("% perplexity", 2, is_ratio=True)
TIME, FLOPS = Scale("% time", 10, is_ratio=True), Scale("% FLOPs", 10, is_ratio=True)
GRADIENT = Scale("% gradient", 10, is_ratio=True)


class Missing(Exception):
    """The results lack what a comparison needs. The message says what."""


class Untestable(Missing):
    """Finishing the suite would not supply it."""


class Evidence(ABC):
    scale: ClassVar[Scale]
    section: ClassVar[str]  # The heading in the report under which its figures are.
    covers: ClassVar[str] = "seeds and sentences"  # The noise that its interval allows for.

    @property
    @abstractmethod
    def runs(self) -> tuple[str, ...]:
        """The runs or studies that make its figures."""

    @abstractmethod
    def __str__(self) -> str:
        """What is compared with what."""

    def obstacle(self, results: Results) -> str | None:
        """Why this suite's runs cannot test a claim, even once they are finished."""
        return None

    @abstractmethod
    def pair(self, results: Results) -> Pair:
        """Raises Missing if a run is not finished."""


def _seeds(results: Results, run: str, *, last: bool = False) -> list[str]:
    names = seeds.finished(results, run, last=last)
    if not names:
        name = results.layout.last[run] if last else run
        raise Missing(f"{run if name == run else 'The last checkpoint of ' + run} is {results.state(name)}.")
    return names


def _scores(results: Results, run: str, split: str, kind: str = "sacrebleu", *, last: bool = False) -> System:
    system = seeds.system(results, _seeds(results, run, last=last), split, kind)
    if not system:
        raise Missing(f"The references of {run} are missing.")
    return system


def rivals(layout: Layout) -> list[str]:
    """The runs of other architectures on base's corpus."""
    runs, further_seeds = layout.runs, seeds.further(layout)
    if BASE not in runs:
        return []
    return [
        name
        for name, run in runs.items()
        if run.corpus == runs[BASE].corpus
        and run.model.architecture != runs[BASE].model.architecture
        and not (run.takes_model_from or name in further_seeds)
    ]


def _against_base(
    results: Results, run: str, group: list[str], system_of: Callable[[str], System], *, last: bool = False
) -> Pair:
    """A run against base. Its peers are the other runs of its group that are finished."""
    systems = {}
    for name in dict.fromkeys([run, BASE, *group]):
        try:
            systems[name] = _seeds(results, name, last=last), system_of(name)
        except Missing:
            if name in (run, BASE):
                raise
    return seeds.pair(results.layout, systems, run, BASE)


@dataclass(frozen=True)
class Variant(Evidence):
    """A row of Table 3 against base, as the paper compares them: the last checkpoints, on the dev set."""

    run: str
    scale, section = BLEU, "Table 3: variations"

    @property
    def runs(self) -> tuple[str, ...]:
        return self.run, BASE

    def __str__(self) -> str:
        return "Table 3: dev BLEU against base"

    def obstacle(self, results: Results) -> str | None:
        if paper.makes_the_same_change(results.layout, self.run):
            return None
        return f"Here, {self.run} does not differ from base as the paper's row does."

    def _system(self, results: Results, run: str) -> System:
        return _scores(results, run, "dev", last=True)

    def pair(self, results: Results) -> Pair:
        layout, repeats = results.layout, seeds.repeats(results.layout, last=True)
        rows = [run for run in layout.table3 if run not in repeats and results.same_sentences(run, BASE, "dev")]
        if self.run not in rows:
            raise Untestable(f"{self.run} and base are scored on different sentences.")
        return _against_base(results, self.run, rows, lambda run: self._system(results, run), last=True)


@dataclass(frozen=True)
class VariantPerplexity(Variant):
    scale, covers = PERPLEXITY, "seeds"

    def __str__(self) -> str:
        return "Table 3: dev perplexity against base"

    def _system(self, results: Results, run: str) -> System:
        values = [results.outcomes[name].training["dev_perplexity"] for name in _seeds(results, run, last=True)]
        if not all(value and math.isfinite(value) for value in values):
            raise Missing(f"{run} has no perplexity on this dev set.")
        return System.without_sentences(map(math.log, values))


@dataclass(frozen=True)
class Rival(Evidence):
    """Another architecture against base, on the test set."""

    run: str
    scale, section = BLEU, "The Transformer and its rivals"

    @property
    def runs(self) -> tuple[str, ...]:
        return self.run, BASE

    def __str__(self) -> str:
        return "The rivals: test BLEU against base"

    def obstacle(self, results: Results) -> str | None:
        def tokens(run: Run) -> int:
            return run.train.steps * run.train.batch_tokens

        rival, base = results.layout.runs[self.run], results.layout.runs[BASE]
        if (rival.model.architecture, base.model.architecture) != (paper.RIVALS[self.run], "transformer"):
            return f"Here, {self.run} or base has another architecture than its name says."
        if rival.corpus != base.corpus or tokens(rival) != tokens(base):
            return f"Here, {self.run} does not train on the same data and number of tokens as base."
        return None

    def pair(self, results: Results) -> Pair:
        return _against_base(results, self.run, rivals(results.layout), lambda run: _scores(results, run, "test"))


@dataclass(frozen=True)
class RivalCost(Rival):
    """The training operations until dev perplexity falls to a level that every seed of both models reaches."""

    scale, covers = FLOPS, "seeds"

    def __str__(self) -> str:
        return "The rivals: FLOPs to reach the same dev perplexity as base"

    def pair(self, results: Results) -> Pair:
        sides = [[self._curve(results, name) for name in _seeds(results, run)] for run in self.runs]
        level = max(curve.dev_perplexity.min() for curves in sides for curve in curves)
        ours, theirs = (
            System.without_sentences(math.log(flops_until(curve, level)) for curve in curves) for curves in sides
        )
        return Pair(ours, theirs)

    @staticmethod
    def _curve(results: Results, name: str) -> pd.DataFrame:
        log, training = results.logs.get(name), results.outcomes[name].training
        if log is None or len(points := log[["tokens", "dev_perplexity"]].dropna()) < 2:
            raise Missing(f"{name} has no learning curve on this dev set.")
        return points.assign(flops=points.tokens * (training_flops(training) / training["tokens"]))


def flops_until(curve: pd.DataFrame, level: float) -> float:
    """Interpolates between the first checkpoint that reaches the level and the one before it."""
    first = int(np.argmax(curve.dev_perplexity <= level))
    around = curve.iloc[[first, max(first - 1, 0)]]
    return float(np.interp(level, around.dev_perplexity, around.flops))


@dataclass(frozen=True)
class Averaging(Evidence):
    """The average of a run's last checkpoints against the last alone. Only seeds that have both count."""

    run: str
    split: str
    scale, section = BLEU, "What averaging gained"

    @property
    def runs(self) -> tuple[str, ...]:
        return (self.run,)

    def __str__(self) -> str:
        return f"BLEU of {self.run} against its last checkpoint"

    def pair(self, results: Results) -> Pair:
        return self.both(results).seed_by_seed()

    def both(self, results: Results) -> Pair:
        layout = results.layout
        averaged, last = (
            {
                layout.runs[layout.evaluations[name].run].train.seed: name
                for name in _seeds(results, self.run, last=last)
            }
            for last in (False, True)
        )
        both = [seed for seed in averaged if seed in last]
        ours, theirs = (
            seeds.system(results, [names[seed] for seed in both], self.split, "sacrebleu") for names in (averaged, last)
        )
        if not (ours and theirs):
            raise Missing(f"The references of {self.run} are missing.")
        return Pair(ours, theirs)


@dataclass(frozen=True)
class AddedTrees(Evidence):
    """A parser that also learns from machine-parsed trees, against one that has the gold trees alone."""

    run: str
    gold: str
    search: str
    scale, section = F1, "Table 4: parsing"

    @property
    def runs(self) -> tuple[str, ...]:
        return self.run, self.gold

    def __str__(self) -> str:
        return f"Test F1 of {self.run} against {self.gold}"

    def obstacle(self, results: Results) -> str | None:
        suite, treebank = results.layout.suite, results.layout.runs[self.run].corpus
        if treebank not in suite.treebanks or suite.treebanks[treebank].adds_to != suite.runs[self.gold].corpus:
            return f"Here, {self.run} does not add trees to those of {self.gold}."
        agreement = suite.treebanks[treebank].agreement
        if agreement and agreement.corpus.startswith("multi30k") and treebank not in suite.local_files:
            return "The added trees are of image captions, and the parser is tested on biomedical text."
        return None

    def pair(self, results: Results) -> Pair:
        ours, theirs = (_scores(results, run, "test", self.search) for run in self.runs)
        return Pair(ours, theirs)


@dataclass(frozen=True)
class PublishedBleu(Evidence):
    """A run against a figure that somebody published for the same test set, so that only our seeds vary."""

    run: str
    figure: float
    scale, section, covers = BLEU, "Table 2: translation", "seeds"

    @property
    def runs(self) -> tuple[str, ...]:
        return (self.run,)

    def __str__(self) -> str:
        return f"Test {self.scale.unit} of {self.run} against the published {self.figure}"

    def obstacle(self, results: Results) -> str | None:
        departures = paper.departures(results.layout, self.run)
        if departures == [paper.ANOTHER_SUITE]:
            return "It is about published scores, so it needs the paper's own data and sizes."
        return f"{self.run} is not comparable with published scores: {', '.join(departures)}." if departures else None

    def _score(self, scores: dict[str, Any]) -> float:
        return float(scores[paper.AS_IN_THE_PAPER])

    def pair(self, results: Results) -> Pair:
        ours = System.without_sentences(
            self._score(results.outcomes[name].scores["test"]) for name in _seeds(results, self.run)
        )
        return Pair(ours, System([bootstrap.exact(self.figure)], is_fixed=True))


@dataclass(frozen=True)
class PublishedF1(PublishedBleu):
    scale, section = F1, "Table 4: parsing"

    def _score(self, scores: dict[str, Any]) -> float:
        return float(scores["free"]["f1"])
