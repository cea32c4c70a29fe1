"""Five separately named kinds of BLEU, all case-sensitive. docs/paper.md says which to compare with what.

A line's statistics are the output's length, the reference's length, the numbers of matching 1- to 4-grams, and the
numbers of 1- to 4-grams in the output.
"""

import re
from collections.abc import Sequence
from functools import cached_property, lru_cache
from typing import Any, ClassVar

from sacrebleu import BLEU
from sacrebleu.metrics.bleu import BLEUScore
from sacremoses import MosesPunctNormalizer

from aiayn.data import moses
from aiayn.metrics.metric import UNSPACED, Line, Metric, Statistics, signature_of, statistics_of

_AT_SPACES = BLEU(tokenize="none", force=True)  # `force` only silences a warning about tokenized input.
_STRAIGHT_QUOTES = str.maketrans(dict.fromkeys("„“”‟«»", '"'))
_replace_punctuation = MosesPunctNormalizer().replace_unicode_punct


class Bleu(Metric):
    smoothing: ClassVar[str] = "exp"

    @classmethod
    def _in_full(cls, total: list[float]) -> BLEUScore:
        output_length, reference_length, *ngrams = map(int, total)
        return BLEU.compute_bleu(ngrams[:4], ngrams[4:], output_length, reference_length, cls.smoothing)

    @classmethod
    def from_statistics(cls, total: list[float]) -> float:
        return float(cls._in_full(total).score)

    def details(self, total: list[float], references: int) -> dict[str, Any]:
        score = self._in_full(total)
        return {
            "precisions": [round(precision, 4) for precision in score.precisions],
            "brevity_penalty": round(score.bp, 4),
            "output_tokens": score.sys_len,
            "reference_tokens": score.ref_len,
        }


class SacreBleu(Bleu):
    """The standard. Its default tokenizer, 13a, would take a whole clause of Chinese for one word."""

    title = "sacreBLEU"

    @cached_property
    def _scorer(self) -> BLEU:
        if self.tokenized:
            return _AT_SPACES
        try:
            return BLEU(tokenize=UNSPACED.get(self.language, "13a"))
        except RuntimeError:  # MeCab is an extra of sacreBLEU's, and it is not installed.
            return BLEU(tokenize="char")

    def statistics(self, lines: Sequence[Line]) -> Statistics:
        return statistics_of(self._scorer, lines)

    def details(self, total: list[float], references: int) -> dict[str, Any]:
        return signature_of(self._scorer, references) | super().details(total, references)


class T2tBleu(Bleu):
    """For tokenized text. Like tensor2tensor's t2t-bleu, it splits at punctuation and symbols once more."""

    title = "t2t-bleu"

    @cached_property
    def _scorer(self) -> BLEU:
        return BLEU(tokenize="intl", force=True)

    def applies(self) -> bool:
        return self.tokenized

    def statistics(self, lines: Sequence[Line]) -> Statistics:
        return statistics_of(self._scorer, lines)


class MosesBleu(Bleu):
    """multi-bleu.perl on Moses tokens. It is for French, whose published scores on newstest2014 are of this kind."""

    title, smoothing = "BLEU on Moses tokens", "none"

    def applies(self) -> bool:
        return not self.tokenized and self.language == "fr"

    def statistics(self, lines: Sequence[Line]) -> Statistics:
        return statistics_of(_AT_SPACES, [tuple(_tokens(text, self.language) for text in line) for line in lines])


class PaperBleu(Bleu):
    """As the scoring script of the paper's authors computes it."""

    title, smoothing = "BLEU by the authors' script", "none"

    def applies(self) -> bool:
        return not self.tokenized and self.language not in UNSPACED and moses.has_rules_for(self.language)

    def statistics(self, lines: Sequence[Line]) -> Statistics:
        return [_as_the_authors_did(line, self.language) for line in lines]


class PaperBleuWithQuotes(PaperBleu):
    """The same with straight quotation marks, which the paper's figures are reported to need."""

    title = "The same, with straight quotes"

    def statistics(self, lines: Sequence[Line]) -> Statistics:
        return super().statistics([tuple(text.translate(_STRAIGHT_QUOTES) for text in line) for line in lines])


# These two are cached, because the kinds of BLEU have most of their lines in common.
@lru_cache(maxsize=2000)
def _tokens(text: str, language: str) -> str:
    return moses.tokenize(text, language)


@lru_cache(maxsize=1000)
def _as_the_authors_did(line: Line, language: str) -> list[float]:
    """Their script replaces Unicode punctuation in the output only. Then it tokenizes all, and splits compounds."""
    output, *references = line
    tokens = [_tokens(text, language) for text in (_replace_punctuation(output), *references)]
    # Matches do not overlap, so "a-b-c" is split only once. The authors' script does the same.
    split = tuple(re.sub(r"(\S)-(\S)", r"\1 ##AT##-##AT## \2", text) for text in tokens)
    return statistics_of(_AT_SPACES, [split])[0]
