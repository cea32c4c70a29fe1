"""Score the translations of the dev and test sets: sacreBLEU, the authors' BLEU and chrF."""

from pathlib import Path

from aiayn.data.lines import read_lines
from aiayn.files import read_json
from aiayn.metrics import bleu
from aiayn.steps.common import SCORED, Job, write_scores


def run(job: Job, translations: Path, references: Path, decoded: Path) -> None:
    language, tokenized, scores, counts = job.settings.languages[1], job.is_tokenized, {}, {}
    for split in SCORED:
        outputs = read_lines(job.sides(translations.parent, split)[1])
        lines: list[tuple[str, ...]] = list(zip(outputs, job.references(job.sides(references, split)[1]), strict=True))
        scores[split] = bleu.score(lines, language, tokenized=tokenized)
        counts[split] = bleu.sentence_counts(lines, language, tokenized=tokenized)
        if (decoded / "cut.json").exists():  # Stored outputs may have none.
            scores[split]["details"]["cut_outputs"] = len(read_json(decoded / "cut.json")[split])
    write_scores(job, scores, counts)
