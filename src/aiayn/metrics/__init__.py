"""Scores, their intervals, and the comparison of two systems.

A new metric for translations is a subclass of `metric.Metric`, and a line in METRICS. Stored runs are then scored
again, and nothing is decoded.
"""

import pkgutil
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from aiayn.metrics.metric import Metric

# The classes are only named here, since sacreBLEU and Moses are slow to import and most commands need neither.
METRICS = {
    "sacrebleu": "bleu:SacreBleu",
    "paper_bleu": "bleu:PaperBleu",
    "paper_bleu_quotes": "bleu:PaperBleuWithQuotes",
    "moses_bleu": "bleu:MosesBleu",
    "t2t_bleu": "bleu:T2tBleu",
    "chrf": "chrf:Chrf",
    "ter": "ter:Ter",
}


def metric_class(key: str) -> "type[Metric]":
    found: type[Metric] = pkgutil.resolve_name(f"{__name__}.{METRICS[key]}")
    return found


def length_ratio(scores: Mapping[str, Any]) -> float:
    """The outputs' length over the references', in sacreBLEU's tokens, from what `scoring.score` has returned."""
    details = scores["details"]["sacrebleu"]
    return round(float(details["output_tokens"] / max(details["reference_tokens"], 1)), 4)
