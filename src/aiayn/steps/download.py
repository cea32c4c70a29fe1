"""Fetch one file, or take it from the mirror, and check it."""

from aiayn.data.download import fetch
from aiayn.steps.common import Job


def run(job: Job) -> None:
    [name], entry = job.settings.downloads["download"], job.settings.download
    assert entry
    # The partial download lies outside the job's folder, which is emptied at each start, so that it can resume.
    partial = job.folder.with_name(f"{job.folder.name}.{entry.sha256[:8]}.partial")
    fetch(name, entry, job.settings.mirror, job.folder / job.folder.name, partial)
