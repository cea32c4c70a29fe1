"""A table for the user's own paper: systems by test sets, with the best score in bold and significance marked."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from aiayn.metrics import bootstrap, metric_class
from aiayn.metrics.comparison import ERROR_RATE, System, welch
from aiayn.metrics.metric import Statistics
from aiayn.report.tables.table import Bold, Cell, Columns, Row, Table, cell
from aiayn.results import comparisons
from aiayn.results.comparisons import Comparison
from aiayn.results.frame import Results, Selection

SHOWN = ("sacrebleu", "chrf")
OVER_SENTENCES = "* differs from its baseline by sacreBLEU's paired bootstrap over the sentences, at p < 0.05."
OVER_SEEDS = "** differs when the seeds and the number of comparisons are allowed for too."


class Column(NamedTuple):
    """One metric on one test set."""

    test_set: str
    metric: str
    scores: Mapping[str, float]  # By system.
    comparisons: Mapping[str, Comparison]  # Of each system that has a baseline.


def _mark(comparison: Comparison) -> str:
    """With several seeds, the sentences alone earn no mark."""
    if comparison.fewest_seeds and comparison.difference.covers_seeds:
        return "**" if comparison.difference.p < ERROR_RATE else ""
    return "*" if comparison.p_over_sentences < ERROR_RATE else ""


def _cell(key: str, column: Column) -> Cell:
    best = (min if metric_class(column.metric).lower_is_better else max)(column.scores.values())

    def written(row: Row) -> str:
        text = cell(key, "{:.2f}")(row) + row.get(f"{key} mark", "")
        return Bold(text) if len(column.scores) > 1 and row.get(key) == best else text

    return written


def table(columns: Sequence[Column]) -> Table:
    rows: dict[str, dict[str, object]] = {}
    shown: Columns = {"System": cell("system")}
    for column in filter(lambda column: column.scores, columns):
        key = f"{column.test_set} {column.metric}".strip()
        shown[f"{column.test_set} {metric_class(column.metric).title}".strip()] = _cell(key, column)
        for system, value in column.scores.items():
            row = rows.setdefault(system, {"system": system})
            row[key] = value
            if comparison := column.comparisons.get(system):
                row |= {f"{key} mark": _mark(comparison), f"{key} p_value": comparison.p_over_sentences}
    return Table("systems", list(rows.values()), shown)


def of_suite(results: Results) -> Table:
    """Every translator but Table 3's, on every test set. Its score is the mean over its seeds."""
    suite, columns = results.suite, []
    corpora = [corpus for corpus in suite.data if corpus in suite.corpora]
    for corpus in corpora:
        for test in ("test", *suite.corpora[corpus].tests):
            name = test if len(corpora) == 1 else corpus if test == "test" else f"{corpus} {test}"
            groups = [
                each for each in comparisons.groups_on(results, corpus, test) if each not in suite.in_table("table3")
            ]
            for metric in SHOWN:
                selection = Selection(test, metric, corpus=corpus)
                seeds = {group: results.seeds(group, selection).value for group in groups}
                scores = {group: values.mean() for group, values in seeds.items() if len(values)}
                columns.append(Column(name, metric, scores, comparisons.with_baselines(results, selection)))
    return table(columns)


def of_files(statistics: Mapping[str, Mapping[str, Statistics]]) -> Table:
    """The outputs of several systems on one test set, each with its statistics by metric. The first is the baseline."""
    baseline, *others = statistics
    columns = []
    for metric in statistics[baseline]:
        score = metric_class(metric).from_statistics
        of = {
            name: System([bootstrap.estimate(each[metric], score)], is_fixed=True) for name, each in statistics.items()
        }
        tests = {name: Comparison(of[name], of[baseline], welch(of[name], of[baseline])) for name in others}
        columns.append(Column("", metric, {name: round(system.mean.value, 4) for name, system in of.items()}, tests))
    return table(columns)
