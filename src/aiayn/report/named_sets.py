"""The scores on each named test set, and those of outside systems beside the runs'."""

from collections.abc import Sequence
from statistics import fmean
from typing import Any, NamedTuple

from aiayn.metrics import bleu, bootstrap
from aiayn.metrics.comparison import System
from aiayn.pipeline.layout import Output
from aiayn.pipeline.outcomes import Outcome
from aiayn.report import findings, seeds, tables
from aiayn.report.results import Results
from aiayn.report.tables import Row
from aiayn.steps.common import COUNTS, SENTENCES


class _Entry(NamedTuple):
    """A run's or a system's results on one set. The lists have an item for each seed, once all are done."""

    state: str
    scores: Sequence[dict[str, Any]] = ()
    system: System | None = None
    runs: Sequence[str] = ()  # An outside system has none.


def _of_scores(results: Results, outputs: list[Output], *, is_fixed: bool = False) -> _Entry:
    outcomes = [results.of_set(output) for output in outputs]
    if not all(outcomes):
        return _Entry(_first_unfinished(outcomes))
    counts = [results.read(output, SENTENCES)["test"]["sacrebleu"] for output in outputs]
    system = System([bootstrap.estimate(each, bleu.from_counts("sacrebleu")) for each in counts], is_fixed)
    return _Entry(outcomes[0].state, [outcome.scores for outcome in outcomes], system)


def _first_unfinished(outcomes: list[Outcome]) -> str:
    return next(outcome.state for outcome in outcomes if not outcome)


def _of_seeds(results: Results, names: list[str], test: str) -> _Entry:
    layout, outcomes = results.layout, [results.outcomes[name] for name in names]
    if not all(outcomes):
        return _Entry(_first_unfinished(outcomes))
    if test in ("dev", "test"):
        scores = [outcome.scores[test] for outcome in outcomes]
        return _Entry(outcomes[0].state, scores, seeds.system(results, names, test, "sacrebleu"), names)
    outputs = [layout.named_scores[name][test] for name in names]
    entry = _of_scores(results, outputs)
    return entry._replace(state=outcomes[0].state, runs=names) if entry.scores else entry


def _of_run(results: Results, run: str, test: str) -> _Entry:
    with_repeats, own = seeds.choices(results.layout, run)
    entry = _of_seeds(results, with_repeats, test)
    return entry if entry.scores or with_repeats == own else _of_seeds(results, own, test)


def _figures(entry: _Entry) -> Row:
    if not entry.scores:
        return {}
    row = {key: fmean(each[key] for each in entry.scores) for key in ("sacrebleu", "chrf")}
    row["length_ratio"] = fmean(map(bleu.length_ratio, entry.scores))
    if "perplexity" in entry.scores[0]:
        row["perplexity"] = fmean(each["perplexity"] for each in entry.scores)
    rounded: Row = {key: round(value, 4) for key, value in row.items()}
    if "in_training" in entry.scores[0]["details"]:  # The model has seen other text than this corpus's.
        in_training = entry.scores[0]["details"]["in_training"]
        rounded["in_training"] = "unknown" if in_training is None else in_training
    signature = entry.scores[0]["details"]["sacrebleu"]["signature"]
    return (
        rounded | tables.interval("sacrebleu", entry.system.mean if entry.system else None) | {"signature": signature}
    )


def _rows_of_set(results: Results, corpus: str, test: str) -> list[Row]:
    """A row for each run and system. One that is not `like` another run is compared with the corpus's first run."""
    layout, further_seeds = results.layout, seeds.further(results.layout)
    on_corpus = [name for name, run in layout.runs.items() if (run.corpus, run.table) == (corpus, "table2")]
    runs = [name for name in on_corpus if name not in further_seeds]
    entries = {run: _of_run(results, run, test) for run in runs}
    for system, sets in layout.systems.get(corpus, {}).items():
        if test in sets:
            entries[system] = _of_scores(results, [sets[test]], is_fixed=True)

    systems = {name: (list(entry.runs), entry.system) for name, entry in entries.items() if entry.system}
    baselines, pairs = {}, {}
    for name in systems:
        own = layout.suite.baselines.get(name)
        baseline = own if own in runs else next(iter(entries))
        if baseline != name and baseline in systems:
            baselines[name] = {"baseline": baseline}
            pairs[name] = seeds.pair(layout, systems, name, baseline)
    compared = findings.of_table(pairs)

    text = layout.test_set(corpus, test) if test in layout.suite.corpora[corpus].tests else None
    counts, rows = results.read(text, COUNTS) if text else {}, []
    for name, entry in entries.items():
        row = {"corpus": corpus, "set": test, "run": name, "outside": name not in runs, "state": entry.state}
        rows.append(row | counts | _figures(entry) | baselines.get(name, {}) | compared.get(name, {}))
    return rows


def rows(results: Results) -> list[Row]:
    """The rows of every named set, and of the dev and test sets too if an outside system has translated them."""
    suite, found = results.layout.suite, []
    for corpus in filter(suite.corpora.__contains__, suite.data):
        of_systems = {test for sets in results.layout.systems.get(corpus, {}).values() for test in sets}
        for test in (*(split for split in ("dev", "test") if split in of_systems), *suite.corpora[corpus].tests):
            found += _rows_of_set(results, corpus, test)
    return found
