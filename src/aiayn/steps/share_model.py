"""Give a run that differs from its baseline only in its search a copy of that run's model."""

from pathlib import Path

from aiayn.files import copy_atomically
from aiayn.pipeline.store import MODEL_FILES, SUMMARY
from aiayn.steps.common import Job


def run(job: Job, model: Path) -> None:
    for name in (*MODEL_FILES, SUMMARY):
        copy_atomically(model.with_name(name), job.folder / name)
