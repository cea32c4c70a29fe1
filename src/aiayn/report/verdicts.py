"""Judges the paper's claims and the rows of its tables, all together, so that no two parts of a report disagree."""

from collections.abc import Iterator
from typing import Any

from aiayn.metrics import comparison
from aiayn.metrics.comparison import Pair
from aiayn.report import evidence, findings, parser_scores, seeds
from aiayn.report.claims import CLAIMS, Claim
from aiayn.report.evidence import Evidence, Missing, Untestable
from aiayn.report.findings import NOT_RUN, UNCLEAR
from aiayn.report.paper import BASE
from aiayn.report.results import Results
from aiayn.steps.common import SEARCHES


def _rows_of_the_tables(results: Results) -> Iterator[Evidence]:
    layout, repeats = results.layout, seeds.repeats(results.layout, last=True)
    yield from map(evidence.Rival, evidence.rivals(layout))
    for run in layout.table3:
        if BASE in layout.table3 and run != BASE and run not in repeats:
            yield evidence.Variant(run)
        if layout.last[run] != run:
            yield from (evidence.Averaging(run, split) for split in ("dev", "test"))
    for run in layout.suite.in_table("table4"):
        if run in results.finished and not layout.runs[run].seed_of:
            gold = parser_scores.baseline(layout, run, results.finished)
            yield from (evidence.AddedTrees(run, gold, search) for search in SEARCHES if gold)


def _obstacle(results: Results, claim: Claim) -> str | None:
    """Why this suite cannot test the claim, however many of its runs are finished."""
    layout = results.layout
    if isinstance(claim.evidence, str):
        return claim.evidence
    if layout.suite.rehearse:
        return "A rehearsal trains too briefly."
    for run in claim.evidence.runs:
        if run in layout.waiting:
            return f"The treebank of {run} has not been supplied."
        if run not in layout.runs and run not in layout.studies:
            return f"It needs {run}, which this suite does not have."
    return claim.evidence.obstacle(results)


class Verdicts:
    def __init__(self, results: Results) -> None:
        self._results = results
        self._obstacles = {claim.id: _obstacle(results, claim) for claim in CLAIMS}
        testable = [claim.evidence for claim in CLAIMS if not self._obstacles[claim.id]]
        self._pairs: dict[Evidence, Pair] = {}
        self._missing: dict[Evidence, Missing] = {}
        for each in dict.fromkeys([*testable, *_rows_of_the_tables(results)]):
            assert isinstance(each, Evidence)
            try:
                self._pairs[each] = each.pair(results)
            except Missing as why:
                self._missing[each] = why
        self._differences = comparison.judge(self._pairs)

    @property
    def comparisons(self) -> int:
        """How many comparisons the intervals allow for."""
        return sum(difference.can_be_judged for difference in self._differences.values())

    def columns(self, of: Evidence) -> dict[str, Any]:
        """A comparison's columns in a table. There are none if a run is not finished."""
        return findings.columns(self._pairs[of], self._differences[of]) if of in self._pairs else {}

    def on(self, of: Evidence) -> str | None:
        """The verdict on the claim that rests on this comparison, if there is one."""
        return next((self._entry(claim)["verdict"] for claim in CLAIMS if claim.evidence == of), None)

    def claims(self) -> list[dict[str, Any]]:
        """What claims.json holds. A suite with none of the paper's runs lists only what its studies test."""
        entries = map(self._entry, CLAIMS)
        return [entry for entry in entries if self._results.beside_paper or entry["verdict"] != NOT_RUN]

    def _entry(self, claim: Claim) -> dict[str, Any]:
        entry: dict[str, Any] = {"id": claim.id, "claim": claim.text, "section": claim.section}
        entry |= {"verdict": NOT_RUN, "seeds": None, "name": claim.name, "claimed": claim.claimed}
        of, obstacle = claim.evidence, self._obstacles[claim.id]
        if isinstance(of, Evidence):
            entry |= {"runs": list(of.runs), "comparison": str(of), "unit": of.scale.unit, "margin": of.scale.margin}
            entry["paper_effect"] = claim.paper_effect and findings.rounded(claim.paper_effect, 2)
        if obstacle or isinstance(of, str):
            return entry | {"reason": obstacle, "testable": False}
        if of in self._missing:
            why = self._missing[of]
            return entry | {"reason": str(why), "testable": not isinstance(why, Untestable)}
        return entry | self._judged(claim, of)

    def _judged(self, claim: Claim, of: Evidence) -> dict[str, Any]:
        difference, scale, margin = self._differences[of], of.scale, of.scale.margin
        if claim.claimed != "no difference" and claim.paper_effect:
            # A claim must not fail while the paper's own effect still lies inside the interval.
            margin = min(margin, abs(claim.paper_effect - claim.by_over))

        def verdict(low: float, high: float) -> str:
            return findings.verdict(low - claim.by_over, high - claim.by_over, claim.claimed, scale.to_compare(margin))

        has_seeds = "seeds" in of.covers
        entry: dict[str, Any] = {
            "verdict": verdict(*difference.interval()) if difference.can_be_judged else UNCLEAR,
            "seeds": difference.seeds if has_seeds else None,
            "margin": findings.rounded(margin),
            "effect": findings.rounded(scale.to_show(difference.value)),
            "evidence": of.section,
        }
        low, high = difference.interval()
        if difference.can_be_judged or low < high:
            entry |= {"low": findings.rounded(scale.to_show(low)), "high": findings.rounded(scale.to_show(high))}
            entry["covers"] = of.covers if difference.can_be_judged else "sentences"
        if entry["verdict"] == UNCLEAR and has_seeds:
            entry["more_seeds"] = difference.more_seeds(lambda low, high: verdict(low, high) != UNCLEAR)
        return entry
