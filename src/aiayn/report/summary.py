"""The summary of scores that a command prints at the end. Stale runs are left out."""

from collections.abc import Callable, Mapping
from typing import Any

from aiayn.pipeline.layout import Layout, Output
from aiayn.pipeline.outcomes import Outcome, Outcomes
from aiayn.report import folder as report_folder
from aiayn.report import parser_scores, study_tables, table3_rows
from aiayn.report.tasks import TASKS
from aiayn.report.text import table, table_of
from aiayn.training import selection

REHEARSAL = "A rehearsal of a few updates, scored on a few lines. It shows that the runs work; the scores mean nothing."


def text(outcomes: Outcomes) -> str:
    """The summary's text, which is empty if nothing is finished."""
    if not (outcomes.finished or outcomes.studies or outcomes.systems):
        return ""
    suite = outcomes.layout.suite
    parts = [f"Suite {suite.name}. {REHEARSAL if suite.rehearse else suite.about}"]
    parts += [study_tables.text(target, study) for target, study in outcomes.studies.items()]
    parts += [*_table2(outcomes), *_named_sets(outcomes), *_table3(outcomes), *_table4(outcomes)]
    parts += [
        *_signatures(outcomes),
        *_cut_outputs(outcomes),
        *training_notes(outcomes.layout, outcomes.finished, outcomes.of_set),
    ]
    return "\n\n".join([*parts, *code_notes(outcomes), *_answer(outcomes), _files(outcomes)])


def _answer(outcomes: Outcomes) -> list[str]:
    """What the report opens with. A dry run does not renew the report, so it may be out of date."""
    if outcomes.layout.suite.rehearse or not report_folder.is_current(outcomes):
        return []
    return [(report_folder.path(outcomes.layout) / report_folder.ANSWER).read_text(encoding="utf-8").rstrip()]


def _translators(outcomes: Outcomes) -> dict[str, dict[str, Any]]:
    """The scores of the finished translation runs, by run."""
    runs = outcomes.layout.runs
    return {run: outcome.scores for run, outcome in outcomes.finished.items() if runs[run].task == "translate"}


def _signatures(outcomes: Outcomes) -> list[str]:
    """The sacreBLEU signatures, one on each line. If there are several, each line names the runs that it applies to."""
    runs_by_line: dict[str, list[str]] = {}
    for run, scores in _translators(outcomes).items():
        details = scores["test"]["details"]
        label = ", on tokenized text as it stands" if details.get("tokenized") else ""
        runs_by_line.setdefault(f"sacreBLEU{label}: {details['sacrebleu']['signature']}", []).append(run)
    if len(runs_by_line) < 2:
        return list(runs_by_line)
    return ["\n".join(f"{line} ({', '.join(runs)})" for line, runs in runs_by_line.items())]


def _cut_outputs(outcomes: Outcomes) -> list[str]:
    counts = []
    for run, scores in _translators(outcomes).items():
        dev, test = (scores[split]["details"].get("cut_outputs", 0) for split in ("dev", "test"))
        if dev or test:
            counts.append(f"{run} ({dev:,} dev, {test:,} test)")
    if not counts:
        return []
    return [f"Outputs cut at the limit that search.max_extra_length sets: {', '.join(counts)}."]


def training_notes(layout: Layout, outcomes: Mapping[str, Outcome], of_set: Callable[[Output], Outcome]) -> list[str]:
    """Warnings about the checkpoints that the finished trainings have averaged, and about text that they have seen."""
    notes = {run: selection.note(outcomes[run].training) for run in layout.trainings if outcomes.get(run)}
    found = [f"Warning: in {run}, {note}." for run, note in notes.items() if note]
    for run in (run for run in layout.runs if outcomes.get(run) and layout.runs[run].task == "translate"):
        sets = {split: outcomes[run].scores[split] for split in ("dev", "test")}
        sets |= {name: of_set(score).scores for name, score in layout.named_scores.get(run, {}).items()}
        details = {name: scores["details"] for name, scores in sets.items() if scores}
        seen = [
            f"{each['in_training']:,} of the {each['lines']:,} in {name}"
            for name, each in details.items()
            if each.get("in_training")
        ]
        if seen:
            found.append(f"Warning: {run} is scored on sources that its model was trained on: {', '.join(seen)}.")
        elif details["test"].get("in_training", 0) is None:
            found.append(
                f"Note: it is unknown whether {run}'s parent was trained on the sentences that it is scored on."
            )
    return found


def code_notes(outcomes: Outcomes) -> list[str]:
    """Notes on the models that another revision of a costly step had a part in."""
    layout, notes = outcomes.layout, []
    for step, did, again in (
        ("train", "trained", "To train again, keeping the earlier model"),
        ("agree_on_trees", "parsed the raw text for", "To parse it again"),
    ):
        runs = [run for run in layout.runs if step in outcomes.earlier_revisions(layout.evaluations[run].model)]
        if runs:
            command = f"aiayn reproduce {layout.suite.name} {runs[0]} --forcerun {step}"
            notes.append(f"Note: a different version of the code {did} {', '.join(runs)}.\n{again}: {command}")
    return notes


def _figures(scores: dict[str, Any]) -> dict[str, object]:
    from aiayn.metrics.bleu import length_ratio  # sacreBLEU is slow to import, and a plan has no need of it.

    return {**TASKS["translate"].metrics(scores), "length_ratio": f"{length_ratio(scores):.3f}"}


def _table2(outcomes: Outcomes) -> list[str]:
    runs = [run for run in outcomes.layout.suite.in_table("table2") if outcomes[run]]
    rows = [
        {"run": run, "set": split, **_figures(outcomes[run].scores[split])} for run in runs for split in ("dev", "test")
    ]
    return [table_of(rows)] if rows else []


def _named_sets(outcomes: Outcomes) -> list[str]:
    by_name = [(run, outcomes.named_sets(run)) for run in outcomes.finished]
    by_name += [(f"{system} (outside)", sets) for (_, system), sets in outcomes.systems.items()]
    rows = [{"run": name, "set": test, **_figures(scores)} for name, sets in by_name for test, scores in sets.items()]
    return [f"Named test sets and outside systems\n{table_of(rows)}"] if rows else []


def _table3(outcomes: Outcomes) -> list[str]:
    layout = outcomes.layout
    lasts = {run: outcomes[layout.last[run]] for run in layout.table3}
    rows = [table3_rows.row(layout, run, last) for run, last in lasts.items() if last]
    return [f"Table 3: the dev set, and the first seed's last checkpoint\n{table_of(rows)}"] if rows else []


def _table4(outcomes: Outcomes) -> list[str]:
    scores = {run: outcome.scores for run, outcome in outcomes.finished.items()}
    rows, parts = parser_scores.rows(outcomes.layout, scores), []
    scored = [{key: value for key, value in row.items() if key != "note"} for row in rows if "search" in row]
    if scored:
        by_length = [
            {"run": row["run"], "search": row["search"]}
            | {words: of["f1"] for words, of in scores[row["run"]]["test"][row["search"]]["by_length"].items()}
            for row in scored
        ]
        parts.append(f"Table 4: labelled bracket F1 on sentences of all lengths\n{table_of(scored)}")
        parts.append(f"Test F1 by the number of words in a sentence\n{table_of(by_length)}")
    notes = dict.fromkeys(f"Table 4, {row['run']}: {row['note']}" for row in rows if row["note"])
    return [*parts, "\n".join(notes)] if notes else parts


def _files(outcomes: Outcomes) -> str:
    layout, finished = outcomes.layout, list(outcomes.finished)
    folder = layout.results / "runs" / (finished[0] if len(finished) == 1 else "RUN")
    files = {"Report": layout.results / "report/index.html"}
    if finished:
        files |= {"Scores": layout.results / "metrics.json", "Model": folder / "model"}
        for run in finished:
            files[TASKS[layout.runs[run].task].outputs_name] = folder / layout.evaluations[run].text.folder.name
        files["Training log"] = folder / "model/log.csv"
    return table([[what, str(path)] for what, path in files.items()])
