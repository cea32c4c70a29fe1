"""The commands that score files: score and score-trees."""

import json
from pathlib import Path
from typing import Annotated, Literal

import typer

from aiayn.cli import options, reading


def score(
    output: Annotated[Path, typer.Argument(metavar="OUTPUT", help="Translations: one on each line, or a table.")],
    references: Annotated[
        list[Path],
        typer.Argument(metavar="REFERENCE...", help="One or more files, line for line, or WMT's SGML or XML."),
    ],
    lang: Annotated[str, typer.Option(help="The language of the files, such as de.")],
    tokenizer: Annotated[
        Literal["none"] | None, typer.Option(help="none scores text that is tokenized already, as it stands.")
    ] = None,
    output_column: Annotated[
        str | None, typer.Option(help="In a table: a heading, or a number from 1. By default, by the headings.")
    ] = None,
    reference_column: Annotated[
        list[str] | None, typer.Option(help="The same, for the references. Repeat it for several.")
    ] = None,
    sheet: reading.Sheet = None,
    delimiter: reading.Delimiter = None,
    quoting: reading.Quoting = None,
    encoding: reading.Encoding = None,
    as_json: options.Json = False,
) -> None:
    """Score translations: sacreBLEU, the BLEU of the paper's authors, and chrF."""
    from aiayn.data.language_names import typed_code
    from aiayn.data.scored_text import read_scored
    from aiayn.metrics import bleu
    from aiayn.report.text import table

    lang, how = typed_code(lang), reading.from_flags(encoding, delimiter, quoting, sheet)
    lines = read_scored(output, references, lang, output_column, reference_column or [], how)
    result = bleu.score(lines, lang, tokenized=tokenizer == "none")
    if as_json:
        print(json.dumps(result, indent=2))
        return
    names = [name for name in bleu.METRICS if name in result]
    rows = [[name, f"{result[name]:.2f}", result["details"][name].get("signature", "")] for name in names]
    rows.append(["length_ratio", f"{bleu.length_ratio(result):.3f}", ""])
    print(table(rows, right={1}))
    if tokenizer == "none":
        print("The text was scored as it stands. Compare this BLEU only with others under the same tokenization.")
    if empty := result["details"]["empty_outputs"]:
        print(f"{empty} of the {result['details']['lines']} outputs are empty.")


def score_trees(
    predicted: Annotated[Path, typer.Argument(metavar="PREDICTED", help="Trees in the Penn Treebank's format.")],
    gold: Annotated[Path, typer.Argument(metavar="GOLD", help="The right trees, in the same order.")],
    as_json: options.Json = False,
) -> None:
    """Score parses: labelled bracket F1, as EVALB with COLLINS.prm."""
    from aiayn.metrics.brackets import score_files
    from aiayn.report.text import table_of

    result = score_files(predicted, gold)
    if as_json:
        print(json.dumps(result, indent=2))
        return
    by_length = result.pop("by_length")
    print(table_of([{"words": words} | row for words, row in {"all": result, **by_length}.items()]))
