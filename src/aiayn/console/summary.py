"""The summary of scores that a command prints at the end. Stale runs are left out."""

from aiayn.pipeline.outcomes import Outcomes
from aiayn.report import folder as report_folder
from aiayn.report.text import table


def text(outcomes: Outcomes, samples: str = "") -> str:
    """The summary's text, which is empty if nothing is finished."""
    if not (outcomes.finished or outcomes.studies or outcomes.systems):
        return ""
    # Imported here, since a plan has no need of pandas.
    from aiayn.report.answer import REHEARSAL
    from aiayn.report.tables import own, studies
    from aiayn.results import notes, reading

    suite, results = outcomes.layout.suite, reading.read(outcomes)
    parts = [f"Suite {suite.name}. {REHEARSAL if suite.rehearse else suite.about}", samples]
    parts += [studies.as_text(target, study) for target, study in results.facts.studies.items()]
    if scores := own.overview(results):
        parts.append("\n".join([scores.as_text(), *notes.signatures(results)]))
    parts += dict.fromkeys(f"Table 4: {how}" for how in outcomes.layout.waiting.values())
    parts += [*notes.cut_outputs(results), *notes.warnings(results)]
    return "\n\n".join(filter(None, [*parts, *code_notes(outcomes), *_answer(outcomes), _files(outcomes)]))


def _answer(outcomes: Outcomes) -> list[str]:
    """What the report opens with. A dry run does not renew the report, so it may be out of date."""
    if outcomes.layout.suite.rehearse or not report_folder.is_current(outcomes):
        return []
    return [(report_folder.path(outcomes.layout) / report_folder.ANSWER).read_text(encoding="utf-8").rstrip()]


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


def _files(outcomes: Outcomes) -> str:
    layout, finished = outcomes.layout, list(outcomes.finished)
    folder = layout.results / "runs" / (finished[0] if len(finished) == 1 else "RUN")
    files = {"Report": layout.results / "report/index.html"}
    if finished:
        outputs = dict.fromkeys(layout.evaluations[run].text.folder.name for run in finished)
        files["Scores"] = layout.results / "metrics.json"
        files[f"Model, {' and '.join(outputs)}"] = folder
    return table([[what, str(path)] for what, path in files.items()])
