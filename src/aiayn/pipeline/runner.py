"""Starts Snakemake in this process, and reads the events that our logger plugin writes."""

import argparse
import contextlib
import copy
import io
import json
import logging
import sys
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from aiayn.errors import InputError
from aiayn.files import PACKAGED, SCRATCH, read_json
from aiayn.pipeline.layout import Layout, Output

Event = dict[str, Any]
# As in profiles/default. They are passed as well, because a project may have a profile of its own under that name.
_NEEDED = ("--scheduler=greedy", "--rerun-incomplete", "--keep-going", "--nolock")
_RUN_NO_JOB = (
    *("lint", "dag", "rulegraph", "filegraph", "d3dag", "summary", "detailed_summary", "archive", "containerize"),
    *("generate_unit_tests", "print_compilation", "unlock", "cleanup_metadata", "cleanup_shadow", "list_rules"),
    *("list_target_rules", "list_changes", "list_input_changes", "list_params_changes", "list_untracked"),
    *("delete_temp_output", "delete_all_output", "conda_create_envs_only", "list_conda_envs", "conda_cleanup_envs"),
)


class EventFile:
    """A file of JSON lines that another thread or machine may still be adding to."""

    def __init__(self, path: Path) -> None:
        self.path, self._offset = path, 0

    def new_events(self) -> list[Event]:
        try:
            with self.path.open("rb") as file:
                file.seek(self._offset)
                *lines, _unfinished = file.read().split(b"\n")
        except FileNotFoundError:
            return []
        events = []
        for line in lines:
            self._offset += len(line) + 1
            with contextlib.suppress(ValueError):  # A full disk or a kill may leave a truncated line.
                events.append(json.loads(line))
        return events


@dataclass(frozen=True, eq=False)
class Job:
    """A job that Snakemake has decided to run."""

    rule: str
    label: str
    reason: str
    output: Output | None  # None for one of the user's own rules.
    forced: bool  # It is told to pass over the store.

    @classmethod
    def of(cls, event: Event, layout: Layout) -> "Job":
        """Ours are known by their settings files, whatever a Snakefile has named their rules."""
        settings = [Path(name) for name in event["input"] if Path(name).is_relative_to(SCRATCH)]
        output = layout.outputs.get(settings[0].parent.relative_to(SCRATCH)) if settings else None
        label = " ".join([event["rule"], *([output.name] if output else event["wildcards"].values())])
        forced = bool(output and read_json(settings[0]).get("forced"))
        return cls(event["rule"], label, event["reason"], output, forced)


def working_jobs(events: Iterable[Event], layout: Layout) -> list[Job]:
    """Snakemake also counts a named target as a job, though it does no work."""
    targets = {*layout.targets(), *layout.studies, "data", "systems", "report"}
    return [Job.of(event, layout) for event in events if event["event"] == "job" and event["rule"] not in targets]


class Snakemake:
    """One command line, as Snakemake's own parser reads it with its profiles."""

    def __init__(self, words: list[str]) -> None:
        from snakemake.cli import parse_args

        has_own = any(Path(name).exists() for name in ("Snakefile", "workflow/Snakefile"))
        snakefile = [] if has_own else [f"--snakefile={PACKAGED / 'Snakefile'}"]
        said = io.StringIO()
        try:
            with contextlib.redirect_stderr(said):
                self._parser, self.flags = parse_args([*snakefile, *_NEEDED, *words])
        except (Exception, SystemExit) as error:
            problem = said.getvalue().strip().rpartition("error: ")[2] if isinstance(error, SystemExit) else error
            raise InputError(f"Snakemake does not take this command line: {problem}") from None
        flags = self.flags
        if flags.touch or flags.executor == "touch":
            raise InputError("--touch would pass off stale results as current. Stamps decide what reruns, not dates.")
        if 0 in (flags.cores, flags.jobs):
            raise InputError("With 0 cores or jobs, nothing could ever start. Give 1 or more.")
        self.is_dry = bool(flags.dryrun or flags.executor == "dryrun")
        self.submits_jobs = flags.executor not in (None, "local", "dryrun")
        only_reports = (flags.report or flags.reporter) and not flags.report_after_run
        self.runs_no_job = bool(only_reports or any(getattr(flags, name) for name in _RUN_NO_JOB))

    def run(self, stderr: io.StringIO | None = None, events: Path | None = None, **changed: Any) -> int:
        """Returns the exit status. With `events`, Snakemake prints nothing itself unless `stderr` is None."""
        from snakemake.cli import args_to_api

        flags = argparse.Namespace(**copy.copy(vars(self.flags)) | changed)
        if events:
            flags.logger = [*flags.logger, "aiayn"]
            flags.logger_aiayn_events, flags.logger_aiayn_echo = events, not stderr
        logging.raiseExceptions = False  # On a full disk, each line that Snakemake cannot log would be a traceback.
        with contextlib.redirect_stderr(stderr or sys.stderr):
            return int(not args_to_api(flags, self._parser))

    def dry_run(self, events: Path) -> list[Event]:
        events.unlink(missing_ok=True)
        said = io.StringIO()
        with contextlib.redirect_stdout(io.StringIO()):
            status = self.run(said, events, dryrun=True, quiet=None, logger=[])
        found = EventFile(events).new_events()
        errors = "\n".join(event["message"] for event in found if event["event"] == "error").strip()
        if status and (message := errors or said.getvalue().strip().rpartition("\n")[2]):
            raise InputError(message)
        if status or {"event": "complete"} not in found:
            raise InputError(
                f"Snakemake's list of jobs could not be written to {events}. Is there a lack of disk space?"
            )
        return found
