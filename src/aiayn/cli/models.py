"""The commands that use a trained model: translate, parse, score-pairs, attention and export."""

import json
import sys
from collections.abc import Callable
from functools import partial
from io import BufferedIOBase
from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal, TypeVar, cast

import typer

from aiayn.cli import options, reading
from aiayn.config.settings import MAX_BEAM
from aiayn.errors import InputError

if TYPE_CHECKING:
    from aiayn.inference.loaded import Candidate

_T = TypeVar("_T")
Models = Annotated[
    list[Path],
    typer.Argument(metavar="MODEL...", help="A folder like results/demo/runs/RUN/model. Several are an ensemble."),
]
Beam = Annotated[
    int | None, typer.Option(min=1, max=MAX_BEAM, help="Beam size; 1 is greedy. By default, as the model was scored.")
]
Alpha = Annotated[float | None, typer.Option(min=0, help="Length penalty. By default, as the model was scored.")]
NBest = Annotated[
    int | None,
    typer.Option(
        min=1,
        max=MAX_BEAM,
        help="Print this many outputs for each line, each after its line number and score. A narrower beam is widened.",
    ),
]
JsonLines = Annotated[bool, typer.Option("--json", help="Print a line of JSON for each line, with scores and pieces.")]


def translate(
    models: Models,
    beam: Beam = None,
    alpha: Alpha = None,
    precision: options.SearchPrecision = "fp32",
    batch_tokens: options.BatchTokens = None,
    device: options.Device = "auto",
    encoding: reading.Encoding = None,
    max_extra_length: Annotated[
        int | None,
        typer.Option(
            min=0, help="How many pieces longer than its sentence an output may be. By default, as it was scored."
        ),
    ] = None,
    split: Annotated[bool, typer.Option(help="Split each line into sentences, and join their translations.")] = True,
    n_best: NBest = None,
    as_json: JsonLines = False,
) -> None:
    """Translate standard input to standard output, one line for each line. A line may be a paragraph."""
    from aiayn.devices import hardware
    from aiayn.inference.translate import Translator
    from aiayn.models.folder import load_models

    hardware.keep_freed_memory()
    translator = Translator(load_models(models), device, precision)
    settings = translator.settings(beam, alpha, max_extra_length, n_best or 1)

    def warn(message: str) -> None:
        print(f"Warning: {message}", file=sys.stderr)

    read = partial(translator.read, split=split)
    _filter(read, lambda lines: translator.answer(lines, settings, batch_tokens, warn), encoding, n_best, as_json)


def parse(
    models: Models,
    search: Annotated[
        Literal["constrained", "free"],
        typer.Option(help="Search among well-formed trees alone, or freely as the paper did and then repair."),
    ] = "constrained",
    beam: Beam = None,
    alpha: Alpha = None,
    precision: options.SearchPrecision = "fp32",
    batch_tokens: options.BatchTokens = None,
    device: options.Device = "auto",
    encoding: reading.Encoding = None,
    n_best: NBest = None,
    as_json: JsonLines = False,
) -> None:
    """Parse standard input to standard output: one tree for each line of space-separated tokens."""
    from aiayn.devices import hardware
    from aiayn.inference.parse import Parser
    from aiayn.models.folder import load_models

    hardware.keep_freed_memory()
    parser = Parser(load_models(models), device, precision)
    settings = parser.settings(beam, alpha, n_best=n_best or 1)
    answer = partial(parser.answer, settings=settings, free=search == "free", batch_tokens=batch_tokens)
    _filter(parser.read, answer, encoding, n_best, as_json)


def _filter(
    read: Callable[[str, str], _T],
    answer: Callable[[list[_T]], list[list["Candidate"]]],
    encoding: str | None,
    n_best: int | None,
    as_json: bool,
) -> None:
    """Process standard input as it arrives: `read` prepares each line, and `answer` gives a block's outputs."""
    from aiayn.data.standard_input import read_input
    from aiayn.inference.loaded import json_line

    numbers = count(1)
    for block in read_input(cast(BufferedIOBase, sys.stdin.buffer), encoding, read):
        lines = []
        for candidates, number in zip(answer(block), numbers, strict=False):
            if as_json:
                lines.append(json_line(number, candidates))
            elif n_best:
                lines += [f"{number}\t{candidate.score:.6f}\t{candidate.text}" for candidate in candidates]
            else:
                lines.append(candidates[0].text)
        _write(lines)


def _write(lines: list[str]) -> None:
    sys.stdout.buffer.write("".join(line + "\n" for line in lines).encode())
    sys.stdout.buffer.flush()


def score_pairs(
    models: Models,
    source: Annotated[Path, typer.Option(help="Sentences, one on each line.")],
    target: Annotated[Path, typer.Option(help="Their translations, line for line.")],
    source_column: Annotated[str | None, typer.Option(help="In a table: a heading, or a number from 1.")] = None,
    target_column: Annotated[str | None, typer.Option(help="The same, for the translations.")] = None,
    alpha: Alpha = None,
    precision: options.SearchPrecision = "fp32",
    device: options.Device = "auto",
    encoding: reading.Encoding = None,
    as_json: JsonLines = False,
) -> None:
    """Score given translations with a model: print each pair's score and log-probability, with no search."""
    from aiayn.data.lines import blocks, side_by_side
    from aiayn.data.readers.columns import Side
    from aiayn.data.user_text import in_one_order, open_sentences
    from aiayn.inference.translate import Translator
    from aiayn.models.folder import load_models

    stored, how = load_models(models), reading.from_flags(encoding)
    translator = Translator(stored, device, precision)
    alpha = translator.settings(alpha=alpha).alpha
    source_language, target_language = stored.tokenizer.languages
    sources = open_sentences(source, Side("source", source_language, "--source-column", source_column), how)
    targets = open_sentences(target, Side("target", target_language, "--target-column", target_column), how)
    sources, targets = in_one_order([sources, targets])
    for block in blocks(enumerate(side_by_side(sources.read(), targets.read(), sources.name, targets.name), 1), 2000):
        source_ids = [translator.read_whole(pair[0], sources.where(number)) for number, pair in block]
        target_ids = [translator.read_target(pair[1], targets.where(number)) for number, pair in block]
        lines = []
        for score, total, pieces, by_piece in zip(*translator.score_ids(source_ids, target_ids, alpha), strict=True):
            record = {"score": score, "log_probability": total, "pieces": pieces}
            record["piece_log_probabilities"] = by_piece.tolist()
            lines.append(json.dumps(record, ensure_ascii=False) if as_json else f"{score:.6f}\t{total:.6f}")
        _write(lines)


def attention(
    model: Annotated[Path, typer.Argument(metavar="MODEL", help="A translator's or a parser's folder.")],
    sentence: Annotated[str, typer.Argument(metavar="SENTENCE", help="In quotes. For a parser, already tokenized.")],
    layer: Annotated[
        int | None, typer.Option(help="Counted from 1. By default the last but one, as in the paper.")
    ] = None,
    heads: Annotated[str | None, typer.Option(help="Counted from 1, as in 5,6 or 1-4. By default, all.")] = None,
    word: Annotated[
        str | None, typer.Option(help="Draw from this word alone, with the heads in one panel. Or give its number.")
    ] = None,
    translation: Annotated[
        str | None, typer.Option(help="For a page: the translation to attend from. By default, the model's own.")
    ] = None,
    output: Annotated[
        Path, typer.Option("--output", "-o", help="A .png, .svg or .pdf figure, or an .html page to explore.")
    ] = Path("attention.png"),
) -> None:
    """Draw the encoder's self-attention as in the paper's Figures 3 to 5, or write a page with all attention."""
    from aiayn.files import write_atomically
    from aiayn.inference.attention_maps import of_sentence
    from aiayn.report import explorer
    from aiayn.report.figures import attention as attention_figures

    maps = of_sentence(model, sentence, translation)
    if output.suffix.lower() in (".html", ".htm"):
        write_atomically(output, explorer.page(maps, layer, heads, word))
    else:
        attention_figures.save(maps, layer, heads, word, output)
    print(output)


def export(
    model: Annotated[Path, typer.Argument(metavar="MODEL", help="A folder like results/demo/runs/en-de-base/model.")],
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="A new or empty folder.")],
    to: Annotated[
        Literal["ctranslate2", "transformers"], typer.Option(help="The library to export to.")
    ] = "ctranslate2",
    precision: Annotated[Literal["fp32", "int8"], typer.Option(help="Of the stored weights.")] = "fp32",
) -> None:
    """Write a translator as a CTranslate2 or a Hugging Face model, with a README on using it."""
    from aiayn.convert import ctranslate2, hugging_face

    if to == "ctranslate2":
        ctranslate2.export(model, folder, precision)
    elif precision == "int8":
        raise InputError("int8 is for CTranslate2. A model for transformers is written in fp32.")
    else:
        hugging_face.export(model, folder)
    print(f"Exported. {folder / 'README.md'} shows how to use it.")
