"""Score an outside system's translations of one set."""

from pathlib import Path

from aiayn.data import moses, scored_text
from aiayn.data.lines import Text
from aiayn.steps import clean
from aiayn.steps.common import Job, write_scores
from aiayn.steps.score_set import score


def run(job: Job, translations: Path, references: Path, originals: list[Path]) -> None:
    """`originals` are the files that the set was read from, if they are SGML or XML, whose segments have ids."""
    settings, language, texts = job.settings, job.settings.languages[1], list[Text](originals)
    if originals and "set" not in settings.uses:
        texts = list(clean.texts(settings.split, getattr(settings.reading, settings.split), originals)[0])
    source, *marked_up = texts or [translations]
    outputs = list(scored_text.read_outputs(translations, source, marked_up, settings.languages))
    if job.settings.reading.lowercase_and_tokenize:  # As was done to the references.
        outputs = [moses.lowercase_and_tokenize_once(output, language) for output in outputs]
    scores, counts = score(job, outputs, str(translations), references)
    write_scores(job, {"test": scores}, {"test": counts})
