"""What the Snakefile calls.

Under plain `snakemake`, this also does what `aiayn reproduce` would do before and after the jobs.
"""

import os
import sys
from contextlib import ExitStack
from functools import cached_property
from pathlib import Path
from typing import Any

from snakemake.io import ancient
from snakemake.settings.types import RerunTrigger

from aiayn.cli import workflow as commands
from aiayn.config.load import load_suite
from aiayn.devices import gpus
from aiayn.errors import plain_errors
from aiayn.files import SCRATCH, digest_of, write_atomically
from aiayn.pipeline.cluster import slurm
from aiayn.pipeline.command import Command, Session, busy
from aiayn.pipeline.layout import Layout, Output


class Launch:
    def __init__(self, workflow: Any, config: dict[str, Any]) -> None:
        """`config` holds the values that Snakemake got from --config and --configfile, or from a `module`."""
        self._workflow, self._running = workflow, ExitStack()
        self._session_path = SCRATCH / "commands" / f"{digest_of(str(config.get('suite')))[:12]}.json"
        self._command: Command | None = None
        self._work: commands.Work | None = None
        with plain_errors():
            if workflow.is_main_process:
                self._command = self._outer_command(config) or self._own_command(config)
                self._session, self.layout = self._command.session, self._command.layout
            else:  # Snakemake has started itself again to run one job, as on a cluster's node.
                self._session = Session.model_validate_json(self._session_path.read_bytes())
                self.layout = Layout(self._session.suite)
                slurm.keep_configuration()

    @staticmethod
    def _outer_command(config: dict[str, Any]) -> Command | None:
        """That of `aiayn reproduce`, unless a `module` has been given a config of its own."""
        for command in commands.running:
            if {key: str(value) for key, value in config.items()} in ({}, {"suite": command.layout.suite.name}):
                return command
        return None

    def _own_command(self, config: dict[str, Any]) -> Command:
        mirror = {"mirror": os.environ["AIAYN_MIRROR"]} if os.environ.get("AIAYN_MIRROR") else {}
        is_dry = self._workflow.output_settings.dryrun
        command = Command(load_suite(None, mirror | config), is_dry)
        if not (is_dry or command.has_lock or "report" in sys.argv):
            raise busy(command.layout.root)
        self._work = commands.Work(command)
        return command

    @cached_property
    def session(self) -> Session:
        """What the jobs are told. Snakemake knows its targets and its executor only once it has read the rules."""
        workflow, command = self._workflow, self._command
        if not command:
            return self._session
        asked = workflow.dag_settings
        # A settings file is named after its content, which includes `machine`. And Snakemake's own checksums would
        # hide its new date. The profile turns both off, but a Snakefile that imports these rules may have no profile.
        asked.rerun_triggers = set(asked.rerun_triggers) - {RerunTrigger.INPUT, RerunTrigger.SOFTWARE_ENV}
        asked.max_checksum_file_size = workflow.dag.max_checksum_file_size = 0
        targets = list(map(str, asked.targets))
        forced = ["train", "agree_on_trees"] if asked.forceall else [*asked.forcerun, *(targets * asked.forcetargets)]
        command.force(targets, map(str, forced))
        self._session.cluster |= workflow.non_local_exec
        if gpus.visible() and not self._session.cluster and "local_gpus" not in workflow.global_resources:
            workflow.register_resource("local_gpus", len(gpus.visible()))
        if command.has_lock:
            self._session_path.parent.mkdir(parents=True, exist_ok=True)
            write_atomically(self._session_path, self._session.model_dump_json().encode())
        return self._session

    def settings_file(self, output: Output) -> str:
        """A job's settings, as one of its inputs. Snakemake heeds this file's date only if the output is stale."""
        path = self.session.settings_file(output)
        if not (self._command and self._command.is_stale(output)):
            return ancient(str(path))
        path.touch()
        return str(path)

    def own_files(self, names: list[str], key: str) -> list[str]:
        """The files as a job's inputs. One that is missing stops the command before its first job.

        An error raised here would not: Snakemake would drop the job, and quietly go on with its stale output.
        """
        for name in names:
            if not Path(name).is_file() and not any(rule.is_producer(name) for rule in self._workflow.rules):
                if self._command:
                    self._command.missing_files.append(f"{key}: there is no file {name}, and no rule makes it.")
                return []
        return names

    def start(self) -> None:
        if not self._work:
            return
        events = [
            {"event": "job", "rule": job.rule.name, "reason": str(self._workflow.dag.reason(job))}
            | {"input": list(job.input), "wildcards": dict(job.wildcards.items())}
            for job in self._workflow.dag.needrun_jobs()
        ]
        with plain_errors():
            if self._work.begin(events):
                self._running.enter_context(self._work.screen(events=None, live=False))
                self._running.enter_context(self._work.watching_the_cluster())

    def end(self, succeeded: bool) -> None:
        if self._work:
            self._running.close()
            with plain_errors():
                self._work.end(succeeded=succeeded)
