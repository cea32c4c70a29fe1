"""Gives each architecture of the `small` suite the same search of learning rate and dropout, and records the trials.

    python scripts/tune.py TRIALS.csv RUN [RUN ...]

A trial is the whole run, on one thread. The first two have dropout 0.1, with en-de-base's peak learning rate and with
twice that. The third has the better of those rates, and dropout 0.2. Trials are judged by dev sacreBLEU alone.

Every trial's model stays in kept/, so once the best settings are in config.yaml, the run needs no further training.
"""

import argparse
import subprocess
import sys
from pathlib import Path
from typing import Any

import pandas as pd

from aiayn.config.load import load_suite
from aiayn.config.suite import Run
from aiayn.files import read_json
from aiayn.models import architectures

SUITE = "small"


def peak_rate(run: Run, lr_scale: float) -> float:
    warmup = run.train.warmup_steps
    return lr_scale * architectures.build(run.model, vocab_size=1).learning_rate(warmup, warmup)


def trial(name: str, run: Run, lr_scale: float, dropout: float) -> dict[str, Any]:
    settings = [f"train.lr_scale={lr_scale}", f"model.dropout={dropout}", "machine.threads=1"]
    subprocess.run([sys.executable, "-m", "aiayn", "reproduce", SUITE, name, "--config", *settings], check=True)
    dev = read_json(Path("results", SUITE, "metrics.json"))[name]["dev"]
    tried = {"run": name, "lr_scale": lr_scale, "peak_rate": round(peak_rate(run, lr_scale), 4), "dropout": dropout}
    return tried | {"dev_perplexity": dev["perplexity"], "dev_sacrebleu": dev["sacrebleu"]}


def tune(name: str) -> list[dict[str, Any]]:
    runs = load_suite(SUITE).runs
    run, base = runs[name], runs["en-de-base"]
    as_base = peak_rate(base, base.train.lr_scale) / peak_rate(run, 1.0)
    trials = [trial(name, run, round(times * as_base, 2), 0.1) for times in (1, 2)]
    better = max(trials, key=lambda found: found["dev_sacrebleu"])
    return [*trials, trial(name, run, better["lr_scale"], 0.2)]


def record(path: Path, name: str, trials: list[dict[str, Any]]) -> None:
    """Replace this run's rows, and keep those of the others."""
    earlier = pd.read_csv(path).to_dict("records") if path.exists() else []
    rows = [row for row in earlier if row["run"] != name] + trials
    pd.DataFrame(rows).sort_values("run", kind="stable").to_csv(path, index=False, lineterminator="\n")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("trials", type=Path)
    parser.add_argument("runs", nargs="+")
    arguments = parser.parse_args()
    for name in arguments.runs:
        record(arguments.trials, name, tune(name))
