"""The Transformer beside its rivals: which scores higher, and what its training cost."""

from statistics import fmean

from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter, MaxNLocator

from aiayn.models.architectures import ARCHITECTURES
from aiayn.report import evidence, seeds, tables
from aiayn.report.paper import BASE
from aiayn.report.results import Results, training_flops
from aiayn.report.verdicts import Verdicts


def rows(results: Results, verdicts: Verdicts) -> list[tables.Row]:
    """Base, and the runs of other architectures on its corpus. Until one of those is finished, there is no contest."""
    rivals, found = evidence.rivals(results.layout), []
    if not any(run in results.finished for run in rivals):
        return []
    for run in (BASE, *rivals):
        architecture = ARCHITECTURES[results.layout.runs[run].model.architecture].title
        row: tables.Row = {"run": run, "state": results.state(run), "architecture": architecture}
        if outcome := results.outcomes[run]:
            row |= {key: outcome.training[key] for key in ("parameters", "tokens", "seconds")}
            row |= {"flops": training_flops(outcome.training), "device": tables.devices(outcome.training)}
            names = seeds.finished(results, run)
            row["seeds"] = len(names)
            for split in ("dev", "test"):
                row[split] = outcome.scores[split]["sacrebleu"]
                scores = [results.outcomes[name].scores[split]["sacrebleu"] for name in names]
                row[f"mean_{split}"] = round(fmean(scores), 4)
            row |= {"lowest": min(scores), "highest": max(scores)} | verdicts.columns(evidence.Rival(run))
        found.append(row)
    return found


def with_curves(results: Results) -> list[str]:
    """The finished runs that logged dev BLEU, on the same dev set as the first of them."""
    logged = [run for run, log in results.logs.items() if log.dev_bleu.notna().any()]
    evaluations = results.layout.evaluations
    same_set = [run for run in logged if evaluations[run].references is evaluations[logged[0]].references]
    further_seeds = seeds.further(results.layout)
    return [run for run in same_set if run not in further_seeds]


def figure(results: Results) -> Figure | None:
    """Plot dev BLEU against the operations and against the time that training had taken."""
    runs = with_curves(results)
    if not runs:
        return None
    drawn = Figure((10, 3.8), layout="constrained")
    by_flops, by_time = drawn.subplots(1, 2, sharey=True)
    longest = max(results.logs[run].seconds.max() for run in runs)
    unit, seconds = ("hours", 3600) if longest > 7200 else ("minutes", 60) if longest > 120 else ("seconds", 1)
    for run in runs:
        points, training = results.logs[run].dropna(subset="dev_bleu"), results.outcomes[run].training
        flops = points.tokens * (training_flops(training) / training["tokens"])
        label = f"{ARCHITECTURES[results.layout.runs[run].model.architecture].title} ({run})"
        by_flops.plot(flops, points.dev_bleu, marker="o", markersize=3, label=label)
        by_time.plot(points.seconds / seconds, points.dev_bleu, marker="o", markersize=3)
    by_flops.set(xlabel="Training operations", ylabel="Dev BLEU, greedy, on tokens")
    by_flops.xaxis.set(major_locator=MaxNLocator(5), major_formatter=EngFormatter(unit="FLOP"))
    by_time.set(xlabel=f"Training time, {unit}")
    for axes in (by_flops, by_time):
        axes.set_xlim(left=0)
        axes.grid(axis="y")
    drawn.legend(loc="outside lower center", ncols=4)
    return drawn
