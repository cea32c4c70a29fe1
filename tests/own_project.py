"""A project as `aiayn init` leaves it, with a model that trains in a second."""

import json
import shutil
from itertools import islice

import yaml
from helpers import aiayn

from aiayn.data.lines import write_lines
from aiayn.data.synthetic.grammar import sentence_pairs

RUN = "results/own/runs/base"
CHECKPOINTS = "results/own/kept/checkpoints"
SETTINGS = {
    "data": {"vocab_size": 600},
    "model": {"N": 1, "d_model": 32, "d_ff": 32, "h": 2, "d_k": 16, "d_v": 16},
    "train": dict(batch_tokens=256, steps=50, warmup_steps=20, lr_scale=0.5, checkpoint_every=5, average_last=2),
    "search": {"beam": 2, "max_extra_length": 5},
    "machine": {"threads": 1},
}


def create(parent):
    pairs = list(islice(sentence_pairs(1), 200))
    for language, lines in zip(("en", "de"), zip(*pairs, strict=True), strict=True):
        write_lines(parent / f"corpus.{language}", lines)
    aiayn("init", "project", "corpus.en", "corpus.de", cwd=parent)
    configure(parent / "project", **SETTINGS)
    return parent / "project"


def configure(folder, **sections):
    config = yaml.safe_load((folder / "config.yaml").read_text())
    for section, values in sections.items():
        config["suites"]["own"].setdefault(section, {}).update(values)
    (folder / "config.yaml").write_text(yaml.safe_dump(config))


def reproduce(folder, *settings, flags=(), **options):
    return aiayn("reproduce", "own", *flags, *(["--config", *settings] if settings else []), cwd=folder, **options)


def weights(folder):
    return (folder / RUN / "model/model.safetensors").read_bytes()


def metrics(folder):
    return json.loads((folder / "results/own/metrics.json").read_text())


def fresh_copy(folder, destination):
    """The config and the text, without any result."""
    return shutil.copytree(folder, destination, ignore=shutil.ignore_patterns("results", ".snakemake"))


def kill(folder, step, file, after=0):
    """Have the step's next jobs killed as they write this file. See job_server.py."""
    (folder / "kill.json").write_text(json.dumps({"step": step, "file": file, "after": after}))


def change_first_line(path, line):
    path.write_text(f"{line}\n" + path.read_text().partition("\n")[2])


def contents(folder):
    """Each file's bytes and date."""
    return {path: (path.read_bytes(), path.stat().st_mtime_ns) for path in folder.rglob("*") if path.is_file()}
