"""Copies a suite's scores and logs to results/published/SUITE, and builds a report there from that copy alone.

    python scripts/publish.py SUITE [DESTINATION]

Run it in the folder that holds the results. No corpus text and no weights are copied. Runs that were published earlier
remain valid as long as their settings are unchanged, so a suite can be run in parts, on several machines.
"""

import argparse
import json
import subprocess
import sys
from pathlib import Path

import numpy as np

from aiayn.config.load import load_suite
from aiayn.data import moses
from aiayn.errors import InputError, plain_errors
from aiayn.files import check_format, copy_atomically, write_json
from aiayn.inference import attention_maps
from aiayn.pipeline.command import open_results
from aiayn.pipeline.layout import Layout
from aiayn.pipeline.outcomes import Outcomes
from aiayn.pipeline.stamps import STAMP, joined
from aiayn.report import build, explorer, metrics_file, samples
from aiayn.report import folder as report_folder
from aiayn.report.results import Results
from aiayn.steps.common import GRID, STUDY

FIGURES = frozenset({STAMP, "counts.json", "training.json", "log.csv", "scores.json", "sentences.json", STUDY, GRID})
EXAMPLES = "examples.json"
# These sentences were written for this project. The first is drawn in the attention figures.
TO_TRANSLATE = [
    "A shaggy dog that has just left the lake shakes its wet fur next to two laughing children.",
    "An elderly woman repairs a green bicycle in front of her shop.",
    "Three cooks are carrying a heavy pot across the snowy yard.",
    "Nobody had expected that the committee would postpone its decision.",
]
TO_PARSE = [
    "The mutant cells lost their shape after two days in culture.",
    "We asked whether this protein binds to the receptor.",
    "A shaggy dog shakes its wet fur next to the lake.",
]


def sentences(layout: Layout, run: str) -> list[str]:
    """A parser reads tokens, and so does a translator whose corpus came tokenized."""
    settings = layout.runs[run]
    if settings.task == "translate":
        corpus = layout.suite.corpora[settings.corpus]
        if corpus.lowercase_and_tokenize or layout.suite.tokenizer(settings.corpus) != "none":
            return TO_TRANSLATE
    return [moses.tokenize(line, "en") for line in (TO_PARSE if settings.task == "parse" else TO_TRANSLATE)]


def copy_figures(here: Results, copy: Layout) -> None:
    """Copy the files of finished runs only, so that an unfinished run never overwrites a published one."""
    layout = here.layout
    ends = [layout.evaluations[name].score for name, outcome in here.outcomes.items() if outcome]
    ends += [layout.evaluations[last].model for run, last in layout.last.items() if run in here.finished]
    ends += [*layout.studies.values(), *layout.of_step("score_set", "score_system")]
    folders = {end.folder for end in ends if here.is_current(end)}
    folders |= {joined(folder, name) for folder in folders for name in here.stamps.of(folder).sources}
    for output in (layout.outputs[folder] for folder in folders if folder in layout.outputs):
        if output.step in ("download", "train") or not here.is_current(output):
            continue
        folder = copy.root / output.folder.relative_to(layout.root)
        folder.mkdir(parents=True, exist_ok=True)
        for name in FIGURES:
            if (output.folder / name).exists():
                copy_atomically(output.folder / name, folder / name)


def write_examples(results: Results, copy: Layout, run: str) -> None:
    """Store the run's sample outputs and attention weights, since the next machine will not have its model."""
    layout = results.layout
    task = layout.runs[run].task  # The task's name is also the name of its command.
    model, sources = layout.evaluations[run].model.folder, sentences(layout, run)
    command = [sys.executable, "-m", "aiayn", task, model]
    done = subprocess.run(command, input="\n".join(sources), stdout=subprocess.PIPE, encoding="utf-8", check=True)
    examples = {"format": 1, "outputs": dict(zip(sources, done.stdout.splitlines(), strict=True))}
    if samples.has_self_attention(results, run):
        maps = attention_maps.of_sentence(model, sources[0])
        maps |= {kind: maps[kind].astype(float).round(3).tolist() for kind in explorer.KINDS}
        examples |= {"words": maps.pop("source_words"), "attention": maps.pop("encoder"), "of_output": maps}
    (copy.evaluations[run].model.folder / EXAMPLES).write_text(json.dumps(examples, separators=(",", ":")))


def read_examples(results: Results) -> samples.Examples:
    layout, lines, drawn = results.layout, dict[str, dict[str, dict[str, str]]](), None
    for run in samples.runs(results):
        examples = json.loads((path := layout.evaluations[run].model.folder / EXAMPLES).read_bytes())
        check_format(path, examples["format"], 1)
        if not drawn and "attention" in examples:
            maps = {
                "source_words": examples["words"],
                "encoder": examples["attention"],
                **examples.get("of_output", {}),
            }
            drawn = (run, maps | {kind: np.array(maps[kind], np.float32) for kind in maps.keys() & explorer.KINDS})
        for source, output in examples["outputs"].items():
            lines.setdefault(layout.evaluations[run].references.name, {}).setdefault(source, {"Source": source})[
                run
            ] = output
    tables = {corpus: samples.table(dict(enumerate(texts.values(), 1))) for corpus, texts in lines.items()}
    return samples.Examples(tables, drawn, from_corpus=False)


def publish(suite: str, destination: Path) -> None:
    outcomes = open_results(load_suite(suite))
    layout = outcomes.layout
    if destination.resolve().is_relative_to(layout.root.resolve()):
        raise InputError(f"{destination} is the workflow's own folder. Name another.")
    copy, here = Layout(layout.suite, destination), Results(outcomes)
    copy_figures(here, copy)
    for run in samples.runs(here):
        write_examples(here, copy, run)
    published = Outcomes(copy, only=FIGURES)
    results = Results(published)
    report = build.files(results, read_examples(results))
    # Only DVC uses the curves.
    report = {name: content for name, content in report.items() if not name.startswith("curves/")}
    report_folder.write(destination / "report", report_folder.fingerprint(published), report)
    write_json(destination / "metrics.json", metrics_file.contents(published))
    print(f"{destination} has {len(results.finished)} of {len(layout.runs)} runs; {len(here.finished)} are from here.")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("suite")
    parser.add_argument("destination", nargs="?", type=Path)
    arguments = parser.parse_args()
    with plain_errors():
        publish(arguments.suite, arguments.destination or Path("results/published") / arguments.suite)
