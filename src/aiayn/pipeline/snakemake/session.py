"""A snapshot of a suite's settings and stale stages, in a file that every Snakemake process of one command reads.

So all of those processes use the state from the start of the command, whatever is edited meanwhile.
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
        """The marker file that a stale stage gets as an input.

        It is newer than the outputs, so Snakemake reruns the job.
        """
        return self.folder / reason

    def _write_markers(self) -> None:
        dates = [
            path.lstat().st_mtime for folder in self.stale if folder.exists() for path in (folder, *folder.iterdir())
        ]
        for reason in set(self.stale.values()):
            marker = self.marker(reason)
            marker.write_text(str(time.time_ns()))  # The content must be new, or Snakemake would ignore the new date.
            if dates and marker.stat().st_mtime <= max(dates):
                os.utime(marker, (max(dates) + 0.001,) * 2)
