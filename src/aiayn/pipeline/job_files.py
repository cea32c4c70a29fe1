"""What a job has under .snakemake/aiayn/, beside its log: its settings, its lock, its progress, and any failure."""

import json
import os
from contextlib import suppress
from pathlib import Path

from aiayn.files import SCRATCH, digest_of, write_atomically
from aiayn.pipeline.settings import Settings

_KILLED = "It was killed, as by a limit on memory or time, or a lack of disk space kept it from saying why it failed."

PAUSED = "This job has reached its time limit, and the next one will go on from its saved state."


def of(folder: Path) -> Path:
    return SCRATCH / os.path.relpath(folder)


def lock_path(folder: Path) -> Path:
    return of(folder) / "lock"


def events_path(folder: Path) -> Path:
    return of(folder) / "progress.jsonl"


def log_path(folder: Path) -> Path:
    """That of `detokenize` names the language, as Snakemake needs a log to have the outputs' wildcards."""
    return max(of(folder).glob("job.*.log"), key=os.path.getmtime, default=of(folder) / "job.log")


def settings_path(folder: Path, settings: Settings) -> Path:
    """Write a job's settings. The file is named after its content, so a later command cannot change a queued job."""
    content = settings.model_dump_json(indent=2, exclude_defaults=True)
    path = of(folder) / f"settings-{digest_of(content)[:12]}.json"
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        own = path.with_name(f"{os.getpid()}.json")  # A dry run may be writing the same file just now.
        write_atomically(own, content.encode())
        own.replace(path)
    return path


def mark_paused(folder: Path) -> None:
    (of(folder) / "job.paused").touch()


def take_pause(folder: Path) -> bool:
    """Whether the folder's last job paused. This is true only once, so a next job that never starts is not repeated."""
    marks = list(of(folder).glob("*.paused"))  # On NFS, listing a folder shows another node's new file soonest.
    for mark in marks:
        mark.unlink()
    return bool(marks)


class Failure:
    """The record of a job's failure. It is begun when the job starts, so one with no message means a killed job."""

    def __init__(self, folder: Path, settings: Settings) -> None:
        self._folder, self.path = folder, of(folder) / f"failed-{digest_of(settings.deciding())[:12]}"

    def begin(self, command: str) -> None:
        self.path.write_text(json.dumps(command) + "\n", encoding="utf-8")

    def clear(self) -> None:
        self.path.unlink(missing_ok=True)

    def message(self) -> str:
        return self.path.read_text(encoding="utf-8").partition("\n")[2] if self.path.exists() else ""

    def record(self, message: str) -> str:
        """Record and return the first message. Later ones are consequences of it, and are ignored."""
        with suppress(OSError):  # The disk may be full.
            if not self.message():
                with self.path.open("a", encoding="utf-8") as file:
                    file.write(message if file.tell() else f"\n{message}")
        return self.message() or message

    def text(self) -> str:
        text = f"{self.message() or _KILLED}\n  Log: {log_path(self._folder)}"
        first_line = self.path.read_text(encoding="utf-8").partition("\n")[0]
        with suppress(ValueError):  # A full disk may have cut it short.
            text += f"\n  To run it by hand: {json.loads(first_line)}"
        return text


def crash_in_log(folder: Path) -> str:
    """The exception that the job's log ends with, and the log's path. It is empty if there is none but Ctrl-C."""
    path = log_path(folder)
    text = path.read_text(encoding="utf-8", errors="replace").strip() if path.exists() else ""
    last_line = text.rpartition("\n")[2]
    if "Traceback" not in text or last_line.startswith("KeyboardInterrupt"):
        return ""
    return f"{last_line}\n  Log: {path}"
