"""The summary of scores that a command prints at the end. Stale runs are left out."""

from aiayn.pipeline.outcomes import BY_OTHER_CODE, Outcomes
from aiayn.report import parser_scores, table3_rows
from aiayn.report.tasks import TASKS
from aiayn.report.text import table, table_of

REHEARSAL = "A rehearsal of a few updates, scored on a few lines. It shows that the runs work; the scores mean nothing."


def text(outcomes: Outcomes) -> str:
    """The summary's text, which is empty if no run is finished."""
    if not outcomes.finished:
        return ""
    suite = outcomes.graph.suite
    parts = [f"Suite {suite.name}. {REHEARSAL if suite.rehearse else suite.about}"]
    parts += [*_table2(outcomes), *_table3(outcomes), *_table4(outcomes)]
    signatures = [outcome.scores["test"].get("details") for outcome in outcomes.finished.values()]
    if details := next(filter(None, signatures), None):
        parts.append(f"sacreBLEU: {details['sacrebleu']['signature']}")
    return "\n\n".join([*parts, *code_notes(outcomes), _files(outcomes)])


def code_notes(outcomes: Outcomes) -> list[str]:
    trained, suite, notes = outcomes.trained_by_other_code, outcomes.graph.suite.name, []
    if trained:
        notes.append(
            f"Note: a different version of the code trained {', '.join(trained)}.\n"
            f"To train again, keeping the earlier model: aiayn reproduce {suite} {trained[0]} --forcerun train"
        )
    if parsed := outcomes.with_trees_by_other_code:
        notes.append(
            f"Note: a different version of the code parsed the raw text for {', '.join(parsed)}.\n"
            f"To parse it again: aiayn reproduce {suite} {parsed[0]} --forcerun agree_on_trees"
        )
    flagged = [run for run, outcome in outcomes.finished.items() if outcome.state == BY_OTHER_CODE]
    if averaged := [run for run in flagged if run not in trained + parsed]:
        notes.append(
            f"Note: a different version of the code averaged {', '.join(averaged)}, and the checkpoints are gone."
        )
    return notes


def _table2(outcomes: Outcomes) -> list[str]:
    runs = [run for run in outcomes.graph.suite.in_table("table2") if outcomes[run]]
    metrics = TASKS["translate"].metrics
    rows = [
        {"run": run, "set": split, **metrics(outcomes[run].scores[split])} for run in runs for split in ("dev", "test")
    ]
    return [table_of(rows)] if rows else []


def _table3(outcomes: Outcomes) -> list[str]:
    graph = outcomes.graph
    rows = [table3_rows.row(graph, run, outcomes[last]) for run, last in graph.table3.items() if outcomes[last]]
    return [f"Table 3: the dev set, and the last checkpoint with no averaging\n{table_of(rows)}"] if rows else []


def _table4(outcomes: Outcomes) -> list[str]:
    scores = {run: outcome.scores for run, outcome in outcomes.finished.items()}
    rows, parts = parser_scores.rows(outcomes.graph, scores), []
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
    graph, finished = outcomes.graph, list(outcomes.finished)
    folder = graph.results / "runs" / (finished[0] if len(finished) == 1 else "RUN")
    files = {"Report": graph.results / "report/index.html", "Scores": graph.results / "metrics.json"}
    files["Model"] = folder / "model"
    for run in finished:
        files[TASKS[graph.runs[run].task].outputs_name] = folder / graph.evaluations[run].text.folder.name
    files["Training log"] = folder / "model/log.csv"
    return table([[what, str(path)] for what, path in files.items()])
