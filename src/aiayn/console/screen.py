"""What a command shows while its jobs run: a live view on a terminal, and one line for each event in a pipe."""

import threading
import time
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from types import TracebackType

from rich.console import Console, Group, RenderableType
from rich.live import Live
from rich.progress_bar import ProgressBar
from rich.table import Table
from rich.text import Text

from aiayn.console.time_left import TimeLeft
from aiayn.files import size_text
from aiayn.pipeline import job_files
from aiayn.pipeline.outcomes import failure
from aiayn.pipeline.plan import Plan
from aiayn.pipeline.runner import Event, EventFile, Job
from aiayn.progress import Advance
from aiayn.report.text import duration

_POLL_SECONDS = 0.25
_LINE_SECONDS = 30  # In a pipe, a long job gets a line this often.


@dataclass
class _Running:
    job: Job
    events: EventFile | None
    started: float = field(default_factory=time.monotonic)
    shown: float = field(default_factory=time.monotonic)
    advance: Advance | None = None
    has_paused: bool = False  # To Snakemake it then fails, and is submitted again.

    def position(self) -> str:
        if not self.advance:
            return ""
        done, total, unit = self.advance.done, self.advance.total, self.advance.unit
        if unit == "bytes" and total:
            return f"{size_text(done)} of {size_text(total)}"
        count = f"{done:,} of {total:,} {unit}" if total else f"{done:,} {unit}"
        return f"{count}, {self.advance.detail}" if self.advance.detail else count


class Screen:
    """The progress display. While it is open, a thread reads Snakemake's events and those of each running job."""

    def __init__(self, plan: Plan, events: Path | None, live: bool = True) -> None:
        """Without Snakemake's `events`, it shows only what the jobs themselves report."""
        self._layout, self._time_left, jobs = plan.layout, TimeLeft(plan), plan.jobs
        self._labels = {job.label for job in jobs}
        self._total, self._finished = len(jobs), 0
        self._events = EventFile(events) if events else None
        self._job_events = {
            job.output: EventFile(job_files.events_path(job.output.folder)) for job in jobs if job.output
        }
        self._running = {} if events else dict(enumerate(map(self._start, jobs)))
        self.errors: list[str] = []  # Snakemake's own error messages.
        self.failed: dict[Job, str] = {}  # Each failed job, with the message from Snakemake or the cluster.
        self._console = Console()
        self._live = None
        if live and self._console.is_terminal and not self._console.is_dumb_terminal:
            self._live = Live(console=self._console, auto_refresh=False, transient=True, redirect_stderr=False)
        self._stop = threading.Event()
        self._thread = threading.Thread(target=self._follow, daemon=True)

    def __enter__(self) -> "Screen":
        if self._live:
            self._live.start()
        self._thread.start()
        return self

    def __exit__(self, *_: type[BaseException] | BaseException | TracebackType | None) -> None:
        self._stop.set()
        self._thread.join()
        if self._live:
            with suppress(OSError):
                self._live.stop()

    def _follow(self) -> None:
        while not self._stop.wait(_POLL_SECONDS):
            self._update()
        self._update()

    def _update(self) -> None:
        for event in self._events.new_events() if self._events else []:
            self._on_snakemake_event(event)
        for running in self._running.values():
            self._read_progress(running)
        if self._live:
            with suppress(OSError):
                self._live.update(self._view(), refresh=True)

    def _start(self, job: Job) -> _Running:
        return _Running(job, self._job_events.get(job.output) if job.output else None)

    def _on_snakemake_event(self, event: Event) -> None:
        if event["event"] == "error":
            self.errors.append(event["message"])
        elif event["event"] == "job":
            job = Job.of(event, self._layout)
            if job.label in self._labels:  # Snakemake also counts named targets as jobs, but they do no work.
                self._running[event["id"]] = self._start(job)
        elif event.get("id") in self._running:
            running = self._running.pop(event["id"])
            self._read_progress(running)
            if not running.has_paused:
                self._on_end(running, event)

    def _on_end(self, running: _Running, event: Event) -> None:
        job, seconds = running.job, time.monotonic() - running.started
        if job.output:
            self._time_left.ended(job.output, seconds)
        if event["event"] == "failed":
            self.failed[job], how = event["message"], "failed"
            # A job leaves no record of a failure if it was stopped, as by Ctrl-C, or if it crashed while starting.
            has_no_record = job.output and not job_files.Failure(job.output.folder, job.output.settings).path.exists()
            if job.output and has_no_record and not event["message"]:
                self.failed[job] = job_files.crash_in_log(job.output.folder)
                how = "failed" if self.failed[job] else "stopped"
            self._say(f"{job.label}: {how} after {duration(seconds)}")
            # The studies need no download, and may go on for minutes. The user should not have to wait for the reason.
            if job.output and job.output.step == "download" and self._layout.studies and (why := failure(job.output)):
                self._say(why)
            return
        self.failed = {other: message for other, message in self.failed.items() if other.label != job.label}
        self._finished += 1
        self._say(f"{job.label}: done in {duration(seconds)} (job {self._finished} of {self._total})")

    def _read_progress(self, running: _Running) -> None:
        events = running.events.new_events() if running.events else []
        advances = [Advance(**event["advance"]) for event in events if "advance" in event]
        for event in events:
            if "message" in event:
                self._say(event["message"])
                running.has_paused = event["message"] == job_files.PAUSED
        if not advances:
            return
        now = time.monotonic()
        if not running.advance and not self._events:
            running.shown = now
        running.advance = advances[-1]
        if running.job.output:
            self._time_left.advanced(running.job.output, running.advance, now)
        if not self._live and now - running.shown >= _LINE_SECONDS and running.advance.done != running.advance.total:
            running.shown = now
            left = f"; {self._left()}" if self._events else ""
            self._say(f"{running.job.label}: {running.position()}{left}")

    def _left(self) -> str:
        at_once = [running.job.output for running in self._running.values() if running.job.output]
        return f"about {duration(self._time_left.seconds(at_once))} left in all"

    def _say(self, line: str) -> None:
        with suppress(OSError):  # The pipe may have been closed, for example by `head`. The jobs continue.
            if self._live:
                self._console.print(Text(line), soft_wrap=True)
            else:
                print(line, flush=True)

    def _view(self) -> RenderableType:
        jobs = Table.grid(padding=(0, 1))
        jobs.add_column(no_wrap=True, style="bold")
        jobs.add_column(width=16)
        jobs.add_column()
        rows = list(self._running.values())
        room = max(1, self._console.height - 4)
        for running in rows[:room]:
            done, total = (running.advance.done, running.advance.total) if running.advance else (0, None)
            elapsed = duration(time.monotonic() - running.started)
            jobs.add_row(
                Text(running.job.label), ProgressBar(total, done, width=16), Text(running.position() or elapsed)
            )
        more = f", {len(rows) - room} more running" if len(rows) > room else ""
        return Group(Text(""), jobs, Text(f"{self._finished} of {self._total} jobs done{more}; {self._left()}", "bold"))
