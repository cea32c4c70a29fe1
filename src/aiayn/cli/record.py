"""`aiayn record`."""

from pathlib import Path
from typing import Annotated

import typer

from aiayn.cli import options


def record(
    suite: options.Suite = None,
    no_commit: Annotated[
        bool, typer.Option("--no-commit", help="Only write the records' files, as a record's own command does.")
    ] = False,
) -> None:
    """Record a suite's finished runs, its data and its report with DVC. It runs no job."""
    from aiayn.cli.workflow import attention
    from aiayn.config.load import load_suite
    from aiayn.pipeline.command import Command
    from aiayn.project import records, versioning
    from aiayn.report import build, folder

    loaded = load_suite(suite, {"verify": True})
    is_run_by_dvc_repro = versioning.has_our_stages() and loaded.name == load_suite().name
    versioning.check_project(Path("results", loaded.name))
    with Command(loaded, is_dry=False) as command:
        layout, outcomes = command.layout, command.outcomes
        if not layout.root.is_dir():
            print(f"There is nothing to record, since there is no {layout.root}.")
            return
        stages, left_out = records.write(outcomes)
        if not folder.is_current(outcomes):
            build.write(layout, attention)
        if no_commit:
            return
        records.remove_those_that_left_the_config(outcomes)
        versioning.commit(stages)
        wanted = [each for each in records.of_suite(outcomes) if each.kind == "runs" and not each.is_optional]
        # `dvc repro` then has nothing left to do either. If it is running this command, it says so itself.
        if is_run_by_dvc_repro and all(each.is_finished() for each in wanted) and not versioning.is_a_stage():
            (records.RECORDS / loaded.name / ".keep").touch()
            versioning.commit([Path("dvc.yaml")], ["begin", "reproduce"])
        versioning.add_to_git(records.RECORDS / loaded.name)

    print(f"Recorded in {records.RECORDS / loaded.name}: {', '.join(stage.parent.name for stage in stages[:-1])}")
    if unfinished := [each.name for each in left_out if each.kind == "runs" and not each.is_optional]:
        print(f"Unfinished, stale or not all here, so any earlier record stays: {', '.join(unfinished)}")
    print("To share them: git commit, and dvc push")
