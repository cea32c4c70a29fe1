"""The commands that score files: score and score-trees."""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from aiayn.cli import options, reading
from aiayn.devices import cpu
from aiayn.errors import InputError

if TYPE_CHECKING:
    from aiayn.metrics.scoring import Scored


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
    compare: Annotated[
        list[Path] | None, typer.Option(help="Another system's output, to test against OUTPUT. Repeat it for several.")
    ] = None,
    metric: Annotated[
        list[str] | None, typer.Option(help="Compute only this, such as ter. Repeat it for several.")
    ] = None,
    latex: Annotated[bool, typer.Option("--latex", help="Print the table as LaTeX, which needs booktabs.")] = False,
    sheet: reading.Sheet = None,
    delimiter: reading.Delimiter = None,
    quoting: reading.Quoting = None,
    encoding: reading.Encoding = None,
    as_json: options.Json = False,
) -> None:
    """Score translations: sacreBLEU, the BLEU of the paper's authors, and chrF. Or compare several systems."""
    from aiayn.data.language_names import typed_code
    from aiayn.data.scored_text import read_scored
    from aiayn.metrics import METRICS, metric_class, scoring

    if unknown := [key for key in metric or [] if key not in METRICS]:
        raise InputError(f"--metric is {unknown[0]!r}. The metrics are: {', '.join(METRICS)}.")
    lang, how = typed_code(lang), reading.from_flags(encoding, delimiter, quoting, sheet)
    is_a_table = bool(compare or latex)
    usual = ["sacrebleu", "chrf"] if is_a_table else [key for key in METRICS if not metric_class(key).is_slow]
    scored = {}
    for path in (output, *(compare or [])):
        lines = read_scored(path, references, lang, output_column, reference_column or [], how)
        tokenized = tokenizer == "none"
        scored[str(path)] = scoring.score(
            lines, lang, tokenized=tokenized, keys=metric or usual, keep_statistics=is_a_table, processes=cpu.cores()
        )
    if lacking := [key for key in metric or [] if key not in scored[str(output)].scores]:
        raise InputError(f"{lacking[0]} does not apply to this text. docs/paper.md says where each metric does.")
    if is_a_table:
        _print_comparison(scored, as_json, latex)
    else:
        _print_scores(scored[str(output)], as_json)


def _print_scores(scored: "Scored", as_json: bool) -> None:
    from aiayn.metrics import length_ratio
    from aiayn.report.text import table

    scores, details = scored.scores, scored.scores["details"]
    if as_json:
        print(json.dumps(scores, indent=2))
        return
    rows = [[key, f"{scores[key]:.2f}", details[key].get("signature", "")] for key in scores if key != "details"]
    if "sacrebleu" in scores:
        rows.append(["length_ratio", f"{length_ratio(scores):.3f}", ""])
    print(table(rows, right={1}))
    if details.get("tokenized"):
        print("The text was scored as it stands. Compare this BLEU only with others under the same tokenization.")
    if details["empty_outputs"]:
        print(f"{details['empty_outputs']} of the {details['lines']} outputs are empty.")


def _print_comparison(scored: dict[str, "Scored"], as_json: bool, latex: bool) -> None:
    from aiayn.report import markup
    from aiayn.report.tables import systems

    (baseline, first), *_ = scored.items()
    table = systems.of_files({name: each.statistics for name, each in scored.items()})
    signatures = [first.scores["details"][key].get("signature") for key in first.statistics]
    notes = [f"The baseline is {baseline}.", systems.OVER_SENTENCES, *filter(None, signatures)]
    if as_json:
        print(json.dumps(table.rows, indent=2))
    elif latex:
        print(markup.latex(table, " ".join(notes)), end="")
    else:
        print(table.as_text(), *notes, sep="\n")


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
