"""`aiayn reproduce`."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from aiayn.cli import options


def reproduce(
    suite: options.Suite = None,
    rest: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="[TARGET] [SNAKEMAKE'S FLAGS]",
            help="TARGET is data, table1, table2, table3, table4, rivals, report, a run, a study or a file. "
            "Without one, everything is made. -n shows the plan.",
        ),
    ] = None,
    mirror: Annotated[
        Path | None,
        typer.Option(envvar="AIAYN_MIRROR", metavar="DIR", help="A folder to take files from before downloading."),
    ] = None,
    rehearse: Annotated[
        bool, typer.Option("--rehearse", help="Try each run for a few updates, in a separate folder.")
    ] = False,
    verify: Annotated[
        bool, typer.Option("--verify", help="Read every file again, even those that nothing has written to.")
    ] = False,
    verbose: Annotated[bool, typer.Option("--verbose", help="Show Snakemake's own output too.")] = False,
) -> None:
    """Run a suite in this folder, under results/SUITE. Only what is missing or stale runs."""
    from aiayn.cli import suites, workflow
    from aiayn.pipeline.runner import Snakemake
    from aiayn.project import versioning

    suite, words = suites.name_first("reproduce", suite, rest)
    snakemake = Snakemake(words)
    given = snakemake.flags
    if given.directory:
        given.snakefile = Path(given.snakefile or "Snakefile").absolute()
    flags = {"mirror": mirror and str(mirror.absolute()), "rehearse": rehearse, "verify": verify}
    loaded = suites.load("reproduce", suite, given, {key: value for key, value in flags.items() if value})
    if versioning.is_a_stage():
        versioning.check_no_link(Path("results", loaded.name))  # Before the work, and not after it.
        versioning.share_the_store(Path("results", loaded.name))
    # The Snakefile takes the suite as it is loaded here.
    given.config, given.configfile, given.directory = [f"suite={loaded.name}"], [], None
    sys.exit(workflow.reproduce(loaded, snakemake, verbose))
