"""Compares aiayn's training speed with that of other toolkits (the peers), on the same data, model sizes and CPU cores.

    python benchmarks/peers.py FOLDER [--mirror DIR] [--only base tiny lstm convs2s] [--rounds 5]

FOLDER receives Multi30k, a virtual environment for the peers, their logs, and figures.json. Each peer is first timed
alone with each of its candidate settings. Then all toolkits are timed in alternation, each in its own process and with
its best settings, so that a drift in the machine's speed affects all of them equally. Each toolkit counts the target
tokens that it processes, without padding.
"""

import argparse
import json
import os
import signal
import statistics
import subprocess
import sys
import sysconfig
from contextlib import ExitStack
from pathlib import Path
from unittest import mock

import numpy as np

from aiayn.data.encoded import open_pairs
from aiayn.devices import cpu, hardware

HERE = Path(__file__).resolve().parent
VOCAB = 8000
UPDATES_IN_A_TURN = {"base": 2, "tiny": 10, "lstm": 10, "convs2s": 10}
TASKS = list(UPDATES_IN_A_TURN)
CORES = os.process_cpu_count() if hasattr(os, "process_cpu_count") else len(os.sched_getaffinity(0))
FLOATS = ["bf16", "fp32"] if hardware.choose("cpu", "auto").bf16 else ["fp32"]

# For each toolkit: its function in contenders.py, and the settings to try. `parts` is the number of forward passes in
# one update.
TRAINING = {
    "aiayn": ("aiayn", [{}]),
    "eole": (
        "eole",
        [{"dtype": dtype, "amp": True, "parts": parts} for dtype in FLOATS for parts in (1, 2)]
        + [{"dtype": "bf16", "amp": False, "parts": parts} for parts in (1, 2) if "bf16" in FLOATS],
    ),
    "Sockeye": ("sockeye", [{"parts": 1}, {"parts": 2}]),
    "nn.Transformer": ("stock", [{"precision": precision} for precision in FLOATS]),
}


def install_peers(folder: Path) -> Path:
    """Install the peers in a separate environment that shares our torch.

    Their own pins would install another version.
    """
    python = folder / "peers/bin/python"
    if not (folder / "peers/installed").exists():
        subprocess.run([sys.executable, "-m", "venv", folder / "peers"], check=True)
        [packages] = folder.glob("peers/lib/*/site-packages")
        (packages / "ours.pth").write_text(f"import site; site.addsitedir({sysconfig.get_path('purelib')!r})\n")
        subprocess.run([python, "-m", "pip", "install", "-q", "--no-deps", "-r", HERE / "peers.txt"], check=True)
        (folder / "peers/installed").touch()
    return python


def prepare_data(folder: Path, mirror: Path | None, vocab: int = VOCAB) -> None:
    """Multi30k as the workflow encodes it. The peers read the same ids, spelled as words."""
    (folder / "config.yaml").write_text(f"data: {{vocab_size: {vocab}}}\n")
    command = [sys.executable, "-m", "aiayn", "reproduce", "small", "en-de-base", "--until", "encode", "--quiet", "all"]
    subprocess.run(command + (["--mirror", str(mirror.resolve())] if mirror else []), cwd=folder, check=True)
    for split in ("train", "dev"):
        pairs = open_pairs(folder / "results/small/data/multi30k-en-de/encoded", split)
        for name, side in zip(("source", "target"), pairs, strict=True):
            lines = [" ".join(f"p{n}" for n in ids[:-1]) + "\n" for ids in np.split(side.ids, side.starts[1:])]
            (folder / f"{split}.{name}").write_text("".join(lines))


class Contender:
    """One toolkit's process. It is suspended except while it is being timed."""

    def __init__(self, python: Path, folder: Path, function: str, arguments: dict) -> None:
        self.log = folder / f"{function}.log"
        with self.log.open("w") as log, mock.patch.dict(os.environ):
            if function == "aiayn":
                cpu.configure_torch()  # As aiayn's commands do.
            self.process = subprocess.Popen(
                [python, HERE / "contenders.py", function, json.dumps(arguments)],
                cwd=folder,
                env=os.environ | {"CUDA_VISIBLE_DEVICES": "", "OMP_NUM_THREADS": str(CORES)},
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=log,
                text=True,
            )
        self._report()
        self.turn(1)  # Warm up with two updates in all, since Adam allocates its moments at the end of the first.

    def _report(self) -> dict:
        if not (line := self.process.stdout.readline()):
            sys.exit(f"A contender failed: see {self.log}")
        return json.loads(line)

    def turn(self, pieces: int) -> float:
        self.process.send_signal(signal.SIGCONT)
        reports = []
        for _ in range(pieces):
            print(file=self.process.stdin, flush=True)
            reports.append(self._report())
        # Otherwise its idle threads may use the CPU while the others are timed.
        self.process.send_signal(signal.SIGSTOP)
        self.peak_gib = reports[-1]["peak_gib"]
        return sum(report["work"] for report in reports) / sum(report["seconds"] for report in reports)

    def __enter__(self) -> "Contender":
        return self

    def __exit__(self, *_: object) -> None:
        self.process.kill()
        self.process.wait()


def race(python: Path, folder: Path, field: dict, shared: dict, pieces: int, rounds: int) -> dict:
    figures = {}
    for name, (function, tried) in field.items():
        trials = []
        for settings in tried if len(tried) > 1 else []:
            with Contender(python, folder, function, shared | settings) as contender:
                trials.append(settings | {"rate": contender.turn(pieces), "peak_gib": contender.peak_gib})
            print(f"  trying {name}: {trials[-1]}", file=sys.stderr)
        best = max(range(len(trials)), key=lambda n: trials[n]["rate"], default=0)
        figures[name] = {"settings": tried[best], "trials": trials, "rates": []}
    with ExitStack() as stack:
        contenders = {
            name: stack.enter_context(Contender(python, folder, field[name][0], shared | entry["settings"]))
            for name, entry in figures.items()
        }
        for _ in range(rounds):
            for name, contender in contenders.items():
                figures[name]["rates"].append(contender.turn(pieces))
                figures[name]["peak_gib"] = contender.peak_gib
    return figures


def spread(values: list[float], digits: int) -> str:
    return "{:,.{d}f} ({:,.{d}f} to {:,.{d}f})".format(statistics.median(values), min(values), max(values), d=digits)


def show(title: str, figures: dict, baseline: str, digits: int) -> None:
    """Print a table of speeds. Each ratio to the baseline is computed within one round."""
    print(f"\n| {title} | Median (range) | Times {baseline} | Peak GiB | Settings |\n|---|--:|--:|--:|---|")
    for name, entry in figures.items():
        ratios = [ours / theirs for ours, theirs in zip(entry["rates"], figures[baseline]["rates"], strict=True)]
        settings = ", ".join(f"{key} {value}" for key, value in entry["settings"].items())
        cells = name, spread(entry["rates"], digits), spread(ratios, 2), f"{entry['peak_gib']:.2f}", settings
        print(f"| {' | '.join(cells)} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--mirror", type=Path)
    parser.add_argument("--only", nargs="+", choices=TASKS, default=TASKS)
    parser.add_argument("--rounds", type=int, default=5)
    options = parser.parse_args()
    folder = options.folder.resolve()
    folder.mkdir(parents=True, exist_ok=True)
    python, results = install_peers(folder), {"machine": hardware.choose("cpu", "auto").record()}
    print(results["machine"])
    prepare_data(folder, options.mirror)
    for task in options.only:
        shared = {"model": task, "vocab": VOCAB, "tokens": 4096}
        # Of the peers, only eole has an LSTM and a ConvS2S.
        field = TRAINING if task in ("base", "tiny") else {name: TRAINING[name] for name in ("aiayn", "eole")}
        figures = results[task] = race(python, folder, field, shared, UPDATES_IN_A_TURN[task], options.rounds)
        fastest = max(figures.keys() - {"aiayn"}, key=lambda name: statistics.median(figures[name]["rates"]))
        show(f"Target tokens a second, {task}", figures, fastest, 0)
        (folder / "figures.json").write_text(json.dumps(results, indent=2) + "\n")


if __name__ == "__main__":
    main()
