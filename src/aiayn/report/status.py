"""What `aiayn status` and `aiayn clean` show."""

from pathlib import Path
from typing import Any

from aiayn.files import size_text
from aiayn.pipeline import unused
from aiayn.pipeline.cluster import job_locks
from aiayn.pipeline.outcomes import DONE, Outcomes, failure
from aiayn.pipeline.plan import start_of
from aiayn.report import summary
from aiayn.report.tasks import TASKS
from aiayn.report.text import table, table_of


def _run(outcomes: Outcomes, name: str) -> dict[str, Any]:
    layout, outcome = outcomes.layout, outcomes[name]
    run = layout.suite.runs[name]
    task = TASKS[run.task]
    facts: dict[str, Any] = {"state": outcome.state, "task": run.task, "metric": task.metric}
    facts |= {split: task.headline(outcome.scores[split]) if outcome else None for split in ("dev", "test")}
    if name in layout.waiting:
        return facts | {"step": 0, "steps": run.train.steps, "running": False, "failure": None, "causes": []}
    training, evaluation = layout.trainings_behind(name)[0], layout.evaluations[name]
    wanted = [*evaluation.outputs, *layout.named_scores.get(name, {}).values()]
    wanted += layout.evaluations[layout.last[name]].outputs[:1] if name in layout.last else []
    to_do = [output for output in wanted if not outcomes.is_current(output)]
    if outcome and to_do:  # Its dev and test scores stand, but it has more to do.
        facts["state"] = outcomes.state(
            to_do, f"{', '.join(output.name.partition('/')[2] for output in to_do)} not scored"
        )
    # Any job that it waits for lies in its own folder, or in that of its corpus or of a download.
    corpus, downloads = (
        layout.root / "data" / run.corpus,
        {file for each in training.settings.downloads.values() for file in each},
    )
    jobs = (
        [each for each in layout.outputs.values() if each.folder.is_relative_to(corpus) or each.name in downloads]
        if to_do
        else []
    )
    jobs = [output for output in (*jobs, *layout.of_run(name)) if not outcomes.is_current(output)] if to_do else []
    is_trained = outcomes.is_current(layout.outputs[training.folder.with_name("model")])
    step = run.train.steps if is_trained else start_of(outcomes, training).step
    return facts | {
        "step": outcome.training.get("step", step),  # Patience may have ended it early.
        "steps": run.train.steps,
        "running": any(job_locks.is_taken(output.folder) for output in jobs),
        "failure": next(filter(None, map(failure, jobs)), None),
        "causes": outcomes.stamps.causes(to_do),
    }


def facts(outcomes: Outcomes) -> dict[str, Any]:
    suite = outcomes.layout.suite
    kept = [
        {"run": each.run, "kind": each.kind, "folder": str(each.folder), "bytes": each.bytes, "about": each.about}
        for each in unused.find(outcomes)
    ]
    runs = {name: _run(outcomes, name) for name in suite.runs}
    return {
        "suite": suite.name,
        "runs": runs,
        "studies": _studies(outcomes),
        "systems": _systems(outcomes),
        "kept": kept,
    }


def _systems(outcomes: Outcomes) -> dict[str, str]:
    """The state of each outside system's score, by SYSTEM/CORPUS/SET."""
    scores = outcomes.layout.of_step("score_system")
    return {score.name: "failed" if failure(score) else outcomes.of_set(score).state for score in scores}


def _studies(outcomes: Outcomes) -> dict[str, str]:
    return {target: outcomes.state_of_study(target) for target in outcomes.layout.studies}


def text(outcomes: Outcomes) -> str:
    suite = outcomes.layout.suite
    runs = {name: _run(outcomes, name) for name in suite.runs}
    rows: list[dict[str, object]] = []
    for name, run in runs.items():
        state = "running" if run["running"] else "failed" if run["failure"] else run["state"]
        row = {"run": name, "state": state, "steps": f"{run['step']:,} of {run['steps']:,}"}
        if run["dev"] is not None:
            row |= {key: run[key] for key in ("metric", "dev", "test")}
        rows.append(row)
    for row, run in zip(rows, runs.values(), strict=True):
        row |= {"why": "; ".join(run["causes"])} if run["causes"] else {}
    done = sum(run["state"].startswith(DONE) for run in runs.values())
    parts = [f"Suite {suite.name}: {done} of {len(suite.runs)} runs are done.", table_of(rows)]
    if studies := _studies(outcomes):
        parts.append(table_of([{"study": target, "state": state} for target, state in studies.items()]))
    if systems := _systems(outcomes):
        parts.append(table_of([{"outside system": name, "state": state} for name, state in systems.items()]))
    parts += [f"{name} failed. {run['failure']}" for name, run in runs.items() if run["failure"]]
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
