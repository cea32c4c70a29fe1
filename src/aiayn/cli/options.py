"""The options that several commands share."""

from typing import Annotated, Literal

import typer

from aiayn.config.settings import MAX_BATCH_TOKENS, MAX_BEAM

Suite = Annotated[
    str | None,
    typer.Argument(metavar="[SUITE]", help="demo, small or paper. Without one, the suite that config.yaml names."),
]
Json = Annotated[bool, typer.Option("--json", help="Print JSON, with every detail.")]
Device = Annotated[Literal["auto", "cpu", "cuda"], typer.Option(help="auto is CUDA if there is a GPU.")]
Beam = Annotated[int, typer.Option(min=1, max=MAX_BEAM, help="Beam size; 1 is greedy.")]
Alpha = Annotated[float, typer.Option(min=0, help="Length penalty.")]
BatchTokens = Annotated[int, typer.Option(min=1, max=MAX_BATCH_TOKENS, help="Source pieces in one batch.")]
Precision = Annotated[Literal["auto", "fp32", "bf16"], typer.Option(help="auto is bf16 where it is native.")]
SearchPrecision = Annotated[
    Literal["auto", "fp32", "bf16", "int8"], typer.Option(help="auto is bf16 where it is native. int8 is for x86 CPUs.")
]
Size = Literal["tiny", "base", "big"]
Vocab = Annotated[int, typer.Option(min=4, max=65_536, help="Pieces in the vocabulary.")]
Length = Annotated[int, typer.Option(min=2, max=2048, help="Tokens in every sentence.")]
