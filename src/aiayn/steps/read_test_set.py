"""Write a named test set as plain text, and count its lines that the corpus also has as training text."""

from pathlib import Path

from aiayn import progress
from aiayn.data import moses, scored_text
from aiayn.data.held_out import count_seen
from aiayn.data.lines import read_lines, write_lines
from aiayn.errors import InputError
from aiayn.files import write_json
from aiayn.steps.common import COUNTS, Job


def run(job: Job, source: Path, references: list[Path], corpus: Path) -> None:
    languages, paths = job.settings.languages, [source, *references]
    sides = list(zip(*scored_text.read_test_set(source, references, languages), strict=True))
    if not any(sides[0]):
        raise InputError(f"{source} holds no text.")
    for number, lines in enumerate(sides):
        for line, text in enumerate(lines, 1):
            moses.check_length(text, f"{paths[min(number, len(references))]}, line {line}")
        if job.settings.reading.lowercase_and_tokenize:
            sides[number] = tuple(moses.lowercase_and_tokenize_once(text, languages[number > 0]) for text in lines)
        file = job.sides(job.folder, "test")[number > 0]
        write_lines(Path(f"{file}.{number}") if number > 1 else file, sides[number])

    lines, in_training = sides[0], count_seen(sides[0], read_lines(job.sides(corpus, "train")[0]))
    if in_training:
        progress.say(f"Warning: {job.folder}: {in_training:,} of its {len(lines):,} sources are in the training text.")
    write_json(job.folder / COUNTS, {"lines": len(lines), "references": len(sides) - 1, "in_training": in_training})
