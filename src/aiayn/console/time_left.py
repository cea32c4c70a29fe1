"""Estimates the time that a command has left. It starts from the plan's estimate, and adjusts as the jobs run."""

from collections import defaultdict
from statistics import fmean

from aiayn.pipeline.layout import Output
from aiayn.pipeline.plan import Plan
from aiayn.progress import Advance

_UNTIMED_SECONDS = 3  # The time assumed for a job whose rule has not been timed yet.


class TimeLeft:
    def __init__(self, plan: Plan) -> None:
        self._to_do = set(plan.pending)
        self._projected = {output: plan.seconds(output) for output in plan.pending}  # Zero except for trainings.
        self._steps = {output: plan.steps_left(output) for output in plan.pending}
        self._took: dict[str, list[float]] = defaultdict(list)  # By rule.
        self._first: dict[Output, tuple[Advance, float]] = {}  # Each job's first progress report, and its time.
        # The estimate for each running job, from its own rate of progress.
        self._own_estimate: dict[Output, float] = {}
        # For each training so far: its actual and its estimated seconds.
        self._timed: dict[Output, tuple[float, float]] = {}

    def advanced(self, output: Output, advance: Advance, now: float) -> None:
        first, then = self._first.setdefault(output, (advance, now))
        if advance.total != first.total or advance.done < first.done:  # The job has moved to its next file.
            self._first[output] = advance, now
        elif advance.total and advance.done > first.done and now > then:
            done = advance.done - first.done
            self._own_estimate[output] = (now - then) / done * (advance.total - advance.done)
            if self._steps.get(output):
                self._timed[output] = now - then, self._projected[output] * done / self._steps[output]

    def ended(self, output: Output, seconds: float) -> None:
        self._to_do.discard(output)
        if not self._projected.get(output):
            self._took[output.step].append(seconds)

    def _of_job(self, output: Output) -> float:
        if output in self._own_estimate:
            return self._own_estimate[output]
        if not self._projected[output]:
            return fmean(self._took[output.step] or [_UNTIMED_SECONDS])
        real = sum(seconds for seconds, _ in self._timed.values())
        projected = sum(seconds for _, seconds in self._timed.values())
        return _UNTIMED_SECONDS + self._projected[output] * (real / projected if projected else 1)

    def seconds(self, running: list[Output]) -> float:
        """The seconds left, assuming that as many jobs run in parallel as there are training jobs running now.

        The result is never less than the time of the longest job.
        """
        jobs = [self._of_job(output) for output in self._to_do]
        at_once = sum(output.step == "train" for output in running) or 1
        return max([sum(jobs) / at_once, *jobs])
