"""What `aiayn status` and `aiayn clean` show."""

import json
from dataclasses import asdict, dataclass, field
from pathlib import Path

from aiayn.console import summary
from aiayn.files import size_text
from aiayn.pipeline import unused
from aiayn.pipeline.cluster import job_locks
from aiayn.pipeline.layout import Output
from aiayn.pipeline.outcomes import DONE, Outcomes, failure
from aiayn.pipeline.plan import start_of
from aiayn.report.text import table, table_of
from aiayn.results import metrics_file


@dataclass
class RunStatus:
    state: str
    task: str
    metric: str
    dev: float | None
    test: float | None
    steps: int
    step: int = 0
    running: bool = False
    failure: str | None = None
    causes: list[str] = field(default_factory=list)


def _jobs_left(outcomes: Outcomes, name: str) -> list[Output]:
    """Any job that a run waits for lies in its own folder, or in that of its corpus or of a download."""
    layout = outcomes.layout
    corpus = layout.root / "data" / layout.runs[name].corpus
    downloads = {file for files in layout.trainings_behind(name)[0].settings.downloads.values() for file in files}
    jobs = [each for each in layout.outputs.values() if each.folder.is_relative_to(corpus) or each.name in downloads]
    return [output for output in (*jobs, *layout.of_run(name)) if not outcomes.is_current(output)]


def _run(outcomes: Outcomes, name: str) -> RunStatus:
    layout, outcome, run = outcomes.layout, outcomes[name], outcomes.layout.suite.runs[name]
    key, title = metrics_file.HEADLINES[run.task]
    dev, test = (metrics_file.of_set(outcome.scores[split])[key] if outcome else None for split in ("dev", "test"))
    status = RunStatus(outcome.state, run.task, title, dev, test, run.train.steps)
    if name in layout.waiting:
        return status
    wanted = [*layout.evaluations[name].outputs, *layout.scores_on_sets(name)]
    wanted += [layout.evaluations[layout.last[name]].model] if name in layout.last else []
    to_do = [output for output in wanted if not outcomes.is_current(output)]
    if outcome and to_do:  # Its dev and test scores stand, but it has more to do.
        names = ", ".join(output.name.partition("/")[2] for output in to_do)
        status.state = outcomes.state(to_do, f"{names} not scored")
    training = layout.trainings_behind(name)[0]
    is_trained = outcomes.is_current(layout.outputs[training.folder.with_name("model")])
    status.step = run.train.steps if is_trained else start_of(outcomes, training).step
    status.step = outcome.training.get("step", status.step)  # Patience may have ended it early.
    jobs = _jobs_left(outcomes, name) if to_do else []
    status.running = any(job_locks.is_taken(output.folder) for output in jobs)
    status.failure = next(filter(None, map(failure, jobs)), None)
    status.causes = outcomes.stamps.causes(to_do)
    return status


def _systems(outcomes: Outcomes) -> dict[str, str]:
    """The state of each outside system's score, by SYSTEM/CORPUS/SET."""
    scores = outcomes.layout.of_step("score_system")
    return {score.name: "failed" if failure(score) else outcomes.of_set(score).state for score in scores}


def _studies(outcomes: Outcomes) -> dict[str, str]:
    return {target: outcomes.state_of_study(target) for target in outcomes.layout.studies}


def as_json(outcomes: Outcomes) -> str:
    suite = outcomes.layout.suite
    kept = [
        {"run": each.run, "kind": each.kind, "folder": str(each.folder), "bytes": each.bytes, "about": each.about}
        for each in unused.find(outcomes)
    ]
    runs = {name: asdict(_run(outcomes, name)) for name in suite.runs}
    others = {"studies": _studies(outcomes), "systems": _systems(outcomes), "kept": kept}
    return json.dumps({"suite": suite.name, "runs": runs, **others}, indent=2)


def text(outcomes: Outcomes) -> str:
    suite = outcomes.layout.suite
    runs = {name: _run(outcomes, name) for name in suite.runs}
    rows: list[dict[str, object]] = []
    for name, run in runs.items():
        state = "running" if run.running else "failed" if run.failure else run.state
        rows.append({"run": name, "state": state, "steps": f"{run.step:,} of {run.steps:,}"})
        if run.dev is not None:
            rows[-1] |= {"metric": run.metric, "dev": run.dev, "test": run.test}
    for row, run in zip(rows, runs.values(), strict=True):
        row |= {"why": "; ".join(run.causes)} if run.causes else {}
    done = sum(run.state.startswith(DONE) for run in runs.values())
    parts = [f"Suite {suite.name}: {done} of {len(suite.runs)} runs are done.", table_of(rows)]
    if studies := _studies(outcomes):
        parts.append(table_of([{"study": target, "state": state} for target, state in studies.items()]))
    if systems := _systems(outcomes):
        parts.append(table_of([{"outside system": name, "state": state} for name, state in systems.items()]))
    parts += [f"{name} failed. {run.failure}" for name, run in runs.items() if run.failure]
    own_files = (file for local in suite.local_files.values() for files in local.files.values() for file in files)
    if missing := [file for file in dict.fromkeys(own_files) if not Path(file).is_file()]:
        parts.append(f"The config names files that are not there, which a rule must make: {', '.join(missing)}.")
    parts += summary.code_notes(outcomes)
    if kept := unused.find(outcomes):
        parts.append(f"Stored, and not in use. To free the room, use `aiayn clean {suite.name}`.\n{listing(kept)}")
    return "\n\n".join(parts)


def listing(kept: list[unused.Unused]) -> str:
    rows = [[each.run, each.kind, size_text(each.bytes), str(each.folder), each.about] for each in kept]
    rows.append(["in all", "", size_text(sum(each.bytes for each in kept)), "", ""])
    return table(rows, right={2})
