"""The options that several commands share."""

from typing import Annotated, Literal

import typer

from aiayn.config import settings
from aiayn.config.settings import MAX_BATCH_TOKENS, MAX_BEAM

Suite = Annotated[
    str | None,
    typer.Argument(
        metavar="[SUITE]", help="demo, small, medium, europarl or paper. By default, the one in config.yaml."
    ),
]
Json = Annotated[bool, typer.Option("--json", help="Print JSON, with every detail.")]
Device = Annotated[settings.Device, typer.Option(help="auto is a GPU if there is one.")]
Beam = Annotated[int, typer.Option(min=1, max=MAX_BEAM, help="Beam size; 1 is greedy.")]
BatchTokens = Annotated[
    int | None,
    typer.Option(min=1, max=MAX_BATCH_TOKENS, help="Source pieces in one batch. By default, what suits the device."),
]
Precision = Annotated[settings.Precision, typer.Option(help="auto is bf16 or fp16 where it is native.")]
SearchPrecision = Annotated[
    settings.SearchPrecision, typer.Option(help="auto is bf16 or fp16 where it is native. int8 is for x86 CPUs.")
]
Size = Literal["tiny", "base", "big"]
Vocab = Annotated[int, typer.Option(min=4, max=65_536, help="Pieces in the vocabulary.")]
Length = Annotated[int, typer.Option(min=2, max=2048, help="Tokens in every sentence.")]
