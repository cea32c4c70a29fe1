"""What a step is given and what it returns, and what several steps share."""

import json
import math
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from aiayn import progress
from aiayn.config.catalog import side_names
from aiayn.config.settings import SearchSettings
from aiayn.data.lines import read_lines, write_lines
from aiayn.files import read_json, write_atomically, write_json
from aiayn.pipeline.settings import Settings
from aiayn.pipeline.store import Identity

if TYPE_CHECKING:
    from aiayn.inference.loaded import Candidate

SCORED = ("dev", "test")
SEARCHES = ("constrained", "free")
VOCABULARY, COUNTS, GRID, STUDY = "vocabulary.model", "counts.json", "grid.json", "study.json"
CHARACTERS = "characters.json"  # Beside a vocabulary: the characters of the training sources. Moses tokens have none.
SCORES, SENTENCES = "scores.json", "sentences.json"  # The report resamples each sentence's counts for its intervals.


@dataclass(frozen=True)
class Job:
    folder: Path  # Where its files go.
    settings: Settings
    threads: int = 1
    # These three are for training.
    arguments: tuple[str, ...] = ()  # The step's command line, with which it starts further processes.
    pause_at: float = math.inf  # The Unix time at which it must save and exit.
    port: int | None = None  # On several nodes, the port on which the first one listens.

    def sides(self, folder: Path, split: str) -> tuple[Path, Path]:
        """A split's source file and target file."""
        source, target = side_names(self.settings.languages)
        return folder / f"{split}.{source}", folder / f"{split}.{target}"

    def first_lines(self, path: Path) -> list[str]:
        """All of a file's lines, unless this is a rehearsal."""
        return list(islice(read_lines(path), self.settings.lines))

    def references(self, path: Path) -> list[str]:
        """A file of references, in the form in which the model writes."""
        if not self.settings.lowercase_references:
            return self.first_lines(path)
        from aiayn.data.moses import lowercase_and_tokenize_once

        return [lowercase_and_tokenize_once(line, self.settings.languages[1]) for line in self.first_lines(path)]

    @property
    def is_tokenized(self) -> bool:
        """Whether translations are scored as they stand, since they are tokens already."""
        return self.settings.tokenizer == "none"


class Notes(NamedTuple):
    """What a step may add to its stamp."""

    stored: Identity | None = None
    revision: int | None = None  # The one that made a result which it took from the store.
    other_files: tuple[Path, ...] = ()  # What it wrote outside its folder.


def folder_of(path: Path) -> Path:
    """A rule may name a folder, or one of the files in it."""
    return path if path.is_dir() else path.parent


def say_counts(job: Job, unit: str, counts: dict[str, Counter[str]], published: Mapping[str, int] = {}) -> None:
    """Log the training counts, and show them if anything was dropped. Warn if a split's size is not as published."""
    listing = ", ".join(f"{number:,} {reason}" for reason, number in counts["train"].items())
    show = progress.say if counts["train"].total() > counts["train"]["kept"] else progress.log
    show(f"{job.folder}: training {unit}: {listing}")
    for split, expected in published.items():
        found = counts.get(split, Counter()).total()
        if found != expected:
            progress.say(f"Warning: {job.folder}: {split} has {found:,} {unit}, not the published {expected:,}.")


def open_model(job: Job, weights: Path) -> Any:
    """A Translator or a Parser. torch is imported here, so that the steps which have no model never load it."""
    import torch

    import aiayn
    from aiayn.devices import hardware

    torch.set_num_threads(job.threads)
    hardware.keep_freed_memory()
    return aiayn.load(weights.parent, device=job.settings.machine.device, precision=job.settings.search.precision)


def chosen_search(job: Job, grid: Path | None) -> SearchSettings:
    """The run's search, with the beam and alpha that its grid chose if it has one."""
    return job.settings.search.model_copy(update=read_json(grid / GRID)["chosen"] if grid else {})


def write_n_best(job: Job, name: str, found: list[list["Candidate"]]) -> None:
    from aiayn.inference.loaded import json_line

    if job.settings.search.n_best > 1:
        write_lines(job.folder / f"{name}.n-best.jsonl", (json_line(*line) for line in enumerate(found, 1)))


def write_scores(job: Job, scores: dict[str, Any], counts: dict[str, Any]) -> None:
    write_json(job.folder / SCORES, {"format": 1} | scores)
    write_atomically(job.folder / SENTENCES, json.dumps({"format": 1} | counts, separators=(",", ":")).encode())
