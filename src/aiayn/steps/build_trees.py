"""Turn a parser's symbols into trees, repairing them if needed."""

from itertools import islice
from pathlib import Path

from aiayn.data.lines import read_lines, write_lines
from aiayn.data.trees import treebank
from aiayn.data.trees.tree import repair
from aiayn.files import write_json
from aiayn.steps.common import SCORED, SEARCHES, Job


def run(job: Job, decoded: Path, gold: Path) -> None:
    repaired: dict[str, int] = {}
    for split in SCORED:
        right = list(islice(treebank.read_split(gold.parent, split), job.settings.lines))
        for name in (f"{split}.{search}" for search in SEARCHES):
            found = [line.split() for line in read_lines(decoded / f"{name}.symbols")]
            trees = [repair(tree.words, output) for tree, output in zip(right, found, strict=True)]
            repaired[name] = sum(tree.symbols != output for tree, output in zip(trees, found, strict=True))
            write_lines(job.folder / f"{name}.trees", map(str, trees))
            # EVALB identifies punctuation by each file's own tags, and skips a sentence if the two files disagree. So
            # it gets a copy with the gold tags.
            retagged = (tree.with_tags(other.tags) for tree, other in zip(trees, right, strict=True))
            write_lines(job.folder / f"{name}.evalb", map(str, retagged))
        write_lines(job.folder / f"{split}.gold.evalb", map(str, right))
    write_json(job.folder / "repaired.json", repaired)
