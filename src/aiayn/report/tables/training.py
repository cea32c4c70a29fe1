"""What training cost, what averaging and the grid gained, and what the filters dropped."""

from aiayn.report.tables.paper import training_time
from aiayn.report.tables.table import (
    CHANGE,
    FLOPS,
    LENGTH_RATIO,
    Bold,
    Columns,
    Row,
    Table,
    cell,
    change_figures,
    count,
    or_state,
    run,
    score,
)
from aiayn.results import comparisons
from aiayn.results.frame import LAST, Results
from aiayn.steps.common import SCORED

_REASONS = {
    "too_long": "Too long",
    "ratio": "Length ratio",
    "held_out": "In dev or test",
    "disagreed": "Seeds disagree",
}


def cost(results: Results) -> Table:
    trainings = {name: results.model(name) for name, each in results.suite.runs.items() if not each.takes_model_from}
    trainings |= {name: model for name, model in results.facts.models.items() if name.endswith("/second-seed")}
    rows: list[Row] = []
    for name, model in trainings.items():
        row: dict[str, object] = {"run": name, "state": model.state}
        if model.training:
            row |= model.training.model_dump(exclude={"averaged", "starts"}) | {"device": model.training.hardware}
        rows.append(row)
    columns: Columns = {"Run": run, "Parameters": or_state(count("parameters")), "Updates": count("step")}
    columns |= {"Target tokens": count("tokens"), "Time": training_time, "FLOPs": cell("flops", FLOPS)}
    return Table("cost", rows, columns | {"Device": cell("device")})


def averaging(results: Results) -> Table:
    """The gain from averaging checkpoints, for the runs whose last checkpoint Table 3 scores."""
    rows: list[Row] = []
    for name in results.facts.table3:
        models = results.model(name), results.model(name, LAST)
        if models[0] is models[1]:
            continue
        if unfinished := [model.state for model in models if not model.training]:
            rows.append({"run": name, "state": unfinished[0]})
        for split in SCORED:
            if comparison := comparisons.averaging(results, name, split):
                row = {"run": name, "state": models[0].state, "set": split, "seeds": comparison.ours.seeds}
                row["checkpoints"] = results.training(name).averaged
                for key, mean in (("last", comparison.theirs.mean), ("averaged", comparison.ours.mean)):
                    low, high = mean.interval
                    row |= {key: mean.value, f"{key}_low": low, f"{key}_high": high, f"{key}_ci": (high - low) / 2}
                rows.append(row | change_figures(comparison))
    columns: Columns = {"Run": run, "Set": cell("set"), "Checkpoints": count("checkpoints"), "Seeds": count("seeds")}
    columns |= {"sacreBLEU, last": or_state(score("last")), "sacreBLEU, averaged": score("averaged")}
    return Table("averaging", rows, columns | CHANGE)


def grids(results: Results) -> Table:
    rows: list[Row] = [
        {"run": name, "state": results.state(name)} | row.model_dump()
        for name in results.finished
        for row in results.model(name).grid
    ]
    columns: Columns = {"Run": run, "Beam": cell("beam"), "Alpha": cell("alpha")}
    columns["Dev sacreBLEU"] = lambda row: (Bold if row["chosen"] else str)(score("sacrebleu")(row))
    return Table("grids", rows, columns | LENGTH_RATIO)


def filter_counts(results: Results) -> Table:
    rows: list[Row] = []
    columns: Columns = {"Corpus": cell("corpus"), "Read": or_state(count("read"))}
    for corpus, data in results.facts.data.items():
        row: dict[str, object] = {"corpus": corpus, "state": data.state}
        if data.state == "done":
            row |= (
                {"read": data.read} | {f"dropped_{reason}": each for reason, each in data.dropped.items()} | data.kept
            )
        rows.append(row)
        for reason in data.dropped:
            columns[_REASONS.get(reason, reason.capitalize())] = cell(f"dropped_{reason}", "-{:,}")
    return Table("funnel", rows, columns | {"Trained on": count("train"), "Dev": count("dev"), "Test": count("test")})
