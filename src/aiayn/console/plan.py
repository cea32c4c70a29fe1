"""The plan as one screen of text."""

from collections import Counter

from aiayn.console import summary
from aiayn.files import size_text
from aiayn.pipeline import upgrade
from aiayn.pipeline.plan import Plan, RunPlan
from aiayn.report.text import duration, table

_CAUSES_SHOWN = 3


def text(plan: Plan) -> str:
    layout, runs = plan.layout, plan.runs()
    parts = [f"Plan for {layout.results}", _runs(plan, runs), table(_totals(plan))]
    if any(run.action.startswith("will be trained again") for run in runs):
        parts.append("The old model is kept, and returning to its settings restores it. See `aiayn status`.")
    parts += upgrade.notes(layout)
    parts += summary.code_notes(plan.outcomes)
    parts += [f"Table 4: {how}" for how in dict.fromkeys(layout.waiting.values())]
    parts += [f"{output.folder} failed last time. {why}" for output, why in plan.failures.items()]
    return "\n\n".join(filter(None, parts)) + "\n"


def _with_seeds_together(plan: Plan, runs: list[RunPlan]) -> dict[str, RunPlan]:
    """The plan of each run that has work to do. If none of a run's seeds has started, they share one."""
    planned = {run.name: run for run in runs}
    for name, seeds in plan.layout.suite.seeds.items():
        actions = {planned[seed].action if seed in planned else "" for seed in seeds}
        if len(actions) == 1 and actions.pop().startswith("not started"):
            first = planned[name]
            seconds = sum(planned.pop(seed).seconds for seed in seeds)
            planned[name] = RunPlan(name, f"{first.action}, {len(seeds)} seeds", first.causes, seconds, seconds)
    return planned


def _runs(plan: Plan, runs: list[RunPlan]) -> str:
    """The table of runs. A run that is neither finished nor asked for is left out."""
    planned, outcomes, rows = _with_seeds_together(plan, runs), plan.outcomes, []
    for name in dict.fromkeys([*plan.layout.trainings, *plan.layout.runs]):
        if run := planned.get(name):
            why = "; ".join(run.causes[:_CAUSES_SHOWN])
            if len(run.causes) > _CAUSES_SHOWN:
                why += f"; and {len(run.causes) - _CAUSES_SHOWN} more"
            time = "up to " * (run.seconds_at_worst > run.seconds) + duration(run.seconds_at_worst)
            rows.append([name, run.action, time if run.seconds_at_worst else "", why])
        elif name in outcomes.finished:
            rows.append([name, outcomes[name].state, "", ""])
    rows += [[name, "waits for its treebank", "", ""] for name in plan.layout.waiting]
    headings = ["run", "state", "training", "why" if any(row[3] for row in rows) else ""]
    return table(rows, headings, right={2}) if rows else ""


def _totals(plan: Plan) -> list[list[str]]:
    jobs = Counter(job.rule for job in plan.jobs)
    rows = [["Jobs", ", ".join(f"{count} {rule}" for rule, count in jobs.items())]]
    rows.append(["Download", size_text(plan.download_bytes())])
    disk = f"about {size_text(plan.disk_bytes())} more; {size_text(plan.free_bytes())} is free, not counting any quota"
    rows.append(["Disk", disk])
    seconds, at_worst = (sum(plan.seconds(each, at_worst) for each in plan.pending) for at_worst in (False, True))
    if at_worst:
        time = duration(seconds) if seconds else "None"
        time += f", or up to {duration(at_worst)} if the training pairs change," * (at_worst > seconds)
        rows.append(["Training", f"{time} on one {plan.speed.device}, a projection {plan.speed.basis}"])
    elapsed, count = plan.elapsed()
    if elapsed:
        which = f"{count} GPU{'s' * (count > 1)}" + " of the cluster, with no wait in its queue" * plan.cluster
        rows.append(["Elapsed", f"at least {duration(elapsed)} of training on {which}"])
    return rows
