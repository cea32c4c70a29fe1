"""chrF (Popović 2015), as sacreBLEU computes it by default.

sacreBLEU counts the n-grams of each line in Python, which takes longer than all the kinds of BLEU together. So they are
counted here for many lines at once, and the tests compare the counts with its own.
"""

from collections.abc import Sequence
from itertools import islice
from typing import Any

import numpy as np
from sacrebleu import CHRF

from aiayn.metrics.metric import Line, Metric, Statistics, signature_of

_SCORER = CHRF()
_CODE_POINTS = 2**21


class Chrf(Metric):
    title = "chrF"

    def statistics(self, lines: Sequence[Line]) -> Statistics:
        """Of several references, the one that gives the line its highest score counts."""
        rows = iter(_ngram_counts([(output, reference) for output, *references in lines for reference in references]))
        choices = (list(islice(rows, len(line) - 1)) for line in lines)
        return [max(each, key=self.from_statistics) if len(each) > 1 else each[0] for each in choices]

    @classmethod
    def from_statistics(cls, total: list[float]) -> float:
        return float(_SCORER._compute_score_from_stats(total).score)  # type: ignore[arg-type]

    def details(self, total: list[float], references: int) -> dict[str, Any]:
        return signature_of(_SCORER, references)


def _ngram_counts(pairs: list[tuple[str, str]]) -> Statistics:
    """For each pair and each n from 1 to 6: the output's n-grams, the reference's, and those that match."""
    texts = ["".join(text.split()) for pair in pairs for text in pair]
    lengths = np.array([len(text) for text in texts])
    # Each of these has an entry for every character of every text.
    characters = np.frombuffer("".join(texts).encode("utf-32-le"), dtype=np.uint32)
    pair, is_reference = np.divmod(np.repeat(np.arange(len(texts)), lengths), 2)
    characters_left = np.repeat(lengths.cumsum(), lengths) - np.arange(len(characters))
    ngram = pair  # A number for the n-gram that starts there. Two pairs never share one.

    columns = []
    for n in range(1, _SCORER.char_order + 1):
        distinct, ngram = np.unique(ngram * _CODE_POINTS + np.roll(characters, 1 - n), return_inverse=True)
        in_output, in_reference = (
            np.bincount(ngram[(characters_left >= n) & (is_reference == side)], minlength=len(distinct))
            for side in (0, 1)
        )
        pair_of_ngram = np.zeros(len(distinct), dtype=int)
        pair_of_ngram[ngram] = pair
        matches = np.bincount(pair_of_ngram, np.minimum(in_output, in_reference), minlength=len(pairs))
        outputs, references = (lengths - n + 1).clip(min=0).reshape(-1, 2).T
        columns += [np.where(references > 0, outputs, 0), references, matches]
    rows: Statistics = np.array(columns, dtype=int).T.tolist()
    return rows
