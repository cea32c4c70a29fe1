"""Three kinds of BLEU, always named, and chrF. docs/scoring.md says which to compare with what."""

import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

from sacrebleu import BLEU, CHRF
from sacremoses import MosesPunctNormalizer

from aiayn.data import moses
from aiayn.data.lines import read_pairs
from aiayn.errors import InputError

BLEUS = ("sacrebleu", "paper_bleu", "paper_bleu_quotes")
METRICS = (*BLEUS, "chrf")

_STRAIGHT_QUOTES = str.maketrans(dict.fromkeys("„“”‟«»", '"'))
_SGML = re.compile(r"<(seg|doc|refset|srcset|tstset)[ >]", re.IGNORECASE)


def score_files(output: Path, reference: Path, language: str) -> dict[str, Any]:
    moses.check_language(language)
    pairs = list(read_pairs(output, reference))
    if not any(line for _, line in pairs):
        raise InputError(f"{reference} holds no text.")
    for number, pair in enumerate(pairs, 1):
        for path, line in zip((output, reference), pair, strict=True):
            moses.check_length(line, f"{path}, line {number}")
            if _SGML.match(line):
                raise InputError(f"{path}, line {number}: this is SGML. Give plain text, one sentence on each line.")
    return score([line for line, _ in pairs], [line for _, line in pairs], language)


def _metric(name: str, language: str = "") -> BLEU:
    """The authors' is multi-bleu.perl. `force` only silences a warning about tokenized input."""
    if name != "sacrebleu":
        return BLEU(tokenize="none", smooth_method="none", force=True)
    return BLEU(tokenize="zh" if language in ("zh", "yue") else "13a")  # 13a would take a Chinese clause for a word.


def _texts(outputs: list[str], references: list[str], language: str) -> dict[str, tuple[list[str], list[str]]]:
    """What each of METRICS is given."""
    if len(outputs) != len(references):  # sacrebleu would score the shorter list and say nothing.
        raise InputError(f"There are {len(outputs)} outputs but {len(references)} references.")
    straight = ([line.translate(_STRAIGHT_QUOTES) for line in lines] for lines in (outputs, references))
    return {
        "sacrebleu": (outputs, references),
        "paper_bleu": _as_the_authors_did(outputs, references, language),
        "paper_bleu_quotes": _as_the_authors_did(next(straight), next(straight), language),
        "chrf": (outputs, references),
    }


def score(outputs: list[str], references: list[str], language: str) -> dict[str, Any]:
    """Each of METRICS for untokenized, cased text, and under "details" what lies behind them."""
    result: dict[str, Any] = {}
    details: dict[str, Any] = {"lines": len(outputs), "empty_outputs": outputs.count("")}
    for name, (hypotheses, gold) in _texts(outputs, references, language).items():
        metric = _metric(name, language) if name in BLEUS else CHRF()
        found: Any = metric.corpus_score(hypotheses, [gold])
        result[name] = round(found.score, 4)
        details[name] = {} if name.startswith("paper_") else {"signature": str(metric.get_signature())}
        if isinstance(metric, BLEU):
            details[name] |= {
                "precisions": [round(precision, 4) for precision in found.precisions],
                "brevity_penalty": round(found.bp, 4),
                "output_tokens": found.sys_len,
                "reference_tokens": found.ref_len,
            }
    return result | {"details": details}


def sentence_counts(outputs: list[str], references: list[str], language: str) -> dict[str, list[list[int]]]:
    """For each of BLEUS and each line: both lengths, the matches of 1- to 4-grams, and the output's n-grams."""
    texts, counts = _texts(outputs, references, language), {}
    for name in BLEUS:
        metric = _metric(name, language)
        lines = (metric.corpus_score([output], [[gold]]) for output, gold in zip(*texts[name], strict=True))
        counts[name] = [[line.sys_len, line.ref_len, *line.counts, *line.totals] for line in lines]
    return counts


def from_counts(name: str) -> Callable[[list[int]], float]:
    """That BLEU, of a sum of rows from `sentence_counts`."""
    smoothing = _metric(name).smooth_method
    return lambda total: float(BLEU.compute_bleu(total[2:6], total[6:], total[0], total[1], smoothing).score)


def _as_the_authors_did(outputs: list[str], references: list[str], language: str) -> tuple[list[str], list[str]]:
    """Their script replaces Unicode punctuation in the output only, then tokenizes and splits compounds."""
    replace = MosesPunctNormalizer().replace_unicode_punct

    def prepare(line: str) -> str:
        # Matches do not overlap, so "a-b-c" splits once. It does in their script too.
        return re.sub(r"(\S)-(\S)", r"\1 ##AT##-##AT## \2", moses.tokenize(line, language))

    return [prepare(replace(line)) for line in outputs], [prepare(line) for line in references]
