"""A suite's result files, each read once."""

import json
from collections.abc import Iterable
from functools import cached_property
from typing import Any

import pandas as pd

from aiayn.files import check_format
from aiayn.metrics import bleu, bootstrap, brackets
from aiayn.pipeline import outcomes, stages, stamps, tree_stages
from aiayn.pipeline.graph import Graph, Stage
from aiayn.report import paper


def read_json(stage: Stage, name: str) -> dict[str, Any]:
    """Empty unless the stage is current. Data may have been deleted, or not pulled, while the runs are there."""
    path = stage.folder / name
    return dict(json.loads(path.read_bytes())) if path.exists() and not stamps.why_stale(stage) else {}


class Results:
    def __init__(self, graph: Graph) -> None:
        self.graph = graph
        names = dict.fromkeys([*graph.suite.runs, *graph.table3.values()])
        self.outcomes = {name: outcomes.outcome(graph, name) for name in names}
        self.finished = [run for run in graph.runs if self.outcomes[run]]
        self.beside_paper = bool(graph.suite.runs.keys() & {*paper.TABLE_2, *paper.TABLE_3, *paper.TABLE_4})
        self.by_other_code = outcomes.by_other_code(graph)
        self.counts = {name: self._read_counts(name) for name in names if self.outcomes[name]}

    def _read_counts(self, name: str) -> dict[str, Any]:
        score = self.graph.stages["score", name]
        if counts := read_json(score, stages.SENTENCES):
            check_format(score.folder / stages.SENTENCES, counts["format"], 1)
            return counts
        # Earlier releases did not store the counts. Without the references, there is no interval.
        if any(stamps.why_stale(stage) for role, stage in score.inputs.items() if role != "encoded"):
            return {}
        job = stages.Job(score.folder, {role: s.folder for role, s in score.inputs.items()}, score.settings, {}, 1)
        return tree_stages.sentence_counts(job) if job.parses else stages.sentence_counts(job)

    def estimate(self, name: str, split: str, kind: str) -> bootstrap.Estimate | None:
        """`kind` is one of the BLEUs or, for a parser, a search."""
        if not (counts := self.counts.get(name)):
            return None
        score = bleu.from_counts(kind) if kind in bleu.BLEUS else brackets.from_counts
        return bootstrap.estimate(counts[split][kind], score)

    def same_sentences(self, name: str, other: str, split: str) -> bool:
        """A paired test needs them. Two corpora may differ in their training text alone."""

        def checksums(run: str) -> tuple[str, dict[str, Any]]:
            text = self.graph.references(run)
            files = stamps.read(text.folder).get("files", {}) if not stamps.why_stale(text) else {}
            return text.recipe, {file: facts for file, facts in files.items() if file.startswith(f"{split}.")}

        (recipe, files), (other_recipe, other_files) = checksums(name), checksums(other)
        return recipe == other_recipe or (bool(files) and files == other_files)

    def of_the_paper(self, table: Iterable[str]) -> list[str]:
        """The paper's rows of a table. They would say nothing to a user whose runs are all their own."""
        return list(table) if self.beside_paper else []

    def state(self, name: str) -> str:
        if name not in self.outcomes:
            return "not in this suite"
        flagged = self.outcomes[name] and name.removesuffix("/last") in self.by_other_code
        return "done, by other code" if flagged else self.outcomes[name].state

    @cached_property
    def logs(self) -> dict[str, pd.DataFrame]:
        """The training logs that can be read. No checksum guards them, since people save them from spreadsheets."""
        logs = {}
        for run in self.finished:
            try:
                path = self.graph.stages["average", run].folder / "log.csv"
                logs[run] = pd.read_csv(path, usecols=["step", "loss", "dev_perplexity"], dtype=float)
            except (FileNotFoundError, ValueError):
                continue
        return logs
