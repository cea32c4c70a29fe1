"""The steps of the check. Each returns its figures, and raises `Failed` if they show a fault."""

import csv
import re
import subprocess
import sys
import time
from collections.abc import Callable
from contextlib import chdir
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import torch

from aiayn.bench import decoding, training
from aiayn.bench.timing import MODELS
from aiayn.config.load import load_suite
from aiayn.config.settings import MachineSettings, TrainSettings
from aiayn.devices import hardware
from aiayn.devices.hardware import Hardware
from aiayn.files import PACKAGED, read_json
from aiayn.gpu_check import translator
from aiayn.pipeline.layout import Layout
from aiayn.pipeline.local_data import with_local_files
from aiayn.pipeline.store import LOG, SUMMARY
from aiayn.steps.common import SCORES
from aiayn.training import fast_paths
from aiayn.training.step import Trainer

Figures = dict[str, Any]
_PAPERS_UPDATES = {"base": 100_000, "big": 300_000}
_TRAINING_SECONDS = 450  # Training pauses after this long, so that each part of its step ends within ten minutes.
# The published score of an LSTM on this test set. en-vi-base passes it on a CPU, with a sixth of en-vi-big's size.
_LEAST_BLEU = 26.1


class Failed(Exception):
    def __init__(self, why: str, figures: Figures) -> None:
        super().__init__(why)
        self.figures = figures


class Paused(Exception):
    """The step has saved its state, and goes on when it is run again."""


@dataclass(frozen=True)
class Check:
    folder: Path
    machine: MachineSettings
    rehearse: bool  # Use tiny models and the demo's text.
    corpus: Path | None
    languages: tuple[str, str]
    mirror: Path | None
    config_files: tuple[Path, ...]

    def hardware(self) -> Hardware:
        return hardware.choose(self.machine.device, "auto")

    def sized(self, model: str) -> tuple[str, training.Shapes]:
        if self.rehearse:
            return "tiny", training.Shapes(vocab_size=300, batch_tokens=96, length=8, longest=17)
        return model, training.WMT14


def run_tests(check: Check) -> Figures:
    """The tests marked `gpu`. A rehearsal runs the CPU versions of two of them."""
    chosen = ["-k", "dropout or finds"] if check.rehearse else ["-m", "gpu", "-k", "not full_size"]
    command = [sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider", "tests/devices/test_devices.py", *chosen]
    done = subprocess.run(command, cwd=PACKAGED, stdout=subprocess.PIPE, text=True, check=False)
    print(done.stdout)
    outcome = done.stdout.strip().rpartition("\n")[2]
    figures = {kind: int(count) for count, kind in re.findall(r"(\d+) (passed|failed|skipped|error)", outcome)}
    if done.returncode or not figures.get("passed"):
        names = re.findall(r"^(?:FAILED|ERROR) (\S+)", done.stdout, re.MULTILINE)
        raise Failed(f"These tests failed: {', '.join(names)}." if names else "pytest ran no test.", figures)
    return figures


def compare_gradients(check: Check, model: str) -> Figures:
    """Every parameter's gradient on the path that training would take, against plain code's."""
    size, shapes = check.sized(model)
    trainer = Trainer(MODELS[size], shapes.vocab_size, TrainSettings(), check.hardware())
    candidates = fast_paths.candidates(trainer.model, trainer.hardware, check.machine)
    path, batch = (candidates or [fast_paths.PLAIN])[0], next(training.random_updates(shapes))
    expected = trainer.gradients(batch, fast_paths.PLAIN, like=path)
    name, error = fast_paths.largest_error(trainer.gradients(batch, path), expected)
    allowed = fast_paths.tolerance(trainer.hardware)
    figures = {"path": str(path), "largest_error": round(error, 5), "in_parameter": name, "error_allowed": allowed}
    if error > allowed:
        raise Failed("The gradients differ, so training will pass over this path.", figures)
    return figures


def time_training(check: Check, model: str, varlen: bool = True) -> Figures:
    """The speed at WMT14's shapes. With `varlen`, a stock nn.Transformer is timed beside it."""
    where, machine = check.hardware(), check.machine.model_copy(update={"varlen_attention": varlen})
    figures = training.bench_train(*check.sized(model), 3, where, where if varlen else None, machine)
    if not check.rehearse:
        seconds = _PAPERS_UPDATES[model] * figures["batch_tokens"] / figures["target_tokens_per_second"]
        figures["projected_minutes_for_the_papers_run"] = round(seconds / 60)
    if "not_used" in figures:
        raise Failed("A fast path could not be used.", figures)
    return figures


def time_decoding(check: Check) -> Figures:
    size, shapes = check.sized("base")
    sentences = 4 if check.rehearse else 3000
    where = hardware.choose_for_many_shapes(check.machine.device, "fp32")
    return decoding.bench_decode(size, shapes.vocab_size, sentences, shapes.length, 4, None, 3, where)


def _layout(check: Check) -> tuple[Layout, str]:
    """The layout of the suite in which the real training is, and the name of its run."""
    suite, run = ("demo", "en-de-base") if check.rehearse else ("medium", "en-vi-big")
    overrides: dict[str, Any] = {"machine": check.machine.changed()}
    if check.mirror:
        overrides["mirror"] = str(check.mirror)
    if check.rehearse:
        overrides["train"] = {"steps": 40, "warmup_steps": 20, "lr_scale": 0.2, "checkpoint_every": 10}
        overrides["search"] = {"max_extra_length": 0}
        overrides["corpora"] = {"demo-en-de": {"synthetic": {"train": 600, "dev": 12, "test": 12}}}
    if check.corpus:
        source, target = check.languages
        files = {
            split: [{"source": f"{split}.{source}", "target": f"{split}.{target}"}]
            for split in ("train", "dev", "test")
        }
        corpus = {"folder": str(check.corpus), "languages": {"source": source, "target": target}, **files}
        overrides["corpora"] = {"given": corpus}
        overrides["suites"] = {suite: {"runs": {run: {"corpus": "given"}}}}
    return Layout(with_local_files(load_suite(suite, overrides, check.config_files, as_shipped=True))), run


def train_and_score(check: Check) -> Figures:
    """Run the workflow's own steps, one after another, from raw text to BLEU."""
    pause_at = time.time() + _TRAINING_SECONDS
    with chdir(check.folder):
        layout, run = _layout(check)
        evaluation = layout.evaluations[run]
        if not translator.train_and_score(layout, run, torch.get_num_threads(), pause_at):
            raise Paused
        summary, scores = read_json(evaluation.model.folder / SUMMARY), read_json(evaluation.score.folder / SCORES)
        with (evaluation.model.folder / LOG).open(encoding="utf-8") as log:
            losses = [float(row["loss"]) for row in csv.DictReader(log)]

    figures = {
        "run": f"{layout.suite.name} {run}",
        "corpus": check.corpus.name if check.corpus else layout.runs[run].corpus,
        "path": summary["sittings"][-1].get("path", str(fast_paths.PLAIN)),
        **{key: summary[key] for key in ("step", "seconds", "dev_perplexity")},
        **{f"{split}_sacrebleu": round(scores[split]["sacrebleu"], 2) for split in ("dev", "test")},
    }
    if losses[-1] > 0.9 * losses[0]:
        raise Failed(f"The model did not learn: its loss went from {losses[0]} to {losses[-1]}.", figures)
    if not (check.corpus or check.rehearse) and figures["test_sacrebleu"] < _LEAST_BLEU:
        raise Failed(f"The score is below {_LEAST_BLEU}, which far smaller models reach on this test set.", figures)
    return figures


STEPS: dict[str, Callable[[Check], Figures]] = {
    "tests": run_tests,
    "gradients-base": partial(compare_gradients, model="base"),
    "gradients-big": partial(compare_gradients, model="big"),
    "speed-base": partial(time_training, model="base"),
    "speed-base-masked": partial(time_training, model="base", varlen=False),
    "speed-big": partial(time_training, model="big"),
    "decoding": time_decoding,
    "training": train_and_score,
}
