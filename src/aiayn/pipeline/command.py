"""What one command does to a suite's results before Snakemake looks at them, and what its jobs are then told."""

import os
import shutil
from collections.abc import Iterable
from contextlib import ExitStack
from pathlib import Path

from pydantic import BaseModel

from aiayn import locks
from aiayn.config.suite import Suite
from aiayn.errors import InputError
from aiayn.files import copy_atomically
from aiayn.pipeline import dates, job_files, sharing, upgrade
from aiayn.pipeline.layout import Layout, Output
from aiayn.pipeline.local_data import with_local_files
from aiayn.pipeline.outcomes import Outcomes
from aiayn.pipeline.stamps import Reason, joined
from aiayn.pipeline.store import Store


def busy(root: Path) -> InputError:
    return InputError(f"Another command is working on {root}. Let it finish, or stop it.")


def open_results(suite: Suite) -> Outcomes:
    layout = Layout(with_local_files(suite))
    upgrade.convert(layout)
    return Outcomes(layout)


def _check(suite: Suite) -> None:
    if suite.mirror and not Path(suite.mirror).expanduser().is_dir():
        raise InputError(f"The mirror {suite.mirror} is not a folder.")
    by_moses = [name for name in suite.data.keys() & suite.corpora if suite.tokenizer(name) == "moses"]
    languages = {code for name in by_moses for code in suite.languages(name)}
    for language in languages - {"en", "de", "fr"}:  # Loading Moses takes most of a second, and these need no check.
        from aiayn.data.moses import check_language

        check_language(language)


class Session(BaseModel):
    """What all of a command's Snakemake processes work from, whatever is edited while its jobs wait in a queue."""

    suite: Suite
    cluster: bool = False
    forced: set[Path] = set()  # The folders whose jobs are to pass over the store.

    def settings_file(self, output: Output) -> Path:
        submitted = self.cluster and output.step != "download"
        return job_files.settings_path(
            output.folder, output.settings.but(forced=output.folder in self.forced, submitted=submitted)
        )


class Command(ExitStack):
    """One command on a suite. It holds the suite's lock, since Snakemake's own would stay in place after a kill."""

    def __init__(self, suite: Suite, is_dry: bool, cluster: bool = False) -> None:
        super().__init__()
        _check(suite)
        lock = None if is_dry else locks.try_lock(job_files.lock_path(Path("results", suite.name)))
        self.has_lock = bool(lock and self.enter_context(lock))
        self.missing_files: list[str] = []  # A message about each, once Snakemake has asked the rules for their inputs.
        self.gpu_limit: int | None = None  # The most GPUs that the jobs may use at once, when Snakemake has said.
        try:
            self.outcomes = open_results(suite)
            self.layout = self.outcomes.layout
            self.session = Session(suite=self.layout.suite, cluster=cluster)
            if self.has_lock:
                self._protect_results()
            self.make_writable(output for output in self.layout.outputs.values() if self.is_stale(output))
            dates.restore(self.layout.outputs.values(), self.outcomes.stamps)
        except BaseException:
            self.close()
            raise

    def _protect_results(self) -> None:
        """Store what only runs/ has. A rehearsal may remake the data of the real runs, so this is about those."""
        root = self.layout.root
        store = Store(root / "kept", root / "runs")
        for run, found in store.in_runs.items():
            store.adopt(run, found)
        sharing.update_dvcignore(self.layout)
        if self.layout.suite.rehearse:
            shutil.rmtree(self.outcomes.store.root, ignore_errors=True)

    def is_stale(self, output: Output) -> bool:
        """Whether Snakemake must be made to rerun a job. One whose output is simply missing is left to Snakemake."""
        if self.layout.suite.rehearse and output.folder.is_relative_to(self.layout.results):
            return True  # A rehearsal may be trying out a changed profile, which no stamp records.
        reason = self.outcomes.stamps.reason(output)
        return output.folder.exists() if reason == Reason.MISSING else bool(reason)

    def make_writable(self, outputs: Iterable[Output]) -> None:
        """Snakemake refuses to replace a read-only file, such as a hard link into DVC's cache. So it gets a copy."""
        for output in outputs:
            stamp = self.outcomes.stamps.of(output.folder)
            for path in (joined(output.folder, name) for name in (*stamp.files, "stamp.json")) if stamp else ():
                if path.is_file() and not path.is_symlink() and not os.access(path, os.W_OK):
                    copy_atomically(path, path)

    def force(self, targets: Iterable[str], forced: Iterable[str]) -> None:
        """`forced` are rules and files. A forced rule passes over the store only for the runs that `targets` name."""
        layout, forced, named = self.layout, set(forced), set[str]()
        for target in (*targets, *forced):  # In `--forcerun train RUN`, Snakemake takes RUN to be forced too.
            in_folder = [name for name in layout.runs if Path(target).is_relative_to(layout.results / "runs" / name)]
            named.update(layout.targets().get(target, in_folder) if target != "all" else layout.trainings)
        named |= {training.name for name in named & layout.runs.keys() for training in layout.trainings_behind(name)}
        for output in layout.of_step("train", "agree_on_trees"):
            is_named = output.name in named or not named or output.step == "agree_on_trees"
            if (output.step in forced and is_named) or any(Path(name).parent == output.folder for name in forced):
                self.session.forced.add(output.folder)
