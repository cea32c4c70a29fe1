"""Judges each of the paper's claims by the interval of its effect."""

import math

from pydantic import BaseModel

from aiayn.results import paper
from aiayn.results.claims import CLAIMS, Claim, Claimed
from aiayn.results.comparisons import UNCLEAR, Comparison
from aiayn.results.evidence import Evidence, Missing, Untestable
from aiayn.results.frame import Results
from aiayn.results.study_evidence import LayerTime

NOT_RUN, NOT_SEEN = "not run", "not seen at this size"
WORDINGS = ("holds", "fails", NOT_SEEN, UNCLEAR)
SYNTHETIC = "The data is synthetic, so this suite passes no verdict on the paper."


class Verdict(BaseModel):
    """An entry of claims.json. docs/reference.md explains the keys."""

    id: str
    claim: str
    section: str
    verdict: str
    seeds: int | None
    name: str
    claimed: Claimed
    runs: list[str] = []
    comparison: str = ""
    unit: str = ""
    margin: float = 0
    paper_effect: float | None = None
    paper_effect_excluded: bool | None
    reason: str = ""
    testable: bool = True
    wording: str = NOT_RUN
    ours: float = 0
    theirs: float = 0
    effect: float = 0
    low: float | None = None
    high: float | None = None
    covers: str = ""
    evidence: str = ""


def verdict(low: float, high: float, claimed: Claimed, margin: float, at_least: float = 0) -> str:
    """A claimed difference holds if it is over `at_least`, and fails if there is no room for one of `margin`."""
    if claimed == "no difference":
        if low > -margin and high < margin:
            return "holds"
        return "fails" if low > margin or high < -margin else UNCLEAR
    if claimed == "lower":
        low, high = -high, -low
    if low > at_least:
        return "holds"
    return "fails" if high < margin else UNCLEAR


def judge(results: Results) -> list[Verdict]:
    """A suite with none of the paper's runs lists only what its studies test."""
    verdicts = [_judge(results, claim) for claim in CLAIMS]
    return [each for each in verdicts if results.beside_paper or each.verdict != NOT_RUN]


def is_synthetic(results: Results) -> bool:
    base = results.suite.runs.get(paper.BASE)
    return bool(base and base.task == "translate" and results.suite.corpora[base.corpus].synthetic)


def _check_suite(results: Results, evidence: Evidence) -> None:
    if results.suite.rehearse:
        raise Untestable("A rehearsal trains too briefly.")
    if is_synthetic(results):
        raise Untestable(SYNTHETIC)
    if lacking := _lacking(results, evidence):
        raise Untestable(f"It needs {lacking[0]}, which this suite does not have.")
    for run in evidence.runs:
        if results.state(run) == "missing: no treebank":
            raise Untestable(f"The treebank of {run} has not been supplied.")


def _lacking(results: Results, evidence: Evidence) -> list[str]:
    return [run for run in evidence.runs if run not in results.groups and run not in results.suite.studies.by_target()]


def _judge(results: Results, claim: Claim) -> Verdict:
    entry = Verdict(
        id=claim.id,
        claim=claim.text,
        section=claim.section,
        verdict=NOT_RUN,
        seeds=None,
        name=claim.name,
        claimed=claim.claimed,
        paper_effect_excluded=None,
    )
    if isinstance(claim.evidence, str):
        entry.reason, entry.testable = claim.evidence, False
        return entry
    choices = claim.evidence if isinstance(claim.evidence, list) else [claim.evidence]
    evidence = next((each for each in choices if not _lacking(results, each)), choices[0])
    entry.runs, entry.comparison = list(evidence.runs), str(evidence)
    entry.unit, entry.margin = evidence.scale.unit, evidence.scale.margin
    paper_effect = evidence.paper_effect()
    entry.paper_effect = paper_effect and round(paper_effect, 2)
    try:
        _check_suite(results, evidence)
        found = evidence.compare(results)
    except Missing as why:
        entry.reason, entry.testable = str(why), not isinstance(why, Untestable)
        return entry
    _weigh(entry, evidence, found)
    is_for_lack_of_size = entry.verdict == "fails" and not evidence.is_at_full_size(results)
    entry.wording = NOT_SEEN if is_for_lack_of_size else entry.verdict
    return entry


def _weigh(entry: Verdict, evidence: Evidence, found: Comparison) -> None:
    """Fill in the figures of a claim that could be tested, and its verdict."""
    scale, difference, paper_effect = evidence.scale, found.difference, entry.paper_effect
    # Adding zero turns -0.0 into 0.0.
    effect, low, high = (round(scale.to_show(each), 4) + 0.0 for each in (difference.value, *difference.interval))
    means = (system.mean.value for system in (found.ours, found.theirs))
    entry.ours, entry.theirs = (round(math.exp(mean) if scale.is_ratio else mean, 4) for mean in means)
    entry.verdict, entry.effect, entry.evidence = UNCLEAR, effect, evidence.section
    entry.seeds = None if isinstance(evidence, LayerTime) else found.fewest_seeds
    noise = [("seeds" if entry.seeds else "rounds of timing")] if difference.covers_seeds else []
    noise += ["sentences"] if found.ours.mean.resampled.std() > 1e-9 else []
    if noise:
        entry.low, entry.high, entry.covers = low, high, " and ".join(noise)
    if entry.claimed != "no difference":
        # A claim must not fail while the paper's own effect still lies inside the interval.
        entry.margin = min(max(scale.margin, evidence.at_least), abs(paper_effect or math.inf))
    if difference.covers_seeds:
        entry.verdict = verdict(low, high, entry.claimed, entry.margin, evidence.at_least)
        entry.paper_effect_excluded = None if paper_effect is None else not low <= paper_effect <= high
