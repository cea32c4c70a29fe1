"""The report's formats: the README in Markdown, the web page rendered from it, and the tables in LaTeX."""

import base64
import re
from collections.abc import Sequence
from itertools import pairwise
from typing import Any

import jinja2
from markdown_it import MarkdownIt
from markdown_it.renderer import RendererHTML
from markdown_it.token import Token
from markdown_it.utils import EnvType, OptionsDict

from aiayn.report.tables.table import Absent, Bold, Link, Table

# The characters to escape. An underscore between two letters or digits is not markup, so it is left unescaped to keep
# the README's source readable.
_MARKDOWN = re.compile(r"[\\`*\[\]|~$]|(?<![^\W_])_|_(?![^\W_])")
_ENTITIES = str.maketrans({"&": "&amp;", "<": "&lt;", ">": "&gt;"})
_LATEX = str.maketrans(
    {character: f"\\{character}" for character in "&%$#_{}"}
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}", "|": r"\textbar{}"}
    | {"<": r"\textless{}", ">": r"\textgreater{}", "±": r"$\pm$", "†": r"$\dagger$", "²": "$^2$"}
)
_NARROW = "-narrow.svg"  # The end of the name of a figure's form for phones, if it has one.
_FOLDED = "More"  # On the web page, each section under this heading is folded.


class Verbatim(str):
    """Markdown that is not to be escaped."""


def _escape(value: object) -> str:
    if isinstance(value, Verbatim):
        return value
    return _MARKDOWN.sub(r"\\\g<0>", " ".join(str(value).split())).translate(_ENTITIES)


def _anchor(heading: str) -> str:
    """The anchor that git hosts give a heading. The web page uses the same."""
    return re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-")


def _markdown_table(table: Table) -> Verbatim:
    """A table, and links to its files."""

    def cell(text: str) -> str:
        if isinstance(text, Link):
            return f"[{_escape(text)}](#{_anchor(text.to)})"
        emphasis = "*" if isinstance(text, Absent) else "**" if isinstance(text, Bold) else ""
        return f"{emphasis}{_escape(text)}{emphasis}"

    rule = ["--:" if table.is_numeric(heading) else "---" for heading in table.cells]
    lines = [map(_escape, table.cells), rule, *(map(cell, row) for row in table.cells.itertuples(index=False))]
    links = ", ".join(f"[{name}]({name})" for name in table.files)
    return Verbatim(
        "\n".join(f"| {' | '.join(line)} |" for line in lines) + f"\n\nThis table: {links}\n" if table else ""
    )


def template(name: str, **options: Any) -> jinja2.Template:
    loader = jinja2.PackageLoader("aiayn.report", "templates")
    environment = jinja2.Environment(loader=loader, undefined=jinja2.StrictUndefined, trim_blocks=True, **options)
    environment.filters |= {"table": _markdown_table, "verbatim": Verbatim}
    return environment.get_template(name)


def markdown(**values: object) -> str:
    """Every value is escaped, unless the template says that it is verbatim."""
    return re.sub(r"\n{3,}", "\n\n", template("README.md.j2", finalize=_escape).render(values)).strip() + "\n"


def _label_cells(tokens: Sequence[Token]) -> None:
    """Give each cell its column's heading. The style sheet shows it on a phone, and sets the paper's figures apart."""
    headings: list[str] = []
    column = 0
    for token, following in pairwise(tokens):
        if token.type == "thead_open":
            headings = []
        elif token.type == "tr_open":
            column = 0
        elif token.type == "th_open":
            headings.append("".join(child.content for child in following.children or []))
        if token.type in ("th_open", "td_open"):
            token.attrSet("data-heading", headings[column])
            column += 1


def html(title: str, text: str, images: dict[str, bytes]) -> str:
    def embedded(name: str) -> str:
        return "data:image/svg+xml;base64," + base64.b64encode(images[name]).decode()

    def image(renderer: RendererHTML, tokens: Sequence[Token], index: int, options: OptionsDict, env: EnvType) -> str:
        name = str(tokens[index].attrs["src"])
        tokens[index].attrSet("src", embedded(name))
        tag, narrow = renderer.image(tokens, index, options, env), name.removesuffix(".svg") + _NARROW
        if narrow not in images:
            return tag
        return f'<picture><source media="(max-width: 44rem)" srcset="{embedded(narrow)}">{tag}</picture>'

    parser = MarkdownIt("commonmark", {"html": False}).enable("table")
    parser.add_render_rule("image", image)
    tokens, sections = parser.parse(text), dict[str, str]()
    _label_cells(tokens)
    for token, following in pairwise(tokens):
        if token.type == "heading_open":
            token.attrSet("id", _anchor(following.content))
            if token.tag == "h2":
                sections[following.content.partition(":")[0]] = _anchor(following.content)
    body = parser.renderer.render(tokens, parser.options, {})
    body = body.replace("<table>", '<div class="wide"><table>').replace("</table>", "</table></div>")
    shown, heading, rest = body.partition(f'<h2 id="{_anchor(_FOLDED)}">{_FOLDED}</h2>')
    folded = re.sub(r"(<h3.*?</h3>)(.*?)(?=<h3|\Z)", r"<details><summary>\1</summary>\2</details>", rest, flags=re.S)
    return template("index.html.j2", autoescape=True).render(
        title=title, sections=sections, body=shown + heading + folded
    )


def latex(table: Table, comment: str) -> str:
    """A tabular that needs the booktabs package."""

    def cell(text: str) -> str:
        escaped = re.sub(r"(?<![^ \[])-(?=\d)", "$-$", text.translate(_LATEX))
        escaped = re.sub(r"(?<=\d)\*+$", r"$^{\g<0>}$", escaped)
        if isinstance(text, Bold):
            return rf"\textbf{{{escaped}}}"
        return f"{{{escaped}}}" if escaped.startswith(("[", "*")) else escaped  # The \\ before it would take these.

    def line(cells: Sequence[str]) -> str:
        return " & ".join(map(cell, cells)) + r" \\"

    alignment = "".join(
        "r" if table.is_numeric(heading) else "p{5cm}" if cells.map(len).max() > 40 else "l"
        for heading, cells in table.cells.items()
    )
    top = [f"% {' '.join(comment.split())}", rf"\begin{{tabular}}{{{alignment}}}", r"\toprule", line(list(table.cells))]
    rows = map(line, table.cells.itertuples(index=False))
    return "\n".join([*top, r"\midrule", *rows, r"\bottomrule", r"\end{tabular}", ""])
