"""Hands a suite's records to DVC and git, and fits a command to being one of DVC's stages."""

import os
import subprocess
from collections.abc import Collection, Iterable
from pathlib import Path

from aiayn.errors import InputError
from aiayn.pipeline import job_files

_ATTRIBUTES = Path(".gitattributes")
# Both sides of a merge change these two locks. Git is to keep one side, which `aiayn record` then brings up to date.
_NOT_MERGED = ["/dvc.lock merge=binary", "/records/*/dvc.lock merge=binary"]


def is_a_stage() -> bool:
    return "DVC_STAGE" in os.environ


def check_no_link(root: Path) -> None:
    if link := next(filter(Path.is_symlink, (root.parent, root)), None):
        raise InputError(
            f"{link} is a link, and DVC records nothing behind one. To work on another disk, put the whole project "
            "there: see docs/cluster.md#a-scratch-disk."
        )


def share_the_store(root: Path) -> None:
    """A queued experiment runs in a temporary copy of the project. It gets the project's store, and its locks too."""
    project = Path(os.environ.get("DVC_ROOT", "."))
    if project.resolve() not in Path.cwd().resolve().parents or "DVC_EXP_BASELINE_REV" not in os.environ:
        return
    for path in (root / "kept", job_files.of(root / "kept")):
        if not path.exists():
            (project / path).mkdir(parents=True, exist_ok=True)
            path.parent.mkdir(parents=True, exist_ok=True)
            path.symlink_to(project / path)


def _stages_text() -> str:
    return Path("dvc.yaml").read_text("utf-8", errors="replace") if Path("dvc.yaml").exists() else ""


def has_our_stages() -> bool:
    """Whether dvc.yaml is the one that aiayn comes with, though the user may have added to it."""
    return "records/${suite}/.keep" in _stages_text()


def check_project(root: Path) -> None:
    if not Path(".dvc").is_dir():
        raise InputError("DVC is not set up in this folder. To begin: git init && dvc init")
    check_no_link(root)
    if "results/${suite}/runs:" in _stages_text():
        raise InputError(
            "dvc.yaml records all runs as one folder, which leaves no room for a record of each. "
            "CHANGELOG.md says, under 0.5.0, what to put in its place."
        )


def commit(files: Iterable[Path], names: Collection[str] | None = None) -> None:
    """Do what `dvc commit --force` does, for all stages of these files or for those with these names.

    That command would refuse in two cases: when data that a run was made from has been deleted, and when it is
    run by a stage which depends on the records.
    """
    from dvc.exceptions import DvcException
    from dvc.repo import Repo, lock_repo

    try:
        with Repo() as repo, lock_repo(repo):
            stages = [stage for file in files for stage in repo.stage.collect(str(file))]
            for stage in (stage for stage in stages if names is None or stage.name in names):
                for dependency in stage.deps:
                    if dependency.exists:
                        dependency.save()
                stage.save_outs()
                for output in stage.outs:
                    output.commit(relink=False)  # Relinking would replace files that a running job may be reading.
                stage.dump(update_pipeline=False)
    except DvcException as error:
        raise InputError(f"DVC could not record the results: {error}") from None


def add_to_git(records: Path) -> None:
    """Stage the records, so that the next commit has them. So does the one that `dvc exp run` makes."""
    from dvc.config import Config

    if Config.from_cwd()["core"].get("no_scm"):
        return
    before = _ATTRIBUTES.read_bytes() if _ATTRIBUTES.exists() else b""
    missing = [line for line in _NOT_MERGED if line.encode() not in before]
    if missing:
        _ATTRIBUTES.write_bytes(b"\n".join([*before.splitlines(), *map(str.encode, missing), b""]))
    paths = [records, _ATTRIBUTES, *Path().glob("dvc.lock")]
    done = subprocess.run(["git", "add", *paths], capture_output=True, text=True, check=False)
    if done.returncode:
        raise InputError(f"The records were written, but git did not add them: {done.stderr.strip()}")
