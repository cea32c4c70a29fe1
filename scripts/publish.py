"""Adds a suite's finished results to results/published/SUITE, and builds the report there from those files alone.

    python scripts/publish.py SUITE [DESTINATION] [--translations] [--model RUN]

Run it in the folder that holds the results. No corpus text is copied, and no weights but those that --model names. Runs
that were published earlier stay as long as their settings are unchanged, so a suite can be run in parts.
"""

import argparse
import json
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from half_precision import with_half_model

from aiayn.config.load import load_suite
from aiayn.config.settings import DataSettings, ModelSettings, SearchSettings, TrainSettings
from aiayn.config.suite import Suite
from aiayn.data import moses
from aiayn.errors import InputError, plain_errors
from aiayn.files import SCRATCH, check_format, copy_atomically, read_json, write_atomically, write_json
from aiayn.inference import attention_maps
from aiayn.inference.word_attention import KINDS, WordAttention
from aiayn.pipeline.command import open_results
from aiayn.pipeline.outcomes import Outcomes
from aiayn.report import build, samples
from aiayn.report import folder as report_folder
from aiayn.results import metrics_file, published, reading
from aiayn.results.facts import Model
from aiayn.results.frame import LAST, Results

EXAMPLES, METRICS = "examples.json", "metrics.json"
SECTIONS = {"data": DataSettings(), "model": ModelSettings(), "train": TrainSettings(), "search": SearchSettings()}
DEFAULTS = {f"{name}.{key}": value for name, section in SECTIONS.items() for key, value in section}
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


def sentences(suite: Suite, run: str) -> list[str]:
    """A parser reads tokens, and so does a translator whose corpus came tokenized."""
    settings = suite.runs[run]
    if settings.task == "translate" and (settings.lowercase_and_tokenize or suite.tokenizer_of(settings) != "none"):
        return TO_TRANSLATE
    return [moses.tokenize(line, "en") for line in (TO_PARSE if settings.task == "parse" else TO_TRANSLATE)]


def examples_of(outcomes: Outcomes, run: str) -> dict[str, Any]:
    """The run's sample outputs and attention weights. The next machine will not have its model."""
    suite, model = outcomes.layout.suite, outcomes.layout.evaluations[run].model.folder
    sources = sentences(suite, run)
    command = [sys.executable, "-m", "aiayn", suite.runs[run].task, str(model)]  # A task's command has its name.
    done = subprocess.run(command, input="\n".join(sources), stdout=subprocess.PIPE, encoding="utf-8", check=True)
    examples: dict[str, Any] = {"outputs": dict(zip(sources, done.stdout.splitlines(), strict=True))}
    if samples.has_self_attention(suite, run):
        maps = attention_maps.of_sentence(model, sources[0])._asdict()
        examples["attention"] = maps | {kind: maps[kind].astype(float).round(3).tolist() for kind in KINDS}
    return examples


def stored_examples(folder: Path) -> dict[str, Any]:
    """By run."""
    if not (folder / EXAMPLES).exists():
        return {}
    stored = read_json(folder / EXAMPLES)
    check_format(folder / EXAMPLES, stored["format"], 1)
    return dict(stored["runs"])


def for_the_report(suite: Suite, by_run: dict[str, Any]) -> samples.Examples:
    texts: dict[str, dict[str, dict[str, str]]] = {}  # By corpus, source and origin.
    for run, examples in by_run.items():
        corpus = suite.runs[run].corpus
        corpus = corpus if corpus in suite.corpora else suite.treebanks[corpus].adds_to or corpus
        for source, output in examples["outputs"].items():
            texts.setdefault(corpus, {}).setdefault(source, {"Source": source})[run] = output
    lines = [
        samples.Sample(corpus, number, origin, text)
        for corpus, sources in texts.items()
        for number, versions in enumerate(sources.values(), 1)
        for origin, text in versions.items()
    ]
    for run, examples in by_run.items():
        if maps := examples.get("attention"):
            attention = WordAttention(**maps | {kind: np.array(maps[kind], np.float32) for kind in KINDS})
            return samples.Examples(lines, attention, run, from_corpus=False)
    return samples.Examples(lines, None, "", from_corpus=False)


def has_same_settings(before: Model, now: Model) -> bool:
    """A setting that was added since then had its default."""
    return before.corpus == now.corpus and all(
        before.settings.get(key, DEFAULTS[key]) == value for key, value in now.settings.items()
    )


def added_to(folder: Path, here: Results) -> Results:
    """The results from here, and the published ones of what is not finished here, unless their settings have changed.

    So a suite can be run in parts, on several machines.
    """
    if not (folder / published.FACTS).exists():
        return here
    (before, scores, curves), facts, suite = published.read(folder), here.facts.model_copy(deep=True), here.suite

    def is_current(name: str) -> bool:
        run = suite.runs[name.partition("/")[0]]
        others = [*run.takes_model_from, *filter(None, [run.parent_run])]
        return has_same_settings(before.models[name], facts.models[name]) and all(map(is_current, others))

    taken = set()
    for name, model in before.models.items():
        if model.training and name in facts.models and not facts.models[name].training:
            if is_current(name):
                taken.add(name)
            else:
                facts.models[name].state = "stale: settings changed"
    facts.models |= {name: before.models[name] for name in taken}
    facts.data |= {name: data for name, data in before.data.items() if name in facts.data and not facts.data[name].kept}
    for target, settings in suite.studies.by_target().items():
        study = before.studies.get(target)
        if study and target not in facts.studies and study.settings == settings.model_dump(mode="json"):
            facts.studies[target] = study
    facts.studies = {target: facts.studies[target] for target in suite.studies.by_target() if target in facts.studies}

    published_sets = {(each.run, each.corpus, each.set): each for each in before.sets}
    for each in facts.sets:
        earlier = published_sets.get((each.run, each.corpus, each.set))
        if earlier and each.state != "done" and (each.run in taken or each.run not in suite.runs):
            each.state = earlier.state
            taken.add(each.run)
    is_apart = (scores.checkpoint == LAST) & (scores.run + "/last").isin(before.models)
    scores = scores[scores.run.mask(is_apart, scores.run + "/last").isin(taken)]
    scores = pd.concat([here.scores, scores]).drop_duplicates(["run", "checkpoint", "corpus", "set", "metric"])
    curves = pd.concat([here.curves, curves[curves.run.isin(taken)]])
    order = {run: place for place, run in enumerate(suite.runs)}
    scores, curves = (
        frame.sort_values("run", key=lambda runs: runs.map(order), kind="stable") for frame in (scores, curves)
    )
    return Results(suite, facts, scores, curves.astype({column: float for column in curves if column != "run"}))


def write(results: Results, examples: dict[str, Any], metrics: metrics_file.Metrics, folder: Path) -> None:
    """Of the examples and the metrics, those of the runs that are no longer current are dropped."""
    suite, scored = results.suite, results.scores.run.unique()
    examples = {run: examples[run] for run in results.finished if run in examples}
    published.write(results, folder)
    write_atomically(folder / EXAMPLES, json.dumps({"format": 1, "runs": examples}, separators=(",", ":")).encode())
    write_json(folder / METRICS, {run: metrics[run] for run in scored if run in metrics})
    report = build.files(Results(suite, *published.read(folder)), for_the_report(suite, examples))
    report_folder.write(folder / "report", "the published files", report)


def publish(outcomes: Outcomes, destination: Path, with_translations: bool) -> None:
    suite = outcomes.layout.suite
    results = added_to(destination, reading.read(outcomes))
    shown = [run for run in outcomes.finished if samples.is_shown(suite, run)]
    examples = stored_examples(destination) | {run: examples_of(outcomes, run) for run in shown}
    metrics = read_json(destination / METRICS) if (destination / METRICS).exists() else {}
    write(results, examples, metrics | metrics_file.contents(outcomes), destination)
    translators = [run for run in shown if suite.runs[run].task == "translate"]
    for run in translators if with_translations else ():
        for path in outcomes.layout.evaluations[run].text.folder.glob("[dt]e[vs]*"):
            (destination / "translations" / run).mkdir(parents=True, exist_ok=True)
            copy_atomically(path, destination / "translations" / run / path.name)
    print(
        f"{destination} has {len(results.finished)} of {len(suite.runs)} runs; {len(outcomes.finished)} are from here."
    )


def main(name: str, destination: Path, with_translations: bool, model_run: str | None) -> None:
    config = destination / "config.yaml"  # It says where the published runs departed from the shipped suite.
    outcomes = open_results(load_suite(name, config_files=[config] if config.exists() else []))
    runs = outcomes.layout.runs
    if destination.resolve().is_relative_to(outcomes.layout.root.resolve()):
        raise InputError(f"{destination} is the workflow's own folder. Name another.")
    if (destination / "runs").exists():
        raise InputError(f"{destination} was published by an earlier release, and stays as it is. Name another folder.")
    if not model_run and any(destination.glob("model*")):
        raise InputError(f"{destination} has a model. Name its run with --model, so that the scores stay its own.")
    if model_run and (model_run not in runs or runs[model_run].task != "translate"):
        raise InputError(f"--model: {name} has no translator {model_run}.")

    if model_run not in outcomes.finished:
        publish(outcomes, destination, with_translations)
        return
    SCRATCH.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=SCRATCH) as scratch:
        outcomes = with_half_model(outcomes, model_run, Path(scratch))
        publish(outcomes, destination, with_translations)
        shutil.copytree(outcomes.layout.evaluations[model_run].model.folder, destination / "model", dirs_exist_ok=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("suite")
    parser.add_argument("destination", nargs="?", type=Path)
    parser.add_argument("--translations", action="store_true", help="Copy these too, if the test set's licence allows.")
    parser.add_argument("--model", metavar="RUN", help="Add this run's model in half precision, and score with that.")
    arguments = parser.parse_args()
    with plain_errors():
        destination = arguments.destination or Path("results/published") / arguments.suite
        main(arguments.suite, destination, arguments.translations, arguments.model)
