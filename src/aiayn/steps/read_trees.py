"""Read a treebank, and write each tree as a sequence (section 6.3)."""

from collections import Counter
from pathlib import Path

from aiayn import progress
from aiayn.data.lines import write_lines
from aiayn.data.trees import treebank
from aiayn.errors import InputError
from aiayn.files import write_json
from aiayn.steps.common import COUNTS, SCORED, Job, say_counts


def run(
    job: Job, train: list[Path], dev: list[Path], test: list[Path], generated: Path | None, gold: Path | None
) -> None:
    files = {"train": train} if gold else {"train": train, "dev": dev, "test": test}
    if generated:
        files = {split: [generated / f"{split}.tree"] for split in files}
    counts, drops = {split: Counter(kept=0) for split in files}, job.settings.reading.drop_held_out
    # The training split is read last, so that it can be checked against the dev and test sets.
    for split in sorted(files, key=lambda split: split == "train"):
        trees = treebank.read_files(files[split])
        if split == "train" and (gold or drops):
            trees = treebank.without_held_out(trees, gold.parent if gold else job.folder, counts[split])
        counts[split]["kept"] = treebank.write_split(job.folder, split, trees)
    if drops and not counts["train"]["kept"]:
        raise InputError(f"Every training tree, as in {train[0]}, has the sentence of a dev or test tree.")
    write_json(job.folder / COUNTS, counts)
    say_counts(job, "trees", counts, job.settings.published)
    if gold:
        return
    for split in SCORED:
        write_lines(job.folder / f"{split}.trees", map(str, treebank.read_split(job.folder, split)))
    # A published split keeps its repeats, so that scores on it stay comparable with other people's.
    repeated = treebank.count_trained_on(job.folder, SCORED)
    if any(repeated.values()):
        listing = " and ".join(f"{repeated[split]:,} of {counts[split]['kept']:,} {split} trees" for split in SCORED)
        progress.say(f"{job.folder}: {listing} have the words of a training tree. The split is kept whole.")
