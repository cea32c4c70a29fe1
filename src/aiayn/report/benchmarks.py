"""Our scores beside those that others have published for the same data. docs/benchmarks.md describes them."""

from typing import NamedTuple

from aiayn.report import paper, tables
from aiayn.report.results import Results
from aiayn.report.tables import Row

AT_SPACES, T2T = "sacrebleu", "t2t_bleu"  # On tokenized text, sacreBLEU splits at spaces and nowhere else.
_PHRASE_FOR_PLACE = {"below": "below", "above": "above", "within": "within noise of"}


class Published(NamedTuple):
    system: str
    architecture: str
    bleu: float
    scoring: str


class Benchmark(NamedTuple):
    name: str
    reference_tokens: int  # Split at spaces. This shows that the test set was prepared as theirs was.
    published: list[Published]


BENCHMARKS = {
    "iwslt15-en-vi": Benchmark(
        "IWSLT15 English-Vietnamese, tst2013, cased",
        33_682,
        [
            Published("tensorflow/nmt's LSTM", "lstm", 26.1, AT_SPACES),
            Published("tensor2tensor's Transformer base (stefan-it/nmt-en-vi)", "transformer", 28.54, T2T),
            Published("Texar's Transformer base", "transformer", 29.0, T2T),
        ],
    ),
    "multi30k-en-de-lowercased": Benchmark(
        "Multi30k English-German, test 2016, lower-cased",
        12_103,
        [Published("the Transformer of Wu et al. (2021)", "transformer", 41.02, AT_SPACES)],
    ),
}


def _our_row(results: Results, run: str, benchmark: Benchmark) -> Row | None:
    """A finished run's row, or None if it was scored on other text or in another way."""
    settings, outcome = results.layout.runs[run], results.outcomes[run]
    scores = outcome.scores["test"]
    if T2T not in scores or scores["details"][AT_SPACES]["reference_tokens"] != benchmark.reference_tokens:
        return None
    row: Row = {"benchmark": benchmark.name, "system": run, "ours": True, "ensemble": bool(settings.members)}
    row["architecture"] = settings.model.architecture
    row |= {key: outcome.training[key] for key in ("parameters", "tokens")}
    for scoring in dict.fromkeys(published.scoring for published in benchmark.published):
        row |= {scoring: scores[scoring]} | tables.interval(scoring, results.estimate(run, "test", scoring))
    return row


def rows(results: Results) -> list[Row]:
    """For each benchmark that has a finished run: a row for each of ours, and then one for each published system."""
    found: list[Row] = []
    for corpus, benchmark in BENCHMARKS.items():
        runs = [run for run in results.finished if results.layout.runs[run].corpus == corpus]
        if ours := [row for run in runs if (row := _our_row(results, run, benchmark))]:
            found += ours
            for system, architecture, bleu, scoring in benchmark.published:
                found.append({"benchmark": benchmark.name, "system": system, "ours": False})
                found[-1] |= {"architecture": architecture, scoring: bleu}
    return found


def sentences(all_rows: list[Row]) -> list[str]:
    """Set each of our single models beside the first published system of its architecture, scored in the same way."""
    found = []
    by_name = {benchmark.name: benchmark for benchmark in BENCHMARKS.values()}
    for ours in (row for row in all_rows if row["ours"] and not row["ensemble"]):
        alike = [each for each in by_name[ours["benchmark"]].published if each.architecture == ours["architecture"]]
        if alike:
            system, _, bleu, scoring = alike[0]
            standing = _PHRASE_FOR_PLACE[paper.place(ours[f"{scoring}_low"], ours[f"{scoring}_high"], bleu)]
            score = f"{ours[scoring]:.2f} BLEU" + " by t2t-bleu" * (scoring == T2T)
            found.append(f"{ours['system']} scores {score}, {standing} the {bleu} of {system}.")
    return found


def notes_on_data(results: Results) -> list[str]:
    """A sentence for each benchmark whose training text does not have the published number of lines."""
    layout, notes = results.layout, []
    for corpus in filter(layout.suite.data.__contains__, BENCHMARKS):
        counts = results.read(layout.clean(corpus), "counts.json")
        published = layout.suite.corpora[corpus].lines.get("train")
        if counts and published and (read := sum(counts["train"].values())) != published:
            notes.append(
                f"Our runs were trained on another copy of {corpus} than the official one: "
                f"it has {read:,} pairs, and that has {published:,}."
            )
    return notes
