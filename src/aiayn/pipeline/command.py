"""One command's work on a suite, up to the point where Snakemake starts its jobs."""

import re
import shutil
import tempfile
from contextlib import ExitStack
from pathlib import Path

from aiayn import locks
from aiayn.config.suite import Suite
from aiayn.errors import InputError
from aiayn.files import SCRATCH
from aiayn.pipeline import job_files, set_aside, sharing, staleness
from aiayn.pipeline.graph import Graph
from aiayn.pipeline.local_data import with_local_files
from aiayn.pipeline.plan import Plan
from aiayn.pipeline.snakemake import files, runner
from aiayn.pipeline.snakemake.arguments import Arguments, Mode
from aiayn.pipeline.snakemake.runner import Refusal, SnakemakeJob
from aiayn.pipeline.snakemake.session import Session
from aiayn.pipeline.stage import AnyStage
from aiayn.pipeline.stages import RULES
from aiayn.pipeline.staleness import Reason


def lock_suite(root: Path) -> ExitStack | None:
    """Snakemake's own lock would outlive a killed holder, so it is turned off and this one is used."""
    return locks.try_lock(job_files.lock_path(root))


def busy(root: Path) -> InputError:
    return InputError(f"Another command is working on {root}. Let it finish, or stop it.")


def _check(suite: Suite) -> None:
    if suite.mirror and not Path(suite.mirror).expanduser().is_dir():
        raise InputError(f"The mirror {suite.mirror} is not a folder.")
    for run in suite.runs.keys() & {*RULES, "all", "data", "report", "table2", "table3", "table4"}:
        raise InputError(f"suites.{suite.name}.runs: {run} is the name of a rule. Call the run something else.")
    by_moses = [name for name in suite.data.keys() & suite.corpora if suite.tokenizer(name) == "moses"]
    languages = {code for name in by_moses for code in suite.languages(name)}
    for language in languages - {"en", "de", "fr"}:  # Loading Moses takes most of a second, and these need no check.
        from aiayn.data.moses import check_language

        check_language(language)


class Command(ExitStack):
    """Closing it frees the suite's lock, and removes the session's folder."""

    def __init__(self, suite: Suite, arguments: Arguments, *, inside_snakemake: bool = False) -> None:
        super().__init__()
        _check(suite)
        self.arguments, self.mode, self._inside_snakemake = arguments, arguments.mode, inside_snakemake
        # The lock comes first, so that what is judged below cannot change before the jobs start.
        lock = lock_suite(Path("results", suite.name)) if self.mode in (Mode.RUN, Mode.DELETE) else None
        self.has_lock = bool(lock and self.enter_context(lock))
        try:
            self.graph = Graph(with_local_files(suite))
            (SCRATCH / "sessions").mkdir(parents=True, exist_ok=True)
            folder = self.enter_context(tempfile.TemporaryDirectory(dir=SCRATCH / "sessions"))
            self._folder = SCRATCH / "sessions" / Path(folder).name
            if self.has_lock:
                files.bring_back_future_dates(self.graph.stages.values())
            in_runs = [stage for stage in self.graph.stages.values() if stage.kind.in_a_run]
            # A rehearsal always starts afresh: what has changed may be a profile.
            self._asked: dict[AnyStage, Reason] = dict.fromkeys(in_runs if suite.rehearse else [], Reason.REHEARSAL)
            self._judge()
        except BaseException:
            self.close()
            raise

    def _judge(self) -> None:
        self.reasons = staleness.judge(self.graph, self._asked)
        whole_graph = self.mode in (Mode.SHOW, Mode.DELETE)
        self.session = Session.create(self._folder, self.graph, self.reasons, self.arguments.submits_jobs, whole_graph)

    def _dry_run(self, *flags: str) -> list[SnakemakeJob]:
        while True:
            try:
                return runner.dry_run(
                    self.arguments.plus(*flags), self.session, self.graph, apart=self._inside_snakemake
                )
            except Refusal as refusal:
                named = [Path(path) for path in re.findall(r"^\s*(results/\S+)", str(refusal), re.MULTILINE)]
                stale = [path for stage in self.reasons for path in stage.outputs]
                if "ProtectedOutputException" not in str(refusal) or not files.make_writable([*named, *stale]):
                    raise

    def list_jobs(self) -> list[SnakemakeJob]:
        """Ask Snakemake what it would run. A stage that it is told to force is stale too, as is all that follows."""
        while True:
            jobs = self._dry_run()
            forced = [job.stage for job in jobs if job.forced and job.stage and job.stage not in self._asked]
            if not forced:
                return jobs
            # Snakemake also forces a job whose end it did not see. That must not be taken as a wish to train again.
            by_user = {job.stage for job in self._dry_run("--ignore-incomplete") if job.forced}
            self._asked |= {stage: Reason.FORCED if stage in by_user else Reason.INTERRUPTED for stage in forced}
            self._judge()

    def plan(self, jobs: list[SnakemakeJob]) -> Plan:
        wanted = {job.stage for job in jobs}
        pending = [stage for stage in self.graph.stages.values() if stage in wanted]
        return Plan(self.graph, self.reasons, pending, self.session.cluster)

    def prepare(self, plan: Plan) -> None:
        """Put finished models out of the jobs' reach, and write each job's settings."""
        graph = self.graph
        if obstacles := plan.obstacles():
            raise InputError("\nAlso: ".join(obstacles))
        for training in graph.trainings.values():
            models = [stage for stage in plan.pending if stage.inputs.get("training") is training]
            if graph.suite.rehearse and training in plan.pending:
                shutil.rmtree(training.folder.parent, ignore_errors=True)
                shutil.rmtree(training.settings.kept, ignore_errors=True)
            elif models or any(stage in plan.pending for stage in (training, *training.inputs.values())):
                set_aside.secure(graph, training)
        for stage in plan.pending:
            settings = stage.settings
            if stage in plan.forecasts:
                recipe, retrain = graph.model_of(stage).recipe, plan.forecasts[stage].retrain
                settings = settings.model_copy(update={"model_recipe": recipe, "retrain": retrain})
            job_files.write(stage, settings, graph.suite.rehearse)

    def secure_all(self) -> None:
        for training in self.graph.trainings.values():
            set_aside.secure(self.graph, training)

    def protect_licensed_text(self) -> None:
        sharing.update_dvcignore(self.graph)
