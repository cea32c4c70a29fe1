"""The state and scores of each run. A run that is missing or stale has a state but no scores."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from aiayn.files import check_format, read_json
from aiayn.pipeline.cluster import job_locks
from aiayn.pipeline.job_files import Failure
from aiayn.pipeline.layout import Layout, Output
from aiayn.pipeline.settings import COSTLY
from aiayn.pipeline.stamps import Reason, Stamps
from aiayn.pipeline.store import SUMMARY, Store

DONE, BY_OTHER_CODE = "done", "done, by other code"


@dataclass(frozen=True)
class Outcome:
    state: str
    scores: dict[str, Any] = field(default_factory=dict)  # scores.json
    training: dict[str, Any] = field(default_factory=dict)  # training.json

    def __bool__(self) -> bool:
        return self.state in (DONE, BY_OTHER_CODE)


def failure(output: Output) -> str | None:
    """Why the output's last job failed, where its log is, and its command."""
    record = Failure(output.folder, output.settings)
    return record.text() if record.path.exists() and not job_locks.is_taken(output.folder) else None


class Outcomes:
    def __init__(self, layout: Layout) -> None:
        self.layout, self.stamps = layout, Stamps(layout.outputs, layout.suite.verify)
        self.store = Store(layout.results / "kept", layout.results / "runs")
        self.is_current = self.stamps.is_current
        self._outcomes = {name: Outcome("missing: no treebank") for name in layout.waiting}
        self._outcomes |= {name: self._outcome(name) for name in layout.evaluations}

    def __getitem__(self, name: str) -> Outcome:
        """`name` is a run, or RUN/last."""
        return self._outcomes[name]

    def state(self, outputs: list[Output], if_missing: str) -> str:
        reasons = [reason for reason in map(self.stamps.reason, outputs) if reason]
        if stale := [reason for reason in reasons if reason != Reason.MISSING]:
            return f"stale: {stale[0]}"
        return f"missing: {if_missing}" if reasons else DONE

    def _outcome(self, name: str) -> Outcome:
        evaluation = self.layout.evaluations[name]
        state = self.state(evaluation.outputs, "not scored" if self.is_current(evaluation.model) else "not trained")
        if state != DONE:
            return Outcome(state)
        scores = read_json(evaluation.score.folder / "scores.json")
        state = BY_OTHER_CODE if self.earlier_revisions(evaluation.score) else DONE
        return Outcome(state, scores, read_json(evaluation.model.folder / SUMMARY))

    def earlier_revisions(self, output: Output) -> list[str]:
        """The costly steps behind a current output that ran at another revision than today's."""
        stamp = self.stamps.of(output.folder)
        return (
            [step for step in stamp.earlier_revisions() if step in COSTLY] if stamp and self.is_current(output) else []
        )

    @cached_property
    def finished(self) -> dict[str, Outcome]:
        return {run: self[run] for run in self.layout.runs if self[run]}

    @cached_property
    def studies(self) -> dict[str, dict[str, Any]]:
        """The results of each study that is finished and current, by target."""
        found = {}
        for name, output in self.layout.studies.items():
            if self.is_current(output):
                found[name] = read_json(output.folder / "study.json")
                check_format(output.folder / "study.json", found[name]["format"], 1)
        return found

    def state_of_study(self, target: str) -> str:
        return self.state([self.layout.studies[target]], "not measured")

    def of_set(self, score: Output) -> Outcome:
        """The outcome of a named test set or an outside system."""
        state = self.state([score], "not scored")
        return Outcome(state, read_json(score.folder / "scores.json")["test"] if state == DONE else {})

    def named_sets(self, run: str) -> dict[str, dict[str, Any]]:
        """The run's current scores on named test sets."""
        found = {test: self.of_set(score) for test, score in self.layout.named_scores.get(run, {}).items()}
        return {test: outcome.scores for test, outcome in found.items() if outcome}

    @cached_property
    def systems(self) -> dict[tuple[str, str], dict[str, dict[str, Any]]]:
        """The current scores of the outside systems, by corpus and system, and then by set."""
        found: dict[tuple[str, str], dict[str, dict[str, Any]]] = {}
        for corpus, systems in self.layout.systems.items():
            for system, sets in systems.items():
                for test, score in sets.items():
                    if outcome := self.of_set(score):
                        found.setdefault((corpus, system), {})[test] = outcome.scores
        return found
