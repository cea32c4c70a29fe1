"""What a report opens with, and a command ends with: one sentence, and a line for each claim or comparison."""

from collections import Counter
from typing import NamedTuple

from aiayn.report import text
from aiayn.report.tables.table import Row, effect
from aiayn.results import benchmarks, paper
from aiayn.results.claims import Claimed
from aiayn.results.comparisons import FINDINGS, MARGIN, UNCLEAR
from aiayn.results.frame import Results, Selection
from aiayn.results.metrics_file import HEADLINES
from aiayn.results.verdicts import NOT_RUN, NOT_SEEN, SYNTHETIC, WORDINGS, Verdict, is_synthetic

REHEARSAL = "A rehearsal of a few updates, scored on a few lines. It shows that the runs work; the scores mean nothing."


class Line(NamedTuple):
    """One claim or comparison, in the picture and on the screen."""

    outcome: str
    name: str
    effect: float
    unit: str
    interval: tuple[float, float] | None
    covers_seeds: bool
    margin: float = MARGIN
    claimed: Claimed | None = None
    paper_effect: float | None = None


class Answer(NamedTuple):
    sentence: str
    scale: str  # A sentence on the data and the size of the models.
    lines: list[Line]  # Sorted by outcome.

    def as_text(self) -> str:
        rows = []
        for line in self.lines:
            in_the_paper = "" if line.paper_effect is None else f"paper {effect(line.paper_effect, line.unit)}"
            rows.append([line.outcome, line.name, effect(line.effect, line.unit), in_the_paper])
        return "\n".join(filter(None, [self.sentence, self.scale, text.table(rows) if rows else ""]))


def _counted(count: int, outcome: str) -> str:
    if outcome in ("holds", "fails"):
        return f"{count} {outcome if count == 1 else outcome.removesuffix('s')}"
    return f"{count} {'is' if count == 1 else 'are'} {'the same' if outcome == 'same' else outcome}"


def _tally(lines: list[Line]) -> str:
    *first, last = (_counted(count, outcome) for outcome, count in Counter(line.outcome for line in lines).items())
    return f"{', '.join(first)} and {last}" if first else last


def _size(results: Results, run: str) -> str:
    """The size of a finished run's model and of its training set."""
    model, corpus = results.model(run), results.suite.corpora.get(results.model(run).corpus)
    examples = "trees" if not corpus else "synthetic sentence pairs" if corpus.synthetic else "sentence pairs"
    kept, parameters = results.facts.data[model.training_data].kept, results.training(run).parameters
    amount = f"{kept['train']:,}" if kept else "the"
    size = f"{parameters / 1e6:.1f} million" if parameters >= 1e6 else f"{parameters:,}"
    return f"{run} has {size} parameters, and its training text is {amount} {examples} of {model.corpus}."


def _size_beside_the_paper(results: Results, tested: list[Verdict]) -> str:
    sentences = []
    if base := next((run for each in tested for run in reversed(each.runs) if run in results.finished), None):
        millions = paper.TABLE_3[paper.BASE].millions
        pairs = "4.5 million English-German pairs or 36 million English-French ones"
        theirs = f"The paper's base has {millions} million, and was trained on {pairs}."
        if not results.model(base).departures:
            sentences.append("The models have the paper's own size and data.")
        else:
            sentences += [_size(results, base), theirs * (results.suite.runs[base].task == "translate")]
    if count := sum(each.runs[0] in results.facts.studies for each in tested):
        sentences.append(
            f"{count} of the claims {'is' if count == 1 else 'are'} tested on single layers or synthetic tasks."
        )
    return " ".join(filter(None, sentences))


def _gist(verdicts: list[Verdict]) -> str:
    """The paper is about translation, so the claims on BLEU decide between yes and no."""
    on_bleu = [each for each in verdicts if each.unit == "BLEU" and each.verdict != NOT_RUN]
    wordings = {each.wording for each in on_bleu}
    if not on_bleu or any(each.verdict == NOT_RUN and each.testable for each in verdicts):
        return "It is too early to say whether the paper reproduces here"
    if {each.verdict for each in verdicts} - {NOT_RUN} == {"holds"}:
        return "The paper reproduces here"
    if "holds" in wordings:
        return "The paper reproduces in part here"
    if "fails" in wordings:
        return "The paper does not reproduce here"
    if NOT_SEEN in wordings:
        return "The paper's results are not seen at this size"
    if not any("seeds" in each.covers for each in on_bleu):
        return "One seed cannot show whether the paper reproduces here"
    return "It is unclear whether the paper reproduces here"


def of_claims(results: Results, verdicts: list[Verdict]) -> Answer | None:
    tested = [each for wording in WORDINGS for each in verdicts if each.wording == wording]
    if not (tested and results.beside_paper):
        return None
    lines = [
        Line(
            outcome=each.wording,
            name=each.name,
            effect=each.effect,
            unit=each.unit,
            interval=None if each.low is None or each.high is None else (each.low, each.high),
            covers_seeds=each.covers != "sentences",
            margin=each.margin,
            claimed=each.claimed,
            paper_effect=each.paper_effect,
        )
        for each in tested
    ]
    found = f"of the {len(lines)} {'claim' if len(lines) == 1 else 'claims'} tested, {_tally(lines)}"
    return Answer(f"{_gist(verdicts)}: {found}.", _size_beside_the_paper(results, tested), lines)


def _scores_alone(results: Results) -> str:
    """With nothing to compare, the answer is the first run's score."""
    if beside_published := benchmarks.sentences(results):
        return beside_published[0]
    run = next((run for run in results.finished if run in results.groups), None)
    if not run:
        return "No run is finished."
    headline = HEADLINES[results.suite.runs[run].task]
    dev, test = (results.seeds(run, Selection(split, headline.key)).value for split in ("dev", "test"))
    over = f", as the mean of {len(dev)} seeds" if len(dev) > 1 else ""
    return f"{run} scores {dev.mean():.2f} {headline.title} on the dev set and {test.mean():.2f} on the test set{over}."


def of_own_runs(results: Results, experiments: list[Row], test_sets: list[Row]) -> Answer:
    """The variants on the dev set, and the outside systems on whatever they translated."""

    def fair_set(run: str) -> str:
        return "test" if results.suite.runs[run].search.grid else "dev"  # A grid is chosen on the dev set.

    compared = [row for row in experiments if "change" in row and row["set"] == fair_set(row["run"])]
    compared += [row for row in test_sets if "change" in row and row["outside"]]
    all_on_dev = all(row["set"] == "dev" for row in compared)
    lines = [
        Line(
            outcome=row["finding"],
            name=f"{row['run']} against {row['baseline']}" + ("" if all_on_dev else f", on {row['set']}"),
            effect=row["change"],
            unit=row.get("metric", "sacreBLEU"),
            interval=(row["change_low"], row["change_high"]),
            covers_seeds=row["p_seeds"] is not None,
        )
        for row in sorted(compared, key=lambda row: FINDINGS.index(row["finding"]))
    ]
    if not lines:
        sentence = _scores_alone(results)
    elif len(lines) == 1:
        [row], [line] = compared, lines
        how = {"better": "is better than", "worse": "is worse than", "same": "scores the same as"}
        if line.outcome == UNCLEAR:
            found = f"It is unclear whether {row['run']} differs from {row['baseline']}"
        else:
            found = f"{row['run']} {how[line.outcome]} {row['baseline']}"
        sentence = f"{found} on the {row['set']} set: {effect(line.effect, line.unit)}."
    else:
        sentence = f"Of {len(lines)} comparisons with a baseline{' on the dev set' * all_on_dev}, {_tally(lines)}."
    if results.suite.rehearse or is_synthetic(results):
        return Answer(sentence, REHEARSAL if results.suite.rehearse else SYNTHETIC, lines)
    return Answer(sentence, _size(results, results.finished[0]) if results.finished else "", lines)
