"""The paper's Tables 2 to 4 with our figures beside its own, the rivals, and the scores that others have published."""

from collections.abc import Collection
from datetime import timedelta

import numpy as np

from aiayn.config.settings import ModelSettings
from aiayn.metrics import METRICS, metric_class
from aiayn.models.architectures import ARCHITECTURES
from aiayn.report.tables.table import (
    CHANGE,
    FLOPS,
    LENGTH_RATIO,
    Absent,
    Columns,
    Row,
    Table,
    cell,
    change_figures,
    count,
    millions,
    or_state,
    run,
    score,
    seed_range,
    signed,
)
from aiayn.results import benchmarks, comparisons, paper, variants
from aiayn.results.frame import LAST, Results, Selection
from aiayn.results.metrics_file import PREFIXES
from aiayn.results.verdicts import Verdict

_TEST = Selection("test")


def _runs(results: Results, of_the_paper: Collection[str], own: Collection[str]) -> list[str]:
    """The paper's rows come first, if the suite has any of them."""
    return list(dict.fromkeys([*(of_the_paper if set(own) & set(of_the_paper) else []), *own]))


def _match(row: Row, key: str, published: float | None, departures: list[str]) -> dict[str, object]:
    """Whether the paper's figure lies in the interval of one model of ours."""
    match: dict[str, object] = {"comparable": not departures, "departures": ", ".join(departures)}
    if not departures and published and f"{key}_low" in row:
        place = paper.place(row[f"{key}_low"], row[f"{key}_high"], published)
        match["verdict"] = "matches the paper" if place == "within" else f"{place} the paper"
    return match


def _match_in_words(row: Row) -> str:
    first, *more = row.get("departures", "").split(", ")
    if first in ("", paper.ANOTHER_SUITE):
        return cell("verdict")(row)
    return Absent(f"none: {first}, and {len(more)} more" if more else f"none: {first}")


def table2(results: Results) -> list[Table]:
    """The table, and one more with every metric."""
    own = [name for name in results.suite.in_table("table2") if not results.suite.runs[name].seed_of]
    rows: list[Row] = []
    for name in _runs(results, paper.TABLE_2, own):
        published, published_flops = paper.TABLE_2.get(name, (None, None))
        row: dict[str, object] = {"run": name, "state": results.state(name)}
        if name in results.finished:
            row |= {"corpus": results.model(name).corpus, **results.of_run(name, _TEST)}
            row["flops"] = results.training(name).flops
            row |= _match(row, paper.AS_IN_THE_PAPER, published, results.model(name).departures)
        rows.append(row | {"published_bleu": published, "published_flops": published_flops})

    def is_a_first_seed(row: Row) -> bool:
        return row["run"] in results.groups or row["run"] not in results.suite.runs

    ours: Columns = {"Run": run, "Corpus": cell("corpus"), "Our sacreBLEU": or_state(score("sacrebleu"))}
    if results.suite.name == "paper":
        ours["Ours, scored as in the paper"] = score(paper.AS_IN_THE_PAPER)
    costs = {"Our FLOPs": cell("flops", FLOPS), "Published FLOPs": cell("published_flops", FLOPS)}
    columns = ours | {"Published BLEU": cell("published_bleu"), **costs, "Match": _match_in_words}
    every: Columns = {metric_class(key).title: score(key) for key in METRICS}
    every = {"Run": run} | every | LENGTH_RATIO | {"Cut outputs": count("cut_outputs")}
    return [
        Table("table2", rows, columns, is_a_first_seed),
        Table("every-metric", rows, every, lambda row: "sacrebleu" in row, kept_in="table2.csv"),
    ]


def rivals(results: Results) -> Table:
    names, rows = comparisons.rivals(results), list[Row]()
    for name in names if set(names[1:]) & set(results.finished) else ():
        architecture = ARCHITECTURES[results.suite.runs[name].model.architecture].title
        row: dict[str, object] = {"run": name, "state": results.state(name), "architecture": architecture}
        if name in results.finished:
            training, first = results.training(name), results.of_run(name, Selection("dev"))
            row |= training.model_dump(include={"parameters", "tokens", "seconds", "flops"}) | {
                "device": training.hardware
            }
            dev, test = (results.over_seeds(name, Selection(split)) for split in ("dev", "test"))
            row |= {"dev": first["sacrebleu"], "test": results.of_run(name, _TEST)["sacrebleu"]}
            row |= {"mean_dev": dev["mean"], "mean_test": test["mean"], "mean_perplexity": dev.get("perplexity")}
            row |= {key: test[key] for key in ("seeds", "lowest", "highest")}
            perplexities = results.seeds(name, Selection("dev", "perplexity")).value
            row["log_likelihood"] = -np.log(perplexities).mean()
            if name != names[0]:
                row |= change_figures(comparisons.planned(results, name, names[0], _TEST, names))
        rows.append(row)
    columns: Columns = {"Architecture": cell("architecture"), "Run": run, "Parameters": millions("parameters", 2)}
    columns |= {"FLOPs": cell("flops", FLOPS), "Time": training_time, "Seeds": count("seeds")}
    columns |= {
        "Dev log-likelihood": cell("log_likelihood", "{:.3f}"),
        "Test sacreBLEU": or_state(cell("mean_test", "{:.2f}")),
    }
    return Table("contest", rows, columns | CHANGE)


def training_time(row: Row) -> str:
    return str(timedelta(seconds=round(row["seconds"]))) if "seconds" in row else ""


def beside_published(results: Results) -> Table:
    """For each benchmark that has a finished run: a row for each of ours, and then one for each published system."""
    rows: list[Row] = []
    for corpus, benchmark in benchmarks.BENCHMARKS.items():
        ours, kinds = benchmarks.runs_on(results, corpus), tuple({each.scoring for each in benchmark.published})
        for name in ours:
            settings, data = results.suite.runs[name], results.facts.data[results.model(name).training_data]
            row = {"benchmark": benchmark.name, "system": name, "ours": True, "ensemble": bool(settings.members)}
            row |= {"architecture": settings.model.architecture, "pairs": data.kept.get("train")}
            row |= results.training(name).model_dump(include={"parameters", "tokens"})
            rows.append(
                row | {key: value for key, value in results.of_run(name, _TEST).items() if key.startswith(kinds)}
            )
        for each in benchmark.published if ours else ():
            row = {"benchmark": benchmark.name, "system": each.system, "ours": False, "architecture": each.architecture}
            rows.append(row | {each.scoring: each.bleu, "pairs": each.pairs, "parameters": each.parameters})
    columns: Columns = {"System": lambda row: f"{row['system']}, an ensemble" if row.get("ensemble") else row["system"]}
    columns |= {"Test set": cell("benchmark")} | {title: score(key) for key, title in benchmarks.KINDS.items()}
    columns |= {"Training pairs": millions("pairs", 2), "Parameters": millions("parameters", 1)}
    return Table("benchmarks", rows, columns | {"Target tokens": millions("tokens", 0)})


def _our_variant(results: Results, name: str, verdicts: list[Verdict]) -> dict[str, object]:
    suite, selection = results.suite, Selection("dev", checkpoint=LAST)
    base = suite.runs[results.facts.table3[0]]
    changes = variants.changes(suite.runs[name], base)
    row: dict[str, object] = {"name": variants.name(name, changes, base.model), "differs_in": variants.listing(changes)}
    if training := results.model(name, LAST).training:
        means = results.over_seeds(name, selection)
        row |= {"parameters": training.parameters, **results.of_run(name, selection)}
        row |= {key: means[key] for key in ("seeds", "mean", "lowest", "highest")}
        row |= {f"mean_{key}": means.get(key) for key in ("perplexity", "length_ratio")}
        if name != paper.BASE and paper.BASE in results.facts.table3:
            row |= change_figures(comparisons.planned(results, name, paper.BASE, selection, results.facts.table3))
        on_its_bleu = (each for each in verdicts if each.runs == [name, paper.BASE] and each.unit == "BLEU")
        row["effect"] = next((each.verdict for each in on_its_bleu), None)
        published = paper.TABLE_3[name].bleu if name in paper.TABLE_3 else None
        row |= _match(row, paper.AS_IN_THE_PAPER, published, results.model(name, LAST).departures)
    return row


def table3(results: Results, verdicts: list[Verdict]) -> list[Table]:
    """The table, and one more with all of the paper's rows and our first seed's score as the paper scored it."""
    rows: list[Row] = []
    for name in _runs(results, paper.TABLE_3, results.facts.table3):
        row: dict[str, object] = {"run": name, "state": results.state(name, LAST)}
        row |= _our_variant(results, name, verdicts) if name in results.facts.table3 else {}
        if variant := paper.TABLE_3.get(name):
            row |= {
                "published_name": variants.name(name, variant.changes, ModelSettings()),
                "published_differs_in": variants.listing(variant.changes),
                "published_perplexity": variant.perplexity,
                "published_bleu": variant.bleu,
                "published_change": variant.bleu - paper.TABLE_3[paper.BASE].bleu if variant.changes else None,
                "published_parameters": variant.millions * 10**6,
            }
        rows.append(row)
    published: Columns = {
        "Published variant": cell("published_name"),
        "Published perplexity": cell("published_perplexity", "{:.2f}"),
        "Published BLEU": cell("published_bleu"),
        "Published change": lambda row: signed(row["published_change"], 1) if "published_change" in row else "",
    }
    ours: Columns = {"Variant": cell("name"), "Run": run, "Seeds": count("seeds")}
    ours |= {"Perplexity": cell("mean_perplexity", "{:.2f}"), "sacreBLEU": or_state(cell("mean", "{:.2f}"))}
    more: Columns = {"Run": run, "Parameters": millions("parameters", 2), "Range of sacreBLEU": seed_range}
    more |= {"Length ratio": cell("mean_length_ratio", "{:.3f}")}
    more |= {"First seed, scored as in the paper": or_state(score(paper.AS_IN_THE_PAPER)), "Match": _match_in_words}
    more |= published | {"Published parameters": millions("published_parameters", 0)}
    return [
        Table("table3", rows, ours | CHANGE | published, lambda row: "name" in row),
        Table("table3-paper", rows, more),
    ]


def _parser_row(results: Results, name: str, search: str) -> dict[str, object]:
    suite, prefix = results.suite, PREFIXES[search]
    row: dict[str, object] = {"search": search}
    for split in ("dev", "test"):
        figures = results.of_run(name, Selection(split))
        row |= {f"{split}_f1{end}": figures.get(f"{prefix}f1{end}") for end in ("", "_low", "_high", "_ci")}
    row |= {"test_sentences": figures["sentences"], "repaired": figures[f"{prefix}repaired"]}
    row |= {key: figures[key] for key in ("training_trees", "added_trees")}
    gold_trees = suite.treebanks[suite.runs[name].corpus].adds_to
    if gold := next((group for group in results.groups if suite.runs[group].corpus == gold_trees), None):
        row |= change_figures(comparisons.planned(results, name, gold, Selection("test", f"{prefix}f1")))
    departures = results.model(name).departures or ([] if search == "free" else ["the paper's search is free"])
    return row | _match(row, "test_f1", paper.TABLE_4.get(name), departures)


def table4(results: Results) -> Table:
    rows: list[Row] = []
    for name in _runs(results, paper.TABLE_4, results.suite.in_table("table4")):
        note = results.model(name).note if name in results.suite.runs else ""
        searches = [_parser_row(results, name, search) for search in PREFIXES] if name in results.finished else [{}]
        common = {"state": results.state(name), "note": note, "published_f1": paper.TABLE_4.get(name)}
        rows += [{"run": name, "search": None} | row | common for row in searches]
    columns: Columns = {"Run": run, "Search": cell("search"), "Dev F1": score("dev_f1")}
    columns |= {"Test F1": or_state(score("test_f1")), "Repaired": count("repaired")} | CHANGE
    return Table("table4", rows, columns | {"Published F1": cell("published_f1"), "Match": _match_in_words})


def beside_published_parsers(results: Results) -> Table:
    rows: list[Row] = []
    for name in benchmarks.parsers_on_genia(results):
        figures = results.of_run(name, _TEST)
        added = f", and {figures['added_trees']:,.0f} machine-parsed trees" if figures["added_trees"] else ""
        row = {"parser": name, "ours": True, "training": f"GENIA{added}"}
        rows.append(row | {key: figures[key] for key in ("f1", "f1_low", "f1_high", "f1_ci")})
    for parser, training, f1 in benchmarks.GENIA_PARSERS if rows else ():
        rows.append({"parser": parser, "ours": False, "training": training, "f1": f1})
    return Table("genia", rows, {"Parser": cell("parser"), "Training": cell("training"), "F1": score("f1")})


def earlier_systems() -> list[Table]:
    """The other rows of the paper's Tables 2 and 4."""
    translators: Columns = {"System": cell("system")}
    translators |= {
        f"BLEU, {language.title()}": cell(f"bleu_{language}", "{:.2f}") for language in ("german", "french")
    }
    translators |= {f"FLOPs, {language.title()}": cell(f"flops_{language}", FLOPS) for language in ("german", "french")}
    keys = ("system", "bleu_german", "bleu_french", "flops_german", "flops_french")
    parsers: Columns = {"Parser": cell("parser"), "Training": cell("training"), "F1": cell("f1")}
    return [
        Table("table2-earlier", [dict(zip(keys, row, strict=True)) for row in paper.EARLIER_TRANSLATORS], translators),
        Table(
            "table4-earlier",
            [dict(zip(("parser", "training", "f1"), row, strict=True)) for row in paper.EARLIER_PARSERS],
            parsers,
        ),
    ]
