"""The report's figures as rows of plain numbers: what the CSV files hold. docs/report.md explains the columns."""

from collections import Counter
from statistics import fmean
from typing import Any

from aiayn.config.settings import ModelSettings
from aiayn.metrics import bleu
from aiayn.metrics.bootstrap import Estimate
from aiayn.pipeline.layout import Layout, Output
from aiayn.pipeline.outcomes import DONE
from aiayn.report import evidence, paper, seeds, table3_rows
from aiayn.report import parser_scores as parsers
from aiayn.report.results import Results, training_flops
from aiayn.report.verdicts import Verdicts

Row = dict[str, Any]


def interval(key: str, estimate: Estimate | None) -> Row:
    """The columns for a confidence interval: `_low`, `_high`, and `_ci`, the half-width that sacreBLEU prints."""
    if not estimate:
        return {}
    low, high = estimate.interval
    return {f"{key}_low": round(low, 4), f"{key}_high": round(high, 4), f"{key}_ci": round((high - low) / 2, 4)}


def _bleus(results: Results, name: str, split: str) -> Row:
    scores, row = results.outcomes[name].scores[split], Row()
    for kind in filter(scores.__contains__, bleu.BLEUS):
        row |= {kind: scores[kind]} | interval(kind, results.estimate(name, split, kind))
    if cut := scores["details"].get("cut_outputs"):
        row["cut_outputs"] = cut
    row["length_ratio"] = bleu.length_ratio(scores)
    return row | {"chrf": scores["chrf"], "signature": scores["details"]["sacrebleu"]["signature"]}


def _judged(row: Row, key: str, published: float | None, departures: list[str]) -> Row:
    judged = {"comparable": not departures, "departures": ", ".join(departures)}
    if departures or published is None or f"{key}_low" not in row:
        return judged
    return judged | {"verdict": paper.verdict(row[f"{key}_low"], row[f"{key}_high"], published)}


def table2(results: Results) -> list[Row]:
    layout, rows = results.layout, []
    own = [run for run in layout.suite.in_table("table2") if not layout.runs[run].seed_of]
    for run in dict.fromkeys([*results.of_the_paper(paper.TABLE_2), *own]):
        published, published_flops = paper.TABLE_2.get(run, (None, None))
        row: Row = {"run": run, "state": results.state(run)}
        if run in results.finished and run in own:
            training = results.outcomes[run].training
            row |= {"corpus": layout.runs[run].corpus} | _bleus(results, run, "test")
            row["flops"] = training_flops(training)
            row |= _judged(row, paper.AS_IN_THE_PAPER, published, paper.departures(layout, run))
        rows.append(row | {"published_bleu": published, "published_flops": published_flops})
    return rows


def _over_seeds(results: Results, run: str) -> Row:
    """The figures of a row of Table 3, as means over its seeds."""
    outcomes = [results.outcomes[name] for name in seeds.finished(results, run, last=True)]
    scores = [outcome.scores["dev"]["sacrebleu"] for outcome in outcomes]
    perplexities = [outcome.training["dev_perplexity"] for outcome in outcomes]
    return {
        "seeds": len(scores),
        "mean": round(fmean(scores), 4),
        "lowest": min(scores),
        "highest": max(scores),
        "mean_perplexity": round(fmean(perplexities), 4) if all(perplexities) else None,
        "mean_length_ratio": round(fmean(bleu.length_ratio(outcome.scores["dev"]) for outcome in outcomes), 4),
    }


def table3(results: Results, verdicts: Verdicts) -> list[Row]:
    layout, rows, repeats = results.layout, [], seeds.repeats(results.layout, last=True)
    for run in dict.fromkeys([*results.of_the_paper(paper.TABLE_3), *layout.table3]):
        name, variant = layout.last.get(run, ""), paper.TABLE_3.get(run)
        row: Row = dict.fromkeys(("run", "name", "differs_in", "perplexity", "sacrebleu", "paper_bleu", "parameters"))
        row |= {"run": run, "state": results.state(name), "seed_of": repeats.get(run)}
        if run in layout.table3:
            row["name"] = table3_rows.name_of_run(layout, run)
        if last := results.outcomes.get(name):
            row |= table3_rows.row(layout, run, last) | _bleus(results, name, "dev")
            if run not in repeats:
                row |= _over_seeds(results, run) | verdicts.columns(evidence.Variant(run))
                row["effect"] = verdicts.on(evidence.Variant(run))
            departures = paper.departures(layout, run, averaged=False)
            row |= _judged(row, paper.AS_IN_THE_PAPER, variant.bleu if variant else None, departures)
        if variant:
            row |= {
                "published_name": table3_rows.name(run, variant.changes, ModelSettings()),
                "published_differs_in": " ".join(f"{key}={value}" for key, value in variant.changes.items()),
                "published_perplexity": variant.perplexity,
                "published_bleu": variant.bleu,
                "published_change": round(variant.bleu - paper.TABLE_3["en-de-base"].bleu, 1)
                if variant.changes
                else None,
                "published_parameters": variant.millions * 10**6,
            }
        rows.append(row)
    return rows


def table4(results: Results, verdicts: Verdicts) -> list[Row]:
    layout, rows = results.layout, []
    scores = {run: results.outcomes[run].scores for run in results.finished}
    known = parsers.rows(layout, scores)
    for run in dict.fromkeys([*results.of_the_paper(paper.TABLE_4), *layout.suite.in_table("table4")]):
        for row in [row for row in known if row["run"] == run] or [{"run": run}]:
            row = dict.fromkeys(parsers.COLUMNS) | row | {"state": results.state(run)}
            if search := row["search"]:
                estimate = results.estimate(run, "test", search)
                row |= interval("test_f1", estimate) | interval("dev_f1", results.estimate(run, "dev", search))
                if baseline := parsers.baseline(layout, run, scores):
                    row |= verdicts.columns(evidence.AddedTrees(run, baseline, search))
                departures = paper.departures(layout, run) or ["the paper's search is free"] * (search != "free")
                row |= _judged(row, "test_f1", paper.TABLE_4.get(run), departures)
            rows.append(row | {"published_f1": paper.TABLE_4.get(run)})
    return rows


def averaging(results: Results, verdicts: Verdicts) -> list[Row]:
    """The gain from checkpoint averaging, for the runs whose last checkpoint Table 3 scores."""
    rows: list[Row] = []
    for run in results.layout.table3:
        last = results.layout.last[run]
        if last == run:
            continue
        if unfinished := [name for name in (run, last) if not results.outcomes[name]]:
            rows.append({"run": run, "state": results.state(unfinished[0])})
            continue
        for split in ("dev", "test"):
            row: Row = {"run": run, "state": results.state(run), "set": split}
            row["checkpoints"] = len(results.outcomes[run].training["checkpoints"])
            row["last"], row["averaged"] = (results.outcomes[name].scores[split]["sacrebleu"] for name in (last, run))
            of = evidence.Averaging(run, split)
            if compared := verdicts.columns(of):
                averaged, alone, _ = of.both(results)
                row["seeds"] = len(averaged.scores)
                for key, system in (("last", alone), ("averaged", averaged)):
                    row |= {key: round(system.mean.value, 4), **interval(key, system.mean)}
            rows.append(row | compared)
    return rows


def device(start: dict[str, Any]) -> str:
    name = start["device"].replace("CPU", start.get("cpu") or "CPU", 1)
    return f"{start['processes']} x {name}" if start["processes"] > 1 else name


def devices(training: dict[str, Any]) -> str:
    """Every device and precision that a training ran on."""
    return "; ".join(dict.fromkeys(f"{device(start)}, {start['precision']}" for start in training["sittings"]))


def training_cost(results: Results) -> list[Row]:
    rows = []
    for run, settings in results.layout.suite.runs.items():
        if settings.takes_model_from:
            continue
        trainings = {run: results.outcomes[run].training}
        second = results.layout.outputs.get(results.layout.results / "runs" / run / "second-seed/model")
        if second and results.is_current(second):
            trainings[second.name] = results.read(second, "training.json")
        for name, training in trainings.items():
            row: Row = {"run": name, "state": results.state(run) if name == run else "done"}
            if training:
                row |= {key: training[key] for key in ("parameters", "step", "tokens", "seconds")}
                row["flops"] = training_flops(training)
                row["device"] = devices(training)
            rows.append(row)
    return rows


def training_data(layout: Layout, run: str) -> tuple[str, Output]:
    """The ids that a run trains on, and their name, which says if the vocabulary is borrowed."""
    encoded = layout.data[run].encoded
    return layout.runs[run].corpus if encoded.step == "add_trees" else encoded.name, encoded


def _funnel_row(results: Results, corpus: str, earlier: list[Output], encoded: Output) -> Row:
    """The counts of pairs or trees read, dropped and kept. Each step reads what the previous one kept."""
    state = results.state_of([*earlier, encoded], "not prepared")
    if state != DONE:
        return {"corpus": corpus, "state": "stale" if state.startswith("stale") else state}
    counts, dropped = results.read(encoded, "counts.json"), Counter[str]()
    for output in (*earlier, encoded):
        dropped.update(results.read(output, "counts.json")["train"])
    del dropped["kept"]
    kept = {split: counts[split]["kept"] for split in ("train", "dev", "test")}
    row: Row = {"corpus": corpus, "state": "done", "read": kept["train"] + dropped.total()}
    return row | {f"dropped_{reason}": count for reason, count in (+dropped).items()} | kept


def funnel(results: Results) -> list[Row]:
    layout, rows = results.layout, {}
    for run, settings in layout.runs.items():
        if settings.takes_model_from:
            continue
        corpus, encoded = training_data(layout, run)
        # Text is filtered before it is tokenized, and trees as they are read or parsed.
        filters = [layout.evaluations[run].references]
        filters += layout.added_trees(settings.corpus) if encoded.step == "add_trees" else []
        rows[corpus] = _funnel_row(results, corpus, filters, encoded)
    return list(rows.values())
