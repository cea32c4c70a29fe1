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
from aiayn.pipeline.graph import Graph
from aiayn.pipeline.local_data import with_local_files
from aiayn.pipeline.outcomes import Outcomes
from aiayn.pipeline.stage import STAMP
from aiayn.pipeline.stages.named_sets import SCORE_SET
from aiayn.pipeline.stages.studies import STUDY
from aiayn.pipeline.stages.translation import GRID
from aiayn.report import build, explorer, metrics_file, samples
from aiayn.report import folder as report_folder
from aiayn.report.results import Results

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


def sentences(graph: Graph, run: str) -> list[str]:
    """A parser reads tokens, and so does a translator whose corpus came tokenized."""
    settings = graph.runs[run]
    if settings.task == "translate":
        corpus = graph.suite.corpora[settings.corpus]
        if corpus.lowercase_and_tokenize or graph.suite.tokenizer(settings.corpus) != "none":
            return TO_TRANSLATE
    return [moses.tokenize(line, "en") for line in (TO_PARSE if settings.task == "parse" else TO_TRANSLATE)]


def copy_figures(here: Results, copy: Graph) -> None:
    """Copy the files of finished runs only, so that an unfinished run never overwrites a published one."""
    graph = here.graph
    ends = [graph.evaluations[name].score for name, outcome in here.outcomes.items() if outcome]
    ends += [graph.evaluations[last].model for run, last in graph.last.items() if run in here.finished]
    ends += graph.studies.values()
    ends += [stage for stage in graph.stages.values() if stage.kind is SCORE_SET and here.is_current(stage)]
    for stage in {stage for end in ends for stage in (*end.upstream, end)}:
        if stage.rule in ("download", "train") or not here.is_current(stage):
            continue
        folder = copy.stages[stage.rule, stage.name].folder
        folder.mkdir(parents=True, exist_ok=True)
        for name in FIGURES:
            if (stage.folder / name).exists():
                copy_atomically(stage.folder / name, folder / name)


def write_examples(results: Results, copy: Graph, run: str) -> None:
    """Store the run's sample outputs and attention weights, since the next machine will not have its model."""
    graph = results.graph
    task = graph.runs[run].task  # The task's name is also the name of its command.
    model, sources = graph.evaluations[run].model.folder, sentences(graph, run)
    command = [sys.executable, "-m", "aiayn", task, model]
    if graph.runs[run].model_of:  # Its search is all that sets it apart.
        search = graph.runs[run].search.model_dump() | results.grid(run).get("chosen", {})
        command += [f"--beam={search['beam']}", f"--alpha={search['alpha']}"]
    done = subprocess.run(command, input="\n".join(sources), stdout=subprocess.PIPE, encoding="utf-8", check=True)
    examples = {"format": 1, "outputs": dict(zip(sources, done.stdout.splitlines(), strict=True))}
    if samples.has_self_attention(results, run):
        maps = attention_maps.of_sentence(model, sources[0])
        maps |= {kind: maps[kind].astype(float).round(3).tolist() for kind in explorer.KINDS}
        examples |= {"words": maps.pop("source_words"), "attention": maps.pop("encoder"), "of_output": maps}
    (copy.stages["average", run].folder / EXAMPLES).write_text(json.dumps(examples, separators=(",", ":")))


def read_examples(results: Results) -> samples.Examples:
    graph, lines, drawn = results.graph, dict[str, dict[str, dict[str, str]]](), None
    for run in samples.runs(results):
        examples = json.loads((path := graph.stages["average", run].folder / EXAMPLES).read_bytes())
        check_format(path, examples["format"], 1)
        if not drawn and "attention" in examples:
            maps = {
                "source_words": examples["words"],
                "encoder": examples["attention"],
                **examples.get("of_output", {}),
            }
            drawn = (run, maps | {kind: np.array(maps[kind], np.float32) for kind in maps.keys() & explorer.KINDS})
        for source, output in examples["outputs"].items():
            lines.setdefault(graph.evaluations[run].references.name, {}).setdefault(source, {"Source": source})[run] = (
                output
            )
    tables = {corpus: samples.table(dict(enumerate(texts.values(), 1))) for corpus, texts in lines.items()}
    return samples.Examples(tables, drawn, from_corpus=False)


def publish(suite: str, destination: Path) -> None:
    graph = Graph(with_local_files(load_suite(suite)))
    if destination.resolve().is_relative_to(graph.root.resolve()):
        raise InputError(f"{destination} is the workflow's own folder. Name another.")
    copy, here = Graph(graph.suite, destination), Results(Outcomes(graph))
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
    print(f"{destination} has {len(results.finished)} of {len(graph.runs)} runs; {len(here.finished)} are from here.")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("suite")
    parser.add_argument("destination", nargs="?", type=Path)
    arguments = parser.parse_args()
    with plain_errors():
        publish(arguments.suite, arguments.destination or Path("results/published") / arguments.suite)
