"""`aiayn step`."""

import typer


def step(context: typer.Context) -> None:
    """Run one step of the workflow by hand: aiayn step NAME --help. `snakemake -p` prints each job's command."""
    from aiayn.steps import command

    command.main(context.args)
