"""Starting Snakemake, and reading the events that our logger plugin writes."""

import contextlib
import io
import json
import logging
import os
import re
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from aiayn.errors import InputError
from aiayn.pipeline.graph import Graph
from aiayn.pipeline.snakemake.arguments import Arguments
from aiayn.pipeline.snakemake.session import CONFIG_KEY, Session
from aiayn.pipeline.stage import AnyStage

Event = dict[str, Any]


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


@dataclass(frozen=True)
class SnakemakeJob:
    rule: str
    label: str
    stage: AnyStage | None  # None for a named target or one of the user's own rules.
    forced: bool

    @classmethod
    def of(cls, event: Event, graph: Graph) -> "SnakemakeJob":
        from aiayn.pipeline.snakemake.rules import name_in

        rule, wildcards = event["rule"], event["wildcards"]
        stage = graph.stages.get((rule, name_in(wildcards))) if "suite" in wildcards else None
        label = f"{rule} {stage.name}" if stage else " ".join([rule, *wildcards.values()])
        return cls(rule, label, stage, forced="forced" in event["reason"].lower().split(";")[0].partition(":")[0])


class Refusal(InputError):
    """Snakemake could not work out which jobs to run."""


def with_session(arguments: Arguments, session: Session) -> Arguments:
    return arguments.with_values(("--config", "-C"), f"{CONFIG_KEY}={session.path}")


def with_events(arguments: Arguments, events: Path, echo: bool = False) -> Arguments:
    flags = [
        "--logger",
        "aiayn",
        "--logger-aiayn-events",
        str(events),
    ]  # Relative, since Snakemake would expand a $ in it.
    return arguments.plus(*flags, *["--logger-aiayn-echo"] * echo)


def run(arguments: Arguments, stderr: io.StringIO | None = None) -> int:
    """Run Snakemake's command in this process, and return its exit status."""
    from snakemake.cli import main

    logging.raiseExceptions = False  # On a full disk, each line that Snakemake cannot log would be a traceback.
    with contextlib.redirect_stderr(stderr or sys.stderr):
        try:
            main(list(arguments.words))
        except SystemExit as end:
            return end.code if isinstance(end.code, int) else int(bool(end.code))
    return 0


def dry_run(arguments: Arguments, session: Session, graph: Graph, *, apart: bool) -> list[SnakemakeJob]:
    """The jobs that this command line would run.

    With `apart`, the dry run uses a subprocess. That is needed when Snakemake is already running in this process.
    """
    events = EventFile(session.folder / "dry-run.jsonl")
    events.path.unlink(missing_ok=True)
    _, arguments = arguments.split_off("--logger", single=True)
    # `--quiet host` overrides a plain `--quiet` from the user, under which a dry run would list no jobs.
    arguments = with_events(with_session(arguments, session), events.path).plus("--dry-run", "--quiet", "host")
    if apart:
        command = [sys.executable, "-m", "snakemake", *arguments.words]
        started_in = os.environ.get("PWD") if arguments.has("--directory", "-d") else None
        done = subprocess.run(command, cwd=started_in, capture_output=True, text=True, check=False)
        status, said = done.returncode, done.stderr
    else:
        with contextlib.redirect_stdout(io.StringIO()):
            stderr = io.StringIO()
            status, said = run(arguments, stderr), stderr.getvalue()
    found = events.new_events()
    if status:
        errors = [event["message"] for event in found if event["event"] == "error"]
        raise Refusal(_explained("\n".join(errors) or said.strip().rpartition("\n")[2], graph))
    if {"event": "complete"} not in found:
        raise InputError(
            f"Snakemake's list of jobs could not be written to {events.path}. Is there a lack of disk space?"
        )
    return [SnakemakeJob.of(event, graph) for event in found if event["event"] == "job"]


def _explained(error: str, graph: Graph) -> str:
    """Snakemake's message or, where we know the cause, ours."""
    if ours := re.search(r"InputError: (.*)", error):
        return ours[1]
    missing = re.search(r"No rule to produce (.*?)(?: \(if you use|$)", error, re.MULTILINE)
    if not missing:
        return error.strip()
    target, parts = missing[1], Path(missing[1]).parts
    if len(parts) == 1:
        return f"There is no target {target!r}. The targets are: {', '.join(graph.targets())}, report."
    if parts[0] == "results" and parts[1] != graph.suite.name:
        return f"{target} is not in the suite {graph.suite.name}. With bare snakemake, pass --config suite={parts[1]}."
    if len(parts) > 3 and parts[2] == "runs" and parts[3] not in graph.suite.runs:
        return f"The suite {graph.suite.name} has no run {parts[3]!r}. It has: {', '.join(graph.suite.runs)}."
    return f"No rule makes {target}. `--summary` lists the files that can be asked for."
