"""Assembles the report. The same results give the same bytes, so DVC sees a change only when there is one."""

import hashlib
import json

import pandas as pd

from aiayn import locks
from aiayn.metrics import bootstrap
from aiayn.pipeline import job_files
from aiayn.pipeline.layout import Layout
from aiayn.pipeline.outcomes import Outcomes
from aiayn.report import (
    answer,
    answer_figure,
    attention_figures,
    benchmarks,
    contest,
    display,
    experiments,
    explorer,
    figures,
    findings,
    grids,
    markup,
    named_sets,
    provenance_tables,
    samples,
    study_figures,
    study_tables,
    summary,
    tables,
)
from aiayn.report import folder as report_folder
from aiayn.report.results import Results
from aiayn.report.verdicts import Verdicts


def write(layout: Layout, attend: samples.Attend) -> None:
    folder = report_folder.path(layout)
    with locks.wait_for_lock(job_files.lock_path(folder), folder):
        outcomes = Outcomes(layout)
        # Taken first, since a job may finish while the files are being read.
        made_from = report_folder.fingerprint(outcomes)
        results = Results(outcomes)
        report_folder.write(folder, made_from, files(results, samples.from_corpus(results, attend)))


def _csv(rows: list[tables.Row] | pd.DataFrame) -> bytes:
    # With dtype=object, pandas does not turn an integer column that has empty cells into floats.
    return pd.DataFrame(rows, dtype=object).to_csv(index=False, lineterminator="\n").encode()


def _curves_for_dvc(results: Results) -> dict[str, bytes]:
    """One CSV file per run and curve. DVC draws one line for each revision of a file, and cannot read empty cells."""
    return {
        f"curves/{column}/{run}.csv": _csv(log[["step", column]].dropna().astype({"step": int}))
        for run, log in results.logs.items()
        for column in ("loss", "dev_perplexity")
    }


def _figures(
    results: Results, opening: answer.Answer, table3: list[tables.Row], examples: samples.Examples
) -> tuple[dict[str, bytes], dict[str, object]]:
    """The SVG files, and the run and captions of the attention figures."""
    attention: dict[str, object] = {}
    with figures.style():
        drawn = {"curves": figures.curves(results), "table3-curves": figures.table3_curves(results)}
        if opening.lines:
            drawn["answer"] = answer_figure.draw(opening.lines, answer_figure.WIDE)
            drawn["answer-narrow"] = answer_figure.draw(opening.lines, answer_figure.NARROW)
        drawn["grids"] = grids.figure(grids.rows(results))
        drawn["dev-bleu"] = contest.figure(results)
        drawn |= {target: study_figures.draw(target, study) for target, study in results.studies.items()}
        if any("change" in row for row in table3):
            drawn["table3"] = figures.table3(table3)
        if examples.attention:
            run, maps = examples.attention
            like = attention_figures.like_the_paper((maps["source_words"], maps["encoder"]))
            drawn |= {f"attention-{number}": figure for number, (figure, _) in like.items()}
            attention = {"run": run, "captions": {number: caption for number, (_, caption) in like.items()}}
        return {f"figures/{name}.svg": figures.svg(figure) for name, figure in drawn.items() if figure}, attention


def _corpora(layout: Layout) -> dict[str, list[str]]:
    """The suite's corpora, split into synthetic and real ones."""

    def synthetic(name: str) -> bool:
        if name in layout.suite.corpora:
            return bool(layout.suite.corpora[name].synthetic)
        bank = layout.suite.treebanks[name]
        return synthetic(bank.adds_to) if bank.adds_to else bool(bank.synthetic)

    made_up = list(filter(synthetic, layout.suite.data))
    return {"Synthetic data": made_up, "Data": [name for name in layout.suite.data if name not in made_up]}


def files(results: Results, examples: samples.Examples) -> dict[str, bytes]:
    layout = results.layout
    judged = layout.suite.name == "paper" and not layout.suite.rehearse
    about = summary.REHEARSAL if layout.suite.rehearse else layout.suite.about
    verdicts = Verdicts(results)
    claims = verdicts.claims()
    rows = {
        "table2": tables.table2(results),
        "benchmarks": benchmarks.rows(results),
        "contest": contest.rows(results, verdicts),
        "table3": tables.table3(results, verdicts),
        "table4": tables.table4(results, verdicts),
        "experiments": experiments.rows(results),
        "test-sets": named_sets.rows(results),
        "grids": grids.rows(results),
        "averaging": tables.averaging(results, verdicts),
        "cost": tables.training_cost(results),
        "funnel": tables.funnel(results),
    }
    shown = {
        "table2": display.table2(rows["table2"], judged),
        "benchmarks": display.benchmarks(rows["benchmarks"]),
        "contest": display.contest(rows["contest"]),
        "table3": display.table3(rows["table3"]),
        "table3-paper": display.table3_paper(rows["table3"], judged),
        "table4": display.table4(rows["table4"], judged),
        "experiments": display.experiments(experiments.worth_showing(results, rows["experiments"])),
        "test-sets": display.named_sets(rows["test-sets"]),
        "averaging": display.averaging(rows["averaging"]),
        "cost": display.training_cost(rows["cost"]),
        "funnel": display.funnel(rows["funnel"]),
    }
    for target, study in results.studies.items():
        rows[target] = study["rows"]
        shown[target] = pd.DataFrame(study_tables.cells(target, study), dtype=object)
    own = answer.of_experiments(results, rows["experiments"], rows["test-sets"])
    beside_published = benchmarks.sentences(rows["benchmarks"])
    if beside_published and not results.beside_paper:
        own = own._replace(sentence=" ".join([*beside_published, *[own.sentence] * bool(own.lines)]))
    opening = answer.of_claims(results, claims) if results.beside_paper else own
    on_screen = [own._replace(scale=""), opening] if results.beside_paper and own.lines else [opening]
    facts, (images, attention) = provenance_tables.gather(results), _figures(results, opening, rows["table3"], examples)
    metrics = layout.results / "metrics.json"
    in_dvc = examples.from_corpus and metrics.exists()  # A published copy gathers runs from several folders.
    maps = examples.attention[1] if examples.attention else {}
    pages = {explorer.PAGE: explorer.page(maps)} if "decoder" in maps else {}  # A published copy may lack it.
    title = f"Attention Is All You Need: the {layout.suite.name} suite"
    if not results.beside_paper:
        title = f"The results of the {layout.suite.name} suite"
    text = markup.markdown(
        title=title,
        about=about,
        judged=judged,
        layout=layout,
        results=results,
        corpora=_corpora(layout),
        variant_steps={layout.runs[run].train.steps for run in layout.table3 if run != "en-de-big"},
        opening=opening,
        claims=claims,
        comparisons=verdicts.comparisons,
        margin=findings.MARGIN,
        rows=rows,
        shown=shown,
        images=images,
        attention=attention,
        examples=examples,
        facts=facts,
        metrics_md5=hashlib.md5(metrics.read_bytes(), usedforsecurity=False).hexdigest() if in_dvc else None,
        training_notes=summary.training_notes(results.layout, results.outcomes, results.of_set),
        explorer=next(iter(pages), None),
        beside_published=beside_published,
        notes_on_data=benchmarks.notes_on_data(results),
        bootstrap=bootstrap,
        display=display,
        overtaking=study_tables.overtaking,
        with_curves=contest.with_curves(results),
        provenance=provenance_tables,
    )
    caveat = f"Suite {layout.suite.name}. {about} " + ("" if judged else "Not comparable with the paper's figures. ")
    caveat += "A score's interval covers the sentences. A change's covers the seeds too, if there are several."
    return {
        "index.html": markup.html(title, text, images).encode(),
        "README.md": text.encode(),
        "claims.json": (json.dumps(claims, indent=2, ensure_ascii=False) + "\n").encode(),
        report_folder.ANSWER: ("\n\n".join(map(answer.text, on_screen)) + "\n").encode(),
        "provenance.json": (json.dumps(facts, indent=2) + "\n").encode(),
        **{f"{name}.csv": _csv(found) for name, found in rows.items() if found},
        **{f"{name}.tex": markup.latex(frame, caveat).encode() for name, frame in shown.items() if not frame.empty},
        **images,
        **pages,
        **_curves_for_dvc(results),
    }
