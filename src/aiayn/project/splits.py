"""Splits the user's text into the training, dev and test files of a project."""

import random
import sys
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import TypeVar

from rich.console import Console
from rich.progress import BarColumn, Progress, TimeElapsedColumn

from aiayn import progress
from aiayn.data import held_out, moses
from aiayn.data.missing import why_missing
from aiayn.data.parallel import Pair
from aiayn.data.prepare import Languages, side_files
from aiayn.data.user_text import SentencePairs
from aiayn.errors import InputError
from aiayn.project import checks
from aiayn.project.alignment import Lengths

_T = TypeVar("_T")
_FEWEST = 20  # A corpus needs at least this many pairs for a dev or test set to be held out.
_SAMPLE = 2000  # This many pairs are sampled to detect whether the text is already tokenized.
_BLANK = "with a blank side"
_REPEATS = "sharing a sentence with dev or test"


def _listing(counts: Counter[str]) -> str:
    return ", ".join(f"{number:,} {reason}" for reason, number in counts.items() if number) or "none"


def _with_a_bar(items: Iterable[_T], description: str, total: int | None) -> Iterator[_T]:
    columns = ("{task.description}", BarColumn(), "{task.completed:,.0f} pairs", TimeElapsedColumn())
    with Progress(*columns, console=Console(stderr=True), transient=True, disable=not sys.stderr.isatty()) as bar:
        yield from bar.track(items, total, description=description)


@dataclass
class Corpus:
    """The training pairs that have text on both sides, stored in a temporary file.

    With that file, a slow format is parsed only once, and the corpus need not be held in memory.
    """

    name: str
    path: Path
    size: int = 0
    left_out: Counter[str] = field(default_factory=Counter)  # The other rows, counted by reason.
    sample: list[Pair] = field(default_factory=list)
    first: Pair = ("", "")

    def pairs(self, description: str) -> Iterator[Pair]:
        with self.path.open(encoding="utf-8", newline="\n") as file:
            for line in _with_a_bar(file, description, self.size):
                source, target = line[:-1].split("\t")  # Normalized text has no tab.
                yield source, target


def read_corpus(text: SentencePairs, path: Path, force: bool) -> Corpus:
    corpus, lengths, generator = Corpus(text.name, path), Lengths(), random.Random(0)
    with path.open("w", encoding="utf-8", newline="\n") as file:
        for number, pair in _with_a_bar(text.read(), "Reading", None):
            source, target = pair
            if reason := why_missing(pair):
                corpus.left_out[reason] += 1
                continue
            if source or target:
                lengths.add(number, pair)
            if not (source and target):
                corpus.left_out[_BLANK] += bool(source or target)
                continue
            file.write(f"{source}\t{target}\n")
            corpus.size += 1
            if corpus.size == 1:
                corpus.first = pair
            if corpus.size <= _SAMPLE:
                corpus.sample.append(pair)
            elif (place := int(generator.random() * corpus.size)) < _SAMPLE:  # Reservoir sampling.
                corpus.sample[place] = pair
    checks.check_alignment(text, lengths, force)
    return corpus


def read_given(text: SentencePairs, force: bool) -> list[Pair]:
    """Read and check a dev or test set that the user gave. A pair with one blank side is kept."""
    pairs, lengths, left_out = [], Lengths(), Counter[str]()
    for number, pair in text.read():
        for where, sentence in zip(text.where, pair, strict=True):
            moses.check_length(sentence, where(number))
        if reason := why_missing(pair):
            left_out[reason] += 1
        elif any(pair):
            pairs.append(pair)
            lengths.add(number, pair)
    if not any(map(all, pairs)):
        raise InputError(f"There is no sentence pair in {text.name}. Left out: {_listing(left_out)}.")
    if left_out:
        progress.say(f"{text.name}: left out: {_listing(left_out)}.")
    checks.check_alignment(text, lengths, force)
    return pairs


def _hold_out(corpus: Corpus, splits: list[str], taken: held_out.HeldOut, one_language: bool) -> dict[str, list[Pair]]:
    """Choose pairs from the corpus for each of `splits`, and add them to `taken`.

    Each split gets a fortieth of the corpus, but at most 2,000 pairs, and at least 100 or a tenth of the corpus,
    whichever is less.
    """
    if not splits:
        return {}
    chosen = []
    if corpus.size >= _FEWEST:
        size = min(2000, max(corpus.size // 40, min(100, corpus.size // 10)))
        chosen = held_out.choose(corpus.pairs("Holding out"), size * len(splits), taken, one_language)
    if len(chosen) < 2 * len(splits):
        found = "is 1 pair" if corpus.size == 1 else f"are {corpus.size:,} pairs"
        others = f", besides {_listing(corpus.left_out)}" if corpus.left_out.total() else ""
        raise InputError(
            f"There {found} in {corpus.name}{others}. To hold out {' and '.join(splits)} sets takes "
            f"{_FEWEST} or more, that differ from one another and from any given set. "
            "Each must be a sentence and its translation."
        )
    return {split: chosen[k :: len(splits)] for k, split in enumerate(splits)}


def _write(folder: Path, split: str, languages: Languages, pairs: Iterable[Pair]) -> None:
    paths = side_files(folder, split, languages)
    with paths[0].open("wb") as sources, paths[1].open("wb") as targets:
        for source, target in pairs:
            sources.write(source.encode() + b"\n")
            targets.write(target.encode() + b"\n")


@dataclass(frozen=True)
class Splits:
    sizes: dict[str, int]
    left_out: str  # A description of how many training pairs were left out, and why.
    characters: int  # The number of distinct characters in the training pairs.


def write_splits(corpus: Corpus, given: dict[str, list[Pair]], languages: Languages, folder: Path) -> Splits:
    """Write the training, dev and test files. A dev or test set that is not `given` is held out of the corpus."""
    taken = held_out.HeldOut(pair for pairs in given.values() for pair in pairs)
    missing = [split for split in ("dev", "test") if split not in given]
    held = _hold_out(corpus, missing, taken, one_language=languages[0].lower() == languages[1].lower())
    counts, characters = corpus.left_out.copy(), set[str]()

    def training_pairs() -> Iterator[Pair]:
        for pair in corpus.pairs("Writing"):
            if pair in taken:
                counts[_REPEATS] += 1
            else:
                characters.update(*pair)
                yield pair

    _write(folder, "train", languages, training_pairs())
    kept = corpus.size - counts[_REPEATS]
    counts[_REPEATS] -= sum(map(len, held.values()))
    left_out = _listing(counts)
    if not kept:
        raise InputError(f"No training pairs are left of {corpus.name}. Left out: {left_out}.")
    sets = given | held
    for split, pairs in sets.items():
        _write(folder, split, languages, pairs)
    return Splits({"train": kept} | {split: len(pairs) for split, pairs in sets.items()}, left_out, len(characters))
