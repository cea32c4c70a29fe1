"""The comparisons that the studies supply: Table 1's timings, and the three experiments on synthetic data."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from aiayn.metrics import comparison
from aiayn.metrics.comparison import System
from aiayn.results.comparisons import Comparison
from aiayn.results.evidence import Evidence, Missing, Scale, Untestable
from aiayn.results.frame import Results

_LEAST_GRADIENT = 1e-4  # The study rounds to this, and zero has no logarithm.
SECTIONS = {
    "table1": "Table 1: the layers, measured",
    "study-distance": "Are distant dependencies easier over short paths?",
    "study-length": "Do sinusoids carry over to longer inputs?",
    "study-scaling": "Does attention need the division by √d_k?",
}


def _rows(results: Results, target: str, condition: str) -> pd.DataFrame:
    """The study's rows that meet a condition, which may name its settings."""
    if target not in results.facts.studies:
        raise Missing(f"{target} is not measured, or is stale.")
    study = results.facts.studies[target]
    rows = pd.DataFrame(study.rows).query(condition, local_dict=dict(study.settings))
    if rows.empty:
        raise Untestable(f"The settings of {target} have none of the sizes that the claim is about.")
    return rows


@dataclass(frozen=True)
class LayerTime(Evidence):
    """Two kinds of layer, by the geometric mean of their times over the lengths. Each round of timing is a sample."""

    ours: str
    theirs: str
    description: str
    lengths: str
    times: str = "rounds_ms"
    runs, section = ("table1",), SECTIONS["table1"]
    scale = Scale("% time", 10, is_ratio=True)

    def __str__(self) -> str:
        return self.description

    def is_at_full_size(self, results: Results) -> bool:
        return results.facts.studies["table1"].settings["d"] == 512

    def compare(self, results: Results) -> Comparison:
        rows = _rows(results, "table1", self.lengths)
        ours, theirs = (
            System.without_sentences(np.log(rows[rows.layer == layer][self.times].tolist()).mean(axis=0))
            for layer in (self.ours, self.theirs)
        )
        return Comparison(ours, theirs, comparison.seed_by_seed(ours, theirs))


@dataclass(frozen=True)
class Experiment(Evidence):
    """Two variants of an experiment. A seed's score is its mean over the sizes that the claim is about.

    Each seed draws its own test examples, so the seeds' spread covers those too. A variant that always succeeds has no
    spread, so the variances are not pooled.
    """

    target: str
    ours: str
    theirs: str
    description: str
    sizes: str
    measure: str = "accuracy"

    @property
    def runs(self) -> tuple[str, ...]:
        return (self.target,)

    @property
    def section(self) -> str:  # type: ignore[override]
        return SECTIONS[self.target]

    @property
    def scale(self) -> Scale:
        return Scale("points", 5) if self.measure == "accuracy" else Scale("% gradient", 10, is_ratio=True)

    def __str__(self) -> str:
        return self.description

    def compare(self, results: Results) -> Comparison:
        means = _rows(results, self.target, self.sizes).groupby(["variant", "seed"])[self.measure].mean()
        if self.scale.is_ratio:
            means = np.log(means.clip(lower=_LEAST_GRADIENT))
        ours, theirs = (System.without_sentences(means[variant]) for variant in (self.ours, self.theirs))
        return Comparison(ours, theirs, comparison.welch(ours, theirs))
