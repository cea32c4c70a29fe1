"""Estimates the time that a command has left. It starts from the plan's estimate, and adjusts as the jobs run."""

from collections import defaultdict
from statistics import fmean

from aiayn.pipeline.plan import Plan
from aiayn.pipeline.stage import AnyStage
from aiayn.progress import Advance

_UNTIMED_SECONDS = 3  # The time assumed for a job whose rule has not been timed yet.


class TimeLeft:
    def __init__(self, plan: Plan) -> None:
        self._to_do = set(plan.pending)
        self._projected = {stage: plan.seconds(stage) for stage in plan.pending}  # Zero except for training stages.
        self._steps = {stage: ahead.steps_left for stage, ahead in plan.forecasts.items()}
        self._took: dict[str, list[float]] = defaultdict(list)  # By rule.
        self._first: dict[AnyStage, tuple[Advance, float]] = {}  # Each job's first progress report, and its time.
        # The estimate for each running job, from its own rate of progress.
        self._own_estimate: dict[AnyStage, float] = {}
        # For each training so far: its actual and its estimated seconds.
        self._timed: dict[AnyStage, tuple[float, float]] = {}

    def advanced(self, stage: AnyStage, advance: Advance, now: float) -> None:
        first, then = self._first.setdefault(stage, (advance, now))
        if advance.total != first.total or advance.done < first.done:  # The job has moved to its next file.
            self._first[stage] = advance, now
        elif advance.total and advance.done > first.done and now > then:
            done = advance.done - first.done
            self._own_estimate[stage] = (now - then) / done * (advance.total - advance.done)
            if self._steps.get(stage):
                self._timed[stage] = now - then, self._projected[stage] * done / self._steps[stage]

    def ended(self, stage: AnyStage, seconds: float) -> None:
        self._to_do.discard(stage)
        if not self._projected.get(stage):
            self._took[stage.rule].append(seconds)

    def _of_job(self, stage: AnyStage) -> float:
        if stage in self._own_estimate:
            return self._own_estimate[stage]
        if not self._projected[stage]:
            return fmean(self._took[stage.rule] or [_UNTIMED_SECONDS])
        real = sum(seconds for seconds, _ in self._timed.values())
        projected = sum(seconds for _, seconds in self._timed.values())
        return _UNTIMED_SECONDS + self._projected[stage] * (real / projected if projected else 1)

    def seconds(self, running: list[AnyStage]) -> float:
        """The seconds left, assuming that as many jobs run in parallel as there are training jobs running now.

        The result is never less than the time of the longest job.
        """
        jobs = [self._of_job(stage) for stage in self._to_do]
        at_once = sum(stage.rule == "train" for stage in running) or 1
        return max([sum(jobs) / at_once, *jobs])
