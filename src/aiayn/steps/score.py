"""Score the translations of the dev and test sets with every metric that applies."""

from itertools import chain
from pathlib import Path

from aiayn.data.held_out import count_seen
from aiayn.data.lines import read_lines
from aiayn.files import read_json
from aiayn.metrics import scoring
from aiayn.steps.common import SCORED, Job, write_scores


def overlap(job: Job, sources: Path, seen: list[Path]) -> dict[str, int | None]:
    """How many sources are in the training text of the corpora in `seen`. None if a parent's text is not at hand."""
    # A parent may have had other languages, or the same ones the other way round. So both sides are read.
    files = [path for folder in seen for path in folder.glob("train.*")]
    count = count_seen(job.first_lines(sources), chain.from_iterable(map(read_lines, files)))
    if job.settings.starts_from_a_folder() and not count:
        return {"in_training": None}
    return {"in_training": count} if seen else {}


def run(job: Job, translations: Path, references: Path, decoded: Path, seen: list[Path]) -> None:
    language, tokenized, scores, counts = job.settings.languages[1], job.is_tokenized, {}, {}
    for split in SCORED:
        outputs = read_lines(job.sides(translations.parent, split)[1])
        lines: list[tuple[str, ...]] = list(zip(outputs, job.references(job.sides(references, split)[1]), strict=True))
        scores[split], counts[split] = scoring.score(lines, language, tokenized=tokenized, keep_statistics=True)
        scores[split]["details"]["cut_outputs"] = len(read_json(decoded / "cut.json")[split])
        scores[split]["details"] |= overlap(job, job.sides(references, split)[0], seen)
    write_scores(job, scores, counts)
