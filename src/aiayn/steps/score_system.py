"""Score an outside system's translations of one set."""

from pathlib import Path

from aiayn.data import moses
from aiayn.data.tables.columns import Side
from aiayn.data.user_text import Reading, open_sentences
from aiayn.steps.common import Job, write_scores
from aiayn.steps.score_set import score


def run(job: Job, translations: Path, references: Path) -> None:
    language = job.settings.languages[1]
    outputs = list(
        open_sentences(translations, Side("output", language, "a column headed `output`", None), Reading()).read()
    )
    for number, output in enumerate(outputs, 1):
        moses.check_length(output, f"{translations}, line {number}")
    if job.settings.reading.lowercase_and_tokenize:  # As was done to the references.
        outputs = [moses.lowercase_and_tokenize_once(output, language) for output in outputs]
    scores, counts = score(job, outputs, str(translations), references)
    write_scores(job, {"test": scores}, {"test": counts})
