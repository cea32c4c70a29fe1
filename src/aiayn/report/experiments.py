"""Compares each variant with the run that it is `like`, giving the mean and the spread over seeds."""

import statistics

from aiayn.metrics import bleu
from aiayn.metrics.comparison import Pair
from aiayn.report import evidence, findings, seeds
from aiayn.report.results import Results
from aiayn.report.tables import Row


def _unfinished(results: Results, run: str) -> list[str]:
    return [name for name in results.layout.suite.seeds.get(run, [run]) if not results.outcomes[name]]


def _differences(results: Results, run: str, baseline: str) -> str:
    suite = results.layout.suite
    ours, theirs = (suite.settings_of(name) | {"corpus": suite.runs[name].corpus} for name in (run, baseline))
    differences = [f"{key}={value}" for key, value in ours.items() if value != theirs[key]]
    if suite.runs[run].members != suite.runs[baseline].members:
        differences.insert(0, f"ensemble={','.join(suite.runs[run].members)}")
    return " ".join(differences)


def _comparisons(results: Results, runs: list[str], split: str) -> dict[str, Row]:
    """The columns of each variant that is finished, as is its baseline. One set's comparisons are judged together."""
    systems = {}
    for run in runs:
        names = [] if _unfinished(results, run) else seeds.finished(results, run)
        if system := seeds.system(results, names, split, results.task(run).counts_key):
            systems[run] = names, system
    pairs: dict[str, Pair] = {}
    unpaired: dict[str, Row] = {}
    baselines = results.layout.suite.baselines
    for run, baseline in baselines.items():
        if run not in systems or baseline not in systems:
            continue
        related = [name for name in systems if name == baseline or baselines.get(name) == baseline]
        comparable = {name: systems[name] for name in related if results.same_sentences(name, baseline, split)}
        if run in comparable:
            pairs[run] = seeds.pair(results.layout, comparable, run, baseline)
        else:
            unpaired[run] = {"finding": "other sentences"}
    return findings.of_table(pairs) | unpaired


def _figures(results: Results, run: str, split: str) -> Row:
    """A run has no figures until all its seeds are finished."""
    if unfinished := _unfinished(results, run):
        count = len(results.layout.suite.seeds.get(run, [run]))
        return {"seeds": count, "state": results.state(unfinished[0]) + f", {len(unfinished)} of {count}" * (count > 1)}
    names, task = seeds.finished(results, run), results.task(run)
    scores = [task.headline(results.outcomes[name].scores[split]) for name in names]
    # If a different version of the code made any seed, the whole row says so.
    row: Row = {"seeds": len(names), "state": max(map(results.state, names), key=len), "metric": task.metric}
    row["mean"] = round(statistics.fmean(scores), 4)
    if results.layout.runs[run].task == "translate":
        ratios = [bleu.length_ratio(results.outcomes[name].scores[split]) for name in names]
        row["length_ratio"] = round(statistics.fmean(ratios), 4)
    if len(scores) > 1:
        row |= {"sd": round(statistics.stdev(scores), 4), "lowest": min(scores), "highest": max(scores)}
    return row


def rows(results: Results) -> list[Row]:
    suite, found = results.layout.suite, []
    shown = {*suite.seeds, *suite.baselines, *suite.baselines.values()}
    runs = [run for run in suite.runs if run in shown]
    for split in ("dev", "test"):
        compared = _comparisons(results, runs, split)
        for run in runs:
            baseline = suite.baselines.get(run)
            row: Row = {"run": run, "set": split, "baseline": baseline}
            row["differs_in"] = baseline and _differences(results, run, baseline)
            found.append(row | _figures(results, run, split) | compared.get(run, {}))
    return found


def worth_showing(results: Results, rows: list[Row]) -> list[Row]:
    """Leaves out the runs that are here only for their seeds, if Table 3 or the rivals' table has those."""
    layout = results.layout
    compared = {*layout.suite.baselines, *layout.suite.baselines.values()}
    elsewhere = {*layout.suite.in_table("table3"), *evidence.rivals(layout)} - compared
    return [row for row in rows if row["run"] not in elsewhere]
