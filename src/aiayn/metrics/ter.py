"""Translation edit rate (Snover et al. 2006), as sacreBLEU computes it by default. It ignores case."""

from collections.abc import Sequence
from typing import Any

from sacrebleu import TER

from aiayn.metrics.metric import UNSPACED, Line, Metric, Statistics, signature_of, statistics_of

_SCORER = TER()


class Ter(Metric):
    title, is_slow, lower_is_better = "TER", True, True

    def applies(self) -> bool:
        return self.tokenized or self.language not in UNSPACED  # It counts edits of words.

    def statistics(self, lines: Sequence[Line]) -> Statistics:
        """The number of edits, and the references' mean length."""
        return statistics_of(_SCORER, lines)

    @classmethod
    def from_statistics(cls, total: list[float]) -> float:
        return float(_SCORER._compute_score_from_stats(total).score)

    def details(self, total: list[float], references: int) -> dict[str, Any]:
        return signature_of(_SCORER, references)
