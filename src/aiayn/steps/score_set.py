"""Score a run's translations of a named test set, against all of its references."""

from pathlib import Path

from aiayn.data.lines import read_lines, side_by_side
from aiayn.files import read_json
from aiayn.metrics import scoring
from aiayn.steps.common import Job, write_scores
from aiayn.steps.score import overlap


def score(job: Job, outputs: list[str], name: str, references: Path) -> scoring.Scored:
    """The scores, and each sentence's counts. References after the first have a number in their files' names."""
    path = job.sides(references, job.settings.split)[1]
    first, *others = map(job.references, [path, *sorted(references.glob(f"{path.name}.*"))])
    pairs = side_by_side(iter(outputs), iter(first), name, str(path))
    lines = [(*pair, *more) for pair, *more in zip(list(pairs), *others, strict=False)]
    return scoring.score(lines, job.settings.languages[1], tokenized=job.is_tokenized, keep_statistics=True)


def run(job: Job, decoded: Path, references: Path, seen: list[Path]) -> None:
    path, facts = job.sides(decoded, "test")[1], read_json(decoded / "facts.json")
    scores, counts = score(job, list(read_lines(path)), str(path), references)
    scores["perplexity"], scores["details"]["cut_outputs"] = facts["perplexity"], len(facts["cut"])
    scores["details"] |= overlap(job, job.sides(references, "test")[0], seen)
    write_scores(job, {"test": scores}, {"test": counts})
