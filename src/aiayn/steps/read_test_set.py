"""Write a named test set as plain text, and count its lines that the corpus also has as training text."""

from pathlib import Path

from aiayn import progress
from aiayn.data import moses, own_corpus
from aiayn.data.held_out import key_of
from aiayn.data.lines import read_lines, write_lines
from aiayn.errors import InputError
from aiayn.files import write_json
from aiayn.steps.common import COUNTS, Job


def run(job: Job, source: Path, references: list[Path], corpus: Path) -> None:
    languages = job.settings.languages
    source_file, first_reference = job.sides(job.folder, "test")
    for number, path in enumerate(references, 1):
        pairs = list(own_corpus.read_part(source, path, languages=languages))
        if not any(text for text, _ in pairs):
            raise InputError(f"{source} holds no text.")
        for line, (text, reference) in enumerate(pairs, 1):
            moses.check_length(text, f"{source}, line {line}")
            moses.check_length(reference, f"{path}, line {line}")
        if job.settings.reading.lowercase_and_tokenize:
            once = moses.lowercase_and_tokenize_once
            pairs = [(once(text, languages[0]), once(reference, languages[1])) for text, reference in pairs]
        write_lines(source_file, (text for text, _ in pairs))
        write_lines(Path(f"{first_reference}.{number}") if number > 1 else first_reference, (pair[1] for pair in pairs))

    keys = [key_of(text) for text, _ in pairs]
    seen = (set(keys) - {""}).intersection(map(key_of, read_lines(job.sides(corpus, "train")[0])))
    in_training = sum(key in seen for key in keys)
    if in_training:
        progress.say(f"Warning: {job.folder}: {in_training:,} of its {len(keys):,} sources are in the training text.")
    write_json(job.folder / COUNTS, {"lines": len(keys), "references": len(references), "in_training": in_training})
