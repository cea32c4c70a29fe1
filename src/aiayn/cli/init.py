"""`aiayn init`."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from aiayn.cli import reading
from aiayn.errors import InputError


def init(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="The project's folder. It is made if need be.")],
    words: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="TEXT [--dev TEXT] [--test TEXT]",
            help="Each TEXT is two files, source then target, or one with both: CSV, TSV, xlsx, JSON Lines, TMX or a "
            "zip. They may end in .gz, .xz or .bz2. A dev or test set that is not given is held out.",
        ),
    ] = None,
    suite: Annotated[
        Literal["demo", "small", "medium", "europarl", "paper"] | None,
        typer.Option(help="A built-in suite to run, in place of a text of your own."),
    ] = None,
    source_lang: Annotated[
        str | None, typer.Option(help="Any code, as in de, deu or pt-BR. By default, how the first file's name ends.")
    ] = None,
    target_lang: Annotated[str | None, typer.Option(help="As in en. By default, how the second's does.")] = None,
    source_column: Annotated[
        str | None, typer.Option(help="In a table: a heading, or a number from 1. By default, by the headings.")
    ] = None,
    target_column: Annotated[str | None, typer.Option(help="The same, for the translations.")] = None,
    sheet: reading.Sheet = None,
    delimiter: reading.Delimiter = None,
    quoting: reading.Quoting = None,
    encoding: reading.Encoding = None,
    tokenizer: Annotated[
        Literal["lossless", "moses", "none"] | None,
        typer.Option(help="By default lossless, or none if the text is tokenized already."),
    ] = None,
    preset: Annotated[
        Literal["toy", "small", "medium", "medium-gpu", "base"] | None,
        typer.Option(help="By default, by the corpus's size and whether there is a GPU."),
    ] = None,
    force: Annotated[
        bool, typer.Option("--force", help="Go ahead where a check of the corpus objects. It overwrites nothing.")
    ] = False,
) -> None:
    """Start a project on your own parallel text, as in: aiayn init my-project corpus.de corpus.en

    Or on a built-in suite, as in: aiayn init my-project --suite paper
    """
    from aiayn.project.init import create_for_suite, create_project
    from aiayn.project.user_files import UserFiles

    if suite:
        about_text = [source_lang, target_lang, source_column, target_column, sheet, delimiter, quoting, encoding]
        if words or tokenizer or preset or any(about_text):
            raise InputError("--suite takes no text and no other option. Edit the project's config.yaml afterwards.")
        create_for_suite(folder, suite)
        return
    split, files = "train", {"train": list[Path]()}
    for word in (
        words or []
    ):  # Typer's options cannot take either one value or two, so --dev and --test are parsed here.
        flag, _, value = word.partition("=") if word.startswith("--") else ("", "", word)
        if flag not in ("", "--dev", "--test"):
            raise InputError(f"There is no option {flag}. See: aiayn init --help")
        split = flag[2:] or split
        files[split] = files.get(split, []) + [Path(value)] * bool(value)
    for split, paths in files.items():
        if len(paths) not in (1, 2):
            raise InputError(f"The {split} text is two files, or one with both sides, and {len(paths)} were given.")
    how = reading.from_flags(encoding, delimiter, quoting, sheet)
    given = UserFiles(files, source_lang, target_lang, source_column, target_column, how)
    create_project(folder, given, preset, tokenizer, force)
