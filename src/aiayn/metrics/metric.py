"""What a metric for translations must provide."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from itertools import zip_longest
from typing import Any, ClassVar

from sacrebleu.metrics.base import Metric as SacreBleuScorer

Line = tuple[str, ...]  # An output, and then one or more references.
Statistics = list[list[float]]  # A row for each line.

# Languages in which spaces do not separate words, each with sacreBLEU's tokenizer for it.
UNSPACED = {"ja": "ja-mecab", "ko": "ko-mecab"}
UNSPACED |= dict.fromkeys(("zh", "yue", "wuu", "lzh"), "zh")
UNSPACED |= dict.fromkeys(("th", "lo", "km", "my", "bo", "dz"), "char")


class Metric(ABC):
    """A score that is a function of the sum of each line's statistics. Intervals and tests resample those lines."""

    title: ClassVar[str]  # Its heading in a table.
    is_slow: ClassVar[bool] = False  # If so, `aiayn score` computes it only when asked to.
    lower_is_better: ClassVar[bool] = False

    def __init__(self, language: str, tokenized: bool) -> None:
        """If `tokenized`, the text is split into tokens already."""
        self.language, self.tokenized = language, tokenized

    def applies(self) -> bool:
        """Whether it has a meaning for this text."""
        return True

    @abstractmethod
    def statistics(self, lines: Sequence[Line]) -> Statistics: ...

    @classmethod
    @abstractmethod
    def from_statistics(cls, total: list[float]) -> float: ...

    def details(self, total: list[float], references: int) -> dict[str, Any]:
        """What scores.json keeps beside the score. `references` is their number, or -1 if it varies between lines."""
        return {}


def statistics_of(scorer: SacreBleuScorer, lines: Sequence[Line]) -> Statistics:
    """sacreBLEU's public functions give only a score, and hold the n-grams of all references in memory at once."""
    outputs, *references = zip_longest(*lines)  # sacreBLEU skips a reference that is None.
    rows: Statistics = scorer._extract_corpus_statistics(outputs, references)
    return rows


def signature_of(scorer: SacreBleuScorer, references: int) -> dict[str, str]:
    scorer.num_refs = references  # It would otherwise describe only the lines that were scored last.
    return {"signature": str(scorer.get_signature())}
