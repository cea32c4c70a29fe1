"""`aiayn step NAME`: checks a step's inputs, calls its `run`, and writes the stamp.

Each parameter of that `run` but the first is a flag, which takes the paths that the step's rule hands to it.
"""

import argparse
import importlib
import inspect
import json
import math
import os
import shlex
import shutil
import sys
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from aiayn import locks, progress, provenance
from aiayn.devices import gpus
from aiayn.errors import InputError, plain_errors
from aiayn.pipeline import caches, job_files, stamps
from aiayn.pipeline.cluster import slurm, time_limit, torchrun
from aiayn.pipeline.settings import RUN_A_MODEL, Settings, revision
from aiayn.pipeline.stamps import STAMP, FileFacts, Stamp
from aiayn.pipeline.store import LOG, MODEL_FILES, SUMMARY
from aiayn.steps import STEPS
from aiayn.steps.common import Job, Notes, folder_of

Run = Callable[..., Notes | None]
_NOT_INPUTS = ("store", "search")
_ONLY_IN_A_JOB = ("--supervised", "--pause-at=", "--time-limit=", "--port=")
_IN_A_MODEL = (*MODEL_FILES, SUMMARY, LOG)  # A model's folder may hold other files too, such as the user's exports.


def _common_flags(name: str) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog=f"aiayn step {name}", allow_abbrev=False, add_help=False)
    parser.add_argument("--settings", type=Path, required=True, help="The JSON file that the workflow wrote for it.")
    parser.add_argument("--output", type=Path, required=True, help="The folder to fill, or one of the files in it.")
    parser.add_argument("--threads", type=int, default=1)
    parser.add_argument("--pause-at", type=float, default=math.inf, help="When a training must save and end.")
    parser.add_argument("--time-limit", type=float, help="The minutes that a training has, if it is a cluster's job.")
    parser.add_argument("--port", type=int, help=argparse.SUPPRESS)
    parser.add_argument("--rank-of", type=int, help=argparse.SUPPRESS)  # Be one process of the training with this id.
    parser.add_argument("--supervised", action="store_true", help=argparse.SUPPRESS)  # By cluster/slurm.py.
    return parser


def _step_and_paths(name: str, arguments: list[str]) -> tuple[Run, dict[str, Any]]:
    module = importlib.import_module(f"aiayn.steps.{name}")
    parser = argparse.ArgumentParser(f"aiayn step {name}", description=module.__doc__, parents=[_common_flags(name)])
    _, *parameters = inspect.signature(module.run).parameters.values()
    for parameter in parameters:
        count = {Path: None, Path | None: "?", list[Path]: "*"}[parameter.annotation]
        default: list[Path] | None = [] if count == "*" else None
        parser.add_argument(f"--{parameter.name}", type=Path, nargs=count, required=not count, default=default)
    given = vars(parser.parse_args(arguments))
    return module.run, {parameter.name: given[parameter.name] for parameter in parameters}


def _as_list(paths: Path | list[Path] | None) -> list[Path]:
    return paths if isinstance(paths, list) else [paths] if paths else []


def _checked_inputs(job: Job, paths: list[Path]) -> tuple[dict[Path, Stamp], dict[str, str]]:
    """The stamps of the folders that the job reads, and the checksums of any files that its settings do not cover."""
    own, found, others = set(job.settings.own_files()), {}, {}
    for path in (path for path in paths if path not in own):
        folder = folder_of(path)
        if stamp := stamps.read(folder):
            found[folder] = stamp
        else:
            for file in filter(Path.is_file, path.iterdir()) if path.is_dir() else [path]:
                others[os.path.relpath(file, job.folder)] = caches.checksum(file)
    for folder, stamp in found.items():
        if damaged := stamp.damaged_files(folder, caches.fresh_checksum):
            raise InputError(f"{damaged[0]} is missing or damaged. Run the workflow again, and it is made anew.")
    return found, others


def _empty(folder: Path, settings_file: Path) -> None:
    """Only the folder that the workflow wrote these settings for is ever emptied."""
    if job_files.of(folder).resolve() != settings_file.resolve().parent:
        if folder.exists() and any(folder.iterdir()):
            raise InputError(f"{folder} is not empty. Give --output a new folder.")
    elif folder.name == "model":
        for name in (STAMP, *_IN_A_MODEL):
            (folder / name).unlink(missing_ok=True)
    else:
        (folder / STAMP).unlink(missing_ok=True)
        shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True, exist_ok=True)


def _make(name: str, run: Run, job: Job, paths: dict[str, Any], settings_file: Path) -> None:
    given = [path for flag, each in paths.items() if flag not in _NOT_INPUTS for path in _as_list(each)]
    inputs, other_inputs = _checked_inputs(job, given)
    settings = job.settings.as_read(given, json.dumps([stamp.settings for stamp in inputs.values()]))
    job = replace(job, settings=settings)
    _empty(job.folder, settings_file)
    # Training reserves its GPUs itself, once it knows that the store does not have its model.
    with gpus.reserve(int(name in RUN_A_MODEL and name != "train" and settings.machine.device != "cpu")):
        notes = run(job, **paths) or Notes()
    if name == "train" and not (job.folder / SUMMARY).exists():  # It has paused, ahead of a time limit.
        return
    # log.csv gets no checksum, so that opening and saving it in a spreadsheet does not make the run stale.
    written = [path for path in sorted(job.folder.glob("[!.]*")) if path.is_file() and path.name != LOG]
    written = [path for path in written if job.folder.name != "model" or path.name in _IN_A_MODEL]
    # Of each step it records the earliest revision that had a part, as one member of an ensemble may be older.
    revisions = {name: notes.revision if notes.revision is not None else revision(name)}
    for stamp in inputs.values():
        revisions |= {step: min(number, revisions.get(step, number)) for step, number in stamp.revisions.items()}
    Stamp(
        settings=settings.deciding(),
        revisions=revisions,
        files={os.path.relpath(path, job.folder): FileFacts.of(path) for path in (*written, *notes.other_files)},
        sources=stamps.sources_of(job.folder, inputs) | other_inputs,
        commit=provenance.commit() if name.startswith("score") else None,
        stored=notes.stored.model_dump() if notes.stored else None,
    ).save(job.folder)


def _run(name: str, arguments: list[str], job: Job, failure: job_files.Failure, given: argparse.Namespace) -> None:
    run, paths = _step_and_paths(name, arguments)
    if given.rank_of:
        torchrun.run_rank(failure, job.settings.machine, given.rank_of, lambda: run(job, **paths))
    elif torchrun.node_rank(job.port) > 0:  # Only the first node writes the folder.
        run(job, **paths)
    else:
        with locks.wait_for_lock(job_files.lock_path(job.folder), job.folder):
            by_hand = [word for word in arguments if not word.startswith(_ONLY_IN_A_JOB)]
            failure.begin(shlex.join(["aiayn", "step", name, *by_hand]))
            _make(name, run, job, paths, given.settings)
            failure.clear()


def _with_deadline(job: Job, minutes: float) -> Job:
    """A training under another scheduler than Slurm. It knows only the time limit that its rule asked for."""
    if job.settings.machine.nodes > 1:
        raise InputError("Training on several nodes needs Slurm. Set machine.nodes to 1.")
    pause_at = time_limit.deadline(60 * minutes)
    return replace(job, pause_at=pause_at, arguments=(*job.arguments, f"--pause-at={pause_at}"))


def main(words: list[str]) -> None:
    name, *arguments = words or [""]
    if name not in STEPS:
        raise InputError(f"Name a step, as in `aiayn step decode --help`. The steps are: {', '.join(STEPS)}.")
    if "--help" in arguments:
        _step_and_paths(name, arguments)
    given = _common_flags(name).parse_known_args(arguments)[0]
    try:
        settings = Settings.model_validate_json(given.settings.read_bytes())
    except ValidationError as error:
        raise InputError(f"{given.settings} is not a step's settings: {error.errors()[0]['msg']}.") from None
    folder = given.output.parent if given.output.suffix else given.output
    job = Job(folder, settings, given.threads, (name, *arguments), given.pause_at, given.port)
    failure = job_files.Failure(folder, settings)
    job_files.of(folder).mkdir(parents=True, exist_ok=True)
    progress.report_to(job_files.events_path(folder))
    status = 0
    try:
        with plain_errors():
            is_submitted = settings.submitted and not (given.supervised or given.rank_of)
            if is_submitted and "SLURM_JOB_ID" in os.environ:
                status = slurm.supervise(job.arguments, folder, settings, job.threads)
            elif is_submitted and given.time_limit:
                _run(name, arguments, _with_deadline(job, given.time_limit), failure, given)
                if not (folder / STAMP).exists():  # The job fails, and Snakemake submits it again.
                    job_files.mark_paused(folder)
                    progress.say(job_files.PAUSED)
                    status = 1
            else:
                _run(name, arguments, job, failure, given)
    except KeyboardInterrupt as stop:
        failure.clear()
        if str(stop):
            progress.say(str(stop))
        sys.exit("Stopped.")
    except SystemExit as error:
        sys.exit(failure.record(error.code) if isinstance(error.code, str) else error.code)
    except Exception as error:
        failure.record(f"Error: {error!r}")
        raise
    if status:
        sys.exit(status)
