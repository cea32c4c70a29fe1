"""The `aiayn` command. Each subcommand imports what it needs, so that `--help` is instant."""

import atexit
import gc
import sys
from importlib import metadata
from io import TextIOWrapper
from typing import Annotated

import typer

from aiayn.cli import bench, init, models, record, reproduce, scores, step, suites
from aiayn.devices import cpu
from aiayn.errors import plain_errors

app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None)
_PASSES_FLAGS_ON = {"ignore_unknown_options": True}

app.command(context_settings=_PASSES_FLAGS_ON)(reproduce.reproduce)
app.command(context_settings=_PASSES_FLAGS_ON)(suites.status)
app.command(context_settings=_PASSES_FLAGS_ON)(suites.clean)
app.command()(record.record)
app.command(context_settings=_PASSES_FLAGS_ON)(init.init)
app.command(context_settings=_PASSES_FLAGS_ON | {"allow_extra_args": True}, add_help_option=False)(step.step)
for _command in (models.translate, models.parse, models.score_pairs, models.attention, models.export):
    app.command()(_command)
app.command()(scores.score)
app.command()(scores.score_trees)

_bench = typer.Typer(help="Measure speed on this machine.", no_args_is_help=True)
_bench.command("train")(bench.bench_train)
_bench.command("decode")(bench.bench_decode)
_bench.command("layers")(bench.bench_layers)
app.add_typer(_bench, name="bench")


def _show_version(asked: bool) -> None:
    if asked:
        print(f"aiayn {metadata.version('aiayn')}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version and exit.")
    ] = False,
) -> None:
    """A reproduction of "Attention Is All You Need", from raw text to BLEU and F1."""


def main(arguments: list[str] | None = None) -> None:
    cpu.configure_torch()
    # torch's import makes a million objects that live to the end. Looking for cycles among them, again and again and
    # once more on the way out, would take a large part of a short command.
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
    if isinstance(sys.stdout, TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # The locale may not be able to encode the user's text.
    with plain_errors():
        app(arguments, prog_name="aiayn")
