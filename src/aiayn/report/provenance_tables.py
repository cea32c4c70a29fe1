"""Provenance: what provenance.json holds, and the same in tables. No path, address, user or host goes in."""

import hashlib
from typing import Any

import pandas as pd

from aiayn import provenance
from aiayn.pipeline import stamps
from aiayn.pipeline.layout import Output
from aiayn.pipeline.settings import Settings
from aiayn.report import tables
from aiayn.report.display import Absent
from aiayn.report.results import Results

_LISTED = 8  # If a corpus has more source files than this, the tables show one combined checksum.


def _sources(settings: Settings) -> dict[str, str]:
    """The checksums of the downloads and the user's files that these settings name."""
    found = {name: checksum for files in settings.downloads.values() for name, checksum in files.items()}
    found |= {f"the {split} files": checksum for split, checksum in settings.sha256.items()}
    return found | {name: checksum for other in settings.uses.values() for name, checksum in _sources(other).items()}


def _run(results: Results, run: str) -> dict[str, Any]:
    layout = results.layout
    facts = {"state": results.state(run), "corpus": layout.suite.runs[run].corpus}
    if layout.suite.runs[run].takes_model_from:
        facts["models_of"] = ", ".join(layout.suite.runs[run].takes_model_from)
    if run not in results.finished:
        return facts | {"settings": layout.suite.settings_of(run)}
    scored = stamps.read(layout.evaluations[run].score.folder)
    return facts | {
        "settings": layout.suite.settings_of(run),
        "weights_sha256": results.checksums(layout.evaluations[run].model)["model.safetensors"],
        "sittings": results.outcomes[run].training["sittings"],
        "scored_at": scored.commit if scored else None,
    }


def _corpus(results: Results, encoded: Output) -> dict[str, Any]:
    layout = results.layout
    ids = {name: checksum for name, checksum in results.checksums(encoded).items() if name.endswith(".ids")}
    # The same in a published copy.
    folder = f"results/{layout.suite.name}/{encoded.folder.relative_to(layout.root).as_posix()}"
    return {"sources": _sources(encoded.settings), "folder": folder, "prepared": ids}


def gather(results: Results) -> dict[str, Any]:
    layout = results.layout
    data = dict(tables.training_data(layout, run) for run in layout.runs if run in layout.trainings)
    return {
        "format": 1,
        "suite": layout.suite.name,
        "runs": {run: _run(results, run) for run in layout.suite.runs},
        "data": {name: _corpus(results, encoded) for name, encoded in data.items()},
        "report_versions": provenance.versions("aiayn", "sacrebleu", "numpy", "pandas", "matplotlib"),
    }


def listing(values: dict[str, Any], between: str = " ") -> str:
    return ", ".join(f"{key}{between}{'null' if value is None else value}" for key, value in values.items())


def _commits(found: list[str | None]) -> str:
    short = [commit[:12] + commit[40:] for commit in found if commit]
    return ", ".join(dict.fromkeys(short)) or Absent("none recorded")


def models(facts: dict[str, Any]) -> pd.DataFrame:
    rows = [
        {
            "Run": name,
            "Trained at": _commits([start.get("commit") for start in run["sittings"]]),
            "Scored at": _commits([run["scored_at"]]),
            "SHA-256 of model.safetensors": run["weights_sha256"],
        }
        for name, run in facts["runs"].items()
        if "sittings" in run
    ]
    return pd.DataFrame(rows, dtype=object)


def machines(facts: dict[str, Any]) -> pd.DataFrame:
    runs: dict[tuple[str, str], list[str]] = {}
    for name, run in facts["runs"].items():
        for start in run.get("sittings", []):
            software = {
                "torch": start["torch"],
                **start.get("versions", {}),
                "training revision": start.get("revision", 1),
            }
            if start.get("aiayn_commit"):
                software["aiayn's commit"] = _commits([start["aiayn_commit"]])
            hardware = ", ".join(filter(None, [tables.device(start), start["precision"], start.get("system")]))
            runs.setdefault((hardware, listing(software)), []).append(name)
    rows = [(", ".join(dict.fromkeys(names)), *where) for where, names in runs.items()]
    return pd.DataFrame(rows, columns=["Runs", "Hardware", "Software"], dtype=object)


def settings(facts: dict[str, Any]) -> pd.DataFrame:
    """A table of the first run's settings in full, and of each other run's differences from it."""
    rows, first = list[dict[str, str]](), next(iter(facts["runs"].values()))["settings"]
    for name, run in facts["runs"].items():
        shown = {key: value for key, value in run["settings"].items() if not rows or value != first[key]}
        rows.append({"Run": name, "Corpus": run["corpus"], "Settings": listing(shown, "=")})
    return pd.DataFrame(rows, dtype=object)


def data(facts: dict[str, Any]) -> pd.DataFrame:
    rows, listed = [], set[str]()
    for name, corpus in facts["data"].items():
        sources = {file: digest for file, digest in corpus["sources"].items() if digest not in listed}
        listed |= set(sources.values())
        if len(sources) > _LISTED:
            joined = hashlib.sha256("".join(sources.values()).encode()).hexdigest()
            sources = {f"{len(sources)} files: of their checksums, joined": joined}
        prepared = {file: digest for file, digest in corpus["prepared"].items() if file.startswith("train.")}
        files = sources | (prepared or {"train.*.ids": Absent("not prepared")})
        rows += [{"Corpus": "" if n else name, "File": file, "SHA-256": files[file]} for n, file in enumerate(files)]
    return pd.DataFrame(rows, dtype=object)
