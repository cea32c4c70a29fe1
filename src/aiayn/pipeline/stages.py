"""What each rule does to fill its folder. Each imports what it needs, so that a data job never loads torch."""

import json
import math
import os
import shutil
import sys
from collections import Counter
from dataclasses import dataclass
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any, Self

from aiayn.errors import InputError
from aiayn.files import write_atomically, write_json
from aiayn.pipeline import stamps
from aiayn.pipeline.graph import RULES
from aiayn.settings import DataSettings, MachineSettings, ModelSettings, SearchSettings, TrainSettings

PAUSE_AT = "_AIAYN_PAUSE_AT"  # In the environment: when, by the clock, training must save and end.
VOCABULARY = "vocabulary.model"
SCORED = ("dev", "test")
SENTENCES = "sentences.json"  # What each sentence adds to a score, for the report to resample.


@dataclass(frozen=True)
class Job:
    folder: Path
    inputs: dict[str, Path]
    settings: dict[str, Any]
    options: dict[str, Any]
    threads: int

    @classmethod
    def of(cls, order: dict[str, Any], threads: int) -> Self:
        inputs = {name: Path(folder) for name, folder in order["inputs"].items()}
        return cls(Path(order["folder"]), inputs, order["settings"], order["options"], threads)

    @property
    def languages(self) -> tuple[str, str]:
        source, target = self.settings["languages"]
        return source, target

    @property
    def parses(self) -> bool:
        return self.settings.get("task") == "parse"

    @property
    def tokens(self) -> list[Path]:
        """The folders of the tokenized corpus, in order."""
        return [folder for name, folder in self.inputs.items() if name.startswith("tokens-")]

    def say_counts(self, counts: dict[str, Counter[str]], published: dict[str, int]) -> None:
        unit = "trees" if self.parses else "pairs"
        listing = ", ".join(f"{number:,} {reason}" for reason, number in counts["train"].items())
        print(f"{self.folder}: training {unit}: {listing}", file=sys.stderr)
        for split, expected in published.items():
            if (found := counts.get(split, Counter()).total()) != expected:
                has = f"{split} has {found:,} {unit if self.parses else 'lines'}"
                print(f"Warning: {self.folder}: {has}, not the published {expected:,}.", file=sys.stderr)


def download(job: Job) -> None:
    from aiayn.catalog import Download
    from aiayn.data.download import fetch

    entry = Download(url=job.options["url"], bytes=job.options["bytes"], sha256=job.settings["sha256"])
    mirror = Path(job.options["mirror"]) if job.options["mirror"] else None
    part = job.folder.with_name(f"{job.folder.name}.{entry.sha256[:8]}.partial")  # Outlives the job's folder.
    fetch(job.options["name"], entry, mirror, job.folder / job.folder.name, part)


def generate(job: Job) -> None:
    from aiayn.data.grammar import sentence_pairs
    from aiayn.data.lines import write_lines

    pairs = sentence_pairs(job.settings["seed"], job.languages[1])
    for split in ("test", "dev", "train"):  # In this order, more training pairs leave the other two alone.
        sides = zip(*islice(pairs, job.settings[split]), strict=True)
        for language, lines in zip(job.languages, sides, strict=True):
            write_lines(job.folder / f"{split}.{language}", lines)


def clean(job: Job) -> None:
    from aiayn.data import prepare
    from aiayn.data.lines import Member, Text

    own = job.options.get("folder")  # A public corpus is trained on as it was published, overlaps and all.

    def text(part: dict[str, str], side: str) -> Text:
        name = part.get("archive", part[side])
        path = Path(own).expanduser() / name if own else job.inputs[name] / job.inputs[name].name
        return Member(path, part[side]) if "archive" in part else path

    raw: dict[str, list[tuple[Text, Text]]] = {
        split: [(text(part, "source"), text(part, "target")) for part in job.settings[split]]
        if split in job.settings
        else [prepare.side_files(job.inputs["raw"], split, job.languages)]
        for split in prepare.SPLITS
    }
    counts = prepare.clean(raw, job.languages, job.folder, job.settings.get("drop_unreadable", False), bool(own))
    job.say_counts(counts, job.options["lines"])


def tokenize(job: Job) -> None:
    from aiayn.data import prepare

    prepare.tokenize(job.inputs["clean"], job.languages, job.settings["shares"], job.folder, job.threads)


def learn_bpe(job: Job) -> None:
    from aiayn.data import bpe, prepare, symbols

    settings, count = DataSettings(**job.settings["data"]), sum(prepare.kept(part, "train") for part in job.tokens)
    pairs = partial(prepare.read_tokens, job.tokens, "train", job.languages)
    learned = symbols.learn(pairs, count, settings) if job.parses else bpe.learn(pairs(), count, settings)
    write_atomically(job.folder / VOCABULARY, learned)
    if (size := len(bpe.Vocabulary(job.folder / VOCABULARY))) < settings.vocab_size:
        print(f"The corpus has only {size:,} pieces to give, of the {settings.vocab_size:,} asked.", file=sys.stderr)


def encode(job: Job) -> None:
    from aiayn.data import bpe, prepare, symbols

    kind = symbols.TreeVocabulary if job.parses else bpe.Vocabulary
    vocabulary, settings = kind(job.inputs["vocabulary"] / VOCABULARY), DataSettings(**job.settings["data"])
    job.say_counts(prepare.encode(job.tokens, vocabulary, job.languages, settings, job.folder, job.threads), {})


def origin(inputs: dict[str, Path]) -> str:
    """Stands for all that a training starts from, apart from its settings."""
    return json.dumps([RULES["train"][1], *(stamps.digest(inputs[name]) for name in ("encoded", "vocabulary"))])


def train(job: Job) -> None:
    """One process's part. `ranks` starts several of these."""
    import torch

    import aiayn.train
    from aiayn.data.bpe import Vocabulary
    from aiayn.data.symbols import TreeVocabulary

    torch.set_num_threads(job.threads)
    vocabulary = job.inputs["vocabulary"] / VOCABULARY
    aiayn.train.train(
        run=job.folder.parent,
        data=job.inputs["encoded"],
        origin=origin(job.inputs),
        vocab_size=len(Vocabulary(vocabulary)),
        model=ModelSettings(**job.settings["model"]),
        settings=TrainSettings(**job.settings["train"]),
        machine=MachineSettings(**job.options),
        pause_at=float(os.environ.get(PAUSE_AT, math.inf)),
        trees=TreeVocabulary(vocabulary) if job.parses else None,
    )


def average(job: Job) -> None:
    from aiayn import checkpoint

    training = job.inputs["training"]
    run, names = training.parent, json.loads((training / "training.json").read_bytes())["checkpoints"]
    paths = [run / name for name in (names[-1:] if job.settings.get("last") else names)]
    for path in paths:
        if not path.exists():
            raise InputError(
                f"{path} is gone, so there is nothing to average. If DVC has the model, `dvc checkout --force {run}` "
                f"restores it. To train again, delete {run}."
            )
    for name in ("training.json", "log.csv"):  # The next experiment will overwrite the originals.
        shutil.copyfile(training / name, job.folder / name)
    vocabulary, settings = job.inputs["vocabulary"] / VOCABULARY, ModelSettings(**job.settings["model"])
    weights = checkpoint.average(paths)
    checkpoint.save_model(job.folder, weights, vocabulary, settings, job.languages, job.settings["corpus"])


def decode(job: Job) -> None:
    import torch

    from aiayn import hardware
    from aiayn.data.lines import read_lines, write_lines
    from aiayn.search import BATCH_TOKENS
    from aiayn.translate import Translator

    torch.set_num_threads(job.threads)
    hardware.keep_freed_memory()
    settings = SearchSettings(**job.settings["search"])
    translator = Translator(job.inputs["model"], MachineSettings(**job.options).device, settings.precision)
    for split in SCORED:
        path = job.inputs["tokens"] / f"{split}.{job.languages[0]}"
        lines = islice(read_lines(path), job.settings.get("lines"))
        sources = [translator._encode(line, f"{path}, line {n}") for n, line in enumerate(lines, 1)]
        outputs = translator._search(sources, settings, BATCH_TOKENS)
        write_lines(job.folder / f"{split}.{job.languages[1]}", map(translator._tokens, outputs))


def detokenize(job: Job) -> None:
    from aiayn.data import moses
    from aiayn.data.lines import read_lines, write_lines

    for split in SCORED:
        name = f"{split}.{job.languages[1]}"
        lines = read_lines(job.inputs["decoded"] / name)
        write_lines(job.folder / name, (moses.detokenize(line, job.languages[1]) for line in lines))


def _to_score(job: Job, split: str) -> tuple[list[str], list[str], str]:
    from aiayn.data.lines import read_lines

    name = f"{split}.{job.languages[1]}"
    outputs, references = (list(read_lines(job.inputs[role] / name)) for role in ("translations", "clean"))
    return outputs, references[: job.settings.get("lines")], job.languages[1]


def sentence_counts(job: Job) -> dict[str, Any]:
    from aiayn.metrics import bleu

    return {split: bleu.sentence_counts(*_to_score(job, split)) for split in SCORED}


def write_scores(job: Job, scores: dict[str, Any], counts: dict[str, Any]) -> None:
    write_json(job.folder / "scores.json", {"format": 1} | scores)
    write_atomically(job.folder / SENTENCES, json.dumps({"format": 1} | counts, separators=(",", ":")).encode())


def score(job: Job) -> None:
    from aiayn.metrics import bleu

    write_scores(job, {split: bleu.score(*_to_score(job, split)) for split in SCORED}, sentence_counts(job))
