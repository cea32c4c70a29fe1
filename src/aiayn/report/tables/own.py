"""The user's own comparisons: variants with their seeds, named test sets, and outside systems."""

from aiayn.pipeline.outcomes import BY_OTHER_CODE
from aiayn.report.tables.table import (
    CHANGE,
    LENGTH_RATIO,
    Columns,
    Row,
    Table,
    cell,
    change_figures,
    count,
    or_state,
    run,
    score,
    seed_range,
)
from aiayn.results import comparisons, variants
from aiayn.results.frame import Results, Selection
from aiayn.results.metrics_file import HEADLINES
from aiayn.steps.common import SCORED

_AGAINST_BASELINE: Columns = {"Baseline": cell("baseline")} | CHANGE


def _rows_on(results: Results, selection: Selection) -> list[dict[str, object]]:
    """A row for each run and system on a set, with its means over the seeds and its change from its baseline."""
    corpus, test, rows = selection.corpus, selection.set, []
    compared = comparisons.with_baselines(results, selection)
    states = {each.run: each.state for each in results.facts.sets if (each.corpus, each.set) == (corpus, test)}
    for group in comparisons.groups_on(results, corpus, test):
        figures, baseline = results.over_seeds(group, selection), comparisons.baseline(results, group, corpus, test)
        row: dict[str, object] = {"run": group, "corpus": corpus, "set": test}
        row["state"] = states.get(group) or results.state(group)
        if figures and set(results.groups.get(group, [])) & set(results.by_other_code):  # One such seed is enough.
            row["state"] = BY_OTHER_CODE
        if unfinished := comparisons.unfinished_seeds(results, group):
            figures, row["state"] = (
                {},
                f"{results.state(unfinished[0])}, {len(unfinished)} of {len(results.groups[group])}",
            )
        row |= {"outside": group not in results.suite.runs, "baseline": baseline} | figures
        is_ready = baseline in results.finished and not comparisons.unfinished_seeds(results, baseline or "")
        if figures and is_ready and group not in compared and test in SCORED:
            row["finding"] = "other sentences"
        rows.append(row | change_figures(compared.get(group)))
    return rows


def experiments(results: Results) -> Table:
    suite, rows = results.suite, list[Row]()
    for split in SCORED:
        for corpus in suite.data:
            task = HEADLINES["translate" if corpus in suite.corpora else "parse"]
            for row in _rows_on(results, Selection(split, task.key, corpus=corpus)):
                name, baseline = str(row["run"]), row["baseline"]
                if name in suite.runs and suite.runs[name].corpus == corpus:
                    differences = variants.differences(suite, name, str(baseline)) if baseline in suite.runs else None
                    rows.append(row | {"metric": task.title, "differs_in": differences})
    compared = {name for row in rows if row["baseline"] for name in (row["run"], row["baseline"])}
    rows = [row for row in rows if row["run"] in compared or len(results.groups[row["run"]]) > 1]
    # Table 3 and the rivals' table have these runs' seeds already.
    elsewhere = {*suite.in_table("table3"), *comparisons.rivals(results)} - compared
    columns: Columns = {"Run": run, "Set": cell("set"), "Metric": cell("metric"), "Seeds": count("seeds")}
    columns |= {"Mean": or_state(cell("mean", "{:.2f}")), "SD": cell("sd", "{:.2f}"), "Range": seed_range}
    return Table(
        "experiments", rows, columns | LENGTH_RATIO | _AGAINST_BASELINE, lambda row: row["run"] not in elsewhere
    )


def test_sets(results: Results) -> Table:
    """Every named set, and any dev or test set that an outside system or a run on another corpus has translated."""
    sets = dict.fromkeys((each.corpus, each.set) for each in results.facts.sets)
    rows: list[Row] = [
        row | ({"in_training": "unknown"} if "training_text_unknown" in row else {})
        for corpus, test in sets
        for row in _rows_on(results, Selection(test, corpus=corpus))
        if row["run"] not in results.suite.in_table("table3")
    ]
    columns: Columns = {"Corpus": cell("corpus")} if len({corpus for corpus, _ in sets}) > 1 else {}
    columns |= {"Set": cell("set"), "Run": lambda row: f"{row['run']} (outside)" if row["outside"] else run(row)}
    columns |= {"sacreBLEU": or_state(score("sacrebleu")), **LENGTH_RATIO, "Perplexity": cell("perplexity", "{:.2f}")}
    return Table("test-sets", rows, columns | _AGAINST_BASELINE)


def overview(results: Results) -> Table:
    """For the screen: a line for each finished run and system, with its main score on every set."""
    scores, runs, rows = results.scores, results.suite.runs, list[Row]()
    columns: Columns = {"Run": cell("run"), "Seeds": lambda row: count("seeds")(row) * (row["seeds"] > 1)}
    columns["Metric"] = cell("metric")
    for group, own in scores[scores.checkpoint == "averaged"].groupby("group", sort=False):
        headline = HEADLINES[runs[group].task if group in runs else "translate"]
        row = {"run": group if group in runs else f"{group} (outside)", "metric": headline.title, "seeds": 0}
        for corpus, test in dict.fromkeys(zip(own.corpus, own.set, strict=True)):
            heading = corpus if group in runs and corpus != runs[group].corpus else test
            if len(values := results.seeds(group, Selection(test, headline.key, corpus=corpus)).value):
                row |= {f"on {heading}": values.mean(), "seeds": max(row["seeds"], len(values))}
                columns[heading.capitalize() if heading in SCORED else heading] = cell(f"on {heading}", "{:.2f}")
        rows += [row] if row["seeds"] else []
    return Table("overview", rows, columns)
