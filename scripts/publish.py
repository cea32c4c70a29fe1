"""Copies a suite's figures to results/published/SUITE, and builds the report there from that copy alone.

    python scripts/publish.py SUITE [DESTINATION]

Run it in the folder that holds the results. No text of a corpus and no weights are copied. Runs that were published
before stay while their settings do, so a suite can be run in parts, on several machines.
"""

import argparse
import json
import shutil
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np

from aiayn import attention
from aiayn.config import load_suite
from aiayn.data import moses
from aiayn.errors import InputError, plain_errors
from aiayn.files import check_format, write_json
from aiayn.pipeline import report_folder, stamps, summary
from aiayn.pipeline.graph import Graph
from aiayn.pipeline.supplies import with_supplies
from aiayn.report import build, samples
from aiayn.report.results import Results

FIGURES = frozenset({stamps.STAMP, "counts.json", "training.json", "log.csv", "scores.json", "sentences.json"})
EXAMPLES = "examples.json"
# Our own. The first is drawn in the attention figures.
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
    return [moses.tokenize(line, "en") for line in TO_PARSE] if run in graph.parsers else TO_TRANSLATE


def moved(graph: Graph, destination: Path) -> Graph:
    """The same suite, with each stage's folder in the published copy."""
    copy = Graph(graph.suite)
    for key, stage in graph.stages.items():  # A stage comes after its inputs.
        inputs = {role: copy.stages[upstream.rule, upstream.name] for role, upstream in stage.inputs.items()}
        folder = destination / stage.folder.relative_to(graph.root)
        copy.stages[key] = replace(stage, folder=folder, inputs=inputs, only=FIGURES)
    return copy


def copy_figures(here: Results, copy: Graph) -> None:
    """Of finished runs alone: half of a new run must not displace the whole of an earlier one."""
    graph = here.graph
    wanted = {stage for name, outcome in here.outcomes.items() if outcome for stage in graph.outputs(name)}
    wanted |= {graph.stages["average", last] for run, last in graph.table3.items() if run in here.finished}
    for key, stage in reversed(graph.stages.items()):
        if stage in wanted:
            wanted |= set(stage.inputs.values())
        if stage in wanted and stage.rule not in ("download", "train") and not stamps.why_stale(stage):
            copy.stages[key].folder.mkdir(parents=True, exist_ok=True)
            for name in filter(lambda name: (stage.folder / name).exists(), FIGURES):
                shutil.copyfile(stage.folder / name, copy.stages[key].folder / name)


def write_examples(graph: Graph, copy: Graph, run: str) -> None:
    """They need the weights, which the next machine will not have."""
    model, sources = graph.stages["average", run].folder, sentences(graph, run)
    command = [sys.executable, "-m", "aiayn", "parse" if run in graph.parsers else "translate", model]
    done = subprocess.run(command, input="\n".join(sources), stdout=subprocess.PIPE, encoding="utf-8", check=True)
    words, weights = attention.of_sentence(model, sources[0])
    examples = {"format": 1, "outputs": dict(zip(sources, done.stdout.splitlines(), strict=True)), "words": words}
    examples["attention"] = weights.astype(float).round(3).tolist()
    (copy.stages["average", run].folder / EXAMPLES).write_text(json.dumps(examples, separators=(",", ":")))


def read_examples(results: Results) -> samples.Examples:
    graph, lines, drawn = results.graph, dict[str, dict[str, dict[str, str]]](), None
    for run in samples.runs(results):
        examples = json.loads((path := graph.stages["average", run].folder / EXAMPLES).read_bytes())
        check_format(path, examples["format"], 1)
        drawn = drawn or (run, (examples["words"], np.array(examples["attention"], np.float32)))
        for source, output in examples["outputs"].items():
            lines.setdefault(graph.references(run).name, {}).setdefault(source, {"Source": source})[run] = output
    tables = {corpus: samples.table(dict(enumerate(texts.values(), 1))) for corpus, texts in lines.items()}
    return samples.Examples(tables, drawn, from_corpus=False)


def publish(suite: str, destination: Path) -> None:
    graph = Graph(with_supplies(load_suite(suite)))
    if destination.resolve().is_relative_to(graph.root.resolve()):
        raise InputError(f"{destination} is the workflow's own folder. Name another.")
    copy, here = moved(graph, destination), Results(graph)
    copy_figures(here, copy)
    for run in samples.runs(here):
        write_examples(graph, copy, run)
    results = Results(copy)
    report = build.files(results, read_examples(results))
    report = {name: content for name, content in report.items() if not name.startswith("curves/")}  # Those are DVC's.
    report_folder.write(destination / "report", report_folder.fingerprint(copy), report)
    write_json(destination / "metrics.json", summary.all_metrics(copy))
    print(f"{destination} has {len(results.finished)} of {len(graph.runs)} runs; {len(here.finished)} are from here.")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("suite")
    parser.add_argument("destination", nargs="?", type=Path)
    arguments = parser.parse_args()
    with plain_errors():
        publish(arguments.suite, arguments.destination or Path("results/published") / arguments.suite)
