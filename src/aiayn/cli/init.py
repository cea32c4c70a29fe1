"""`aiayn init`."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from aiayn.errors import InputError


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
    from aiayn.project.init import create_project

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
    create_project(folder, files, source_lang, target_lang, preset)
