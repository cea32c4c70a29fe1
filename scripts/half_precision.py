"""Copies a finished run's model in half precision, and translates and scores with that copy. publish.py uses it.

Rounding the weights changes a few translations, and a published score must be that of the published weights.
"""

import os
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

from aiayn.models.folder import save_half_copy
from aiayn.pipeline import job_files, stamps
from aiayn.pipeline.layout import Output
from aiayn.pipeline.outcomes import Outcomes
from aiayn.pipeline.stamps import FileFacts, Stamp
from aiayn.pipeline.store import WEIGHTS


def _run_step(output: Output, **inputs: Path | None) -> None:
    command = [sys.executable, "-m", "aiayn", "step", output.step, f"--output={output.folder}"]
    command += [f"--settings={job_files.settings_path(output.folder, output.settings)}", f"--threads={os.cpu_count()}"]
    command += [f"--{flag}={path}" for flag, path in inputs.items() if path]
    subprocess.run(command, check=True)


def with_half_model(outcomes: Outcomes, run: str, folder: Path) -> Outcomes:
    """The same outcomes, but with the run's model, translations and scores made anew in `folder`."""
    layout, original = outcomes.layout, outcomes.layout.evaluations[run]
    model, decoded, text, score = (replace(each, folder=folder / each.folder.name) for each in original.outputs)

    save_half_copy(original.model.folder, model.folder)
    stamp = stamps.required(original.model.folder)
    files = {name: FileFacts.of(model.folder / name) for name in stamp.files}
    Stamp(settings=stamp.settings, revisions=stamp.revisions, files=files).save(model.folder)

    corpus, grid = original.references.folder, original.grid.folder if original.grid else None
    _run_step(decoded, model=model.folder / WEIGHTS, text=corpus, grid=grid, search=model.folder / "search.json")
    _run_step(text, decoded=decoded.folder)
    _run_step(score, translations=text.folder / stamps.STAMP, references=corpus, decoded=decoded.folder, seen=corpus)

    layout.evaluations[run] = replace(original, model=model, decoded=decoded, text=text, score=score)
    return Outcomes(layout)
