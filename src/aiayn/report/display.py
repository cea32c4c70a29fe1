"""Formats the rows from `tables` for display, with rounded numbers and column headings. Every cell is plain text."""

import re
from collections.abc import Callable
from datetime import timedelta
from typing import Any

import pandas as pd

from aiayn.pipeline.outcomes import BY_OTHER_CODE
from aiayn.report import paper
from aiayn.report.findings import NOT_RUN, VERDICTS
from aiayn.report.tables import Row

Columns = dict[str, Callable[[Row], str]]
BLEU_NAMES = {"sacrebleu": "sacreBLEU", "paper_bleu": "Authors' BLEU", "paper_bleu_quotes": "Authors' BLEU, quotes"}
_REASONS = {
    "too_long": "Too long",
    "ratio": "Length ratio",
    "held_out": "In dev or test",
    "disagreed": "Seeds disagree",
}
_FLOPS = "{:.1e}"


class Absent(str):
    """Text that is shown in place of a missing number."""


class Link(str):
    """Text that leads to a section of the report."""

    anchor: str

    @classmethod
    def to_section(cls, text: str, heading: str) -> "Link":
        link = cls(text)
        link.anchor = anchor_of(heading)
        return link


def anchor_of(heading: str) -> str:
    """The anchor that git hosts give a heading. The web page uses the same."""
    return re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-")


def _cell(key: str, pattern: str = "{}") -> Callable[[Row], str]:
    return lambda row: "" if row.get(key) is None else pattern.format(row[key])


def _score(key: str) -> Callable[[Row], str]:
    return lambda row: _cell(key, "{:.2f}")(row) + _cell(f"{key}_ci", " ± {:.2f}")(row)


def _or_state(cell: Callable[[Row], str]) -> Callable[[Row], str]:
    return lambda row: cell(row) or Absent(row["state"])


def _millions(key: str, digits: int) -> Callable[[Row], str]:
    return lambda row: f"{row[key] / 1e6:.{digits}f}M" if row.get(key) else ""


def _run(row: Row) -> str:
    return str(row["run"]) + " †" * (row["state"] == BY_OTHER_CODE)


def signed(value: float, digits: int) -> str:
    """A number with its sign. One that rounds to zero has none."""
    return f"{value:+,.{digits}f}" if round(value, digits) else f"{0:.{digits}f}"


def _amount(value: float, unit: str) -> str:
    if unit.startswith("%") and value >= 10_000:
        return "over +10,000"
    if unit.startswith("%"):
        return signed(value, 1 if abs(value) < 10 else 0)
    return signed(value, 0 if unit == "points" else 1)


def effect(value: float, unit: str) -> str:
    """As in "-0.9 BLEU" and "+17% perplexity"."""
    return _amount(value, unit) + " " * (not unit.startswith("%")) + unit


def more_seeds(row: Row) -> str:
    """What would settle an unclear comparison."""
    if "more_seeds" not in row:
        return ""
    count = row["more_seeds"]
    if count is None:
        return "more seeds are unlikely to settle it"
    has_one_seed = row.get("fewest_seeds", row.get("seeds")) == 1
    return f"needs {'at least' if has_one_seed else 'about'} {count} more seed{'s' * (count > 1)}"


def _change(row: Row) -> str:
    if "change_low" not in row:
        return ""
    return f"{signed(row['change'], 2)} [{signed(row['change_low'], 2)}, {signed(row['change_high'], 2)}]"


def _finding(row: Row) -> str:
    return ": ".join(filter(None, [row.get("finding"), more_seeds(row)]))


def _range(row: Row) -> str:
    return f"{row['lowest']:.2f} to {row['highest']:.2f}" if "lowest" in row and row["seeds"] > 1 else ""


def _verdict(row: Row) -> str:
    if not row.get("departures"):
        return str(row.get("verdict", ""))
    first, *more = row["departures"].split(", ")
    return Absent(f"none: {first}" + f", and {len(more)} more" * bool(more))


_LENGTH_RATIO: Columns = {"Length ratio": _cell("length_ratio", "{:.3f}")}
_TESTED: Columns = {"Change": _change, "Finding": _finding}
_AGAINST_BASELINE: Columns = {"Baseline": _cell("baseline")} | _TESTED


def _frame(rows: list[Row], columns: Columns) -> pd.DataFrame:
    """Build a table, leaving out empty columns."""
    cells = {heading: [cell(row) for row in rows] for heading, cell in columns.items()}
    return pd.DataFrame({heading: column for heading, column in cells.items() if any(column)}, dtype=object)


def benchmarks(rows: list[Row]) -> pd.DataFrame:
    columns: Columns = {
        "Test set": _cell("benchmark"),
        "System": lambda row: str(row["system"]) + ", an ensemble" * row.get("ensemble", False),
        "Split at spaces": _score("sacrebleu"),
        "t2t-bleu": _score("t2t_bleu"),
        "On Moses tokens": _score("moses_bleu"),
        "Training pairs": _millions("pairs", 1),
        "Parameters": _millions("parameters", 1),
        "Target tokens": _millions("tokens", 0),
    }
    return _frame(rows, columns)


def table2(rows: list[Row], judged: bool) -> pd.DataFrame:
    columns: Columns = {"Run": _run, "Corpus": _cell("corpus")} | {
        heading: _score(key) for key, heading in BLEU_NAMES.items()
    }
    columns["sacreBLEU"] = _or_state(columns["sacreBLEU"])
    columns |= _LENGTH_RATIO | {
        "chrF": _score("chrf"),
        "Cut outputs": _cell("cut_outputs", "{:,}"),
        "FLOPs": _cell("flops", _FLOPS),
    }
    columns |= {"Paper's BLEU": _cell("published_bleu"), "Paper's FLOPs": _cell("published_flops", _FLOPS)}
    return _frame(rows, columns | ({"Match": _verdict} if judged else {}))


def claims(rows: list[Row]) -> pd.DataFrame:
    """The claims that were tested."""

    def here(row: Row) -> str:
        ends = [_amount(row[end], row["unit"]) for end in ("low", "high") if end in row]
        return effect(row["effect"], row["unit"]) + (f" [{', '.join(ends)}]" if ends else "")

    def in_the_paper(row: Row) -> str:
        return Absent("not measured") if row["paper_effect"] is None else effect(row["paper_effect"], row["unit"])

    def evidence(row: Row) -> str:
        return Link.to_section(row["comparison"], row["evidence"])

    columns: Columns = {
        "Verdict": _cell("verdict"),
        "Claim": lambda row: f"{row['claim']} (§{row['section']})",
        "Here": here,
        "Paper's effect": in_the_paper,
        "Seeds": lambda row: "; ".join(filter(None, [_cell("seeds")(row), more_seeds(row)])),
        "Evidence": evidence,
    }
    return _frame([row for verdict in VERDICTS for row in rows if row["verdict"] == verdict], columns)


def claims_not_run(rows: list[Row]) -> pd.DataFrame:
    columns: Columns = {"Claim": lambda row: f"{row['claim']} (§{row['section']})", "Why not": _cell("reason")}
    return _frame([row for row in rows if row["verdict"] == NOT_RUN], columns)


def table3(rows: list[Row]) -> pd.DataFrame:
    """Table 3 with this suite's results. A run that only repeats another with a new seed is part of that one's row."""
    columns: Columns = {
        "Variant": _cell("name"),
        "Run": _run,
        "Parameters": _millions("parameters", 2),
        "Seeds": _cell("seeds"),
        "Perplexity": _cell("mean_perplexity", "{:.2f}"),
        "sacreBLEU": _or_state(_cell("mean", "{:.2f}")),
        "Range": _range,
        "Length ratio": _cell("mean_length_ratio", "{:.3f}"),
    }
    return _frame(
        [row for row in rows if row["state"] != "not in this suite" and not row["seed_of"]], columns | _TESTED
    )


def table3_paper(rows: list[Row], judged: bool) -> pd.DataFrame:
    columns: Columns = {
        "Paper's variant": _cell("published_name"),
        "Run": _run,
        "Paper's parameters": _millions("published_parameters", 0),
        "Paper's perplexity": _cell("published_perplexity", "{:.2f}"),
        "Paper's BLEU": _cell("published_bleu"),
        "Paper's change": lambda row: "" if row["published_change"] is None else signed(row["published_change"], 1),
        BLEU_NAMES["paper_bleu_quotes"]: _or_state(_score("paper_bleu_quotes")),
        "Verdict on its BLEU": _cell("effect"),
    }
    return _frame([row for row in rows if "published_bleu" in row], columns | ({"Match": _verdict} if judged else {}))


def table4(rows: list[Row], judged: bool) -> pd.DataFrame:
    columns: Columns = {"Run": _run, "Search": _cell("search"), "Dev F1": _score("dev_f1")}
    columns |= {"Test F1": _or_state(_score("test_f1")), "Repaired": _cell("repaired", "{:,}")} | _TESTED
    return _frame(rows, columns | {"Paper's F1": _cell("published_f1")} | ({"Match": _verdict} if judged else {}))


def experiments(rows: list[Row]) -> pd.DataFrame:
    columns: Columns = {"Run": _run, "Set": _cell("set"), "Metric": _cell("metric"), "Seeds": _cell("seeds")}
    columns |= {"Mean": _or_state(_cell("mean", "{:.2f}")), "SD": _cell("sd", "{:.2f}"), "Range": _range}
    return _frame(rows, columns | _LENGTH_RATIO | _AGAINST_BASELINE)


def named_sets(rows: list[Row]) -> pd.DataFrame:
    columns: Columns = {"Corpus": _cell("corpus")} if len({row["corpus"] for row in rows}) > 1 else {}
    columns |= {"Set": _cell("set"), "Run": lambda row: _run(row) + " (outside)" * row["outside"]}
    columns |= {"sacreBLEU": _or_state(_score("sacrebleu")), **_LENGTH_RATIO, "chrF": _score("chrf")}
    return _frame(rows, columns | {"Perplexity": _cell("perplexity", "{:.2f}")} | _AGAINST_BASELINE)


def averaging(rows: list[Row]) -> pd.DataFrame:
    columns: Columns = {"Run": _run, "Set": _cell("set"), "Checkpoints": _cell("checkpoints"), "Seeds": _cell("seeds")}
    columns |= {"sacreBLEU, last": _or_state(_score("last")), "sacreBLEU, averaged": _score("averaged")}
    return _frame(rows, columns | _TESTED)


def _time(row: Row) -> str:
    return str(timedelta(seconds=round(row["seconds"]))) if "seconds" in row else ""


def contest(rows: list[Row]) -> pd.DataFrame:
    columns: Columns = {"Architecture": _cell("architecture"), "Run": _run, "Parameters": _millions("parameters", 2)}
    columns |= {"Target tokens": _millions("tokens", 2), "FLOPs": _cell("flops", _FLOPS), "Time": _time}
    columns |= {"Seeds": _cell("seeds"), "Dev": _or_state(_cell("mean_dev", "{:.2f}"))}
    return _frame(rows, columns | {"Test": _cell("mean_test", "{:.2f}"), "Range": _range} | _TESTED)


def training_cost(rows: list[Row]) -> pd.DataFrame:
    columns: Columns = {
        "Run": _run,
        "Parameters": _or_state(_cell("parameters", "{:,}")),
        "Updates": _cell("step", "{:,}"),
        "Target tokens": _cell("tokens", "{:,}"),
        "Time": _time,
        "FLOPs": _cell("flops", _FLOPS),
        "Device": _cell("device"),
    }
    return _frame(rows, columns)


def funnel(rows: list[Row]) -> pd.DataFrame:
    columns: Columns = {"Corpus": _cell("corpus"), "Read": _or_state(_cell("read", "{:,}"))}
    for key in dict.fromkeys(key for row in rows for key in row if key.startswith("dropped_")):
        reason = key.removeprefix("dropped_")
        columns[_REASONS.get(reason, reason.capitalize())] = _cell(key, "-{:,}")
    columns["Trained on"] = _cell("train", "{:,}")
    columns["Share"] = lambda row: f"{row['train'] / row['read']:.1%}" if "read" in row else ""
    return _frame(rows, columns | {"Dev": _cell("dev", "{:,}"), "Test": _cell("test", "{:,}")})


def _listed(rows: list[Any], patterns: dict[str, str]) -> pd.DataFrame:
    named = [dict(zip(patterns, row, strict=True)) for row in rows]
    return _frame(named, {heading: _cell(heading, pattern) for heading, pattern in patterns.items()})


def earlier_translators() -> pd.DataFrame:
    patterns = {"System": "{}", "BLEU, German": "{:.2f}", "BLEU, French": "{:.2f}"}
    return _listed(paper.EARLIER_TRANSLATORS, patterns | {"FLOPs, German": _FLOPS, "FLOPs, French": _FLOPS})


def earlier_parsers() -> pd.DataFrame:
    return _listed(paper.EARLIER_PARSERS, {"Parser": "{}", "Training": "{}", "F1": "{}"})
