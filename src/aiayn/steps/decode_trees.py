"""Parse the dev and test sets, with and without the constraint to well-formed trees (section 6.3)."""

from pathlib import Path

from aiayn.data.lines import write_lines
from aiayn.models import stored_search
from aiayn.steps.common import SCORED, SEARCHES, Job, Notes, open_model, write_n_best


def run(job: Job, model: Path, trees: Path, search: Path) -> Notes:
    parser = open_model(job, model)
    for split in SCORED:
        path = trees.with_name(f"{split}.words")
        sentences = [parser.read(line, f"{path}, line {n}") for n, line in enumerate(job.first_lines(path), 1)]
        for kind in SEARCHES:
            found = parser.answer(sentences, job.settings.search, kind == "free", None)
            # This folder has symbols alone, and none of the words, since a treebank's text may be licensed.
            found = [[each._replace(text=" ".join(each.pieces)) for each in best] for best in found]
            write_lines(job.folder / f"{split}.{kind}.symbols", (best[0].text for best in found))
            write_n_best(job, f"{split}.{kind}", found)
    stored_search.save(search.parent, job.settings.search)
    return Notes(other_files=(search,))
