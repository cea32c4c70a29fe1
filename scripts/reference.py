"""Writes the flags and the keys into docs/reference.md, from the commands' help and the comments beside the keys.

python scripts/reference.py
"""

import inspect
import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any, Literal, get_args, get_origin

import typer.main
from pydantic import BaseModel

from aiayn import cli
from aiayn.config import catalog, schema, studies

ROOT = Path(__file__).resolve().parents[1]
PAGE = ROOT / "docs/reference.md"
MARK = "<!-- The rest of this page is written by scripts/reference.py. -->\n"
ENTRIES: dict[str, type[BaseModel]] = {
    "suites.NAME": schema.SuiteEntry,
    "suites.NAME.runs.NAME": schema.RunEntry,
    "suites.NAME.studies": studies.Studies,
    "suites.NAME.studies.table1": studies.Table1,
    "suites.NAME.studies.distance": studies.Distance,
    "suites.NAME.studies.length": studies.Length,
    "suites.NAME.studies.scaling": studies.Scaling,
    "corpora.NAME": catalog.Corpus,
    "treebanks.NAME": catalog.Treebank,
    "treebanks.NAME.agreement": catalog.Agreement,
    "downloads.NAME": catalog.Download,
}


def table(first: str, rows: list[tuple[str, str, str]]) -> str:
    lines = [
        f"| `{name}` | {default and f'`{default}`'} | {meaning.replace('|', ' or ')} |"
        for name, default, meaning in rows
    ]
    return "\n".join([f"| {first} | Default | Meaning |", "|---|---|---|", *lines])


def commands(group: Any, prefix: str) -> Iterator[tuple[str, Any]]:
    for name, command in group.commands.items():
        if hasattr(command, "commands"):
            yield from commands(command, f"{prefix} {name}")
        else:
            yield f"{prefix} {name}", command


def choices_of(command: Any, name: str) -> list[str]:
    """The values of a parameter that is annotated with a Literal."""
    annotation = inspect.signature(command.callback).parameters[name].annotation
    kind = get_args(annotation)[0]
    return [value for each in (kind, *get_args(kind)) if get_origin(each) is Literal for value in get_args(each)]


def flags() -> Iterator[str]:
    """A flag that several commands share is described under the first of them."""
    described = set()
    for name, command in commands(typer.main.get_command(cli.app), "aiayn"):
        arguments = [each for each in command.params if each.param_type_name == "argument"]
        usage = " ".join([name, *(each.metavar or each.name.upper() for each in arguments)])
        rows, shared = [], []
        for option in (each for each in command.params if each not in arguments and not each.hidden):
            flag = ", ".join([*option.opts, *option.secondary_opts])
            default = "" if option.default is None or option.is_flag else str(option.default)
            choices = ", ".join(f"`{each}`" for each in choices_of(command, option.name))
            row = flag, default, " ".join(filter(None, [choices and f"One of {choices}.", option.help]))
            if row in described:
                shared.append(f"`{option.opts[0]}`")
            else:
                rows.append(row)
            described.add(row)
        yield f"### `{usage}`"
        yield " ".join(command.help.split("\n\n")[0].split()) + (
            f" It also takes {', '.join(shared)}." if shared else ""
        )
        yield from [table("Flag", rows)] if rows else []


def commented_keys(entry: type[BaseModel]) -> list[tuple[str, str, str]]:
    """A key's meaning is the comment on its line, or the lines of comment just above it."""
    source = "".join(inspect.getsource(kind) for kind in entry.__mro__ if kind.__module__ == entry.__module__)
    rows = []
    for above, name, beside in re.findall(r"((?:^    # .*\n)*)^    (\w+): (?:.*  # (.*))?", source, re.MULTILINE):
        if meaning := beside or " ".join(above.replace("#", "").split()):
            field = entry.model_fields[name]
            is_shown = (
                not field.is_required() and isinstance(field.default, bool | int | str | tuple) and field.default != ""
            )
            rows.append((name, json.dumps(field.default).strip('"') if is_shown else "", meaning))
    return rows


def page() -> str:
    parts = ["## Commands and their flags", *flags(), "## Keys of suites, runs and data"]
    for path, entry in ENTRIES.items():
        parts += [f"### `{path}`", table("Key", commented_keys(entry))]
    return PAGE.read_text("utf-8").partition(MARK)[0] + MARK + "\n" + "\n\n".join(parts) + "\n"


if __name__ == "__main__":
    PAGE.write_text(page(), "utf-8")
