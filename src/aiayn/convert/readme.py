"""Renders an exported model's README. It holds a program that translates without needing aiayn."""

import inspect
from typing import Any

import jinja2

from aiayn.data import bpe, lossless, moses, moses_spacing
from aiayn.data.language_codes import base_language
from aiayn.models.folder import StoredModel


def render(template: str, stored: StoredModel, **values: Any) -> str:
    """Every template takes its handling of text from tokenizer.py.j2, which follows `ModelTokenizer`."""
    tokenizer = stored.tokenizer
    packages = ["sacremoses==0.2.0"] if tokenizer.needs_moses else []
    if tokenizer.kind != "moses":
        packages.append("regex")
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("aiayn.convert", "templates"),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        keep_trailing_newline=True,
    )
    return environment.get_template(template).render(
        tokenizer=tokenizer,
        search=stored.search,
        packages=" ".join(packages),
        # The module's source is copied into the program, so that the two cannot drift apart.
        module=inspect.getsource(moses_spacing if tokenizer.kind == "moses" else lossless),
        rules=[base_language(code) for code in tokenizer.languages],
        substitutes=repr(tokenizer.substitutes),
        escapes=moses.ANY_ESCAPE.pattern,
        max_pieces=f"{bpe.MAX_PIECES:,}",
        **values,
    )
