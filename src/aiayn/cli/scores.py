"""The commands that score files: score and score-trees."""

import json
from pathlib import Path
from typing import Annotated

import typer

from aiayn.cli import options


def score(
    output: Annotated[Path, typer.Argument(metavar="OUTPUT", help="Translations: plain text, one on each line.")],
    reference: Annotated[Path, typer.Argument(metavar="REFERENCE", help="References, line for line.")],
    lang: Annotated[str, typer.Option(help="The language of both files, such as de.")],
    as_json: options.Json = False,
) -> None:
    """Score translations: sacreBLEU, the BLEU of the paper's authors, and chrF."""
    from aiayn.metrics.bleu import METRICS, score_files
    from aiayn.report.text import table

    result = score_files(output, reference, lang)
    if as_json:
        print(json.dumps(result, indent=2))
        return
    rows = [[name, f"{result[name]:.2f}", result["details"][name].get("signature", "")] for name in METRICS]
    print(table(rows, right={1}))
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
