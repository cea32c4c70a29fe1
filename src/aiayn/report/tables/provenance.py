"""Provenance: what provenance.json holds, and the same in tables. No path, address, user or host goes in."""

import hashlib
import json
from collections.abc import Iterable, Mapping

from aiayn import provenance
from aiayn.report.tables.table import Absent, Row, Table
from aiayn.results.frame import Results

FILE = "provenance.json"
_LISTED = 8  # If a corpus has more source files than this, the table shows one combined checksum.


def versions() -> dict[str, str]:
    return provenance.versions("aiayn", "sacrebleu", "numpy", "pandas", "matplotlib")


def as_json(results: Results) -> bytes:
    runs = {}
    for name, run in results.suite.runs.items():
        model = results.model(name)
        runs[name] = facts = model.model_dump(include={"state", "corpus", "settings"})
        if run.takes_model_from:
            facts["models_of"] = ", ".join(run.takes_model_from)
        if model.training:
            facts["sittings"] = [start.model_dump() for start in model.training.starts]
            facts |= model.model_dump(include={"weights_sha256", "scored_at"})
    data = {
        name: each.model_dump(include={"sources", "folder", "prepared"}) for name, each in results.facts.data.items()
    }
    whole = {"format": 1, "suite": results.suite.name, "runs": runs, "data": data, "report_versions": versions()}
    return (json.dumps(whole, indent=2) + "\n").encode()


def listing(values: Mapping[str, object], between: str = " ") -> str:
    return ", ".join(f"{key}{between}{'null' if value is None else value}" for key, value in values.items())


def _table(name: str, headings: list[str], rows: Iterable[Iterable[str]]) -> Table:
    named: list[Row] = [dict(zip(headings, row, strict=True)) for row in rows]
    return Table(name, named, {heading: lambda row, key=heading: row[key] for heading in headings}, kept_in=FILE)  # type: ignore[misc]


def _commits(found: Iterable[str | None]) -> str:
    """The first twelve digits of each, and its ending `-dirty` if it has that."""
    return ", ".join(dict.fromkeys(commit[:12] + commit[40:] for commit in found if commit))


def _models(results: Results) -> Table:
    rows = []
    for name in results.finished:
        model, starts = results.model(name), results.training(name).starts
        code = _commits(start.aiayn_commit or start.commit for start in starts) or Absent("a release")
        project = _commits(start.commit for start in starts if start.aiayn_commit not in (None, start.commit))
        rows.append((name, code, project, _commits([model.scored_at]), model.weights_sha256))
    headings = ["Run", "Trained by aiayn at", "In the project at", "Scored at", "SHA-256 of model.safetensors"]
    return _table("models", headings, rows)


def _machines(results: Results) -> Table:
    runs: dict[tuple[str, str], list[str]] = {}
    for name in results.finished:
        for start in results.training(name).starts:
            software = listing({"torch": start.torch, **start.versions, "training revision": start.revision})
            runs.setdefault((", ".join(filter(None, [start.hardware, start.system])), software), []).append(name)
    rows = [(", ".join(dict.fromkeys(names)), *where) for where, names in runs.items()]
    return _table("machines", ["Runs", "Hardware", "Software"], rows)


def _settings(results: Results) -> Table:
    """The first run's settings in full, and each other run's differences from it."""
    rows, first = list[tuple[str, ...]](), results.model(next(iter(results.suite.runs))).settings
    for name in results.suite.runs:
        model = results.model(name)
        shown = {key: value for key, value in model.settings.items() if not rows or value != first.get(key)}
        rows.append((name, model.corpus, listing(shown, "=")))
    return _table("settings", ["Run", "Corpus", "Settings"], rows)


def _checksums(results: Results) -> Table:
    rows, listed = [], set[str]()
    for name, data in results.facts.data.items():
        sources = {file: digest for file, digest in data.sources.items() if digest not in listed}
        listed |= set(sources.values())
        if len(sources) > _LISTED:
            joined = hashlib.sha256("".join(sources.values()).encode()).hexdigest()
            sources = {f"{len(sources)} files: of their checksums, joined": joined}
        prepared = {file: digest for file, digest in data.prepared.items() if file.startswith("train.")}
        files = {**sources, **(prepared or {"train.*.ids": Absent("not prepared")})}
        rows += [(name, file, digest) for file, digest in files.items()]
    return _table("checksums", ["Corpus", "File", "SHA-256"], rows)


def tables(results: Results) -> list[Table]:
    return [_models(results), _machines(results), _settings(results), _checksums(results)]
