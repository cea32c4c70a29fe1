"""Reads each of a suite's result files once, into `Results`. Nothing that is stale is read."""

from collections import Counter
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
import pandas as pd

from aiayn.files import check_format, digest_of, read_json
from aiayn.metrics import length_ratio
from aiayn.pipeline.layout import Output
from aiayn.pipeline.outcomes import DONE, Outcomes
from aiayn.pipeline.settings import Settings
from aiayn.pipeline.store import LOG, SUMMARY
from aiayn.results import metrics_file, paper
from aiayn.results.facts import Data, Facts, GridRow, Model, SetState, Study, Training
from aiayn.results.frame import AVERAGED, CURVES, LAST, SCORES, Results
from aiayn.steps.common import COUNTS, GRID, SCORED, SENTENCES
from aiayn.training import selection

Stored = Mapping[str, Any]  # A JSON file, or a part of one.


def read(outcomes: Outcomes) -> Results:
    reader, layout = _Reader(outcomes), outcomes.layout
    trained = [run for run in layout.runs if run in layout.trainings]
    sets: list[SetState] = []
    rows: list[tuple[object, ...]] = []
    for run in outcomes.finished:
        rows += reader.scores_of_run(run, run, AVERAGED)
    for run, name in layout.last.items():
        rows += reader.scores_of_run(run, name, LAST) if outcomes[name] else []
    for run, corpus, test, score in reader.other_sets():
        outcome = outcomes.of_set(score)
        if not any((each.run, each.corpus, each.set) == (run, corpus, test) for each in sets):
            sets.append(SetState(run=run, corpus=corpus, set=test, state=outcome.state))
            rows += reader.scores_on_set(run, corpus, test, score) if outcome else []
    facts = Facts(
        models={name: reader.model(name) for name in dict.fromkeys([*layout.suite.runs, *layout.last.values()])}
        | {name: reader.second_parser(name) for name in layout.trainings if name not in layout.runs},
        table3=layout.table3,
        data={reader.name_of_data(run): reader.data(run) for run in trained},
        sets=sets,
        studies={target: Study.model_validate(study) for target, study in outcomes.studies.items()},
    )
    curves = [curve for run in trained if outcomes[run] for curve in reader.curve(run)]
    return Results(
        layout.suite,
        facts,
        pd.DataFrame(rows, columns=SCORES).astype({"value": float}),
        pd.concat(curves) if curves else pd.DataFrame(columns=CURVES),
    )


def _sources(settings: Settings) -> dict[str, str]:
    """The checksums of the downloads and the user's files that these settings name."""
    found = {name: checksum for files in settings.downloads.values() for name, checksum in files.items()}
    found |= {f"the {split} files": checksum for split, checksum in settings.sha256.items()}
    return found | {name: checksum for other in settings.uses.values() for name, checksum in _sources(other).items()}


def _figures(scores: Stored) -> dict[str, float | None]:
    """The figures of metrics.json, and the few others that tables show."""
    figures: dict[str, float | None] = dict(metrics_file.of_set(scores))
    if "details" not in scores:
        return figures | {"repaired": scores["constrained"]["repaired"]}
    details = scores["details"]
    figures |= {"length_ratio": length_ratio(scores), "lines": details["lines"]}
    figures |= {"cut_outputs": details.get("cut_outputs") or None, "in_training": details.get("in_training")}
    return figures | ({"training_text_unknown": 1} if details.get("in_training", 0) is None else {})


def _training(summary: Stored) -> Training:
    # The first release stored no FLOPs. It had only Transformers, which take six for each parameter and token.
    defaults = {"flops": 6 * summary["parameters"] * summary["tokens"], "averaged": len(summary["checkpoints"])}
    return Training.model_validate({**defaults, **summary})


class _Reader:
    def __init__(self, outcomes: Outcomes) -> None:
        self._outcomes, self._layout, self._suite = outcomes, outcomes.layout, outcomes.layout.suite

    def _json(self, output: Output, name: str) -> Stored:
        """An output's file, or {} if it is missing or stale. The data may be deleted while the runs remain."""
        path = output.folder / name
        stored: Stored = read_json(path) if path.exists() and self._outcomes.is_current(output) else {}
        check_format(path, stored.get("format", 1), 1)
        return stored

    def _checksums(self, output: Output) -> dict[str, str]:
        stamp = self._outcomes.stamps.of(output.folder) if self._outcomes.is_current(output) else None
        return {name: facts.sha256 for name, facts in stamp.files.items()} if stamp else {}

    def _references(self, text: Output, split: str) -> str:
        """Two corpora have the same sentences if they differ only in their training text."""
        files = [checksum for name, checksum in self._checksums(text).items() if name.startswith(f"{split}.")]
        return digest_of(files or [text.name, split])[:12]

    def _rows(
        self, keys: tuple[str, ...], scores: Stored, others: Stored, sentences: Stored, references: str
    ) -> Iterator[tuple[object, ...]]:
        by_metric = {
            f"{metrics_file.PREFIXES[kind]}f1" if kind in metrics_file.PREFIXES else kind: np.array(rows)
            for kind, rows in sentences.items()
        }
        for metric, value in (_figures(scores) | dict(others)).items():
            signature = scores.get("details", {}).get(metric)
            signature = signature.get("signature") if isinstance(signature, dict) else None
            if value is not None:
                yield (*keys, metric, value, signature, references, by_metric.get(metric))

    def scores_of_run(self, run: str, name: str, checkpoint: str) -> Iterator[tuple[object, ...]]:
        evaluation, outcome = self._layout.evaluations[name], self._outcomes[name]
        sentences = self._json(evaluation.score, SENTENCES)
        others = {"dev": {"perplexity": outcome.training["dev_perplexity"]}, "test": {}}
        if "training_trees" in outcome.scores:
            added = outcome.scores.get("added", {"kept": 0})["kept"]
            others["test"] = {"training_trees": outcome.scores["training_trees"], "added_trees": added}
        for split in SCORED:
            keys = run, checkpoint, self._suite.runs[run].corpus, split
            references = self._references(evaluation.references, split)
            yield from self._rows(keys, outcome.scores[split], others[split], sentences.get(split, {}), references)

    def other_sets(self) -> Iterator[tuple[str, str, str, Output]]:
        """The run or system, corpus, set and folder of each score that is not on a run's own dev or test set."""
        for name, scores in self._layout.named_scores.items():
            run = self._suite.runs[name.removesuffix("/parent")]
            is_parent = name.endswith("/parent")
            for test, score in scores.items():
                if is_parent:
                    if run.parent_run or run.group == name.removesuffix("/parent"):  # A folder has no seeds.
                        yield run.parent_run or name, run.corpus, "test", score
                elif test in self._suite.corpora[run.corpus].tests:
                    yield name, run.corpus, test, score
                else:
                    yield name, test, "test", score
        for corpus, systems in self._layout.systems.items():
            for system, scores in systems.items():
                yield from ((system, corpus, test, score) for test, score in scores.items())

    def scores_on_set(self, run: str, corpus: str, test: str, score: Output) -> Iterator[tuple[object, ...]]:
        is_named = test not in SCORED
        text = self._layout.test_set(corpus, test) if is_named else self._layout.clean(corpus)
        counts = self._json(text, COUNTS) if is_named and run in self._suite.runs else {}
        references = self._references(text, "test" if is_named else test)
        scores, sentences = self._outcomes.of_set(score).scores, self._json(score, SENTENCES)["test"]
        # If the model has seen other text than this corpus's, its score has a count of its own.
        others = {key: counts.get(key) for key in ("references", "in_training") if key not in scores["details"]}
        return self._rows((run, AVERAGED, corpus, test), scores, others, sentences, references)

    def model(self, name: str) -> Model:
        layout, outcome, run = self._layout, self._outcomes[name], name.removesuffix("/last")
        corpus = self._suite.runs[run].corpus
        model = Model(state=outcome.state, corpus=corpus, settings=self._suite.settings_of(run))
        if run in layout.waiting:
            return model.model_copy(update={"note": layout.waiting[run]})
        is_averaged = name == run and layout.runs[run].table != "table3"
        model.departures = paper.departures(layout, run, averaged=is_averaged)
        model.training_data = self.name_of_data(layout.trainings_behind(run)[0].name)
        if not outcome:
            return model
        evaluation, summary = layout.evaluations[name], outcome.training
        model.training = _training(summary)
        model.weights_sha256 = self._checksums(evaluation.model)["model.safetensors"]
        scored = self._outcomes.stamps.of(evaluation.score.folder)
        model.scored_at = scored.commit if scored else None
        grid = self._json(evaluation.grid, GRID) if evaluation.grid else {}
        for row in grid.get("rows", []):
            model.grid.append(GridRow(**row, chosen=all(row[key] == value for key, value in grid["chosen"].items())))
        if "added" in outcome.scores:
            model.note = self._origin_of_trees(corpus, outcome.scores["added"])
        if name in layout.trainings and (note := selection.note(summary)):
            model.warnings.append(f"Warning: in {run}, {note}.")
        return model

    def second_parser(self, name: str) -> Model:
        """The model that must agree with a parser on the trees that are added to its treebank. It is not scored."""
        run = name.removesuffix("/second-seed")
        output = self._layout.outputs[self._layout.trainings[name].folder.with_name("model")]
        summary, state = self._json(output, SUMMARY), self._outcomes.state([output], "not trained")
        settings, corpus = self._suite.settings_of(run), self._suite.runs[run].corpus
        return Model(state=state, corpus=corpus, settings=settings, training=_training(summary) if summary else None)

    def _origin_of_trees(self, treebank: str, added: Stored) -> str:
        bank, origin = self._suite.treebanks[treebank], "that you supplied"
        if bank.agreement and treebank not in self._suite.local_files:
            parsed = added["kept"] + added.get("disagreed", 0)
            origin = (
                f"on which two seeds of {bank.agreement.run} agree, of {parsed:,} parsed from {bank.agreement.corpus}"
            )
        return f"Not the paper's data: {bank.adds_to} and {added['kept']:,} machine-parsed trees {origin}."

    def name_of_data(self, run: str) -> str:
        """It says if the vocabulary is borrowed."""
        encoded = self._layout.data[run].encoded
        return self._layout.runs[run].corpus if encoded.step == "add_trees" else encoded.name

    def data(self, run: str) -> Data:
        layout, encoded = self._layout, self._layout.data[run].encoded
        # Text is filtered before it is tokenized, and trees as they are read or parsed. Each step reads what the one
        # before it kept.
        added = layout.added_trees(layout.runs[run].corpus) if encoded.step == "add_trees" else []
        filters = [layout.evaluations[run].references, *added, encoded]
        state = self._outcomes.state(filters, "not prepared")
        data = Data(
            state="stale" if state.startswith("stale") else state,
            folder=f"results/{self._suite.name}/{encoded.folder.relative_to(layout.root).as_posix()}",
            sources=_sources(encoded.settings),
            prepared={name: checksum for name, checksum in self._checksums(encoded).items() if name.endswith(".ids")},
        )
        if state == DONE:
            dropped = sum((Counter(self._json(output, COUNTS)["train"]) for output in filters), Counter[str]())
            data.dropped = {reason: count for reason, count in dropped.items() if reason != "kept"}
        data.kept = {split: counts["kept"] for split, counts in self._json(encoded, COUNTS).items()}
        return data

    def curve(self, run: str) -> list[pd.DataFrame]:
        """The run's log, if it can be read. It has no checksum, since people may save it again from a spreadsheet."""
        path = self._layout.evaluations[run].model.folder / LOG
        try:
            log = pd.read_csv(path, usecols=lambda name: name in CURVES, dtype=float)
        except (FileNotFoundError, ValueError):
            return []
        if not {"step", "loss", "dev_perplexity"} <= set(log):
            return []
        if self._outcomes[run].training.get("logged_on_another_dev_set"):
            log = log.drop(columns=["dev_perplexity", "dev_bleu"], errors="ignore")
        return [log.assign(run=run).reindex(columns=CURVES)]
