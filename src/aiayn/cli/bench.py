"""`aiayn bench`."""

import json
import sys
from typing import Annotated, Literal

import typer

from aiayn.cli import options
from aiayn.errors import InputError


def bench_train(
    model: options.Size = "base",
    vocab: options.Vocab = 8000,
    batch_tokens: Annotated[int, typer.Option(min=1, max=1_000_000, help="Target tokens in one update.")] = 4096,
    length: options.Length = 16,
    paper: Annotated[
        bool, typer.Option("--paper", help="Use WMT14's shapes in place of --vocab, --batch-tokens and --length.")
    ] = False,
    steps: Annotated[int, typer.Option(min=1, max=1000, help="Timed rounds: one update each, or ten on a GPU.")] = 3,
    precision: options.Precision = "auto",
    stock: Annotated[
        Literal["same", "fp32", "bf16", "none"],
        typer.Option(help="The precision of the stock nn.Transformer that is timed beside ours."),
    ] = "same",
    compiled: Annotated[
        bool | None, typer.Option("--compile/--no-compile", help="By default, as in training.", show_default=False)
    ] = None,
    device: options.Device = "auto",
    as_json: options.Json = False,
) -> None:
    """Time a training update on random sentences, and use it to estimate how long the paper's runs would take."""
    from aiayn.bench import training
    from aiayn.config.load import load_suite
    from aiayn.config.settings import MachineSettings
    from aiayn.devices import hardware
    from aiayn.pipeline import cost, speed

    hardware.keep_freed_memory()
    ours = hardware.choose(device, precision)
    theirs = None if stock == "none" else ours if stock == "same" else hardware.choose(device, stock)
    shapes = training.WMT14 if paper else training.Shapes(vocab, batch_tokens, length, longest=length)
    result = training.bench_train(model, shapes, steps, ours, theirs, MachineSettings(compile=compiled))
    suite, measured, hours = load_suite("paper", as_shipped=True), speed.of(ours.name, {model: result}), {}
    for name, run in suite.runs.items():
        seconds = measured.seconds(cost.size_of(suite, run), run.train.steps * run.train.batch_tokens)
        hours[name] = round(seconds / 3600, 2)
    _show(result | {"projected_hours": hours}, as_json)
    try:
        speed.record(result)
    except OSError as error:
        print(f"The plan will not use this: {speed.PATH} cannot be written. {error.strerror}.", file=sys.stderr)


def bench_decode(
    model: options.Size = "base",
    vocab: options.Vocab = 37_000,
    sentences: Annotated[int, typer.Option(min=1, max=10_000, help="Sentences in one timed round.")] = 192,
    length: options.Length = 20,
    beam: options.Beam = 4,
    batch_tokens: options.BatchTokens = None,
    steps: Annotated[int, typer.Option(min=1, max=1000, help="Timed rounds.")] = 3,
    precision: options.SearchPrecision = "auto",
    device: options.Device = "auto",
    as_json: options.Json = False,
) -> None:
    """Time the search that `translate` runs, with a random model whose outputs are as long as its inputs."""
    from aiayn.bench import decoding
    from aiayn.devices import hardware

    hardware.keep_freed_memory()
    where = hardware.choose_for_many_shapes(device, precision)
    _show(decoding.bench_decode(model, vocab, sentences, length, beam, batch_tokens, steps, where), as_json)


def bench_layers(
    d: Annotated[int, typer.Option("--width", help="The width d of every layer, a multiple of 64.")] = 512,
    k: Annotated[int, typer.Option("--kernel", help="The kernel k of the convolutions, an odd number.")] = 3,
    r: Annotated[int, typer.Option("--neighbourhood", help="The size r of restricted attention, an even number.")] = 16,
    longest: Annotated[int, typer.Option(help="The length n doubles from 16 up to this.")] = 2048,
    sequences: Annotated[int, typer.Option(help="Sequences in one batch.")] = 4,
    device: options.Device = "auto",
    as_json: options.Json = False,
) -> None:
    """Measure the paper's Table 1: the time, memory and longest path of six kinds of layer, as n grows."""
    from pydantic import ValidationError

    from aiayn.config.studies import Table1
    from aiayn.devices import hardware
    from aiayn.report.tables import studies
    from aiayn.results.facts import Study
    from aiayn.studies import table1

    try:
        settings = Table1(d=d, k=k, r=r, longest=longest, sequences=sequences)
    except ValidationError as error:
        problem = error.errors()[0]
        name = str(problem["loc"][0])
        flag = {"d": "width", "k": "kernel", "r": "neighbourhood"}.get(name, name)
        raise InputError(f"--{flag} is {problem['input']}. {problem['msg']}.") from None
    hardware.keep_freed_memory()
    with hardware.memory_advice("Lower --sequences or --longest."):
        measured = table1.measure(settings, hardware.choose_for_many_shapes(device, "fp32"))
    study = Study.model_validate(measured)
    tables = f"{studies.every_length(study).as_text()}\n\n{studies.as_text('table1', study)}"
    print(json.dumps(measured, indent=2) if as_json else tables)


def _show(result: dict[str, object], as_json: bool) -> None:
    from aiayn.report.text import table

    if as_json:
        print(json.dumps(result, indent=2))
        return
    rows = []
    for key, value in result.items():
        if isinstance(value, dict):
            rows += [[key, ""], *([f"  {name}", str(inner)] for name, inner in value.items())]
        else:
            rows.append([key, str(value)])
    print(table(rows))
