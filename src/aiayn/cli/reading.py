"""Command-line options that say how to read a user's file when its format cannot be detected."""

from typing import TYPE_CHECKING, Annotated, Literal

import typer

from aiayn.errors import InputError

if TYPE_CHECKING:
    from aiayn.data.user_text import Reading

Sheet = Annotated[str | None, typer.Option(help="Of an Excel workbook. By default, the one with the text.")]
Delimiter = Annotated[
    str | None, typer.Option(help="Between a table's columns: one character, or tab. By default, found from the file.")
]
Quoting = Annotated[
    Literal["double", "backslash", "none"] | None,
    typer.Option(help="How a quoted cell writes a quotation mark. With none, all quotation marks are text."),
]
Encoding = Annotated[str | None, typer.Option(help="As in cp1251. UTF-8, UTF-16 and Windows-1252 need no flag.")]


def from_flags(
    encoding: str | None, delimiter: str | None = None, quoting: str | None = None, sheet: str | None = None
) -> "Reading":
    from aiayn.data.charsets import check_encoding
    from aiayn.data.user_text import Reading

    if delimiter in ("tab", "\\t"):
        delimiter = "\t"
    if delimiter is not None and (len(delimiter) != 1 or delimiter in ' "\r\n'):
        raise InputError(f"--delimiter takes one character such as ';', or the word tab, and not {delimiter!r}.")
    return Reading(check_encoding(encoding) if encoding else None, delimiter, quoting, sheet)
