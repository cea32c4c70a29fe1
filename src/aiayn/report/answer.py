"""What a report opens with, and a command ends with: one sentence, and a line for each claim or comparison."""

from collections import Counter
from statistics import fmean
from typing import NamedTuple

from aiayn.report import display, findings, paper, seeds, summary
from aiayn.report.findings import FINDINGS, NOT_RUN, UNCLEAR, VERDICTS, Claimed
from aiayn.report.results import Results
from aiayn.report.tables import Row
from aiayn.report.text import table

_PAIRS_IN_THE_PAPER = "4.5 million"


class Line(NamedTuple):
    """One claim or comparison, in the picture and on the screen."""

    outcome: str
    name: str
    effect: float
    unit: str
    interval: tuple[float, float] | None
    has_one_seed: bool
    more_seeds: str
    margin: float
    claimed: Claimed | None = None
    paper_effect: float | None = None


class Answer(NamedTuple):
    sentence: str
    scale: str  # A sentence on the data and the size of the models.
    lines: list[Line]  # Sorted by outcome.


def _joined(parts: list[str]) -> str:
    return f"{', '.join(parts[:-1])} and {parts[-1]}" if len(parts) > 1 else parts[0]


def _counted(count: int, outcome: str) -> str:
    if outcome in ("holds", "fails"):
        return f"{count} {outcome if count == 1 else outcome.removesuffix('s')}"
    return f"{count} {'is' if count == 1 else 'are'} {'the same' if outcome == 'same' else outcome}"


def _tally(lines: list[Line]) -> str:
    return _joined([_counted(count, outcome) for outcome, count in Counter(line.outcome for line in lines).items()])


def _scale(results: Results, run: str, subject: str) -> str:
    """The size of a finished run's model and of its training set. Empty if it is not finished."""
    layout = results.layout
    if run not in results.finished:
        return ""
    corpus, trained = layout.runs[run].corpus, layout.trainings_behind(run)[0]
    counts = results.read(layout.data[trained.name].encoded, "counts.json")
    is_parallel = corpus in layout.suite.corpora
    examples = "sentence pairs" if is_parallel else "trees"
    if is_parallel and layout.suite.corpora[corpus].synthetic:
        examples = f"synthetic {examples}"
    amount = f"{counts['train']['kept']:,}" if counts else "the"
    parameters = results.outcomes[run].training["parameters"]
    size = f"{parameters / 1e6:.1f} million" if parameters >= 1e6 else f"{parameters:,}"
    return f"{subject} has {size} parameters, and is trained on {amount} {examples} of {corpus}."


def _scale_beside_the_paper(results: Results, tested: list[Row]) -> str:
    if results.layout.suite.rehearse:
        return summary.REHEARSAL
    sentences = []
    if paper.BASE in results.finished and not paper.departures(results.layout, paper.BASE):
        sentences.append("The translators have the paper's own size and data.")
    elif paper.BASE in results.finished:
        millions = paper.TABLE_3[paper.BASE].millions
        sentences.append(_scale(results, paper.BASE, "Our base model"))
        sentences.append(f"The paper's has {millions} million, and was trained on {_PAIRS_IN_THE_PAPER} pairs.")
    if count := sum(claim["runs"][0] in results.studies for claim in tested):
        sentences.append(
            f"{count} of the claims {'is' if count == 1 else 'are'} tested on single layers or synthetic tasks."
        )
    return " ".join(sentences)


def _gist(claims: list[Row]) -> str:
    """The paper is about translation, so the studies alone cannot give the answer."""
    on_translation = [claim for claim in claims if claim.get("unit") == "BLEU" and claim["verdict"] != NOT_RUN]
    verdicts = {claim["verdict"] for claim in claims} - {NOT_RUN}
    if not on_translation or any(claim["verdict"] == NOT_RUN and claim["testable"] for claim in claims):
        return "It is too early to say whether the paper reproduces here"
    if all(claim["seeds"] == 1 for claim in on_translation):
        return "One seed cannot show whether the paper reproduces here"
    if verdicts == {"holds"}:
        return "The paper reproduces here"
    if verdicts == {"fails"}:
        return "The paper does not reproduce here"
    if any(claim["verdict"] == "holds" for claim in on_translation):
        return "The paper reproduces in part here"
    return "It is unclear whether the paper reproduces here"


def of_claims(results: Results, claims: list[Row]) -> Answer:
    tested = [claim for verdict in VERDICTS for claim in claims if claim["verdict"] == verdict]
    lines = [
        Line(
            outcome=claim["verdict"],
            name=claim["name"],
            effect=claim["effect"],
            unit=claim["unit"],
            interval=(claim["low"], claim["high"]) if "low" in claim else None,
            has_one_seed=claim["seeds"] == 1,
            more_seeds=display.more_seeds(claim),
            margin=claim["margin"],
            claimed=claim["claimed"],
            paper_effect=claim["paper_effect"],
        )
        for claim in tested
    ]
    if lines:
        found = f"of the {len(lines)} {'claim' if len(lines) == 1 else 'claims'} tested, {_tally(lines)}"
    else:
        found = "none of its claims has been tested"
    return Answer(f"{_gist(claims)}: {found}.", _scale_beside_the_paper(results, tested), lines)


def _line(row: Row, name: str) -> Line:
    return Line(
        outcome=row["finding"],
        name=name,
        effect=row["change"],
        unit="F1" if row.get("metric") == "F1" else "BLEU",
        interval=(row["change_low"], row["change_high"]),
        has_one_seed=row["fewest_seeds"] == 1,
        more_seeds=display.more_seeds(row),
        margin=findings.MARGIN,
    )


def _scores_alone(results: Results) -> str:
    """With nothing to compare, the answer is the first run's score."""
    if not results.finished:
        return "No run is finished."
    run = results.finished[0]
    task, scores = results.task(run), [results.outcomes[name].scores for name in seeds.finished(results, run)]
    dev, test = (fmean(task.headline(each[split]) for each in scores) for split in ("dev", "test"))
    over = f", as the mean of {len(scores)} seeds" if len(scores) > 1 else ""
    return f"{run} scores {dev:.2f} {task.metric} on the dev set and {test:.2f} on the test set{over}."


def of_experiments(results: Results, experiments: list[Row], test_sets: list[Row]) -> Answer:
    """The user's own comparisons: the variants on the dev set, and the outside systems on whatever they translated."""

    def fair_set(run: str) -> str:
        return "test" if results.layout.runs[run].search.grid else "dev"  # A grid is chosen on the dev set.

    compared = [row for row in experiments if "change" in row and row["set"] == fair_set(row["run"])]
    compared += [row for row in test_sets if "change" in row and row["outside"]]
    all_on_dev = all(row["set"] == "dev" for row in compared)
    lines = [
        _line(row, f"{row['run']} against {row['baseline']}" + ("" if all_on_dev else f", on {row['set']}"))
        for row in compared
    ]
    lines.sort(key=lambda line: FINDINGS.index(line.outcome))
    if not lines:
        sentence = _scores_alone(results)
    elif len(lines) == 1:
        [row], [line] = compared, lines
        how = {"better": "is better than", "worse": "is worse than", "same": "scores the same as"}
        if line.outcome == UNCLEAR:
            found = f"It is unclear whether {row['run']} differs from {row['baseline']}"
        else:
            found = f"{row['run']} {how[line.outcome]} {row['baseline']}"
        sentence = f"{found} on the {row['set']} set: {display.effect(line.effect, line.unit)}."
    else:
        sentence = f"Of {len(lines)} comparisons with a baseline{' on the dev set' * all_on_dev}, {_tally(lines)}."
    first = next(iter(results.finished), "")
    return Answer(sentence, _scale(results, first, f"The model of {first}"), lines)


def text(answer: Answer) -> str:
    """For the screen."""
    rows = []
    for line in answer.lines:
        in_the_paper = "" if line.paper_effect is None else f"paper {display.effect(line.paper_effect, line.unit)}"
        rows.append([line.outcome, line.name, display.effect(line.effect, line.unit), in_the_paper, line.more_seeds])
    filled = [column for column in zip(*rows, strict=True) if any(column)]
    lines = table(list(zip(*filled, strict=True))) if rows else ""
    return "\n".join(filter(None, [answer.sentence, answer.scale, lines]))
