"""A Snakemake logger plugin that writes Snakemake's events to a file, one JSON object on each line.

`aiayn reproduce` reads that file to learn which jobs will run, and to draw its screen.
Snakemake finds a plugin by the name of its package, so this cannot lie inside aiayn.
"""

import json
from dataclasses import dataclass, field
from logging import ERROR, LogRecord
from pathlib import Path
from typing import Any, Optional

from snakemake_interface_logger_plugins.base import LogHandlerBase
from snakemake_interface_logger_plugins.common import LogEvent
from snakemake_interface_logger_plugins.settings import LogHandlerSettingsBase


@dataclass
class LogHandlerSettings(LogHandlerSettingsBase):
    # Snakemake makes command-line flags of these, and cannot read `Path | None`.
    events: Optional[Path] = field(default=None, metadata={"help": "The file for the events.", "required": True})  # noqa: UP045
    echo: bool = field(default=False, metadata={"help": "Show Snakemake's usual output too."})


def _event(record: LogRecord) -> dict[str, Any] | None:
    fields = vars(record)
    match fields.get("event"):
        case LogEvent.JOB_INFO:
            job = {"rule": fields["rule_name"], "wildcards": dict(fields["wildcards"]), "reason": fields["reason"]}
            return {"event": "job", "id": fields["jobid"], "input": fields["input"], **job}
        case LogEvent.JOB_FINISHED:
            return {"event": "finished", "id": fields["job_id"]}
        case LogEvent.JOB_ERROR:
            return {"event": "failed", "id": fields["jobid"], "message": fields["rule_msg"] or ""}
    return {"event": "error", "message": record.getMessage()} if record.levelno >= ERROR else None


class LogHandler(LogHandlerBase):
    settings: LogHandlerSettings
    _lost_one = False

    def emit(self, record: LogRecord) -> None:
        if event := _event(record):
            self._write(event)

    def close(self) -> None:
        """Write a final event, so that a reader can tell a complete list of events from a truncated one."""
        if not self._lost_one:
            self._write({"event": "complete"})
        super().close()

    def _write(self, event: dict[str, Any]) -> None:
        assert self.settings.events
        try:
            with self.settings.events.open("a", encoding="utf-8") as file:
                file.write(json.dumps(event, default=str) + "\n")
        except OSError:  # The disk may be full.
            self._lost_one = True

    @property
    def writes_to_stream(self) -> bool:
        """If a plugin says that it writes to the terminal, Snakemake prints nothing itself.

        It still writes its log file.
        """
        return not self.settings.echo

    @property
    def writes_to_file(self) -> bool:
        return False

    @property
    def has_filter(self) -> bool:
        """Claim to filter events ourselves, since otherwise `--quiet` would suppress them."""
        return True

    @property
    def has_formatter(self) -> bool:
        return True

    @property
    def needs_rulegraph(self) -> bool:
        return False
