"""What DVC is told of a suite: a record of each corpus and each run, and one of the report.

A record is a folder of records/SUITE/ with a dvc.yaml, its lock, its settings and its scores. Each has files
of its own, so that two colleagues who add a run each change no file of the other's.
"""

import os
import shutil
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import yaml

from aiayn.files import digest_of, read_json, write_atomically, write_json
from aiayn.pipeline.layout import Output
from aiayn.pipeline.outcomes import Outcomes
from aiayn.pipeline.settings import COSTLY, revision
from aiayn.pipeline.stamps import Reason, joined, required
from aiayn.results import metrics_file

RECORDS = Path("records")
STAGE, PARAMS, METRICS = "dvc.yaml", "params.json", "metrics.json"
CONTENTS = "contents.txt"  # It lists the folders that were recorded.
_HEADING = "# Written by `aiayn record`. Outputs persist, or DVC would delete them before it runs the command.\n"


def _write_stages(folder: Path, stages: dict[str, dict[str, Any]], contents: list[Path], **beside: Any) -> Path:
    """Their paths are relative to the project's root."""
    write_atomically(folder / CONTENTS, "".join(f"{path.as_posix()}\n" for path in sorted(contents)).encode())
    stages = {name: {"wdir": os.path.relpath(".", folder), **stage} for name, stage in stages.items()}
    text = yaml.safe_dump({"stages": stages, **beside}, sort_keys=False)
    write_atomically(folder / STAGE, (_HEADING + text).encode())
    return folder / STAGE


def _persistent(path: Path) -> list[dict[str, Any]]:
    return [{path.as_posix(): {"persist": True}}]


def _link_to_project(folder: Path) -> list[dict[str, Any]]:
    """The project's stage depends on records/SUITE/. So `dvc repro` checks each record that has an output there."""
    return [{(folder / CONTENTS).as_posix(): {"persist": True, "cache": False}}]


def _commands(suite: str, target: str) -> list[str]:
    return [f"aiayn reproduce {suite} {target} --verify", f"aiayn record {suite} --no-commit"]


@dataclass
class Record:
    """The record of one folder of data/ or runs/. Studies and the scores of outside systems lie in runs/ too."""

    outcomes: Outcomes
    kind: str  # data or runs
    name: str
    outputs: list[Output]

    @property
    def folder(self) -> Path:
        return RECORDS / self.outcomes.layout.suite.name / self.kind / self.name

    @property
    def results(self) -> Path:
        return self.outcomes.layout.root / self.kind / self.name

    @property
    def is_a_run(self) -> bool:
        return self.kind == "runs" and self.name in self.outcomes.layout.runs

    @property
    def is_optional(self) -> bool:
        layout = self.outcomes.layout
        if self.kind == "runs" and self.name in layout.studies:
            return layout.suite.studies.optional
        return self.is_a_run and layout.runs[self.name].optional

    def current(self) -> list[Output]:
        return list(filter(self.outcomes.is_current, self.outputs))

    def params(self) -> dict[str, Any]:
        """The settings that the config asks for, with every default and override applied."""
        suite, values = self.outcomes.layout.suite, dict[str, Any]()
        if self.is_a_run:
            values = suite.runs[self.name].model_dump(mode="json", include={"corpus", "model", "train", "search"})
        if data := suite.data.get(values.get("corpus", self.name)):
            values["data"] = data.model_dump(mode="json")
        steps = sorted({output.step for output in self.outputs} - set(COSTLY))
        values["revisions"] = {step: revision(step) for step in steps}
        if self.kind == "runs":  # This covers its text and the models that it is made from, too.
            values["checksum"] = digest_of({str(output.folder): output.deciding for output in self.outputs})[:12]
        return values

    def can_be_recorded(self) -> bool:
        """Whether it has results, and none is stale. If only a part was pulled, recording would drop the rest."""
        reasons = {output.folder.as_posix(): self.outcomes.stamps.reason(output) for output in self.outputs}
        if not self.current() or set(reasons.values()) - {None, Reason.MISSING}:
            return False
        if self.is_a_run and not self.outcomes[self.name]:
            return False
        recorded = (self.folder / CONTENTS).read_text("utf-8") if (self.folder / CONTENTS).exists() else ""
        return not any(map(reasons.get, recorded.splitlines()))

    def is_finished(self) -> bool:
        """Whether the workflow has nothing left to do in it. A pulled model needs no training/ folder."""
        return all(self.outcomes.is_current(output) for output in self.outputs if output.step != "train")

    def dependencies(self) -> list[Path]:
        """The user's own files that it read, and for a run the folders that its stamps name."""
        layout, found = self.outcomes.layout, set[Path]()
        for output in self.current():
            if output.step == "read_trees" and output.settings.files:
                # A treebank may have thousands of files. But its folder cannot stand for them if it holds the project.
                folder = Path(layout.suite.treebanks[output.name].folder or ".").expanduser()
                found.update(output.settings.own_files() if Path.cwd().is_relative_to(folder.resolve()) else [folder])
            elif output.step in ("clean", "read_test_set", "copy_parent", "score_system"):
                found.update(output.settings.own_files())
            # Two corpora may borrow each other's vocabulary, and DVC allows no cycle.
            for name in required(output.folder).sources if self.kind == "runs" else ():
                source = layout.outputs.get(joined(output.folder, name))
                if source and source.step != "download" and source.may_be_shared:
                    found.add(source.folder)
        return sorted(path for path in found if not path.is_relative_to(self.results))

    def _commands(self) -> list[str]:
        layout = self.outcomes.layout
        target = self.name if self.name in layout.runs or self.name in layout.studies else "systems"
        return _commands(layout.suite.name, "data" if self.kind == "data" else target)

    def write(self, scores: dict[str, Any]) -> Path:
        self.folder.mkdir(parents=True, exist_ok=True)
        write_json(self.folder / PARAMS, self.params())
        if scores:
            write_json(self.folder / METRICS, scores)
        dependencies = self.dependencies()
        stage: dict[str, Any] = {
            "cmd": self._commands(),
            "params": [{(self.folder / PARAMS).as_posix(): None}],
            "deps": [path.as_posix() for path in dependencies if not path.is_absolute()],
            "outs": _persistent(self.results),
        }
        # `dvc repro` must not make an optional run, nor one whose licensed text a colleague may lack.
        if not self.is_optional and all(output.may_be_shared for output in self.outputs):
            stage["outs"] += _link_to_project(self.folder)
        stages = {"prepare" if self.kind == "data" else "run": stage}
        # Another machine will not have these paths. In a stage of their own, they stop no `dvc repro` there.
        if elsewhere := [os.path.relpath(path) for path in dependencies if path.is_absolute()]:
            stages["read"] = {"cmd": self._commands(), "deps": elsewhere}
        contents = [output.folder for output in self.current()]
        return _write_stages(self.folder, stages, contents, metrics=[METRICS] if scores else [])

    def keep(self) -> dict[str, Any]:
        """Leave the recorded files as they are. Returns the recorded scores, if they are those of today's settings.

        With other settings, the lock still says how the files were made, and `dvc status` shows the difference.
        """
        if not (self.folder / PARAMS).exists():
            return {}
        has_scores = (self.folder / METRICS).exists()
        recorded, params = read_json(self.folder / PARAMS), self.params()
        own_files = self.outcomes.layout.suite.local_files.values()
        if "checksum" in params and any(each.files.keys() - each.sha256.keys() for each in own_files):
            params["checksum"] = recorded["checksum"]  # Text that has not been pulled has not changed.
        if recorded != params:
            write_json(self.folder / PARAMS, params)
            if has_scores:
                write_json(self.folder / METRICS, {})
        return read_json(self.folder / METRICS) if has_scores else {}


def of_suite(outcomes: Outcomes) -> list[Record]:
    outputs = defaultdict[tuple[str, str], list[Output]](list)
    for folder, output in outcomes.layout.outputs.items():
        kind, name = folder.relative_to(outcomes.layout.root).parts[:2]
        if kind != "downloads":
            outputs[kind, name].append(output)
    return [Record(outcomes, kind, name, found) for (kind, name), found in outputs.items()]


def remove_those_that_left_the_config(outcomes: Outcomes) -> None:
    """A run that waits for its treebank has no outputs on this machine, but it is still in the config."""
    suite = outcomes.layout.suite
    names = {*(record.name for record in of_suite(outcomes)), *suite.runs, *suite.data}
    for stage in list((RECORDS / suite.name).glob(f"*/*/{STAGE}")):
        if stage.parent.name not in names:
            shutil.rmtree(stage.parent)


def write(outcomes: Outcomes) -> tuple[list[Path], list[Record]]:
    """Write each record that can be. Returns the stage files for DVC to commit, and the records left out."""
    layout, records, scores = outcomes.layout, of_suite(outcomes), metrics_file.contents(outcomes)
    stages, left_out = [], []
    for record in records:
        if record.can_be_recorded():
            stages.append(record.write(scores.get(record.name, {}) if record.kind == "runs" else {}))
        else:
            left_out.append(record)
            if recorded := record.keep():  # Such as those of a colleague's run that has not been pulled.
                scores.setdefault(record.name, recorded)

    folder = RECORDS / layout.suite.name
    folder.mkdir(parents=True, exist_ok=True)
    write_json(layout.root / METRICS, scores)
    stage = {
        "cmd": _commands(layout.suite.name, "report"),
        "outs": _persistent(layout.root / "report") + _link_to_project(folder),
        "metrics": _persistent(layout.root / METRICS),
    }
    return [*stages, _write_stages(folder, {"report": stage}, [layout.root / "report"])], left_out
