"""A command from start to end: the plan, Snakemake, the report and the scores.

`aiayn reproduce` runs these steps before and after calling Snakemake. Under plain `snakemake`, the Snakefile runs them,
through snakefile.py.
"""

import difflib
import io
import re
import sys
import tempfile
from contextlib import AbstractContextManager, nullcontext, suppress
from pathlib import Path
from typing import TYPE_CHECKING

from aiayn.cli import demo
from aiayn.config.suite import Suite
from aiayn.console import plan as plan_text
from aiayn.console import summary
from aiayn.console.screen import Screen
from aiayn.errors import InputError
from aiayn.files import SCRATCH
from aiayn.pipeline import job_files, runner
from aiayn.pipeline.cluster import lost_jobs
from aiayn.pipeline.command import Command, busy
from aiayn.pipeline.layout import Layout
from aiayn.pipeline.local_data import with_local_files
from aiayn.pipeline.outcomes import Outcomes, failure
from aiayn.pipeline.plan import Plan
from aiayn.report import folder as report_folder
from aiayn.results import metrics_file

if TYPE_CHECKING:
    from aiayn.inference.word_attention import WordAttention

# Snakemake's failure messages that we hide, because the job's own message says more.
_ECHOES = ("aiayn step ", "Exiting because a job execution failed", "At least one job did not complete")
running: list[Command] = []  # While `aiayn reproduce` runs Snakemake, the Snakefile finds its command here.


def _say(text: str) -> None:
    with suppress(OSError):  # The pipe may have been closed, for example by `head`.
        print(text, flush=True)


def attention(model: Path, sentence: str) -> "WordAttention":
    # Imported here, so that a report with no finished run does not load torch.
    from aiayn.inference.attention_maps import of_sentence

    return of_sentence(model, sentence)


class Work:
    def __init__(self, command: Command, is_dry: bool = False) -> None:
        self._command, self._layout, self._is_dry = command, command.layout, is_dry
        self._report_asked = False
        self._plan: Plan | None = None

    def begin(self, events: list[runner.Event]) -> bool:
        """Show the plan for the jobs that Snakemake has listed, and get ready. Returns whether any is to run."""
        command, outcomes, jobs = self._command, self._command.outcomes, runner.working_jobs(events, self._layout)
        if command.missing_files:
            raise InputError(command.missing_files[0])
        for note in self._layout.suite.notes:
            _say(f"Note: {note}")
        self._report_asked = any(event.get("rule") == "report" for event in events)
        if not (self._is_dry or command.has_lock) and (jobs or not self._report_asked):
            raise busy(self._layout.root)
        if not jobs:
            if not self._report_asked:
                _say("Nothing to be done.")
            return False
        self._plan = Plan(outcomes, jobs, command.session.cluster, command.gpu_limit)
        _say(plan_text.text(self._plan))
        obstacles = "\nAlso: ".join(self._plan.obstacles())
        if self._is_dry:
            if obstacles:
                _say(f"Without -n, this command would refuse to start. {obstacles}")
            return False
        if obstacles:
            raise InputError(obstacles)
        for output in self._plan.pending:
            job_files.Failure(output.folder, output.settings).clear()
            job_files.take_pause(output.folder)
            job_files.events_path(output.folder).unlink(missing_ok=True)
        metrics_file.update(outcomes)
        if report_folder.path(self._layout).exists():  # It must not keep showing results that have just become stale.
            self._renew_report(outcomes)
        return True

    def screen(self, events: Path | None, live: bool) -> Screen:
        assert self._plan
        return Screen(self._plan, events, live)

    def watching_the_cluster(self) -> AbstractContextManager[None]:
        return lost_jobs.requeued(_say) if self._command.session.cluster else nullcontext()

    def _renew_report(self, outcomes: Outcomes) -> None:
        wanted = report_folder.path(self._layout).exists() or outcomes.finished or outcomes.studies
        if self._report_asked or (wanted and not report_folder.is_current(outcomes)):
            from aiayn.report import build

            build.write(self._layout, attention)

    def end(self, screen: Screen | None = None, succeeded: bool = True) -> None:
        if self._is_dry and self._plan:
            return
        failures = [] if succeeded else self._failures(screen)
        if self._plan:  # The user's files may have been made or edited while the jobs ran.
            with suppress(InputError):
                self._layout = Layout(with_local_files(self._layout.suite))
        layout, outcomes = self._layout, Outcomes(self._layout)
        try:
            if self._command.has_lock:
                metrics_file.update(outcomes)
            if not self._is_dry:
                self._renew_report(outcomes)
        except (InputError, OSError) as error:
            again = f"To try again: aiayn reproduce {layout.suite.name} report"
            raise InputError(f"The report was not written: {error}\n{again}") from None
        finally:
            is_the_demo = layout.suite.name == "demo" and not layout.suite.rehearse
            if scores := summary.text(outcomes, demo.samples(outcomes) if is_the_demo else ""):
                advice = demo.next_commands(outcomes) if is_the_demo and succeeded else ""
                _say(f"\n{scores}\n\n{advice}".rstrip())
            elif succeeded and not self._is_dry:
                _say(f"Done. The files are in {report_folder.path(layout) if self._report_asked else layout.root}.")
            for text in failures:
                print(f"\n{text}", file=sys.stderr)
        if succeeded and self._plan:
            self._check_current(self._plan, outcomes)

    def _check_current(self, plan: Plan, outcomes: Outcomes) -> None:
        """Raise an error if a job succeeded but its result is stale, because an input was edited meanwhile."""
        made = (outcomes.layout.outputs.get(output.folder) for output in plan.pending)
        if stale := [output for output in made if output and not outcomes.is_current(output)]:
            why = "; ".join(outcomes.stamps.causes(stale[:1]))
            raise InputError(f"{stale[0].folder} became stale while the command ran: {why}. Run it again.")

    def _failures(self, screen: Screen | None) -> list[str]:
        explained = {output: failure(output) for output in (self._plan.pending if self._plan else [])}
        found = [f"{output.folder} failed. {why}" for output, why in explained.items() if why]
        if not screen:  # Snakemake has shown its own messages.
            return found
        for job, message in screen.failed.items():
            if message or not job.output:
                found.append(f"{job.label} failed. {message}".strip())
        others = [error.strip() for error in screen.errors if not any(echo in error for echo in _ECHOES)]
        if not found and not others:
            return ["Stopped. Repeat the command to resume."]
        return [*found, *dict.fromkeys(others), "Snakemake's own log is in .snakemake/log/."]


def _explained(error: str, layout: Layout) -> str:
    """Snakemake's message or, where we know the cause, ours."""
    if ours := re.search(r"InputError: (.*)", error):
        return ours[1]
    missing = re.search(r"No rule to produce (.*?)(?: \(if you use|$)", error, re.MULTILINE)
    if not missing:
        return error
    target, parts, suite = missing[1], Path(missing[1]).parts, layout.suite
    if len(parts) == 1:
        targets = dict.fromkeys(
            [
                "all",
                "data",
                *layout.targets(),
                *layout.studies,
                *["studies"] * bool(layout.studies),
                *["systems"] * bool(layout.systems),
            ]
        )
        return f"There is no target {target!r}. The targets are: {', '.join(targets)}, report."
    if parts[0] == "results" and parts[1] != suite.name:
        return f"{target} is not in the suite {suite.name}. With bare snakemake, pass --config suite={parts[1]}."
    if len(parts) > 3 and parts[2] == "runs" and parts[3] not in layout.runs:
        close = difflib.get_close_matches(parts[3], suite.runs, 1)
        hint = f"Did you mean {close[0]}?" if close else f"It has: {', '.join(suite.runs)}."
        return layout.waiting.get(parts[3]) or f"The suite {suite.name} has no run {parts[3]!r}. {hint}"
    return f"No rule makes {target}. `--summary` lists the files that can be asked for."


def _list_jobs(snakemake: runner.Snakemake, command: Command, events: Path) -> list[runner.Event]:
    try:
        return snakemake.dry_run(events)
    except InputError as error:
        if "ProtectedOutputException" not in str(error):
            raise InputError(_explained(str(error), command.layout)) from None
    command.make_writable(command.layout.outputs.values())
    return snakemake.dry_run(events)


def reproduce(suite: Suite, snakemake: runner.Snakemake, verbose: bool) -> int:
    """Print the plan, run Snakemake and report the results. Returns the exit status."""
    deletes = snakemake.flags.delete_all_output and not snakemake.is_dry
    only_looks = snakemake.is_dry or (snakemake.runs_no_job and not deletes)
    with Command(suite, only_looks, snakemake.submits_jobs) as command:
        work = Work(command, snakemake.is_dry)
        running.append(command)
        command.callback(running.remove, command)
        if deletes and not command.has_lock:
            raise busy(command.layout.root)
        if snakemake.runs_no_job:
            status = snakemake.run()
            if deletes:
                _say("Finished models stay under kept/, and are restored without retraining.")
                work.end()
            return status
        SCRATCH.mkdir(parents=True, exist_ok=True)
        # Relative, since Snakemake would expand a $ in the path.
        events = SCRATCH / Path(command.enter_context(tempfile.TemporaryDirectory(dir=SCRATCH))).name / "events.jsonl"
        if not work.begin(_list_jobs(snakemake, command, events)):
            status = snakemake.run() if snakemake.is_dry and (verbose or snakemake.flags.printshellcmds) else 0
            work.end()
            return status
        events.unlink()
        verbose = verbose or snakemake.flags.printshellcmds
        with work.screen(events, live=not verbose) as screen, work.watching_the_cluster():
            try:
                status = snakemake.run(None if verbose else io.StringIO(), events)
            except KeyboardInterrupt:
                status = 130
        work.end(screen, succeeded=status == 0)
        return status
