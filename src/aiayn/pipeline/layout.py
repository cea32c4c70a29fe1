"""Where each of a suite's results lies, and the settings that it must have been made with.

What each is made from is not here. The rules in workflow/rules/ say that.
"""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

from aiayn.config.catalog import side_names
from aiayn.config.settings import DataSettings, Tokenizer
from aiayn.config.studies import Studies
from aiayn.config.suite import Run, Suite
from aiayn.errors import InputError
from aiayn.files import digest_of
from aiayn.metrics import METRICS
from aiayn.pipeline.settings import Reading, Settings

# A rehearsal's limits: its updates, the steps between its checkpoints, and the lines that it decodes.
_REHEARSAL_STEPS, _REHEARSAL_CHECKPOINTS, _REHEARSAL_LINES = 30, 10, 64


@dataclass(frozen=True, eq=False)
class Output:
    """The folder that one job fills."""

    step: str
    name: str  # Of its download, corpus or run.
    folder: Path
    settings: Settings
    may_be_shared: bool = True  # False if licensed text could be recovered from its files.

    @cached_property
    def deciding(self) -> dict[str, Any]:
        return self.settings.deciding()


class TrainingData(NamedTuple):
    encoded: Output
    vocabulary: Output
    parent: Output | None = None  # The model that it fine-tunes.


@dataclass(frozen=True)
class Evaluation:
    """A model, and what it gave on the dev and test sets."""

    run: str
    model: Output
    decoded: Output
    text: Output  # Translations or trees.
    score: Output
    references: Output
    grid: Output | None = None

    @property
    def outputs(self) -> list[Output]:
        return [self.model, self.decoded, self.text, self.score]

    def sources(self, split: str) -> Path:
        return self.references.folder / f"{split}.{side_names(self.model.settings.languages)[0]}"


class Layout:
    def __init__(self, suite: Suite, root: Path | None = None) -> None:
        """`root` is the folder of the results, if that is not results/SUITE."""
        self.suite = suite
        self.root = root or Path("results") / suite.name
        self.results = self.root / "rehearsal" if suite.rehearse else self.root  # A rehearsal shares only the data.
        self._lines = _REHEARSAL_LINES if suite.rehearse else None
        self.outputs: dict[Path, Output] = {}  # By folder. Each method below adds those that it returns.
        self.trainings: dict[str, Output] = {}  # By run, or RUN/second-seed.
        self.data: dict[str, TrainingData] = {}  # Likewise.
        self.lenders: dict[str, Output] = {}  # For each borrowed vocabulary, the folder that it is taken from.
        self.evaluations: dict[str, Evaluation] = {}  # By run, or RUN/last.
        # The scores on named test sets, by run (or RUN/parent) and set.
        self.named_scores: dict[str, dict[str, Output]] = {}
        self.systems: dict[
            str, dict[str, dict[str, Output]]
        ] = {}  # Outside systems' scores, by corpus, system and set.
        # The runs whose treebank the user has yet to provide, each with instructions for doing so.
        self.waiting = {name: how for name, run in suite.runs.items() if (how := self._missing(run.corpus))}
        self.runs = {name: run for name, run in suite.runs.items() if name not in self.waiting}
        for name in self.runs:
            self._add_evaluation(name)
        for name in suite.data.keys() & suite.corpora if not suite.rehearse else ():
            self._add_systems(name)

        variants = [name for name in suite.in_table("table3") if suite.runs[name].group == name]
        self.table3 = [name for name in ("en-de-base", *variants, "en-de-big") if variants and name in suite.groups]
        # Maps each of those runs, and each of their further seeds, to its last checkpoint's key in `evaluations`.
        self.last: dict[str, str] = {}
        for seed in (seed for name in self.table3 for seed in suite.groups[name]):
            self.last[seed] = self._add_evaluation(seed, last=True) if self.runs[seed].train.average_last > 1 else seed

        self.studies: dict[str, Output] = {}  # By target. A rehearsal has none, as it is for trying out the long runs.
        for name, study in suite.studies.by_target().items() if not suite.rehearse else ():
            alone = Studies.model_validate({name.removeprefix("study-"): study})
            step, settings = "time_layers" if name == "table1" else "run_experiment", Settings(studies=alone)
            self.studies[name] = self._in_run(step, name, "study", settings.but(machine=suite.machine))

    def _add(self, output: Output) -> Output:
        return self.outputs.setdefault(output.folder, output)

    def _in_data(self, step: str, name: str, folder: str, settings: Settings, shared: bool = True) -> Output:
        return self._add(Output(step, name, self.root / "data" / name / folder, settings, shared))

    def _in_run(self, step: str, name: str, folder: str, settings: Settings, shared: bool = True) -> Output:
        return self._add(Output(step, name, self.results / "runs" / name / folder, settings, shared))

    def of_step(self, *steps: str) -> list[Output]:
        return [output for output in self.outputs.values() if output.step in steps]

    def of_run(self, name: str) -> list[Output]:
        """All that lies in a run's folder."""
        return [
            output for output in self.outputs.values() if output.folder.is_relative_to(self.results / "runs" / name)
        ]

    # Corpora and treebanks

    def _downloads(self, files: dict[str, list[str]]) -> dict[str, dict[str, str]]:
        mirror = Path(self.suite.mirror).expanduser() if self.suite.mirror else None
        for name in (name for names in files.values() for name in names):
            entry = self.suite.downloads[name]
            settings = Settings(downloads={"download": {name: entry.sha256}}, download=entry, mirror=mirror)
            self._add(Output("download", name, self.root / "downloads" / name, settings))
        return {role: {name: self.suite.downloads[name].sha256 for name in names} for role, names in files.items()}

    def _own(self, key: str) -> dict[str, Any]:
        return self.suite.local_files[key].model_dump(include={"sha256", "files"})

    def clean(self, name: str) -> Output:
        if known := self.outputs.get(self.root / "data" / name / "clean"):
            return known
        entry = self.suite.corpora[name]
        # A public corpus is trained on as it was published, even where it overlaps its test set.
        reading = Reading(**entry.model_dump(include=set(Reading.model_fields)), drop_held_out=bool(entry.folder))
        settings = Settings(corpus=name, languages=self.suite.languages(name), reading=reading)
        if entry.synthetic:
            self._in_data("generate", name, "raw", settings.but(reading=Reading(synthetic=entry.synthetic)))
        elif entry.folder:
            settings = settings.but(**self._own(name))
        else:
            files = {split: [file for part in parts for file in part.files] for split, parts in entry.parts.items()}
            settings = settings.but(downloads=self._downloads(files))
        return self._in_data("clean", name, "clean", settings.but(published=entry.lines))

    def _tokenized(self, name: str, tokenizer: Tokenizer) -> Settings:
        self.tokens(name, tokenizer)
        return self.clean(name).settings.but(tokenizer=tokenizer)

    def tokens(self, name: str, tokenizer: Tokenizer) -> list[Output]:
        """The first has the dev and test sets. It has the training text too, unless that is split into shards."""
        settings, shards = self.clean(name).settings.but(tokenizer=tokenizer), self.suite.corpora[name].shards
        # A parser or a fine-tuned model may need other tokens than the corpus's own.
        if name in self.suite.data and tokenizer != self.suite.tokenizer(name):
            name = f"{name}/{tokenizer}"
        shares = {name: dict.fromkeys(("dev", "test") if shards > 1 else ("train", "dev", "test"), (1, 1))}
        if shards > 1:
            shares |= {f"{name}/shard-{k}": {"train": (k, shards)} for k in range(1, shards + 1)}
        return [self._in_data("tokenize", part, "tokens", settings.but(shares=each)) for part, each in shares.items()]

    def test_set(self, corpus: str, test: str) -> Output:
        name, files = f"{corpus}/tests/{test}", self.suite.corpora[corpus].tests[test].files
        downloads = self._downloads({"set": [file for file in files if not self.suite.path_of(corpus, file)]})
        own = Settings(downloads=downloads, **self._own(name))
        return self._in_data("read_test_set", name, "text", self.clean(corpus).settings.but(uses={"set": own}))

    def trees(self, name: str) -> Output:
        bank = self.suite.treebanks[name]
        # A published split, which has its counts, is kept whole. Added trees always leave out the gold dev and test.
        reading = Reading(synthetic=bank.synthetic, drop_held_out=bank.is_local and not (bank.trees or bank.adds_to))
        settings = Settings(corpus=name, task="parse", languages=self.suite.languages(name), reading=reading)
        if bank.synthetic:
            self._in_data("generate", name, "raw", settings.but(languages=("en", "tree")))
        elif bank.is_local:
            gold = {"gold": self.trees(bank.adds_to).settings} if bank.adds_to else {}
            settings = settings.but(**self._own(name), uses=gold)
        else:
            settings = settings.but(downloads=self._downloads(bank.files))
        return self._in_data("read_trees", name, "trees", settings.but(published=bank.trees), self._shares(name))

    def _shares(self, treebank: str) -> bool:
        return all(self.suite.treebanks[name].share for name in self.suite.treebanks_behind(treebank))

    def gold_trees(self, name: str) -> Output:
        return self.trees(self.suite.treebanks[name].adds_to or name)

    def raw_text(self, name: str) -> list[Output]:
        """The sentences of a corpus or a treebank, as tokens for a parser to read."""
        return self.tokens(name, "moses") if name in self.suite.corpora else [self.trees(name)]

    def added_trees(self, name: str) -> list[Output]:
        """A treebank's machine-parsed trees: the user's own, or the shards of those on which two parsers agree."""
        agreement = self.suite.treebanks[name].agreement
        if name in self.suite.local_files or not agreement:
            return [self.trees(name)]
        if self.suite.rehearse:
            agreement = agreement.model_copy(update={"sentences": self._lines, "shards": 1})
        run = self.runs[agreement.run]
        raw_text = self.raw_text(agreement.corpus)[0]
        uses = {
            "raw_text": raw_text.settings.but(shares={}),  # It reads all the shards.
            "parser": self.model(agreement.run, run).settings,
            "second_parser": self.model(f"{agreement.run}/second-seed", run.with_later_seed(1)).settings,
        }
        settings = Settings(corpus=name, task="parse", agreement=agreement, uses=uses, machine=run.machine)
        shards = {f"{agreement.run}/{name}-{k}": (k, agreement.shards) for k in range(1, agreement.shards + 1)}
        return [
            self._in_run(
                "agree_on_trees", shard, "agreed", settings.but(shares={"train": share}), raw_text.may_be_shared
            )
            for shard, share in shards.items()
        ]

    def how_to_supply(self, name: str) -> str:
        if name in self.suite.corpora:
            return f"Put {self.suite.corpora[name].folder} back, or set corpora.{name}.folder to where the text is."
        what, key = self.suite.treebanks[name].supply or f"the treebank {name}", f"treebanks.{name}.folder"
        return f"Supply {what}: set {key} in config.yaml, or pass --config {key}=DIR."

    def _missing(self, name: str) -> str | None:
        if name in self.suite.corpora:
            return None
        for each in self.suite.treebanks_behind(name):
            bank = self.suite.treebanks[each]
            if bank.is_local and not bank.agreement and each not in self.suite.local_files:
                return self.how_to_supply(each)
        return None

    # Runs

    def _training_data(self, name: str, run: Run) -> TrainingData:
        corpus, data = run.corpus, self.suite.data[run.corpus].model_copy(update={"tokenizer": None})
        if run.train.init_from:
            return self._data_for_fine_tuning(run, DataSettings(max_pieces=data.max_pieces, max_ratio=data.max_ratio))
        if run.task == "translate":
            settings, shared = self._tokenized(corpus, self.suite.tokenizer(corpus)).but(data=data), True
        else:  # A tree is far longer than its sentence, so no ratio applies.
            settings = self.gold_trees(corpus).settings.but(data=data.model_copy(update={"max_ratio": None}))
            shared = self._shares(corpus)
            if self.suite.treebanks[corpus].adds_to:  # These are not under data/, since models may have made some.
                settings = settings.but(corpus=corpus, uses={"added": self.added_trees(corpus)[0].settings})
                joined = self._in_run("add_trees", name, "encoded", settings, shared)
                return TrainingData(joined, joined)
        to_learn = DataSettings(vocab_size=data.vocab_size, vocab_sample=data.vocab_sample)
        vocabulary = self._in_data("learn_bpe", corpus, "vocabulary", settings.but(data=to_learn))
        return TrainingData(self._in_data("encode", corpus, "encoded", settings, shared), vocabulary)

    def _data_for_fine_tuning(self, run: Run, filters: DataSettings) -> TrainingData:
        """The run's corpus, in the vocabulary of its parent."""
        if run.parent_run:
            parent = self.model(run.parent_run, self.runs[run.parent_run])
            of_parent = self.data[self.trainings_behind(run.parent_run)[0].name]
            if self.runs[run.parent_run].corpus == run.corpus:
                return of_parent._replace(parent=parent)
            lender = of_parent.vocabulary
        else:
            own = Settings(**self._own(f"parent {run.parent_folder}"))
            parent = lender = self._in_data("copy_parent", f"parent-{own.sha256['parent'][:12]}", "model", own)
        name = f"{run.corpus}/from-{lender.name.replace('/', '-')}"
        settings = self._tokenized(run.corpus, self.suite.tokenizer_of(run)).but(uses={"vocabulary": lender.settings})
        vocabulary, self.lenders[name] = self._in_data("borrow_vocabulary", name, "vocabulary", settings), lender
        return TrainingData(self._in_data("encode", name, "encoded", settings.but(data=filters)), vocabulary, parent)

    def model(self, name: str, run: Run, *, last: bool = False) -> Output:
        """A run's model folder. With `last`, nothing is averaged."""
        train = run.train.model_copy(update={"init_from": None})  # A parent's settings count, and not its name or path.
        if self.suite.rehearse:
            steps, every = min(train.steps, _REHEARSAL_STEPS), min(train.checkpoint_every, _REHEARSAL_CHECKPOINTS)
            train = train.model_copy(update={"steps": steps, "checkpoint_every": every})
        own: dict[str, Any] = {"model": run.model, "train": train, "machine": run.machine}
        if run.takes_model_from:
            models = [self.model(other, self.runs[other], last=last) for other in run.takes_model_from]
            self._check_one_vocabulary(name)
            step, uses = "join_models" if run.members else "share_model", [model.settings for model in models]
            text = self._scored_on(run)
            settings = text.but(**own, data=uses[0].data, uses={f"model-{n}": each for n, each in enumerate(uses, 1)})
        else:
            data = self.data[name] = self._training_data(name, run)
            parent = {"parent": data.parent.settings} if data.parent else {}
            step, settings = "average", data.encoded.settings.but(**own, uses=data.encoded.settings.uses | parent)
            self.trainings[name] = self._in_run("train", name, "training", settings)
        return self._in_run(step, f"{name}/last" if last else name, "model", settings.but(last=last))

    def _scored_on(self, run: Run) -> Settings:
        if run.task == "parse":
            return self.gold_trees(run.corpus).settings.but(corpus=run.corpus)
        text = self.clean(run.corpus).settings
        lowercase = run.lowercase_and_tokenize and not text.reading.lowercase_and_tokenize
        return text.but(tokenizer=self.suite.tokenizer_of(run), lowercase_references=lowercase)

    def trainings_behind(self, run: str) -> list[Output]:
        """The run's own training, or those of the runs whose models it uses."""
        others = self.runs[run].takes_model_from
        return [training for other in others for training in self.trainings_behind(other)] or [self.trainings[run]]

    def _check_one_vocabulary(self, run: str) -> None:
        """Check an ensemble before its members are trained. A user's model folder is checked when it is read."""
        learned = {}
        for training in self.trainings_behind(run):
            vocabulary = self.data[training.name].vocabulary
            while vocabulary.name in self.lenders:
                vocabulary = self.lenders[vocabulary.name]
            if vocabulary.step != "copy_parent":
                learned[digest_of(vocabulary.deciding | {"corpus": ""})] = training.name
        if len(learned) > 1:
            first, second, *_ = learned.values()
            raise InputError(f"The ensemble {run} cannot be made: {first} and {second} have different vocabularies.")

    def _add_evaluation(self, run_name: str, *, last: bool = False) -> str:
        run = self.runs[run_name]
        model = self.model(run_name, run, last=last)
        name, settings, grid = model.name, model.settings.but(search=run.search, lines=self._lines), None
        if run.task == "parse":
            references = self.gold_trees(run.corpus)
            decoded = self._in_run("decode_trees", name, "decoded", settings)
            text = self._in_run("build_trees", name, "trees", settings, references.may_be_shared)
            score = self._in_run("score_trees", name, "scores", settings)
        else:
            references = self.clean(run.corpus)
            grid = self._in_run("search_grid", f"{name}/grid", "decoded", settings) if run.search.grid else None
            decoded = self._in_run("decode", name, "decoded", settings)
            text = self._in_run("detokenize", name, "translations", settings)
            score = self._in_run("score", name, "scores", settings.but(metrics=tuple(METRICS)))
            if run.table != "table3" and not last:  # Table 3 is about the dev set alone.
                for test in self.suite.corpora[run.corpus].tests:
                    self._add_named_set(name, test, settings, self.test_set(run.corpus, test).settings.uses["set"])
                self._add_both_domains(name, settings)
        self.evaluations[name] = Evaluation(run_name, model, decoded, text, score, references, grid)
        return name

    def _add_named_set(self, name: str, test: str, settings: Settings, text: Settings) -> None:
        folder, settings = f"{name}/tests/{test}", settings.but(uses=settings.uses | {"set": text})
        self._in_run("translate_set", folder, "decoded", settings)
        score = self._in_run("score_set", folder, "scores", settings.but(metrics=tuple(METRICS)))
        self.named_scores.setdefault(name, {})[test] = score

    def _add_both_domains(self, name: str, settings: Settings) -> None:
        """A fine-tuned run and its parent each translate the other's test set, which is named after its corpus."""
        run, data = self.runs[name], self.data.get(name)
        parent = self.runs.get(run.parent_run or "")
        if not (data and data.parent and run.tokenizer):  # Without its parent's tokenizer, it has another kind of text.
            return
        if parent and (parent.corpus == run.corpus or self.suite.languages(parent.corpus) != settings.languages):
            return
        if parent and parent.corpus not in self.suite.corpora[run.corpus].tests:
            self._add_named_set(name, parent.corpus, settings, self.clean(parent.corpus).settings)
        of_parent = data.parent.settings if parent else data.vocabulary.settings.but(machine=run.machine)
        search = parent.search if parent else run.search.model_copy(update={"grid": None})
        of_parent = of_parent.but(search=search, lines=self._lines)
        self._add_named_set(f"{name}/parent", run.corpus, of_parent, self.clean(run.corpus).settings)

    def scores_on_sets(self, run: str) -> list[Output]:
        """A run's scores on named sets, and its parent's on the run's own test set."""
        return [score for name in (run, f"{run}/parent") for score in self.named_scores.get(name, {}).values()]

    def _add_systems(self, corpus: str) -> None:
        entry = self.suite.corpora[corpus]
        for system, files in entry.systems.items():
            for test in files:
                name, is_named = f"{system}/{corpus}/{test}", test in entry.tests
                text = (self.test_set(corpus, test) if is_named else self.clean(corpus)).settings
                uses = text.uses | {"system": Settings(**self._own(name))}
                settings = text.but(
                    tokenizer=self.suite.tokenizer(corpus), split="test" if is_named else test, uses=uses
                )
                scores = self.systems.setdefault(corpus, {}).setdefault(system, {})
                scores[test] = self._in_run("score_system", name, "scores", settings.but(metrics=tuple(METRICS)))

    def targets(self) -> dict[str, list[str]]:
        """The runs that each named target makes. An optional run is left out of `all` and of the tables' targets."""
        by_default = [name for name, run in self.runs.items() if not run.optional]
        tables = {table: self.suite.in_table(table) for table in ("table2", "table4")} | {"table3": list(self.last)}
        targets = {table: [name for name in tables[table] if name in by_default] for table in sorted(tables)}
        rivals = [name for name, run in self.runs.items() if run.model.architecture != "transformer"]
        compared = {self.runs[name].baseline for name in rivals}  # A rival that is `like` a run needs that one too.
        targets["rivals"] = [name for name, run in self.runs.items() if name in rivals or run.group in compared]
        targets |= {name: self.suite.seeds.get(name, [name]) for name in self.runs}
        return {"all": by_default} | {target: runs for target, runs in targets.items() if runs}
