"""Assembles the report. The same results give the same bytes, so DVC sees a change only when there is one."""

import hashlib
import json
from functools import partial

import pandas as pd

from aiayn import locks
from aiayn.metrics import bootstrap
from aiayn.pipeline import job_files
from aiayn.pipeline.layout import Layout
from aiayn.pipeline.outcomes import Outcomes
from aiayn.report import answer, explorer, markup, samples
from aiayn.report import folder as report_folder
from aiayn.report.figures import answer as answer_figure
from aiayn.report.figures import attention, curves, style
from aiayn.report.figures import studies as study_figures
from aiayn.report.samples import Examples
from aiayn.report.tables import claims, own, paper, provenance, studies, systems, training
from aiayn.report.tables.table import Table, csv
from aiayn.results import benchmarks, notes, reading, study_evidence, verdicts
from aiayn.results.frame import Results
from aiayn.results.verdicts import Verdict

_FOR_TEMPLATES = {
    "benchmarks": benchmarks,
    "bootstrap": bootstrap,
    "notes": notes,
    "overtaking": studies.overtaking,
    "provenance": provenance,
    "sections": study_evidence.SECTIONS,
    "systems": systems,
}


def write(layout: Layout, attend: samples.Attend) -> None:
    folder = report_folder.path(layout)
    with locks.wait_for_lock(job_files.lock_path(folder), folder):
        outcomes = Outcomes(layout)
        # Taken first, since a job may finish while the files are being read.
        made_from = report_folder.fingerprint(outcomes)
        results, metrics = reading.read(outcomes), layout.results / "metrics.json"
        in_dvc = metrics.exists() and not layout.suite.rehearse
        md5 = hashlib.md5(metrics.read_bytes(), usedforsecurity=False).hexdigest() if in_dvc else ""
        contents = files(results, samples.from_corpus(outcomes, attend), md5) | _curves_for_dvc(results)
        report_folder.write(folder, made_from, contents)


def _curves_for_dvc(results: Results) -> dict[str, bytes]:
    """One CSV file per run and curve. DVC draws one line for each revision of a file, and cannot read empty cells."""
    return {
        f"curves/{column}/{run}.csv": csv(log[["step", column]].dropna())
        for run, log in results.curves.groupby("run", sort=False)
        for column in ("loss", "dev_perplexity")
    }


def _tables(results: Results, judged: list[Verdict]) -> dict[str, Table]:
    tables = [
        *paper.table2(results),
        paper.rivals(results),
        paper.beside_published(results),
        *paper.table3(results, judged),
        paper.table4(results),
        paper.beside_published_parsers(results),
        *(studies.table(target, study) for target, study in results.facts.studies.items()),
        *(paper.earlier_systems() if results.beside_paper else []),
        claims.tested(judged),
        claims.not_tested(judged),
        own.experiments(results),
        own.test_sets(results),
        systems.of_suite(results),
        training.grids(results),
        training.cost(results),
        training.averaging(results),
        training.filter_counts(results),
        *provenance.tables(results),
    ]
    return {table.name: table for table in tables}


def _figures(results: Results, opening: answer.Answer, examples: Examples) -> tuple[dict[str, bytes], dict[int, str]]:
    """The SVG files, and the captions of the attention figures."""
    with style.applied():
        drawn = {
            "curves": curves.learning(results),
            "table3-curves": curves.of_table3(results),
            "dev-bleu": curves.dev_bleu(results),
            **{target: study_figures.draw(target, study) for target, study in results.facts.studies.items()},
        }
        if opening.lines:
            drawn["answer"] = answer_figure.draw(opening.lines, answer_figure.WIDE)
            drawn["answer-narrow"] = answer_figure.draw(opening.lines, answer_figure.NARROW)
        like = attention.like_the_paper(examples.attention) if examples.attention else {}
        drawn |= {f"attention-{number}": figure for number, (figure, _) in like.items()}
        images = {f"figures/{name}.svg": style.svg(figure) for name, figure in drawn.items() if figure}
    return images, {number: caption for number, (_, caption) in like.items()}


def files(results: Results, examples: Examples, metrics_md5: str = "") -> dict[str, bytes]:
    """`metrics_md5` is the checksum by which DVC's lock file knows these scores."""
    suite, judged = results.suite, verdicts.judge(results)
    tables = _tables(results, judged)
    of_claims = answer.of_claims(results, judged)
    of_own_runs = answer.of_own_runs(results, tables["experiments"].rows, tables["test-sets"].rows)
    opening = of_claims or of_own_runs
    on_screen = [of_own_runs._replace(scale=""), of_claims] if of_claims and of_own_runs.lines else [opening]
    images, captions = _figures(results, opening, examples)
    about = answer.REHEARSAL if suite.rehearse else suite.about
    title = f"{'Attention Is All You Need: the' if results.beside_paper else 'The results of the'} {suite.name} suite"
    text = markup.markdown(
        title=title,
        about=about,
        results=results,
        opening=opening,
        opens_with_claims=bool(of_claims),
        tables=tables,
        evidence=partial(claims.evidence, judged),
        images=images,
        examples=examples,
        captions=captions,
        metrics_md5=metrics_md5,
        **_FOR_TEMPLATES,
    )
    caveat = f"Suite {suite.name}. {about} A score's interval covers the sentences, and a change's the seeds too."
    captions_in_latex = {"systems": f"{caveat} {systems.OVER_SENTENCES} {systems.OVER_SEEDS}"}
    with_files = [table for table in tables.values() if table.rows and not table.kept_in]
    entries = [each.model_dump(exclude_unset=True) for each in judged]
    return {
        "index.html": markup.html(title, text, images).encode(),
        "README.md": text.encode(),
        "claims.json": (json.dumps(entries, indent=2, ensure_ascii=False) + "\n").encode(),
        report_folder.ANSWER: ("\n\n".join(each.as_text() for each in on_screen) + "\n").encode(),
        provenance.FILE: provenance.as_json(results),
        **{
            f"{table.name}.csv": csv(pd.DataFrame(table.rows).dropna(axis="columns", how="all")) for table in with_files
        },
        **{
            f"{table.name}.tex": markup.latex(table, captions_in_latex.get(table.name, caveat)).encode()
            for table in with_files
            if table
        },
        **images,
        **({explorer.PAGE: explorer.page(examples.attention)} if examples.attention else {}),
        **({samples.FILE: csv(pd.DataFrame(examples.samples))} if examples.samples else {}),
    }
