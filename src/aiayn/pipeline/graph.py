"""The stages of a suite, and what each is made from."""

import hashlib
import json
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from aiayn.catalog import TREE_SIDES, Synthetic
from aiayn.config import Run, Suite
from aiayn.settings import PARSER_SEARCH

# Each rule's folder under results/SUITE, and its version. Raise the version when a change to the
# code alters what the stage writes; tests/test_prepare.py pins the data stages' output to theirs.
RULES = {
    "download": ("downloads/{name}", 1),
    "generate": ("data/{name}/raw", 1),
    "clean": ("data/{name}/clean", 1),
    "tokenize": ("data/{name}/tokens", 1),
    "learn_bpe": ("data/{name}/vocabulary", 1),
    "encode": ("data/{name}/encoded", 1),
    "read_trees": ("data/{name}/trees", 1),
    "agree_on_trees": ("runs/{name}/agreed", 1),  # Not under data/, since models make it.
    "add_trees": ("runs/{name}/encoded", 1),
    "train": ("runs/{name}/training", 1),
    "average": ("runs/{name}/model", 1),
    "decode": ("runs/{name}/decoded", 1),
    "detokenize": ("runs/{name}/translations", 1),
    "build_trees": ("runs/{name}/trees", 1),
    "score": ("runs/{name}/scores", 1),
}
ON_GPU = ("train", "decode", "agree_on_trees")
_PARSING: dict[str, Any] = {"task": "parse"}
_TABLE_2 = ("en-de-base", "en-de-big", "en-fr-base", "en-fr-big")
# A rehearsal's limits: its updates, the steps between its checkpoints, and the lines that it decodes.
_REHEARSAL_STEPS, _REHEARSAL_CHECKPOINTS, _REHEARSAL_LINES = 30, 10, 64


@dataclass(frozen=True, eq=False)
class Stage:
    rule: str
    name: str
    folder: Path
    inputs: dict[str, "Stage"]
    settings: dict[str, Any]
    options: dict[str, Any]  # What the job needs that cannot change its result, such as an address.
    only: frozenset[str] | None = None  # In a published copy, the files that the folder may have.

    @cached_property
    def recipe(self) -> str:
        """A hash of all that decides the result: the version, the settings, and the recipes upstream."""
        upstream = {name: stage.recipe for name, stage in self.inputs.items()}
        text = json.dumps([self.rule, RULES[self.rule][1], self.settings, upstream], sort_keys=True)
        return hashlib.sha256(text.encode()).hexdigest()


class Graph:
    def __init__(self, suite: Suite, mirror: str | None = None, rehearsal: bool = False) -> None:
        self.suite, self.mirror, self.rehearsal = suite, mirror, rehearsal
        self.root = Path("results") / suite.name
        self.results = self.root / "rehearsal" if rehearsal else self.root  # A rehearsal shares the data alone.
        self.stages: dict[tuple[str, str], Stage] = {}
        self.table3: dict[str, str] = {}  # Each row's run, and the name under which its last checkpoint is scored.
        self.parsers = [name for name, run in suite.runs.items() if run.corpus not in suite.corpora]
        # The runs whose treebank the user has yet to supply, and how to. They have no stages.
        self.waiting = {name: how for name in self.parsers if (how := self._missing(suite.runs[name].corpus))}
        self.runs = {name: run for name, run in suite.runs.items() if name not in self.waiting}
        for corpus in filter(suite.corpora.__contains__, suite.data):
            self._add_ids(corpus, self._add_text(corpus), languages=self._languages(corpus))
        self.repeats = {repeat for runs in suite.seeds.values() for repeat in runs[1:]}  # Runs under further seeds.
        variants = [run for run in self.runs if run.startswith("table3-") and run not in {*self.parsers, *self.repeats}]
        rows = [run for run in ("en-de-base", *variants, "en-de-big") if variants and run in self.runs]
        for run in self.runs:
            self._add_run(run)
        for run in rows:
            self.table3[run] = run if suite.runs[run].train.average_last == 1 else self._add_run(run, last=True)

    def pattern(self, rule: str) -> Path:
        """The folder of a rule's stages, with {name} still in it."""
        return (self.results if RULES[rule][0].startswith("runs/") else self.root) / RULES[rule][0]

    def _add(
        self, rule: str, name: str, inputs: dict[str, Stage], options: dict[str, Any] | None = None, **settings: Any
    ) -> Stage:
        stage = Stage(rule, name, Path(str(self.pattern(rule)).format(name=name)), inputs, settings, options or {})
        return self.stages.setdefault((rule, name), stage)

    def _languages(self, corpus: str) -> list[str]:
        if corpus not in self.suite.corpora:
            return list(TREE_SIDES)
        sides = self.suite.corpora[corpus].languages
        return [sides.source, sides.target]

    def _add_download(self, name: str) -> Stage:
        download = self.suite.downloads[name]
        options = {"name": name, "url": download.url, "bytes": download.bytes, "mirror": self.mirror}
        return self._add("download", name, {}, options, sha256=download.sha256)

    def _add_synthetic(self, name: str, sizes: Synthetic, languages: list[str]) -> dict[str, Stage]:
        return {"raw": self._add("generate", name, {}, languages=languages, **sizes.changed())}

    def _add_text(self, name: str) -> dict[str, Stage]:
        """The stages up to a corpus's tokens."""
        corpus, languages = self.suite.corpora[name], self._languages(name)
        reading = corpus.model_dump(include={"train", "dev", "test", "drop_unreadable"}, exclude_defaults=True)
        raw, options = dict[str, Stage](), dict[str, Any](lines=corpus.lines)
        if corpus.synthetic:
            raw = self._add_synthetic(name, corpus.synthetic, languages)
        elif corpus.folder:
            reading["sha256"] = self.suite.supplied[name].sha256
            options |= {"folder": corpus.folder, "files": self.suite.supplied[name].files}
        else:
            parts = (*corpus.train, *corpus.dev, *corpus.test)
            raw = {download: self._add_download(download) for part in parts for download in part.files}
        clean = {"clean": self._add("clean", name, raw, options, languages=languages, **reading)}

        # The stage that bears the corpus's name has dev and test, and the training text if that is one shard.
        shares = {name: dict.fromkeys(("dev", "test") if corpus.shards > 1 else ("train", "dev", "test"), (1, 1))}
        if corpus.shards > 1:
            shares |= {f"{name}/shard-{k}": {"train": (k, corpus.shards)} for k in range(1, corpus.shards + 1)}
        return {
            f"tokens-{k}": self._add("tokenize", part, clean, languages=languages, shares=share)
            for k, (part, share) in enumerate(shares.items())
        }

    def _add_ids(self, name: str, tokens: dict[str, Stage], **common: Any) -> dict[str, Stage]:
        """Returns what a training reads."""
        data = self._data(name)
        of_vocabulary = {key: value for key, value in data.items() if key.startswith("vocab_")}
        vocabulary = {"vocabulary": self._add("learn_bpe", name, tokens, data=of_vocabulary, **common)}
        return {"encoded": self._add("encode", name, tokens | vocabulary, data=data, **common), **vocabulary}

    def _data(self, corpus: str) -> dict[str, Any]:
        data = self.suite.data[corpus].changed()
        if corpus not in self.suite.corpora:
            data.pop("max_ratio", None)  # Every tree is much longer than its sentence.
        return data

    def how_to_supply(self, name: str) -> str:
        if name in self.suite.corpora:
            return f"Put {self.suite.corpora[name].folder} back, or set corpora.{name}.folder to where the text is."
        what = self.suite.treebanks[name].supply or f"the treebank {name}"
        return (
            f"Supply {what}: set treebanks.{name}.folder in config.yaml, or pass --config treebanks.{name}.folder=DIR."
        )

    def _missing(self, name: str) -> str | None:
        bank = self.suite.treebanks[name]
        if bank.adds_to and (how := self._missing(bank.adds_to)):
            return how
        needed = bank.is_local and not bank.agreement
        return self.how_to_supply(name) if needed and name not in self.suite.supplied else None

    def _add_treebank(self, name: str) -> Stage:
        bank, inputs = self.suite.treebanks[name], dict[str, Stage]()
        settings, options = dict(_PARSING), dict[str, Any](trees=bank.trees)
        if bank.synthetic:
            inputs = self._add_synthetic(name, bank.synthetic, ["en", "tree"])
        elif bank.is_local:
            settings["sha256"] = self.suite.supplied[name].sha256
            options["files"] = self.suite.supplied[name].files
            inputs = {"gold": self._add_treebank(bank.adds_to)} if bank.adds_to else {}
        else:
            settings["downloads"] = bank.model_dump(include={"train", "dev", "test"})
            inputs = {download: self._add_download(download) for download in (*bank.train, *bank.dev, *bank.test)}
        return self._add("read_trees", name, inputs, options, **settings)

    def _add_agreement(self, name: str, gold: Stage) -> list[Stage]:
        """The shards of a treebank on which a run and a second seed of it agree."""
        agreement = self.suite.treebanks[name].agreement
        assert agreement
        run = self.runs[agreement.run]
        second = run.reseeded(1)
        inputs = {"gold": gold, **self._add_text(agreement.corpus)}
        for role, of_run, seeded in (("model", agreement.run, run), ("second", f"{agreement.run}/second-seed", second)):
            inputs[role] = self._add_average(of_run, self._add_training(of_run, seeded), seeded)
        settings = _PARSING | {
            "languages": self._languages(agreement.corpus),
            "search": {"beam": agreement.beam, **PARSER_SEARCH.changed()},  # Not the run's: tuning that would retrain.
            "sentences": _REHEARSAL_LINES if self.rehearsal else agreement.sentences,
            "max_words": agreement.max_words,
        }
        count, machine = 1 if self.rehearsal else agreement.shards, run.machine.changed()
        return [
            self._add("agree_on_trees", f"{agreement.run}/{name}-{k}", inputs, machine, share=(k, count), **settings)
            for k in range(1, count + 1)
        ]

    def _add_training_data(self, name: str, corpus: str) -> dict[str, Stage]:
        if corpus in self.suite.corpora:
            return {"encoded": self.stages["encode", corpus], "vocabulary": self.stages["learn_bpe", corpus]}
        bank, common = self.suite.treebanks[corpus], _PARSING | {"languages": self._languages(corpus)}
        gold = self._add_treebank(bank.adds_to or corpus)
        if not bank.adds_to:
            return self._add_ids(corpus, {"tokens-0": gold}, **common)
        added = [self._add_treebank(corpus)] if corpus in self.suite.supplied else self._add_agreement(corpus, gold)
        parts = {f"tokens-{k}": stage for k, stage in enumerate([gold, *added])}
        joined = self._add("add_trees", name, parts, None, data=self._data(corpus), **common)
        return {"encoded": joined, "vocabulary": joined}

    def _add_training(self, name: str, run: Run) -> Stage:
        train, task = run.train.changed(), {} if run.corpus in self.suite.corpora else _PARSING
        if self.rehearsal:
            train["steps"] = min(run.train.steps, _REHEARSAL_STEPS)
            train["checkpoint_every"] = min(run.train.checkpoint_every, _REHEARSAL_CHECKPOINTS)
        inputs = self._add_training_data(name, run.corpus)
        return self._add("train", name, inputs, run.machine.changed(), model=run.model.changed(), train=train, **task)

    def _add_average(self, name: str, training: Stage, run: Run, **which: Any) -> Stage:
        inputs = {"training": training, "vocabulary": training.inputs["vocabulary"]}
        settings = {"model": run.model.changed(), "corpus": run.corpus, "languages": self._languages(run.corpus)}
        return self._add("average", name, inputs, None, **settings, **which)

    def _add_run(self, of_run: str, *, last: bool = False) -> str:
        """A training, and the stages from its checkpoints to scores: of their average, or of the `last` alone."""
        run, name = self.runs[of_run], f"{of_run}/last" if last else of_run
        training = self._add_training(of_run, run)
        model = self._add_average(name, training, run, **({"last": True} if last else {}))
        common: dict[str, Any] = {"lines": _REHEARSAL_LINES} if self.rehearsal else {}
        if of_run in self.parsers:
            common |= _PARSING
            text = {"trees": self.stages["read_trees", self.suite.treebanks[run.corpus].adds_to or run.corpus]}
        else:
            common["languages"] = self._languages(run.corpus)
            text = {"tokens": self.stages["tokenize", run.corpus]}
        inputs, search = {"model": model, **text}, run.search.changed()
        decoded = {"decoded": self._add("decode", name, inputs, run.machine.changed(), search=search, **common)}
        if of_run in self.parsers:
            built = self._add("build_trees", name, decoded | text, **common)
            self._add("score", name, {"built": built, "encoded": training.inputs["encoded"]}, **common)
        else:
            translations = self._add("detokenize", name, decoded, **common)
            inputs = {"translations": translations, "clean": self.stages["clean", run.corpus]}
            self._add("score", name, inputs, **common)
        return name

    def outputs(self, name: str) -> list[Stage]:
        """A model, and all that is made from it."""
        text = "build_trees" if name in self.parsers else "detokenize"
        return [self.stages[rule, name] for rule in ("average", "decode", text, "score")]

    def references(self, name: str) -> Stage:
        """The stage with the dev and test sets that a model is scored on."""
        return self.stages["decode", name].inputs.get("trees") or self.stages["score", name].inputs["clean"]

    def targets(self) -> dict[str, list[Stage]]:
        """What `all`, `data`, each table and each run's name ask for."""
        runs = {run: self.outputs(run) for run in self.runs}
        for run, name in self.table3.items():  # Set the last checkpoint aside while the checkpoints are sure to exist.
            runs[run].append(self.stages["average", name])
        own = [run for run in runs if run not in self.parsers and not run.startswith("table3-")]
        tables = {
            "table2": [stage for run in [run for run in _TABLE_2 if run in runs] or own for stage in runs[run]],
            "table3": [stage for run, name in self.table3.items() for stage in (*runs[run], *self.outputs(name))],
            "table4": [stage for run in self.parsers for stage in runs.get(run, [])],
        }
        rules = ("clean", "tokenize", "read_trees", "learn_bpe", "encode")
        data = [stage for stage in self.stages.values() if stage.rule in rules]
        everything = [stage for stages in (*runs.values(), tables["table3"]) for stage in stages]
        seeded = {
            run: [stage for each in seeds for stage in runs.get(each, [])] for run, seeds in self.suite.seeds.items()
        }
        targets = {"all": everything, "data": data, **tables, **runs, **seeded}
        return {target: list(dict.fromkeys(stages)) for target, stages in targets.items() if stages}
