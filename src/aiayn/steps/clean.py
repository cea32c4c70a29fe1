"""Normalize a corpus's text, and drop the training pairs that cannot be used (section 5.1)."""

import functools
from pathlib import Path

from aiayn.config.catalog import Part
from aiayn.data import own_corpus, parallel, prepare
from aiayn.data.lines import Member, Text
from aiayn.errors import InputError
from aiayn.steps.common import Job, say_counts


def texts(split: str, parts: list[Part], files: list[Path]) -> list[tuple[Text, Text]]:
    """Each part takes one of the files if it lies in an archive, and otherwise two."""
    expected = sum(len(part.files) for part in parts)
    if len(files) != expected:
        raise InputError(f"--{split} has {len(files)} files, and the corpus has {expected} there.")
    paths, found = iter(files), list[tuple[Text, Text]]()
    for part in parts:
        first = next(paths)
        found.append((Member(first, part.source), Member(first, part.target)) if part.archive else (first, next(paths)))
    return found


def run(job: Job, train: list[Path], dev: list[Path], test: list[Path], generated: Path | None) -> None:
    reading, languages, raw = job.settings.reading, job.settings.languages, dict[str, list[tuple[Text, Text]]]()
    for split, files in (("train", train), ("dev", dev), ("test", test)):
        raw[split] = [job.sides(generated, split)] if generated else texts(split, getattr(reading, split), files)
    read = functools.partial(own_corpus.read_part, languages=languages) if job.settings.files else parallel.two_files
    flags = reading.model_dump(exclude={"synthetic", "train", "dev", "test"})
    say_counts(job, "pairs", prepare.clean(raw, languages, job.folder, read=read, **flags), job.settings.published)
