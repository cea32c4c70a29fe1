"""Our scores beside those that others have published for the same data. docs/benchmarks.md describes them."""

from typing import NamedTuple

from aiayn.report import paper, tables
from aiayn.report.results import Results
from aiayn.report.tables import Row

AT_SPACES, T2T = "sacrebleu", "t2t_bleu"  # On tokenized text, sacreBLEU splits at spaces and nowhere else.
MOSES = "moses_bleu"
_PHRASE_FOR_PLACE = {"below": "below", "above": "above", "within": "within noise of"}


class Published(NamedTuple):
    system: str
    architecture: str
    bleu: float
    scoring: str
    pairs: int | None = None  # The size of its training text, where the systems differ in that.
    parameters: int | None = None


class Benchmark(NamedTuple):
    name: str
    reference_tokens: int  # This shows that the test set was prepared as theirs was.
    published: list[Published]
    tokens_of: str = AT_SPACES  # The kind of BLEU whose tokens those are.
    caveat: str = ""


BENCHMARKS = {
    "europarl-en-fr": Benchmark(
        "WMT14 English-French, newstest2014, cased",
        81_194,
        [
            Published("RNNencdec-50, with no attention (Bahdanau et al. 2015)", "rnn", 17.82, MOSES, 12_000_000),
            Published("RNNsearch-30, with attention (the same)", "rnn", 21.50, MOSES, 12_000_000),
            Published("RNNsearch-50 (the same)", "rnn", 26.75, MOSES, 12_000_000),
            Published("one LSTM of Sutskever et al. (2014)", "lstm", 30.59, MOSES, 12_000_000),
            Published("the paper's base", "transformer", 38.1, MOSES, 36_000_000, 65_000_000),
        ],
        MOSES,
        "Ours is a smaller model than the paper's base, trained on an eighteenth of the paper's pairs, and on no news. "
        "The paper does not say how it scored French.",
    ),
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
    is_prepared_alike = T2T in scores if benchmark.tokens_of == AT_SPACES else benchmark.tokens_of in scores
    if (
        not is_prepared_alike
        or scores["details"][benchmark.tokens_of]["reference_tokens"] != benchmark.reference_tokens
    ):
        return None
    row: Row = {"benchmark": benchmark.name, "system": run, "ours": True, "ensemble": bool(settings.members)}
    row["architecture"] = settings.model.architecture
    row |= {key: outcome.training[key] for key in ("parameters", "tokens")}
    if any(published.pairs for published in benchmark.published):
        encoded = results.layout.data[results.layout.trainings_behind(run)[0].name].encoded
        row["pairs"] = results.read(encoded, "counts.json").get("train", {}).get("kept")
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
            for each in benchmark.published:
                row = {"benchmark": benchmark.name, "system": each.system, "ours": False}
                sizes = {key: size for key in ("pairs", "parameters") if (size := getattr(each, key))}
                found.append(row | {"architecture": each.architecture, each.scoring: each.bleu} | sizes)
    return found


def sentences(all_rows: list[Row]) -> list[str]:
    """Set each of our single models beside the first published system of its architecture, scored in the same way."""
    found = []
    by_name = {benchmark.name: benchmark for benchmark in BENCHMARKS.values()}
    for ours in (row for row in all_rows if row["ours"] and not row["ensemble"]):
        alike = [each for each in by_name[ours["benchmark"]].published if each.architecture == ours["architecture"]]
        if alike:
            system, _, bleu, scoring, *_ = alike[0]
            caveat = by_name[ours["benchmark"]].caveat
            standing = _PHRASE_FOR_PLACE[paper.place(ours[f"{scoring}_low"], ours[f"{scoring}_high"], bleu)]
            score = f"{ours[scoring]:.2f} BLEU" + " by t2t-bleu" * (scoring == T2T)
            found.append(f"{ours['system']} scores {score}, {standing} the {bleu} of {system}. {caveat}".strip())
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
