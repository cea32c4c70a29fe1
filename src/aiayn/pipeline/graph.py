"""The stages of a suite, and what each is made from."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from aiayn.config.catalog import side_names
from aiayn.config.studies import Studies, Table1
from aiayn.config.suite import Run, Suite
from aiayn.errors import InputError
from aiayn.pipeline.data_graph import DataGraph, Inputs
from aiayn.pipeline.stage import AnyStage, Stage
from aiayn.pipeline.stages import (
    borrowing,
    encoding,
    named_sets,
    parsing,
    scoring,
    studies,
    translation,
    treebanks,
)
from aiayn.pipeline.stages.averaging import AVERAGE, AverageSettings
from aiayn.pipeline.stages.encoding import EncodingSettings
from aiayn.pipeline.stages.training import TRAIN, TrainingSettings

_TABLE_2 = (
    *("en-de-base", "en-de-big", "en-fr-base", "en-fr-big", "en-de-lstm", "en-de-convs2s", "en-de-bytenet"),
    *("en-de-seed2", "en-de-seed3"),  # Base's further seeds in the small suite, which the rivals are compared with.
)
_DATA_RULES = ("clean", "tokenize", "read_test_set", "read_trees", "copy_parent", "learn_bpe", "encode")
# A rehearsal's limits: its updates, the steps between its checkpoints, and the lines that it decodes.
_REHEARSAL_STEPS, _REHEARSAL_CHECKPOINTS, _REHEARSAL_LINES = 30, 10, 64


@dataclass(frozen=True)
class Evaluation:
    """A model's stage, and the stages that decode and score with it."""

    run: str
    model: Stage[AverageSettings]
    decoded: AnyStage
    text: AnyStage  # Translations or trees.
    score: AnyStage
    references: AnyStage  # The stage with the dev and test sets that the model is scored on.
    grid: AnyStage | None = None  # The stage that chooses its beam and alpha.

    @property
    def stages(self) -> list[AnyStage]:
        return [self.model, self.decoded, self.text, self.score]

    def sources(self, split: str) -> Path:
        return self.references.folder / f"{split}.{side_names(self.model.settings.languages)[0]}"


class Graph:
    def __init__(self, suite: Suite, root: Path | None = None) -> None:
        """`root` is the folder of the results, if that is not results/SUITE."""
        self.suite = suite
        self.root = root or Path("results") / suite.name
        # A rehearsal shares only the data with the real runs.
        self.results = self.root / "rehearsal" if suite.rehearse else self.root
        self._data = DataGraph(suite, self.root, self.results)
        self._add = self._data.add
        self.stages = self._data.stages  # By rule and name. A stage comes after its inputs.
        self.trainings: dict[str, Stage[TrainingSettings]] = {}
        self.evaluations: dict[str, Evaluation] = {}  # By run, or RUN/last.
        # The score stages of the named test sets, by run and set, and those of outside systems, by corpus first.
        self.named_scores: dict[str, dict[str, AnyStage]] = {}
        self.systems: dict[str, dict[str, dict[str, AnyStage]]] = {}
        self.table3: list[str] = []  # The run of each row.
        # Maps each of those runs, and each of their further seeds, to its last checkpoint's key in `evaluations`.
        self.last: dict[str, str] = {}
        # The runs whose treebank the user has not provided yet, each with instructions for doing so. They have no
        # stages.
        self.waiting = {name: how for name, run in suite.runs.items() if (how := self._missing(run.corpus))}
        self.runs = {name: run for name, run in suite.runs.items() if name not in self.waiting}
        self._lines = _REHEARSAL_LINES if suite.rehearse else None

        for name in self.runs:
            self._add_evaluation(name)
        for name in suite.data:
            if name in suite.corpora and not suite.rehearse:
                self._add_systems(name)
        variants = [name for name in suite.in_table("table3") if not suite.runs[name].seed_of]
        if variants:
            self.table3 = [name for name in ("en-de-base", *variants, "en-de-big") if name in self.runs]
        for name in self.table3:
            for seed in suite.seeds.get(name, [name]):
                averages = self.runs[seed].train.average_last > 1
                self.last[seed] = self._add_evaluation(seed, last=True) if averages else seed
        # By target. A rehearsal has none, as it is for trying out the long runs.
        self.studies: dict[str, AnyStage] = {} if suite.rehearse else self._add_studies()

    def _add_studies(self) -> dict[str, AnyStage]:
        added: dict[str, AnyStage] = {}
        for name, study in self.suite.studies.by_target().items():
            if isinstance(study, Table1):
                timing = studies.TimingSettings(table1=study, machine=self.suite.machine)
                added[name] = self._add(studies.TIME_LAYERS, name, timing)
            else:
                alone = Studies.model_validate({name.removeprefix("study-"): study})
                added[name] = self._add(studies.RUN_EXPERIMENT, name, studies.ExperimentSettings(studies=alone))
        return added

    # Fine-tuning

    def _add_corpus_for_parent(self, run: Run) -> Inputs:
        """Add the stages that encode the run's corpus with its parent's vocabulary. Returns the inputs of training."""
        if run.parent_run:
            parent = self._add_model(run.parent_run, self.runs[run.parent_run])
            of_parent = self.trainings_behind(run.parent_run)[0].inputs
            if self.runs[run.parent_run].corpus == run.corpus:
                return of_parent | {"parent": parent}
            source: AnyStage = of_parent["vocabulary"]
        else:
            local = self.suite.local_files[f"parent {run.parent_folder}"]
            copy = borrowing.ParentSettings(sha256=local.sha256, files=local.files)
            parent = source = self._add(borrowing.COPY_PARENT, f"parent-{local.sha256['parent'][:12]}", copy)
        return self._data.add_borrowed_ids(run.corpus, self.suite.tokenizer_of(run), source) | {"parent": parent}

    # Named test sets and outside systems

    def _add_named_scores(self, run_name: str, search: translation.DecodeSettings, inputs: Inputs) -> None:
        """`inputs` are the model, and its grid if it has one."""
        run = self.runs[run_name]
        tokenizer = self.suite.tokenizer_of(run)
        settings = named_sets.ScoreSetSettings(languages=search.languages, tokenizer=tokenizer, lines=self._lines)
        for test in self.suite.corpora[run.corpus].tests:
            name, text = f"{run_name}/tests/{test}", self._data.add_test_set(run.corpus, test)
            decoded = self._add(named_sets.TRANSLATE_SET, name, search, inputs | {"text": text})
            score = self._add(named_sets.SCORE_SET, name, settings, {"decoded": decoded, "references": text})
            self.named_scores.setdefault(run_name, {})[test] = score

    def _add_systems(self, name: str) -> None:
        entry, languages, tokenizer = self.suite.corpora[name], self.suite.languages(name), self.suite.tokenizer(name)
        for system, files in entry.systems.items():
            for test in files:
                stage_name, is_named = f"{system}/{name}/{test}", test in entry.tests
                local = self.suite.local_files[stage_name]
                settings = named_sets.ScoreSetSettings(
                    languages=languages,
                    tokenizer=tokenizer,
                    lowercase_and_tokenize=entry.lowercase_and_tokenize,
                    split="test" if is_named else test,
                    sha256=local.sha256,
                    files=local.files,
                )
                references = self._data.add_test_set(name, test) if is_named else self.stages["clean", name]
                score = self._add(named_sets.SCORE_SET, stage_name, settings, {"references": references})
                self.systems.setdefault(name, {}).setdefault(system, {})[test] = score

    # Treebanks

    def how_to_supply(self, name: str) -> str:
        if name in self.suite.corpora:
            return f"Put {self.suite.corpora[name].folder} back, or set corpora.{name}.folder to where the text is."
        what = self.suite.treebanks[name].supply or f"the treebank {name}"
        return (
            f"Supply {what}: set treebanks.{name}.folder in config.yaml, or pass --config treebanks.{name}.folder=DIR."
        )

    def _missing(self, name: str) -> str | None:
        """Instructions for providing this treebank if it is missing, otherwise None."""
        if name in self.suite.corpora:
            return None
        bank = self.suite.treebanks[name]
        if bank.adds_to and self._missing(bank.adds_to):
            return self._missing(bank.adds_to)
        needed = bank.is_local and not bank.agreement
        return self.how_to_supply(name) if needed and name not in self.suite.local_files else None

    def _add_agreement(self, name: str, gold: AnyStage) -> list[AnyStage]:
        """Add the stages, one per shard, that keep the trees on which a run and a second seed of it agree."""
        agreement = self.suite.treebanks[name].agreement
        assert agreement
        run = self.runs[agreement.run]
        inputs = {
            "gold": gold,
            **self._data.add_tokens(agreement.corpus, "moses"),
            "model": self._add_model(agreement.run, run),
            "second": self._add_model(f"{agreement.run}/second-seed", run.with_later_seed(1)),
        }
        shards, count = [], 1 if self.suite.rehearse else agreement.shards
        for number in range(1, count + 1):
            shard = f"{agreement.run}/{name}-{number}"
            settings = treebanks.AgreementSettings(
                task="parse",
                languages=self.suite.languages(agreement.corpus),
                search=treebanks.AgreementSearch.with_beam(agreement.beam),
                sentences=self._lines or agreement.sentences,
                max_words=agreement.max_words,
                share=(number, count),
                machine=run.machine,
                architectures=(run.model.architecture,),
                kept=self.results / "kept" / shard,
            )
            shards.append(self._add(treebanks.AGREE_ON_TREES, shard, settings, inputs))
        return shards

    def _add_treebank(self, name: str, run_name: str) -> Inputs:
        bank = self.suite.treebanks[name]
        # A tree is far longer than its sentence, and its words are tokens already. So no ratio or tokenizer applies.
        data = self.suite.data[name].model_copy(update={"max_ratio": None, "tokenizer": None})
        settings = EncodingSettings(data=data, languages=self.suite.languages(name), task="parse")
        gold = self._data.add_trees(bank.adds_to or name)
        if not bank.adds_to:
            return self._data.add_ids(
                name, {"tokens-0": gold}, settings, encoding.LEARN_TREE_BPE, encoding.ENCODE_TREES
            )
        added = [self._data.add_trees(name)] if name in self.suite.local_files else self._add_agreement(name, gold)
        parts = {f"tokens-{number}": stage for number, stage in enumerate([gold, *added])}
        joined = self._add(encoding.ADD_TREES, run_name, settings, parts)
        return {"encoded": joined, "vocabulary": joined}

    # Runs

    def _add_model(self, name: str, run: Run, *, last: bool = False) -> Stage[AverageSettings]:
        """Add the stage that writes a run's model folder, and what it needs. With `last`, nothing is averaged."""
        languages, kept = self.suite.languages(run.corpus), self.results / "kept" / name
        settings = AverageSettings(model=run.model, corpus=run.corpus, languages=languages, last=last, kept=kept)
        if run.task == "translate":
            tokenizer, lowercase = self.suite.tokenizer_of(run), self.suite.corpora[run.corpus].lowercase_and_tokenize
            settings = settings.model_copy(update={"tokenizer": tokenizer, "lowercase_and_tokenize": lowercase})
        inputs: Inputs
        if run.takes_model_from:
            models = [self._add_model(other, self.runs[other], last=last) for other in run.takes_model_from]
            self._check_one_vocabulary(name)
            kind = borrowing.JOIN_MODELS if run.members else borrowing.SHARE_MODEL
            inputs = {f"model-{number}": model for number, model in enumerate(models)}
        else:
            training = self._add_training(name, run, kept)
            kind, inputs = AVERAGE, {"training": training, "vocabulary": training.inputs["vocabulary"]}
        return self._add(kind, f"{name}/last" if last else name, settings, inputs)

    def _add_training(self, name: str, run: Run, kept: Path) -> Stage[TrainingSettings]:
        # A parent is an input, so its recipe counts, and not its name or path.
        train = run.train.model_copy(update={"init_from": None})
        if self.suite.rehearse:
            steps, every = min(train.steps, _REHEARSAL_STEPS), min(train.checkpoint_every, _REHEARSAL_CHECKPOINTS)
            train = train.model_copy(update={"steps": steps, "checkpoint_every": every})
        if run.task == "parse":
            data = self._add_treebank(run.corpus, name)
        else:
            data = self._add_corpus_for_parent(run) if run.train.init_from else self._data.add_corpus(run.corpus)
        settings = TrainingSettings(model=run.model, train=train, task=run.task, machine=run.machine, kept=kept)
        self.trainings[name] = self._add(TRAIN, name, settings, data)
        return self.trainings[name]

    def trainings_behind(self, run: str) -> list[Stage[TrainingSettings]]:
        """The run's own training, or those of the runs whose models it uses."""
        others = self.runs[run].takes_model_from
        return [training for other in others for training in self.trainings_behind(other)] or [self.trainings[run]]

    def training_data(self, run: str) -> tuple[str, AnyStage]:
        """The stage with the ids that a run trains on, and their name, which says if the vocabulary is borrowed."""
        encoded = self.trainings[run].inputs["encoded"]
        return self.runs[run].corpus if encoded.kind.in_a_run else encoded.name, encoded

    def _architectures(self, run: str) -> tuple[str, ...]:
        return tuple(dict.fromkeys(training.settings.model.architecture for training in self.trainings_behind(run)))

    def _check_one_vocabulary(self, run: str) -> None:
        """Check an ensemble before its members are trained. A user's model folder is checked when it is read."""
        learned = {}
        for training in self.trainings_behind(run):
            vocabulary = training.inputs["vocabulary"]
            while "parent" in vocabulary.inputs:
                vocabulary = vocabulary.inputs["parent"]
            if vocabulary.kind is not borrowing.COPY_PARENT:
                learned[vocabulary.recipe] = training.name
        if len(learned) > 1:
            first, second, *_ = learned.values()
            raise InputError(f"The ensemble {run} cannot be made: {first} and {second} have different vocabularies.")

    def _add_evaluation(self, run_name: str, *, last: bool = False) -> str:
        run = self.runs[run_name]
        model = self._add_model(run_name, run, last=last)
        evaluate = self._evaluate_translator if run.task == "translate" else self._evaluate_parser
        self.evaluations[model.name] = evaluate(run_name, model)
        return model.name

    def _evaluate_translator(self, run_name: str, model: Stage[AverageSettings]) -> Evaluation:
        run, name = self.runs[run_name], model.name
        languages, tokenizer = self.suite.languages(run.corpus), self.suite.tokenizer_of(run)
        tokens = self._data.add_tokens(run.corpus, tokenizer)["tokens-0"]
        clean = tokens.inputs["clean"]
        settings = translation.TextSettings(languages=languages, lines=self._lines, tokenizer=tokenizer)
        search = translation.DecodeSettings(
            search=run.search,
            machine=run.machine,
            architectures=self._architectures(run_name),
            languages=languages,
            lines=self._lines,
        )
        searcher: Inputs = {"model": model}
        sources = {"tokens": tokens, "clean": clean}
        if run.search.grid:
            to_try = translation.GridSettings(**dict(search), tokenizer=tokenizer)
            searcher["grid"] = self._add(translation.SEARCH_GRID, f"{name}/grid", to_try, searcher | sources)
        decoded = self._add(translation.DECODE, name, search, searcher | sources)
        text = self._add(translation.DETOKENIZE, name, settings, {"decoded": decoded, "clean": clean})
        score = self._add(scoring.SCORE, name, settings, {"translations": text, "clean": clean, "decoded": decoded})
        if run.table != "table3" and name == run_name:  # Table 3 is about the dev set alone.
            self._add_named_scores(run_name, search, searcher)
        return Evaluation(run_name, model, decoded, text, score, references=clean, grid=searcher.get("grid"))

    def _evaluate_parser(self, run_name: str, model: Stage[AverageSettings]) -> Evaluation:
        run, name = self.runs[run_name], model.name
        gold = self.stages["read_trees", self.suite.treebanks[run.corpus].adds_to or run.corpus]
        encoded = self.trainings_behind(run_name)[0].inputs["encoded"]
        settings = parsing.TreesSettings(task="parse", lines=self._lines)
        search = parsing.DecodeTreesSettings(
            search=run.search, machine=run.machine, architectures=self._architectures(run_name), **settings.model_dump()
        )
        decoded = self._add(parsing.DECODE_TREES, name, search, {"model": model, "trees": gold})
        trees = self._add(parsing.BUILD_TREES, name, settings, {"decoded": decoded, "trees": gold})
        score = self._add(scoring.SCORE_TREES, name, settings, {"built": trees, "encoded": encoded})
        return Evaluation(run_name, model, decoded, trees, score, references=gold)

    @property
    def models(self) -> list[str]:
        """The names of all runs, and of the second seeds that agree on trees."""
        return list(dict.fromkeys([*self.trainings, *self.runs]))

    @property
    def agreements(self) -> list[Stage[treebanks.AgreementSettings]]:
        return [stage for stage in self.stages.values() if stage.kind is treebanks.AGREE_ON_TREES]

    def model_of(self, training: Stage[TrainingSettings]) -> Stage[AverageSettings]:
        return self.stages["average", training.name]

    def run_of(self, stage: AnyStage) -> Run:
        """The run in whose folder a stage lies."""
        return self.runs[stage.name.partition("/")[0]]

    def targets(self) -> dict[str, list[AnyStage]]:
        """The stages that each named target needs: `all`, `data`, `systems`, and each table, study and run."""
        runs = {name: [*self.evaluations[name].stages, *self.named_scores.get(name, {}).values()] for name in self.runs}
        systems = [
            stage for of_corpus in self.systems.values() for sets in of_corpus.values() for stage in sets.values()
        ]
        for name, last in self.last.items():
            runs[name].append(self.evaluations[last].model)
        by_default = {name: stages for name, stages in runs.items() if not self.runs[name].optional}

        def stages_of(names: Iterable[str]) -> list[AnyStage]:
            """An optional run is left out, since only its own name builds it."""
            return [stage for name in names for stage in by_default.get(name, [])]

        table2 = [seed for name in _TABLE_2 if name in runs for seed in self.suite.seeds.get(name, [name])]
        table3: list[AnyStage] = []
        for name in filter(by_default.__contains__, self.last):
            table3 += [*runs[name], *self.evaluations[self.last[name]].stages]
        targets = {
            "all": [*stages_of(runs), *table3, *systems, *self.studies.values()],
            "data": [stage for stage in self.stages.values() if stage.rule in _DATA_RULES],
            "table2": stages_of(table2 or self.suite.in_table("table2")),
            "table3": table3,
            "table4": stages_of(self.suite.in_table("table4")),
            **{name: [stage] for name, stage in self.studies.items()},
            "systems": systems,
            **runs,
        }
        for name, seeds in self.suite.seeds.items():
            targets[name] = [stage for seed in seeds for stage in runs.get(seed, [])]
        return {target: list(dict.fromkeys(stages)) for target, stages in targets.items() if stages}
