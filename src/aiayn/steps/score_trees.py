"""Score a parser's trees by labelled bracket F1."""

from pathlib import Path
from typing import Any

from aiayn.files import read_json
from aiayn.metrics import brackets
from aiayn.steps.common import SCORED, SEARCHES, Job, write_scores


def run(job: Job, trees: Path, counts: Path) -> None:
    folder, repaired, sentences = trees.parent, read_json(trees.with_name("repaired.json")), {}
    scores: dict[str, Any] = {"training_trees": read_json(counts)["train"]["kept"]}
    if counts.with_name("added.json").exists():
        scores["added"] = read_json(counts.with_name("added.json"))
    for split in SCORED:
        gold = folder / f"{split}.gold.evalb"
        sentences[split] = {kind: brackets.sentence_counts(folder / f"{split}.{kind}.trees", gold) for kind in SEARCHES}
        scores[split] = {
            kind: brackets.score(sentences[split][kind]) | {"repaired": repaired[f"{split}.{kind}"]}
            for kind in SEARCHES
        }
    write_scores(job, scores, sentences)
