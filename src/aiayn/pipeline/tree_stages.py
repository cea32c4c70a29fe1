"""What the rules do for a parser (section 6.3), where that differs from `stages`."""

import json
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Any

from aiayn.data import prepare, treebank
from aiayn.data.lines import blocks, read_lines, write_lines
from aiayn.data.trees import Tree, repair
from aiayn.errors import InputError
from aiayn.files import write_json
from aiayn.metrics import brackets
from aiayn.pipeline.stages import SCORED, Job, encode, learn_bpe, write_scores
from aiayn.settings import MachineSettings, SearchSettings

if TYPE_CHECKING:
    from aiayn.parse import Parser

SEARCHES = ("constrained", "free")


def _files(job: Job) -> dict[str, list[Path]]:
    if "raw" in job.inputs:
        return {split: [job.inputs["raw"] / f"{split}.tree"] for split in prepare.SPLITS}
    if downloads := job.settings.get("downloads"):
        return {split: [job.inputs[name] / Path(name).name for name in names] for split, names in downloads.items()}
    return {split: list(map(Path, paths)) for split, paths in job.options["files"].items()}


def read_trees(job: Job) -> None:
    counts: prepare.Counts = {}
    for split, paths in _files(job).items():
        trees, counts[split] = treebank.read_files(paths), Counter(kept=0)
        if "gold" in job.inputs:
            trees = treebank.without_held_out(trees, job.inputs["gold"], counts[split])
        counts[split]["kept"] = treebank.write_split(job.folder, split, trees)
    write_json(job.folder / "counts.json", counts)
    for split in counts.keys() & SCORED:
        write_lines(job.folder / f"{split}.trees", map(str, treebank.read_split(job.folder, split)))
    job.say_counts(counts, job.options["trees"])


def _parser(job: Job, role: str) -> tuple["Parser", SearchSettings]:
    import torch

    from aiayn.parse import Parser

    torch.set_num_threads(job.threads)
    settings = SearchSettings(**job.settings["search"])
    return Parser(job.inputs[role], MachineSettings(**job.options).device, settings.precision), settings


def agree_on_trees(job: Job) -> None:
    (first, settings), (second, _) = _parser(job, "model"), _parser(job, "second")
    counts = Counter(kept=0, disagreed=0)
    lines = (line for line, _ in prepare.read_tokens(job.tokens, "train", job.languages))
    raw = islice(lines, job.settings["sentences"])

    def sentences() -> Iterator[list[str]]:
        for line in treebank.candidates(
            raw, job.inputs["gold"], job.settings["share"], job.settings["max_words"], counts
        ):
            try:
                yield first.read(line, "")
            except InputError:
                counts["too_long"] += 1

    def agreed() -> Iterator[Tree]:
        for block in blocks(sentences(), 20_000):
            parses = (parser.symbols(block, settings, free=False) for parser in (first, second))
            for words, one, other in zip(block, *parses, strict=True):
                if one == other:
                    yield Tree(words, one)
                else:
                    counts["disagreed"] += 1

    counts["kept"] = treebank.write_split(job.folder, "train", agreed())
    write_json(job.folder / "counts.json", {"train": counts})
    job.say_counts({"train": counts}, {})


def add_trees(job: Job) -> None:
    """The vocabulary and the ids of the gold trees, which come first, and the machine-parsed ones together."""
    learn_bpe(job)
    encode(replace(job, inputs=job.inputs | {"vocabulary": job.folder}))
    parts = (Counter(json.loads((part / "counts.json").read_bytes())["train"]) for part in job.tokens[1:])
    write_json(job.folder / "added.json", {"kept": 0} | sum(parts, Counter[str]()))


def decode(job: Job) -> None:
    parser, settings = _parser(job, "model")
    for split in SCORED:
        path = job.inputs["trees"] / f"{split}.words"
        lines = islice(read_lines(path), job.settings.get("lines"))
        sentences = [parser.read(line, f"{path}, line {n}") for n, line in enumerate(lines, 1)]
        for search in SEARCHES:
            found = parser.symbols(sentences, settings, free=search == "free")
            write_lines(job.folder / f"{split}.{search}.symbols", map(" ".join, found))


def build_trees(job: Job) -> None:
    repaired: dict[str, int] = {}
    for split in SCORED:
        gold = list(islice(treebank.read_split(job.inputs["trees"], split), job.settings.get("lines")))
        for name in (f"{split}.{search}" for search in SEARCHES):
            found = [line.split() for line in read_lines(job.inputs["decoded"] / f"{name}.symbols")]
            trees = [repair(right.words, output) for right, output in zip(gold, found, strict=True)]
            repaired[name] = sum(tree.symbols != output for tree, output in zip(trees, found, strict=True))
            write_lines(job.folder / f"{name}.trees", map(str, trees))
            # EVALB finds punctuation by each file's own tags, and skips a sentence where the two differ.
            retagged = (tree.with_tags(right.tags) for tree, right in zip(trees, gold, strict=True))
            write_lines(job.folder / f"{name}.evalb", map(str, retagged))
        write_lines(job.folder / f"{split}.gold.evalb", map(str, gold))
    write_json(job.folder / "repaired.json", repaired)


def sentence_counts(job: Job) -> dict[str, Any]:
    built = job.inputs["built"]
    return {
        split: {
            search: brackets.sentence_counts(built / f"{split}.{search}.trees", built / f"{split}.gold.evalb")
            for search in SEARCHES
        }
        for split in SCORED
    }


def score(job: Job) -> None:
    built, encoded, counts = job.inputs["built"], job.inputs["encoded"], sentence_counts(job)
    repaired = json.loads((built / "repaired.json").read_bytes())
    scores: dict[str, Any] = {"training_trees": prepare.kept(encoded, "train")}
    if (encoded / "added.json").exists():
        scores["added"] = json.loads((encoded / "added.json").read_bytes())
    for split in SCORED:
        scores[split] = {
            search: brackets.score(counts[split][search]) | {"repaired": repaired[f"{split}.{search}"]}
            for search in SEARCHES
        }
    write_scores(job, scores, counts)
