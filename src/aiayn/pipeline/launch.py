"""What the Snakefile calls: it turns the stamps' verdicts into the dates that Snakemake goes by.

Every stamp gets one and the same date, so that dates say nothing. A stale stage then gets one
more input, a marker written just now, and Snakemake reruns it and all that follows.
"""

import atexit
import logging
import os
import shlex
import shutil
import subprocess
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

from aiayn import gpus, locks
from aiayn.config import REHEARSAL, VERIFY, Suite, load_suite
from aiayn.errors import InputError, plain_errors
from aiayn.files import write_atomically
from aiayn.pipeline import cost, orders, outcomes, plan, report_folder, stamps, summary
from aiayn.pipeline.graph import RULES, Graph, Stage
from aiayn.pipeline.orders import SCRATCH
from aiayn.pipeline.supplies import with_supplies

_SNAPSHOT = "_AIAYN_SNAPSHOT"  # In the environment, which Slurm hands on: the suite as it was when work began.


class Launch:
    def __init__(self, workflow: Any, overrides: dict[str, Any]) -> None:
        self._workflow, self._started, self._pending = workflow, False, list[Stage]()
        self._stale: dict[Path, str | None] = {}
        logging.raiseExceptions = False  # On a full disk, each line that Snakemake cannot log would be a traceback.
        mirror, rehearsal = os.environ.get("AIAYN_MIRROR"), REHEARSAL in os.environ
        with plain_errors():
            # A submitted job reads the Snakefile again. It must neither see later edits nor judge what is stale.
            if workflow.remote_exec:
                self._graph = Graph(
                    Suite.model_validate_json(Path(os.environ[_SNAPSHOT]).read_bytes()), None, rehearsal
                )
            else:
                if mirror and not Path(mirror).is_dir():
                    raise InputError(f"The mirror {mirror} is not a folder.")
                suite = with_supplies(load_suite(os.environ.get("_AIAYN_SUITE"), overrides))
                self._graph = Graph(suite, mirror, rehearsal)
                self._check_names()
                self._prepare()
        self.targets = {name: list(map(_stamp, stages)) for name, stages in self._graph.targets().items()}
        python = shlex.quote(sys.executable).replace("{", "{{").replace("}", "}}")
        runner = "slurm" if workflow.remote_exec else "jobs"
        self.command = f"{python} -m aiayn.pipeline.{runner} {{output:q}} {{threads}} 2>&1 | tee -i {{log:q}} >&2"

    def _check_names(self) -> None:
        suite = self._graph.suite
        for run in suite.runs.keys() & {*RULES, "all", "data", "report", "table2", "table3", "table4"}:
            raise InputError(f"suites.{suite.name}.runs: {run} is the name of a rule. Call the run something else.")
        # Loading Moses takes most of a second, and these three need no check.
        for language in {
            code for name in suite.data.keys() & suite.corpora for _, code in suite.corpora[name].languages
        }:
            if language not in ("en", "de", "fr"):
                from aiayn.data.moses import check_language

                check_language(language)

    def _prepare(self) -> None:
        graph = self._graph
        for stage in graph.stages.values():
            rehearsed = graph.rehearsal and stage.folder.is_relative_to(graph.results)  # What changed may be a profile.
            self._stale[stage.folder] = "rehearsal" if rehearsed else stamps.why_stale(stage, VERIFY in os.environ)
        if count := len(gpus.visible()):
            self._workflow.register_resource("local_gpus", count)
        atexit.register(self._conclude)
        # Snakemake's own lock would outlive a killed holder. Without ours, a dry run may still look on.
        self._lock = locks.try_lock(orders.lock_path(graph.root))
        if not self._lock:
            return
        level = time.time() - 3600  # Old enough for any clock, and too new for a scratch disk's purge.
        for stage in graph.stages.values():
            with suppress(FileNotFoundError):
                os.utime(_stamp(stage), (level, level))
            if marker := self._marker(stage):
                marker.parent.mkdir(parents=True, exist_ok=True)
                marker.write_text(str(time.time_ns()))  # Snakemake overlooks an input whose content it has seen.
        for note in graph.suite.notes:
            print(f"Note: {note}", file=sys.stderr)
        summary.write_metrics(graph, only_add=True)

    def _marker(self, stage: Stage) -> Path | None:
        """A stage with no stamp needs none: Snakemake makes it if something asks for it."""
        reason = self._stale[stage.folder]
        return SCRATCH / stage.folder / reason if reason and Path(_stamp(stage)).exists() else None

    def _intact(self, stage: Stage) -> bool:
        return not self._stale[stage.folder] and all(map(self._intact, stage.inputs.values()))

    def inputs(self, rule: str) -> Callable[[Any], list[str]]:
        def of(wildcards: Any) -> list[str]:
            if self._workflow.remote_exec:
                return []
            stage = self._graph.stages[rule, wildcards.name]
            inputs = list(stage.inputs.values())
            if rule in ("train", "average", "agree_on_trees", "add_trees") and not self._stale[stage.folder]:
                # Finished training, and trees that models made, do not follow inputs that would only be rebuilt.
                inputs = list(filter(self._intact, inputs))
            paths, marker = list(map(_stamp, inputs)), self._marker(stage)
            return [*paths, str(marker)] if marker and marker.exists() else paths

        return of

    def output(self, rule: str) -> str:
        return str(self._graph.pattern(rule) / stamps.STAMP)

    def log(self, rule: str) -> str:
        return str(SCRATCH / self._graph.pattern(rule) / orders.LOG)

    @property
    def _cluster(self) -> bool:
        return bool(self._workflow.remote_exec or self._workflow.non_local_exec)

    def resource(self, rule: str, name: str) -> Callable[[Any], Any]:
        def of(wildcards: Any) -> Any:
            stage = self._graph.stages[rule, wildcards.name]
            return cost.resources(self._graph, stage, self._cluster, self._workflow.cores)[name]

        return of

    def resources(self, rule: str, *names: str) -> dict[str, Callable[[Any], Any]]:
        return {name: self.resource(rule, name) for name in names}

    def check_target(self, rules: Any) -> None:
        """Snakemake would take a misspelt target for a file that no rule makes."""
        target = os.environ.get("_AIAYN_TARGET", "all")
        if waiting := self._graph.waiting:
            for asked in {target, *sys.argv} & {*waiting, "table4", "all"} - {*self.targets}:
                sys.exit(f"Error: {waiting.get(asked) or next(iter(waiting.values()))}")
        if "/" not in target and (target in RULES or not rules.has(target)):
            sys.exit(f"Error: There is no target {target!r}. The targets are: {', '.join(self.targets)}, report.")

    def _to_run(self) -> list[Stage]:
        jobs = self._workflow.dag.needrun_jobs(exclude_finished=False)
        wanted = {(job.rule.name, job.wildcards.name) for job in jobs if job.rule.name in RULES}
        return [stage for key, stage in self._graph.stages.items() if key in wanted]

    def start(self) -> None:
        graph = self._graph
        self._started, self._pending = True, self._to_run()
        if not self._pending:  # The report alone.
            return
        with plain_errors():
            if not self._lock:
                raise InputError(f"Another command is working on {graph.root}. Let it finish, or stop it.")
            ahead = plan.Plan(graph, self._pending)
            print(ahead.text(), file=sys.stderr, flush=True)
            if obstacles := ahead.obstacles(self._cluster):
                raise InputError("\nAlso: ".join(obstacles))
            os.environ[_SNAPSHOT] = str(SCRATCH / graph.results / "suite.json")
            for stage in self._pending:
                if graph.rehearsal and stage.rule == "train":
                    shutil.rmtree(stage.folder.parent, ignore_errors=True)
                orders.write_order(stage, None if self._stale[stage.folder] else stamps.read(stage.folder))
            (SCRATCH / graph.results).mkdir(parents=True, exist_ok=True)
            write_atomically(Path(os.environ[_SNAPSHOT]), graph.suite.model_dump_json().encode())
            summary.write_metrics(graph)
            self._renew_report()  # It must not go on showing what has just become stale.

    def _renew_report(self, asked: bool = False) -> bool:
        """Returns whether all is well. It takes a process of its own, since attention figures need torch."""
        graph = self._graph
        wanted = report_folder.path(graph).exists() or outcomes.finished(graph)
        if not asked and (not wanted or report_folder.is_current(graph)):
            return True
        command, suite = [sys.executable, "-m", "aiayn", "write-report"], graph.suite.model_dump_json().encode()
        return subprocess.run(command, input=suite, check=False).returncode == 0

    def finish(self) -> None:
        graph = self._graph
        if self._lock:
            summary.write_metrics(graph)
        asked = any(job.rule.name == "report" for job in self._workflow.dag.jobs)
        renewed = self._renew_report(asked)
        where = report_folder.path(graph) if asked else graph.root
        print(summary.table(graph) or f"Done. The files are in {where}.", flush=True)
        if not renewed:
            sys.exit(f"Error: The report was not written. To try again: aiayn reproduce {graph.suite.name} report")

    def fail(self) -> None:
        summary.write_metrics(self._graph)
        self._renew_report()
        print(summary.table(self._graph), flush=True)
        for stage in self._pending:
            if why := plan.failure(stage):
                print(f"{stage.folder} failed. {why}", file=sys.stderr)

    def _conclude(self) -> None:
        """Snakemake calls no handler in a dry run, nor when it has nothing to do."""
        if self._workflow.executor_plugin is None or self._workflow.dag is None:
            return
        with suppress(BrokenPipeError):
            sys.stdout.flush()
        if self._workflow.dryrun:
            pending = self._to_run()
            print(plan.Plan(self._graph, pending).text() if pending else summary.table(self._graph), file=sys.stderr)
        elif not self._started and not self._to_run():
            renewed = not self._lock or self._renew_report()
            print(summary.table(self._graph), file=sys.stderr, flush=True)
            if not renewed:
                os._exit(1)  # At this point sys.exit would not change the status.


def _stamp(stage: Stage) -> str:
    return str(stage.folder / stamps.STAMP)
