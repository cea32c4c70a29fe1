"""Computes chrF and three separately named kinds of BLEU. docs/scoring.md says which to compare with what."""

import re
from collections.abc import Callable
from typing import Any, NamedTuple

from sacrebleu import BLEU, CHRF
from sacremoses import MosesPunctNormalizer

from aiayn.data import moses
from aiayn.data.language_codes import base_language
from aiayn.errors import InputError

BLEUS = ("sacrebleu", "paper_bleu", "paper_bleu_quotes")
METRICS = (*BLEUS, "chrf")

_SMOOTHING = {"sacrebleu": "exp", "paper_bleu": "none", "paper_bleu_quotes": "none"}
# sacreBLEU's tokenizers for languages in which spaces do not separate words. Its default, 13a, would treat a whole
# clause as one word.
_UNSPACED = {"ja": "ja-mecab", "ko": "ko-mecab"}
_UNSPACED |= dict.fromkeys(("zh", "yue", "wuu", "lzh"), "zh")
_UNSPACED |= dict.fromkeys(("th", "lo", "km", "my", "bo", "dz"), "char")
_STRAIGHT_QUOTES = str.maketrans(dict.fromkeys("„“”‟«»", '"'))


class _Scoring(NamedTuple):
    metric: BLEU
    outputs: list[str]
    references: list[str]


def _sacrebleu(language: str, tokenized: bool) -> BLEU:
    """Build the sacreBLEU metric with the right tokenizer. `force` only silences a warning about tokenized input."""
    if tokenized:
        return BLEU(tokenize="none", force=True)
    try:
        return BLEU(tokenize=_UNSPACED.get(language, "13a"))
    except RuntimeError:  # MeCab is an extra of sacreBLEU's, and it is not installed.
        return BLEU(tokenize="char")


def _bleus(outputs: list[str], references: list[str], code: str, tokenized: bool) -> dict[str, _Scoring]:
    """Return the metric and the prepared text for each kind of BLEU that applies to this text.

    The two `paper_bleu` kinds need untokenized text, in a language that spaces its words and that Moses has rules for.
    """
    if len(outputs) != len(references):  # sacrebleu would score the shorter list and say nothing.
        raise InputError(f"There are {len(outputs)} outputs but {len(references)} references.")
    language = base_language(code)
    bleus = {"sacrebleu": _Scoring(_sacrebleu(language, tokenized), outputs, references)}
    if tokenized or language in _UNSPACED or not moses.has_rules_for(language):
        return bleus
    multi_bleu = BLEU(tokenize="none", smooth_method=_SMOOTHING["paper_bleu"], force=True)
    straight = ([line.translate(_STRAIGHT_QUOTES) for line in lines] for lines in (outputs, references))
    return bleus | {
        "paper_bleu": _Scoring(multi_bleu, *_as_the_authors_did(outputs, references, language)),
        "paper_bleu_quotes": _Scoring(multi_bleu, *_as_the_authors_did(next(straight), next(straight), language)),
    }


def score(outputs: list[str], references: list[str], language: str, *, tokenized: bool = False) -> dict[str, Any]:
    """Compute each of the METRICS that applies to this text. All are case-sensitive.

    The key "details" holds signatures, n-gram precisions and lengths. If `tokenized` is true, the text is scored
    without further tokenization.
    """
    result: dict[str, Any] = {}
    details: dict[str, Any] = {"lines": len(outputs), "empty_outputs": outputs.count("")}
    if tokenized:
        details["tokenized"] = True
    for name, (metric, hypotheses, gold) in _bleus(outputs, references, language, tokenized).items():
        found = metric.corpus_score(hypotheses, [gold])
        result[name] = round(found.score, 4)
        details[name] = {"signature": str(metric.get_signature())} if name == "sacrebleu" else {}
        details[name] |= {
            "precisions": [round(precision, 4) for precision in found.precisions],
            "brevity_penalty": round(found.bp, 4),
            "output_tokens": found.sys_len,
            "reference_tokens": found.ref_len,
        }
    chrf = CHRF()
    result["chrf"] = round(chrf.corpus_score(outputs, [references]).score, 4)
    details["chrf"] = {"signature": str(chrf.get_signature())}
    return result | {"details": details}


def sentence_counts(
    outputs: list[str], references: list[str], language: str, *, tokenized: bool = False
) -> dict[str, list[list[int]]]:
    """Return the statistics of each line, for each kind of BLEU that `score` computes.

    A line's row has the output's length, the reference's length, the numbers of matching 1- to 4-grams, and the numbers
    of 1- to 4-grams in the output.
    """
    counts = {}
    for name, (metric, hypotheses, gold) in _bleus(outputs, references, language, tokenized).items():
        lines = (metric.corpus_score([ours], [[theirs]]) for ours, theirs in zip(hypotheses, gold, strict=True))
        counts[name] = [[line.sys_len, line.ref_len, *line.counts, *line.totals] for line in lines]
    return counts


def token_counts(outputs: list[str], references: list[str]) -> list[int]:
    """The statistics of `sentence_counts` for tokenized text, summed over all lines."""
    if not outputs:
        return [0] * 10
    found = BLEU(tokenize="none", force=True).corpus_score(outputs, [references])
    return [found.sys_len, found.ref_len, *found.counts, *found.totals]


def from_counts(name: str) -> Callable[[list[int]], float]:
    """Return a function that computes the named kind of BLEU from a sum of rows from `sentence_counts`."""
    smoothing = _SMOOTHING[name]
    return lambda total: float(BLEU.compute_bleu(total[2:6], total[6:], total[0], total[1], smoothing).score)


def _as_the_authors_did(outputs: list[str], references: list[str], language: str) -> tuple[list[str], list[str]]:
    """Prepare outputs and references as the scoring script of the paper's authors does.

    It replaces Unicode punctuation in the outputs only. Then it tokenizes both, and splits hyphenated compounds.
    """
    replace = MosesPunctNormalizer().replace_unicode_punct

    def prepare(line: str) -> str:
        # Matches do not overlap, so "a-b-c" is split only once. The authors' script does the same.
        return re.sub(r"(\S)-(\S)", r"\1 ##AT##-##AT## \2", moses.tokenize(line, language))

    return [prepare(replace(line)) for line in outputs], [prepare(line) for line in references]
