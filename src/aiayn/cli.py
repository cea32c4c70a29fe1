"""The `aiayn` command. Each subcommand imports what it needs, so that `--help` is instant."""

import json
import os
import re
import sys
from collections.abc import Callable, Iterator
from io import BufferedIOBase, TextIOWrapper
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal, TypeVar, cast

import typer

from aiayn.errors import InputError, plain_errors

if TYPE_CHECKING:
    from aiayn.report.heads import Attention

_T = TypeVar("_T")

app = typer.Typer(
    help='"Attention Is All You Need", from raw text to BLEU and F1.',
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
_bench = typer.Typer(help="Measure speed on this machine.", no_args_is_help=True)
app.add_typer(_bench, name="bench")

_Json = Annotated[bool, typer.Option("--json", help="Print JSON, with every detail.")]
_Device = Annotated[Literal["auto", "cpu", "cuda"], typer.Option(help="auto is CUDA if there is a GPU.")]
_Beam = Annotated[int, typer.Option(min=1, help="Beam size; 1 is greedy.")]
_Alpha = Annotated[float, typer.Option(min=0, help="Length penalty.")]
_BatchTokens = Annotated[int, typer.Option(min=1, help="Source pieces in one batch.")]
_Precision = Annotated[Literal["auto", "fp32", "bf16"], typer.Option(help="auto is bf16 where it is native.")]
_SearchPrecision = Annotated[
    Literal["auto", "fp32", "bf16", "int8"], typer.Option(help="auto is bf16 where it is native. int8 is for x86 CPUs.")
]
_Size = Literal["tiny", "base", "big"]
_Vocab = Annotated[int, typer.Option(min=4, max=65_536, help="Pieces in the vocabulary.")]
_Length = Annotated[int, typer.Option(min=2, max=2048, help="Tokens in every sentence.")]


@app.command(context_settings={"ignore_unknown_options": True})
def reproduce(
    suite: Annotated[
        str | None,
        typer.Argument(metavar="[SUITE]", help="demo, small or paper. Without one, the suite that config.yaml names."),
    ] = None,
    rest: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="[TARGET] [SNAKEMAKE'S FLAGS]",
            help="TARGET is data, table2, table3, table4, report or a run; without one, everything. -n shows the plan.",
        ),
    ] = None,
    mirror: Annotated[
        Path | None,
        typer.Option(envvar="AIAYN_MIRROR", metavar="DIR", help="A folder to take files from before downloading."),
    ] = None,
    rehearse: Annotated[
        bool, typer.Option("--rehearse", help="Take each run through a few updates, apart from the real results.")
    ] = False,
    verify: Annotated[
        bool, typer.Option("--verify", help="Read even large files, and make again those that are damaged.")
    ] = False,
) -> None:
    """Run a suite in this folder, under results/SUITE. Only what is missing or stale runs."""
    from aiayn.config import PACKAGED, REHEARSAL, VERIFY

    if suite and suite.startswith("-"):
        rest, suite = [suite, *(rest or [])], None
        for late in {"demo", "small", "paper", "own"}.intersection(rest):
            raise InputError(f"Name the suite first, as in: aiayn reproduce {late} -n")
    if not suite and not Path("config.yaml").exists():
        raise InputError("There is no config.yaml here. Go to your project, or name a suite: aiayn reproduce demo")
    snakefile = Path("Snakefile") if Path("Snakefile").exists() else PACKAGED / "Snakefile"
    # Through the environment, because a --config of the user's would replace one of ours.
    environment = (
        os.environ | {"_AIAYN_SUITE": suite or ""} | ({"AIAYN_MIRROR": str(mirror.absolute())} if mirror else {})
    )
    if rehearse:
        environment[REHEARSAL] = "1"
    if verify:
        environment[VERIFY] = "1"
    if rest and not rest[0].startswith("-"):
        environment["_AIAYN_TARGET"] = rest[0]
    # As in profiles/default, which a folder's own profile of that name would replace.
    needed = ["--rerun-triggers", "mtime", "--rerun-incomplete", "--keep-going", "--nolock"]
    needed += ["--snakefile", str(snakefile)]
    os.execve(sys.executable, [sys.executable, "-m", "snakemake", *needed, *_nest_config(rest or [])], environment)


def _nest_config(arguments: list[str]) -> Iterator[str]:
    """Snakemake does not take `--config search.beam=8`, so make it `--config 'search={beam: 8}'`."""
    flag = ""
    for argument in arguments:
        flag = argument if argument.startswith("-") else flag
        if flag in ("--config", "-C") and (match := re.fullmatch(r"(\w+)\.([^=]+)=(.*)", argument)):
            keys = match[2].split(".")
            argument = f"{match[1]}=" + "".join(f"{{{key}: " for key in keys) + json.dumps(match[3]) + "}" * len(keys)
        yield argument


@app.command(context_settings={"ignore_unknown_options": True})
def init(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="The project's folder. It is made if need be.")],
    words: Annotated[
        list[str],
        typer.Argument(
            metavar="TEXT [--dev TEXT] [--test TEXT]",
            help="Each TEXT is two files, source then target, or one with a tab between the two on each line. "
            "They may end in .gz. A dev or test set that is not given is held out.",
        ),
    ],
    source_lang: Annotated[
        str | None, typer.Option(help="As in de. By default, how the first file's name ends.")
    ] = None,
    target_lang: Annotated[str | None, typer.Option(help="As in en. By default, how the second's does.")] = None,
    preset: Annotated[
        Literal["toy", "small", "medium", "base"] | None, typer.Option(help="By default, by the corpus's size.")
    ] = None,
) -> None:
    """Start a project on your own parallel text, as in: aiayn init my-project corpus.de corpus.en"""
    from aiayn import project

    split, files = "train", {"train": list[Path]()}
    for word in words:  # The library's options cannot take one value or two.
        flag, _, value = word.partition("=") if word.startswith("--") else ("", "", word)
        if flag not in ("", "--dev", "--test"):
            raise InputError(f"There is no option {flag}. See: aiayn init --help")
        split = flag[2:] or split
        files[split] = files.get(split, []) + [Path(value)] * bool(value)
    for split, paths in files.items():
        if len(paths) not in (1, 2):
            raise InputError(f"The {split} text is two files, or one with tabs, and {len(paths)} were given.")
    project.init(folder, files, source_lang, target_lang, preset)


@app.command(hidden=True)
def write_report() -> None:
    """Private to the workflow, which sends the suite on standard input."""
    from aiayn.config import REHEARSAL, Suite
    from aiayn.pipeline.graph import Graph
    from aiayn.report import build

    def attention(model: Path, sentence: str) -> "Attention":
        from aiayn.attention import of_sentence  # A report with no finished run does without torch.

        return of_sentence(model, sentence)

    build.write(Graph(Suite.model_validate_json(sys.stdin.buffer.read()), None, REHEARSAL in os.environ), attention)


@app.command()
def translate(
    model: Annotated[Path, typer.Argument(metavar="MODEL", help="A folder like results/demo/runs/en-de-base/model.")],
    beam: _Beam = 4,
    alpha: _Alpha = 0.6,
    precision: _SearchPrecision = "fp32",
    batch_tokens: _BatchTokens = 2048,
    device: _Device = "auto",
) -> None:
    """Translate standard input to standard output, one line for each line."""
    from aiayn import hardware
    from aiayn.translate import Translator, search_settings

    hardware.keep_freed_memory()
    settings, translator = search_settings(beam, alpha), Translator(model, device, precision)

    def warn(message: str) -> None:
        print(f"Warning: {message}", file=sys.stderr)

    _filter(translator._read, lambda read: translator._answer(read, settings, batch_tokens, warn))


@app.command()
def parse(
    model: Annotated[Path, typer.Argument(metavar="MODEL", help="A folder like results/demo/runs/parse-gold/model.")],
    search: Annotated[
        Literal["constrained", "free"],
        typer.Option(help="Search among well-formed trees alone, or freely as the paper did and then repair."),
    ] = "constrained",
    beam: _Beam = 4,
    alpha: _Alpha = 0.3,
    precision: _SearchPrecision = "fp32",
    batch_tokens: _BatchTokens = 2048,
    device: _Device = "auto",
) -> None:
    """Parse standard input to standard output: one tree for each line of space-separated tokens."""
    from aiayn.parse import Parser
    from aiayn.settings import PARSER_SEARCH
    from aiayn.translate import search_settings

    settings, parser = search_settings(beam, alpha, PARSER_SEARCH.max_extra_length), Parser(model, device, precision)
    _filter(parser.read, lambda sentences: parser.parse(sentences, settings, search == "free", batch_tokens))


def _filter(read: Callable[[str, str], _T], answer: Callable[[list[_T]], list[str]]) -> None:
    """Answer the lines of standard input as they arrive."""
    from aiayn.data.lines import read_arrivals, read_each

    name = "standard input"
    for block in read_each(read_arrivals(cast(BufferedIOBase, sys.stdin.buffer), name), name, read):
        sys.stdout.buffer.write("".join(output + "\n" for output in answer(block)).encode())
        sys.stdout.buffer.flush()


@app.command()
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
    output: Annotated[Path, typer.Option("--output", "-o", help="A .png, .svg or .pdf file.")] = Path("attention.png"),
) -> None:
    """Draw the encoder's self-attention in one sentence, as in the paper's Figures 3 to 5."""
    from aiayn.attention import of_sentence
    from aiayn.report import heads as drawing

    drawing.save(of_sentence(model, sentence), layer, heads, word, output)
    print(output)


@app.command()
def export(
    model: Annotated[Path, typer.Argument(metavar="MODEL", help="A folder like results/demo/runs/en-de-base/model.")],
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="A new or empty folder.")],
    precision: Annotated[Literal["fp32", "int8"], typer.Option(help="Of the stored weights.")] = "fp32",
) -> None:
    """Write a translator as a CTranslate2 model, with its vocabulary and a recipe for using it."""
    from aiayn.export import export

    export(model, folder, precision)
    print(f"Exported. {folder / 'README.md'} shows how to use it.")


@app.command()
def score(
    output: Annotated[Path, typer.Argument(metavar="OUTPUT", help="Translations: plain text, one on each line.")],
    reference: Annotated[Path, typer.Argument(metavar="REFERENCE", help="References, line for line.")],
    lang: Annotated[str, typer.Option(help="The language of both files, such as de.")],
    as_json: _Json = False,
) -> None:
    """Score translations: sacreBLEU, the BLEU of the paper's authors, and chrF."""
    from aiayn.metrics.bleu import METRICS, score_files

    result = score_files(output, reference, lang)
    if as_json:
        print(json.dumps(result, indent=2))
        return
    for name in METRICS:
        print(f"{name:<18}{result[name]:6.2f}  {result['details'][name].get('signature', '')}".rstrip())
    if empty := result["details"]["empty_outputs"]:
        print(f"{empty} of the {result['details']['lines']} outputs are empty.")


@app.command()
def score_trees(
    predicted: Annotated[Path, typer.Argument(metavar="PREDICTED", help="Trees in the Penn Treebank's format.")],
    gold: Annotated[Path, typer.Argument(metavar="GOLD", help="The right trees, in the same order.")],
    as_json: _Json = False,
) -> None:
    """Score parses: labelled bracket F1, as EVALB with COLLINS.prm."""
    from aiayn.metrics.brackets import score_files

    result = score_files(predicted, gold)
    if as_json:
        print(json.dumps(result, indent=2))
        return
    by_length = result.pop("by_length")
    print("words", *(f"{key:>9}" for key in result))
    for name, row in {"all": result, **by_length}.items():
        cells = (f"{x:.2f}" if isinstance(x, float) else str(x) for x in row.values())
        print(f"{name:<5}", *(cell.rjust(max(9, len(key))) for key, cell in zip(row, cells, strict=True)))


@_bench.command("train")
def bench_train(
    model: _Size = "base",
    vocab: _Vocab = 8000,
    batch_tokens: Annotated[int, typer.Option(min=1, help="Target tokens in one update.")] = 4096,
    length: _Length = 16,
    paper: Annotated[
        bool, typer.Option("--paper", help="Use WMT14's shapes in place of --vocab, --batch-tokens and --length.")
    ] = False,
    steps: Annotated[int, typer.Option(min=1, help="Turns to time: one update each, or ten on a GPU.")] = 3,
    precision: _Precision = "auto",
    stock: Annotated[
        Literal["same", "fp32", "bf16", "none"],
        typer.Option(help="The precision of the stock nn.Transformer that is timed beside ours."),
    ] = "same",
    compiled: Annotated[
        bool | None, typer.Option("--compile/--no-compile", help="By default, as in training.", show_default=False)
    ] = None,
    device: _Device = "auto",
    as_json: _Json = False,
) -> None:
    """Time the update that training runs, on random sentences, and project the paper's runs from it."""
    from aiayn import bench, hardware
    from aiayn.config import load_suite
    from aiayn.pipeline import cost, speed

    hardware.keep_freed_memory()
    ours, longest = hardware.choose(device, precision), None
    theirs = None if stock == "none" else ours if stock == "same" else hardware.choose(device, stock)
    if paper:
        vocab, batch_tokens, length, longest = bench.WMT14
    result = bench.bench_train(model, vocab, batch_tokens, length, steps, ours, theirs, longest, compiled)
    hours = cost.whole_runs(load_suite("paper", as_shipped=True), speed.of(ours.name, {model: result}))
    _show(result | {"projected_hours": {run: round(value, 2) for run, value in hours.items()}}, as_json)
    try:
        speed.record(result)
    except OSError as error:
        print(f"The plan will not use this: {speed.PATH} cannot be written. {error.strerror}.", file=sys.stderr)


@_bench.command("decode")
def bench_decode(
    model: _Size = "base",
    vocab: _Vocab = 37_000,
    sentences: Annotated[int, typer.Option(min=1, help="Sentences in one turn.")] = 192,
    length: _Length = 20,
    beam: _Beam = 4,
    batch_tokens: _BatchTokens = 2048,
    steps: Annotated[int, typer.Option(min=1, help="Turns to time.")] = 3,
    precision: _SearchPrecision = "auto",
    device: _Device = "auto",
    as_json: _Json = False,
) -> None:
    """Time the search that `translate` runs, with a random model whose outputs are as long as its inputs."""
    from aiayn import bench, hardware

    hardware.keep_freed_memory()
    where = hardware.choose(device, precision)
    _show(bench.bench_decode(model, vocab, sentences, length, beam, batch_tokens, steps, where), as_json)


def _show(result: dict[str, object], as_json: bool) -> None:
    if as_json:
        print(json.dumps(result, indent=2))
        return
    for key, value in result.items():
        if isinstance(value, dict):
            print(key, *(f"  {name:<32}{inner}" for name, inner in value.items()), sep="\n")
        else:
            print(f"{key:<34}{value}")


def main() -> None:
    cast(TextIOWrapper, sys.stdout).reconfigure(errors="backslashreplace")  # A locale may lack the user's letters.
    with plain_errors():
        app(prog_name="aiayn")
