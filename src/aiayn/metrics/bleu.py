"""Computes chrF and five separately named kinds of BLEU. docs/scoring.md says which to compare with what."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import lru_cache
from itertools import zip_longest
from typing import Any

import numpy as np
from sacrebleu import BLEU, CHRF
from sacremoses import MosesPunctNormalizer

from aiayn.data import moses
from aiayn.data.language_codes import base_language
from aiayn.data.lines import blocks

BLEUS = ("sacrebleu", "paper_bleu", "paper_bleu_quotes", "moses_bleu", "t2t_bleu")
METRICS = (*BLEUS, "chrf")

_SMOOTHING = dict.fromkeys(BLEUS, "none") | {"sacrebleu": "exp", "t2t_bleu": "exp"}
# sacreBLEU's tokenizers for languages in which spaces do not separate words. Its default, 13a, would treat a whole
# clause as one word.
_UNSPACED = {"ja": "ja-mecab", "ko": "ko-mecab"}
_UNSPACED |= dict.fromkeys(("zh", "yue", "wuu", "lzh"), "zh")
_UNSPACED |= dict.fromkeys(("th", "lo", "km", "my", "bo", "dz"), "char")
_STRAIGHT_QUOTES = str.maketrans(dict.fromkeys("„“”‟«»", '"'))
_CHUNK = 500  # Lines that are scored at a time. The n-grams of a line take about 60 kB.
_replace_punctuation = MosesPunctNormalizer().replace_unicode_punct

Line = tuple[str, ...]  # An output, and then one or more references.
Counts = list[list[int]]  # A row of statistics for each line.


def _sacrebleu(language: str, tokenized: bool) -> BLEU:
    """Build the sacreBLEU metric with the right tokenizer. `force` only silences a warning about tokenized input."""
    if tokenized:
        return BLEU(tokenize="none", force=True)
    try:
        return BLEU(tokenize=_UNSPACED.get(language, "13a"))
    except RuntimeError:  # MeCab is an extra of sacreBLEU's, and it is not installed.
        return BLEU(tokenize="char")


def _without_blank_references(line: Line) -> Line:
    """A blank beside another reference is no reference. With its length of 0, it would cancel the brevity penalty."""
    output, *references = line
    return (output, *([reference for reference in references if reference.strip()] or [""]))


def _chunks(lines: Iterable[Line]) -> Iterator[list[Line]]:
    return blocks(map(_without_blank_references, lines), _CHUNK)


def _counts(metric: BLEU | CHRF, lines: Sequence[Line]) -> Counts:
    """sacreBLEU's public functions give only a score, and hold the n-grams of all references in memory at once."""
    outputs, *references = zip_longest(*lines)  # sacreBLEU skips a reference that is None.
    return metric._extract_corpus_statistics(outputs, references)


class _Scorer:
    """The METRICS that apply to a text.

    The two `paper_bleu` kinds need untokenized text, in a language that spaces its words and that Moses has rules for.
    `moses_bleu` is for French, since the scores that were published on newstest2014 are of that kind.
    `t2t_bleu` is for tokenized text. Like tensor2tensor's t2t-bleu, it splits at punctuation and symbols once more.
    """

    def __init__(self, code: str, tokenized: bool) -> None:
        self._language = base_language(code)
        self.bleus = {"sacrebleu": _sacrebleu(self._language, tokenized)}
        if tokenized:
            self.bleus["t2t_bleu"] = BLEU(tokenize="intl", force=True)
        elif self._language not in _UNSPACED and moses.has_rules_for(self._language):
            multi_bleu = BLEU(tokenize="none", smooth_method=_SMOOTHING["paper_bleu"], force=True)
            self.bleus |= {"paper_bleu": multi_bleu, "paper_bleu_quotes": multi_bleu}
            if self._language == "fr":
                self.bleus["moses_bleu"] = multi_bleu

    def bleu_counts(self, lines: list[Line]) -> dict[str, Counts]:
        counts = {"sacrebleu": _counts(self.bleus["sacrebleu"], lines)}
        if "t2t_bleu" in self.bleus:
            counts["t2t_bleu"] = _counts(self.bleus["t2t_bleu"], lines)
        if "moses_bleu" in self.bleus:
            tokens = [tuple(moses.tokenize(text, self._language) for text in line) for line in lines]
            counts["moses_bleu"] = _counts(self.bleus["moses_bleu"], tokens)
        if "paper_bleu" in self.bleus:
            straight = [tuple(text.translate(_STRAIGHT_QUOTES) for text in line) for line in lines]
            distinct = list(dict.fromkeys([*lines, *straight]))  # Most lines have no quotes, and are counted only once.
            prepared = [_as_the_authors_did(line, self._language) for line in distinct]
            rows = dict(zip(distinct, _counts(self.bleus["paper_bleu"], prepared), strict=True))
            counts["paper_bleu"] = [rows[line] for line in lines]
            counts["paper_bleu_quotes"] = [rows[line] for line in straight]
        return counts


def score(lines: Iterable[Line], language: str, *, tokenized: bool = False) -> dict[str, Any]:
    """Compute each of the METRICS that applies to this text. All are case-sensitive.

    The key "details" holds signatures, n-gram precisions and lengths. If `tokenized` is true, the text is scored
    without further tokenization.
    """
    scorer, chrf = _Scorer(language, tokenized), CHRF()
    reference_counts = set()
    totals: dict[str, Any] = {}
    details: dict[str, Any] = {"lines": 0, "empty_outputs": 0} | ({"tokenized": True} if tokenized else {})
    for chunk in _chunks(lines):
        reference_counts |= {len(line) - 1 for line in chunk}
        details["lines"] += len(chunk)
        details["empty_outputs"] += sum(not line[0] for line in chunk)
        for name, rows in (scorer.bleu_counts(chunk) | {"chrf": _counts(chrf, chunk)}).items():
            totals[name] = totals.get(name, 0) + np.sum(rows, axis=0)

    # A signature would otherwise describe only the last chunk. sacreBLEU prints -1 as "nrefs:var".
    chrf.num_refs = scorer.bleus["sacrebleu"].num_refs = reference_counts.pop() if len(reference_counts) == 1 else -1
    result: dict[str, Any] = {}
    for name, metric in scorer.bleus.items():
        found = metric._compute_score_from_stats(totals[name].tolist())
        result[name] = round(found.score, 4)
        details[name] = {"signature": str(metric.get_signature())} if name == "sacrebleu" else {}
        details[name] |= {
            "precisions": [round(precision, 4) for precision in found.precisions],
            "brevity_penalty": round(found.bp, 4),
            "output_tokens": found.sys_len,
            "reference_tokens": found.ref_len,
        }
    result["chrf"] = round(chrf._compute_score_from_stats(totals["chrf"].tolist()).score, 4)
    details["chrf"] = {"signature": str(chrf.get_signature())}
    return result | {"details": details}


def length_ratio(scores: dict[str, Any]) -> float:
    """The outputs' length over the references', in sacreBLEU's tokens, from what `score` has returned."""
    details = scores["details"]["sacrebleu"]
    return round(details["output_tokens"] / max(details["reference_tokens"], 1), 4)


def sentence_counts(lines: list[Line], language: str, *, tokenized: bool = False) -> dict[str, Counts]:
    """Return the statistics of each line, for each kind of BLEU that `score` computes.

    A line's row has the output's length, the reference's length, the numbers of matching 1- to 4-grams, and the numbers
    of 1- to 4-grams in the output.
    """
    scorer = _Scorer(language, tokenized)
    chunks = [scorer.bleu_counts(chunk) for chunk in _chunks(lines)]
    return {name: [row for chunk in chunks for row in chunk[name]] for name in scorer.bleus}


def total_counts(lines: Iterable[Line], language: str, *, tokenized: bool = False) -> list[int]:
    """The sum of the "sacrebleu" rows of `sentence_counts`, without the work for the other kinds of BLEU."""
    metric, total = _Scorer(language, tokenized).bleus["sacrebleu"], np.zeros(10, dtype=int)
    for chunk in _chunks(lines):
        total += np.sum(_counts(metric, chunk), axis=0)
    return total.tolist()


def from_counts(name: str) -> Callable[[list[int]], float]:
    """Return a function that computes the named kind of BLEU from a sum of rows from `sentence_counts`."""
    smoothing = _SMOOTHING[name]
    return lambda total: float(BLEU.compute_bleu(total[2:6], total[6:], total[0], total[1], smoothing).score)


def _as_the_authors_did(line: Line, language: str) -> Line:
    """Prepare an output and its references as the scoring script of the paper's authors does.

    It replaces Unicode punctuation in the output only. Then it tokenizes all, and splits hyphenated compounds.
    """
    output, *references = line
    return tuple(_split_compounds(text, language) for text in (_replace_punctuation(output), *references))


@lru_cache(maxsize=4 * _CHUNK)
def _split_compounds(text: str, language: str) -> str:
    # Matches do not overlap, so "a-b-c" is split only once. The authors' script does the same.
    return re.sub(r"(\S)-(\S)", r"\1 ##AT##-##AT## \2", moses.tokenize(text, language))
