"""chrF (Popović 2015), as sacreBLEU computes it by default."""

from collections.abc import Sequence
from typing import Any

from sacrebleu import CHRF

from aiayn.metrics.metric import Line, Metric, Statistics, signature_of, statistics_of

_SCORER = CHRF()


class Chrf(Metric):
    title = "chrF"

    def statistics(self, lines: Sequence[Line]) -> Statistics:
        return statistics_of(_SCORER, lines)

    @classmethod
    def from_statistics(cls, total: list[float]) -> float:
        return float(_SCORER._compute_score_from_stats(total).score)  # type: ignore[arg-type]

    def details(self, total: list[float], references: int) -> dict[str, Any]:
        return signature_of(_SCORER, references)
