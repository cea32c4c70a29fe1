"""Finds the best learning rate of each run by the same search, and records the trials.

    python scripts/tune.py SUITE TRIALS.csv RUN [RUN ...] [--configfile FILE]

A trial is the whole training, with seed 1, and is judged by its last dev perplexity. The first three have the run's
rate, half of it and twice it. While the best rate is the lowest or the highest so far, the next one beyond it is tried.
The trials stay in kept/, so a stopped search goes on where it was.
"""

import argparse
import json
import math
import subprocess
import sys
from pathlib import Path

import pandas as pd

from aiayn.config.load import load_suite
from aiayn.config.suite import Run, Suite
from aiayn.errors import InputError, plain_errors
from aiayn.files import read_json
from aiayn.models import architectures
from aiayn.pipeline import job_files
from aiayn.pipeline.store import SUMMARY
from aiayn.training.checkpoints import DIVERGED

Trial = tuple[str, float]  # A run and its lr_scale.


def peak_rate(run: Run, lr_scale: float) -> float:
    warmup = run.train.warmup_steps
    return lr_scale * architectures.build(run.model, vocab_size=1).learning_rate(warmup, warmup)


def perplexity_in(folder: Path) -> float:
    """A training that diverged has the worst perplexity there is."""
    if (folder / SUMMARY).exists():
        return float(read_json(folder / SUMMARY)["dev_perplexity"])
    log = job_files.log_path(folder)
    if log.exists() and DIVERGED in log.read_text("utf-8"):
        return math.inf
    raise InputError(f"{folder} is not trained. Repeat the command to resume.")


def train(suite: Suite, trials: list[Trial], config_files: list[Path]) -> dict[Trial, float]:
    """Each trial is a variant of its run. They go into one command, so that Snakemake can train them side by side."""
    names = {(run, lr_scale): f"{run}-rate-{lr_scale:g}".replace(".", "_") for run, lr_scale in trials}
    command = [sys.executable, "-m", "aiayn", "reproduce", suite.name, *names.values(), "--until", "train", "-k"]
    command += ["--configfile", *map(str, config_files)] if config_files else []
    command += ["--config", "machine.threads=1"]
    for (run, lr_scale), name in names.items():
        variant = {"like": run, "seeds": 1, "train": {"lr_scale": lr_scale, "seed": 1}}
        command.append(f"suites.{suite.name}.runs.{name}={json.dumps(variant)}")
    subprocess.run(command, check=False)
    runs = Path("results", suite.name, "runs")
    return {trial: perplexity_in(runs / name / "training") for trial, name in names.items()}


def rates_to_try(start: float, tried: dict[float, float]) -> list[float]:
    """Nothing, once the best rate has a worse one on each side. `tried` has each rate's perplexity."""
    best = min(sorted(tried), key=lambda rate: tried[rate], default=start)
    return [rate for rate in (best / 2, best, best * 2) if rate not in tried]


def tune(suite: Suite, names: list[str], config_files: list[Path], record: Path) -> None:
    tried: dict[str, dict[float, float]] = {name: {} for name in names}
    while trials := [
        (name, rate) for name in names for rate in rates_to_try(suite.runs[name].train.lr_scale, tried[name])
    ]:
        for (name, rate), perplexity in train(suite, trials, config_files).items():
            tried[name][rate] = perplexity
    rows = [
        {"run": name, "lr_scale": rate, "peak_rate": peak_rate(suite.runs[name], rate), "dev_perplexity": perplexity}
        for name in names
        for rate, perplexity in sorted(tried[name].items())
    ]
    pd.DataFrame(rows).round(5).to_csv(record, index=False, lineterminator="\n")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("suite")
    parser.add_argument("trials", type=Path)
    parser.add_argument("runs", nargs="+")
    parser.add_argument("--configfile", type=Path, action="append", default=[])
    arguments = parser.parse_args()
    with plain_errors():
        suite = load_suite(arguments.suite, config_files=arguments.configfile)
        if unknown := [name for name in arguments.runs if name not in suite.runs]:
            raise InputError(f"{suite.name} has no run {unknown[0]}.")
        tune(suite, arguments.runs, arguments.configfile, arguments.trials)
