"""Check and copy a model folder that is to be fine-tuned."""

from pathlib import Path

from aiayn.files import copy_atomically
from aiayn.models.folder import load_model
from aiayn.steps.common import Job


def run(job: Job, files: list[Path]) -> None:
    load_model(files[0].parent)  # A damaged model is reported here, under its own name.
    for path in files:
        copy_atomically(path, job.folder / path.name)
