"""`aiayn status` and `aiayn clean`, and how they and `aiayn reproduce` find their suite."""

import argparse
import os
import shutil
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from aiayn.cli import options
from aiayn.errors import InputError
from aiayn.files import PACKAGED

if TYPE_CHECKING:
    from aiayn.config.suite import Suite

_Overrides = Annotated[
    list[str] | None,
    typer.Argument(metavar="[--config KEY=VALUE ...]", help="Settings, as `aiayn reproduce` takes them."),
]


def name_first(command: str, name: str | None, rest: list[str] | None) -> tuple[str | None, list[str]]:
    """The suite's name, if one is given, and the rest of the command line."""
    if not name or not name.startswith("-"):
        return name, rest or []
    for late in {"demo", "small", "medium", "europarl", "paper", "own"}.intersection(rest or []):
        raise InputError(f"Name the suite first, as in: aiayn {command} {late} {name}")
    return None, [name, *(rest or [])]


def load(command: str, name: str | None, given: argparse.Namespace, flags: dict[str, Any] | None = None) -> "Suite":
    """Load the suite under Snakemake's flags --config, --configfile and --directory."""
    from aiayn.config.load import load_suite
    from aiayn.config.sources import parse_assignments

    paths = [Path(file).absolute() if given.directory else Path(file) for file in given.configfile or []]
    if given.directory:
        own, there = Path("config.yaml").resolve(), Path(given.directory, "config.yaml").resolve()
        if (
            own.exists()
            and not there.exists()
            and own not in (PACKAGED.resolve() / own.name, *map(Path.resolve, paths))
        ):
            raise InputError(
                f"{given.directory} has no config.yaml, and the one in this folder would be ignored there. "
                "Move the project, or pass --configfile config.yaml."
            )
        Path(given.directory).mkdir(parents=True, exist_ok=True)
        os.chdir(given.directory)
    if not name and not paths and not Path("config.yaml").exists():
        raise InputError(f"There is no config.yaml here. Go to your project, or name a suite: aiayn {command} demo")
    return load_suite(name, parse_assignments(given.config or []) | (flags or {}), paths)


def _load_alone(command: str, name: str | None, rest: list[str] | None) -> "Suite":
    """Without Snakemake's own parser, which takes a second to import."""
    name, words = name_first(command, name, rest)
    parser = argparse.ArgumentParser(prog=f"aiayn {command}")
    parser.add_argument("--config", "-C", nargs="*")
    parser.add_argument("--configfile", "--configfiles", nargs="+")
    parser.add_argument("--directory", "-d")
    given, others = parser.parse_known_args(words)
    if others:
        raise InputError(f"aiayn {command} does not take {others[0]}. See: aiayn {command} --help")
    return load(command, name, given)


def status(suite: options.Suite = None, rest: _Overrides = None, as_json: options.Json = False) -> None:
    """Show each run's state and score, and the models that are kept from earlier settings."""
    from aiayn.console import status
    from aiayn.pipeline.command import open_results

    outcomes = open_results(_load_alone("status", suite, rest))
    print(status.as_json(outcomes) if as_json else status.text(outcomes))


def clean(
    suite: options.Suite = None,
    rest: _Overrides = None,
    yes: Annotated[bool, typer.Option("--yes", "-y", help="Do not ask.")] = False,
    dry_run: Annotated[bool, typer.Option("--dry-run", "-n", help="Only show what would be removed.")] = False,
) -> None:
    """List the models and checkpoints that are kept from earlier settings, then remove them."""
    from aiayn import locks
    from aiayn.console.status import listing
    from aiayn.pipeline import command, job_files, unused
    from aiayn.pipeline.cluster import job_locks

    loaded = _load_alone("clean", suite, rest)
    root = Path("results", loaded.name)
    lock = locks.try_lock(job_files.lock_path(root))
    if not lock:
        raise command.busy(root)
    with lock:
        outcomes = command.open_results(loaded)
        if any(map(job_locks.is_taken, outcomes.layout.outputs)):  # Jobs keep running after their Snakemake is killed.
            raise command.busy(root)
        kept = [each for each in unused.find(outcomes) if not each.may_be_needed]
        if not kept:
            print("Nothing is kept from other settings.")
            return
        print(f"To be removed; only training could make these again:\n{listing(kept)}")
        if dry_run:
            return
        if not yes and not _confirmed():
            raise InputError("Nothing was removed. Answer y, or pass --yes.")
        for each in kept:
            shutil.rmtree(each.folder)
        print("Removed.")


def _confirmed() -> bool:
    try:
        return typer.confirm("Remove them?")
    except typer.Abort:  # There is no input to read an answer from.
        print()
        return False
