"""The files through which a command and its jobs communicate. They are under .snakemake/aiayn/, with the logs."""

from contextlib import suppress
from pathlib import Path
from typing import Any

from pydantic import BaseModel

from aiayn.files import SCRATCH, write_atomically
from aiayn.pipeline.stage import AnyStage, StageSettings


class JobFile(BaseModel):
    """A job reads its settings from this file, so that editing the config cannot change a job that is queued."""

    kind: str
    folder: Path
    recipe: str
    settings: dict[str, Any]
    inputs: dict[str, Path]
    input_recipes: dict[str, str]
    rehearsal: bool

    @property
    def failure_path(self) -> Path:
        return failure_path(self.folder, self.recipe)

    def record_failure(self, message: str) -> str:
        """Record and return the first failure message. Later ones are consequences of it, and are ignored."""
        with suppress(OSError):  # The disk may be full.
            if self.failure_path.exists() and self.failure_path.stat().st_size:
                return self.failure_path.read_text(encoding="utf-8")
            self.failure_path.write_text(message, encoding="utf-8")
        return message


def lock_path(folder: Path) -> Path:
    return SCRATCH / folder / "lock"


def events_path(folder: Path) -> Path:
    """Where the job reports its progress."""
    return SCRATCH / folder / "progress.jsonl"


def log_path(stage: AnyStage) -> Path:
    """The job's log.

    That of `detokenize` names the language, as Snakemake needs a log to have the outputs' wildcards.
    """
    name = f"job.{stage.settings.file_names()['language']}.log" if stage.rule == "detokenize" else "job.log"
    return SCRATCH / stage.folder / name


def failure_path(folder: Path, recipe: str) -> Path:
    """The file for the job's failure message.

    It is created empty when the job starts, and removed when the job succeeds. So an empty file means a killed job.
    """
    return SCRATCH / folder / f"failed-{recipe[:12]}"


def write(stage: AnyStage, settings: StageSettings | None = None, rehearsal: bool = False) -> None:
    job = JobFile(
        kind=stage.kind.name,
        folder=stage.folder,
        recipe=stage.recipe,
        settings=(settings or stage.settings).model_dump(mode="json"),
        inputs={name: upstream.folder for name, upstream in stage.inputs.items()},
        input_recipes={name: upstream.recipe for name, upstream in stage.inputs.items()},
        rehearsal=rehearsal,
    )
    (SCRATCH / stage.folder).mkdir(parents=True, exist_ok=True)
    job.failure_path.unlink(missing_ok=True)
    events_path(stage.folder).unlink(missing_ok=True)
    write_atomically(SCRATCH / stage.folder / "job.json", job.model_dump_json(indent=2).encode())


def read(folder: Path) -> JobFile:
    return JobFile.model_validate_json((SCRATCH / folder / "job.json").read_bytes())


def crash_in_log(stage: AnyStage) -> str:
    """The exception that the job's log ends with, and the log's path. It is empty if there is none but Ctrl-C."""
    path = log_path(stage)
    text = path.read_text(encoding="utf-8", errors="replace").strip() if path.exists() else ""
    last_line = text.rpartition("\n")[2]
    if "Traceback" not in text or last_line.startswith("KeyboardInterrupt"):
        return ""
    return f"{last_line}\n  Log: {path}"
