"""Three kinds of BLEU, always named, and chrF. docs/scoring.md says which to compare with what."""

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
# The tokenizers for languages in which spaces do not mark off words. The usual 13a would take a clause for a word.
_UNSPACED = {"ja": "ja-mecab", "ko": "ko-mecab"}
_UNSPACED |= dict.fromkeys(("zh", "yue", "wuu", "lzh"), "zh")
_UNSPACED |= dict.fromkeys(("th", "lo", "km", "my", "bo", "dz"), "char")
_STRAIGHT_QUOTES = str.maketrans(dict.fromkeys("„“”‟«»", '"'))


class _Scoring(NamedTuple):
    metric: BLEU
    outputs: list[str]
    references: list[str]


def _sacrebleu(language: str, tokenized: bool) -> BLEU:
    """`force` only silences a warning about tokenized input."""
    if tokenized:
        return BLEU(tokenize="none", force=True)
    try:
        return BLEU(tokenize=_UNSPACED.get(language, "13a"))
    except RuntimeError:  # MeCab is an extra of sacreBLEU's, and it is not installed.
        return BLEU(tokenize="char")


def _bleus(outputs: list[str], references: list[str], code: str, tokenized: bool) -> dict[str, _Scoring]:
    """Those of BLEUS that mean something for this text. The authors' needs plain text and Moses's rules for words."""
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
    """Those of METRICS that mean something for this cased text, and under "details" what lies behind them.

    Text that is `tokenized` already is scored as it stands.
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
    """For each BLEU of `score` and each line: both lengths, the matches of 1- to 4-grams, and the output's n-grams."""
    counts = {}
    for name, (metric, hypotheses, gold) in _bleus(outputs, references, language, tokenized).items():
        lines = (metric.corpus_score([ours], [[theirs]]) for ours, theirs in zip(hypotheses, gold, strict=True))
        counts[name] = [[line.sys_len, line.ref_len, *line.counts, *line.totals] for line in lines]
    return counts


def from_counts(name: str) -> Callable[[list[int]], float]:
    """That BLEU, of a sum of rows from `sentence_counts`."""
    smoothing = _SMOOTHING[name]
    return lambda total: float(BLEU.compute_bleu(total[2:6], total[6:], total[0], total[1], smoothing).score)


def _as_the_authors_did(outputs: list[str], references: list[str], language: str) -> tuple[list[str], list[str]]:
    """Their script replaces Unicode punctuation in the output only, then tokenizes and splits compounds."""
    replace = MosesPunctNormalizer().replace_unicode_punct

    def prepare(line: str) -> str:
        # Matches do not overlap, so "a-b-c" splits once. It does in their script too.
        return re.sub(r"(\S)-(\S)", r"\1 ##AT##-##AT## \2", moses.tokenize(line, language))

    return [prepare(replace(line)) for line in outputs], [prepare(line) for line in references]
