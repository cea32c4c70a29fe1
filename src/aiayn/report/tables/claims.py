"""The verdicts on the paper's claims, and under each section of the report the figures that they rest on."""

from aiayn.report.tables.table import Absent, Columns, Link, Row, Table, cell, effect, interval
from aiayn.results.verdicts import NOT_RUN, WORDINGS, Verdict


def _here(row: Row) -> str:
    ends = interval((row["low"], row["high"]), row["unit"]) if "low" in row else ""
    return f"{effect(row['effect'], row['unit'])} {ends}".strip()


def _in_the_paper(row: Row) -> str:
    return effect(row["paper_effect"], row["unit"]) if "paper_effect" in row else Absent("not measured")


def _claim(row: Row) -> str:
    return f"{row['claim']} (§{row['section']})"


def _side(key: str) -> Columns:
    return {key.capitalize(): lambda row: f"{row[key]:.2e}" if row[key] > 1e6 else f"{row[key]:,.2f}"}


def tested(verdicts: list[Verdict]) -> Table:
    rows: list[Row] = [each.model_dump() for wording in WORDINGS for each in verdicts if each.wording == wording]
    columns: Columns = {
        "Verdict": cell("wording"),
        "Claim, and a link to its evidence": lambda row: Link(_claim(row), to=row["evidence"]),
        "Here": _here,
        "Published effect": _in_the_paper,
        "Is that excluded?": lambda row: {True: "yes", False: "no", None: ""}[row.get("paper_effect_excluded")],
        "Seeds": cell("seeds"),
    }
    return Table("claims", rows, columns, kept_in="claims.json")


def not_tested(verdicts: list[Verdict]) -> Table:
    rows: list[Row] = [each.model_dump() for each in verdicts if each.verdict == NOT_RUN]
    return Table("not-tested", rows, {"Claim": _claim, "Why not": cell("reason")}, kept_in="claims.json")


def evidence(verdicts: list[Verdict], section: str) -> Table:
    rows: list[Row] = [
        each.model_dump() | {"first": each.ours, "second": each.theirs} for each in verdicts if each.evidence == section
    ]
    columns: Columns = (
        {"Claim": cell("name"), "What is compared": cell("comparison")} | _side("first") | _side("second")
    )
    return Table("evidence", rows, columns | {"Effect": _here, "Verdict": cell("wording")}, kept_in="claims.json")
