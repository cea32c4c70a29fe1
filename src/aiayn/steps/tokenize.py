"""Split a corpus, or one shard of a large one, into tokens."""

from pathlib import Path

from aiayn import progress
from aiayn.data import moses, prepare
from aiayn.data.lines import read_lines
from aiayn.steps.common import Job


def run(job: Job, text: Path) -> None:
    settings = job.settings
    for path in job.sides(text, "dev") if settings.tokenizer == "moses" and "dev" in settings.shares else ():
        if moses.is_escaped(list(read_lines(path))):
            progress.say(
                f"Warning: {path} is tokenized already, and Moses will cut up its escapes, such as &apos;. "
                "Set data.tokenizer to none."
            )
    prepare.tokenize(text, settings.tokenizer, settings.languages, settings.shares, job.folder, job.threads)
