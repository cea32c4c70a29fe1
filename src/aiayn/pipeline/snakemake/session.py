"""One command's view of a suite, in a file that every Snakemake process of that command reads.

So all of them go by the settings and the verdicts that the command began with, whatever is edited meanwhile.
"""

import os
import time
from pathlib import Path

from pydantic import BaseModel

from aiayn.config.suite import Suite
from aiayn.files import write_atomically
from aiayn.pipeline.graph import Graph
from aiayn.pipeline.staleness import Reason, Reasons

CONFIG_KEY = "session"  # `--config session=FILE` hands the file to the Snakefile.


class Session(BaseModel):
    folder: Path
    suite: Suite
    stale: dict[Path, Reason]  # By the stage's folder.
    cluster: bool
    whole_graph: bool  # Snakemake is to show or delete things, so it must see every input of every job.

    @classmethod
    def create(cls, folder: Path, graph: Graph, reasons: Reasons, cluster: bool, whole_graph: bool) -> "Session":
        stale = {stage.folder: reason for stage, reason in reasons.items()}
        session = cls(folder=folder, suite=graph.suite, stale=stale, cluster=cluster, whole_graph=whole_graph)
        session._write_markers()
        write_atomically(session.path, session.model_dump_json().encode())
        return session

    @classmethod
    def read(cls, path: Path) -> "Session":
        return cls.model_validate_json(path.read_bytes())

    @property
    def path(self) -> Path:
        return self.folder / "session.json"

    def marker(self, reason: Reason) -> Path:
        """Snakemake reruns a job that has an input newer than its outputs. A stale stage is given this one."""
        return self.folder / reason

    def _write_markers(self) -> None:
        dates = [
            path.lstat().st_mtime for folder in self.stale if folder.exists() for path in (folder, *folder.iterdir())
        ]
        for reason in set(self.stale.values()):
            marker = self.marker(reason)
            marker.write_text(str(time.time_ns()))  # Snakemake overlooks an input whose content it has seen before.
            if dates and marker.stat().st_mtime <= max(dates):
                os.utime(marker, (max(dates) + 0.001,) * 2)
