"""The stages of a suite, and what each is made from."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from aiayn.config.catalog import Synthetic, side_names
from aiayn.config.settings import DataSettings, Tokenizer
from aiayn.config.studies import Studies, Table1
from aiayn.config.suite import Run, Suite
from aiayn.pipeline.stage import AnyStage, Kind, S, Stage
from aiayn.pipeline.stages import corpus, encoding, parsing, scoring, studies, translation, treebanks
from aiayn.pipeline.stages.averaging import AVERAGE, AverageSettings
from aiayn.pipeline.stages.encoding import EncodingSettings
from aiayn.pipeline.stages.training import TRAIN, TrainingSettings

_TABLE_2 = ("en-de-base", "en-de-big", "en-fr-base", "en-fr-big", "en-de-lstm", "en-de-convs2s", "en-de-bytenet")
_DATA_RULES = ("clean", "tokenize", "read_trees", "learn_bpe", "encode")
# A rehearsal's limits: its updates, the steps between its checkpoints, and the lines that it decodes.
_REHEARSAL_STEPS, _REHEARSAL_CHECKPOINTS, _REHEARSAL_LINES = 30, 10, 64
Inputs = dict[str, AnyStage]


@dataclass(frozen=True)
class Evaluation:
    """A model's stage, and the stages that decode and score with it."""

    run: str
    model: Stage[AverageSettings]
    decoded: AnyStage
    text: AnyStage  # Translations or trees.
    score: AnyStage
    references: AnyStage  # The stage with the dev and test sets that the model is scored on.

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
        self.stages: dict[tuple[str, str], AnyStage] = {}  # By rule and name. A stage comes after its inputs.
        self.trainings: dict[str, Stage[TrainingSettings]] = {}
        self.evaluations: dict[str, Evaluation] = {}  # By run, or RUN/last.
        self.table3: dict[str, str] = {}  # Maps each row's run to its last checkpoint's key in `evaluations`.
        # The runs whose treebank the user has not provided yet, each with instructions for doing so. They have no
        # stages.
        self.waiting = {name: how for name, run in suite.runs.items() if (how := self._missing(run.corpus))}
        self.runs = {name: run for name, run in suite.runs.items() if name not in self.waiting}
        self._lines = _REHEARSAL_LINES if suite.rehearse else None

        for name in self.runs:
            self._add_evaluation(name)
        variants = [name for name in suite.in_table("table3") if not suite.runs[name].seed_of]
        for name in ("en-de-base", *variants, "en-de-big") if variants else ():
            if name in self.runs:
                averages = self.runs[name].train.average_last > 1
                self.table3[name] = self._add_evaluation(name, last=True) if averages else name
        # By target. A rehearsal has none, as it is for trying out the long runs.
        self.studies: dict[str, AnyStage] = {} if suite.rehearse else self._add_studies()

    def _add(
        self, kind: Kind[S], name: str, settings: S, inputs: Inputs | None = None, *, licensed: bool = False
    ) -> Stage[S]:
        root = self.results if kind.in_a_run else self.root
        stage = Stage(kind, name, root / kind.folder.format(name=name), settings, inputs or {}, licensed)
        return self.stages.setdefault((kind.rule, name), stage)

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

    # Parallel corpora

    def _add_download(self, name: str) -> AnyStage:
        mirror = Path(self.suite.mirror).expanduser() if self.suite.mirror else None
        settings = corpus.DownloadSettings(name=name, mirror=mirror, **self.suite.downloads[name].model_dump())
        return self._add(corpus.DOWNLOAD, name, settings)

    def _add_synthetic(self, name: str, sizes: Synthetic, languages: tuple[str, str]) -> Inputs:
        settings = corpus.GenerateSettings(languages=languages, **sizes.model_dump())
        return {"raw": self._add(corpus.GENERATE, name, settings)}

    def _add_tokens(self, name: str, tokenizer: Tokenizer) -> Inputs:
        entry, languages = self.suite.corpora[name], self.suite.languages(name)
        reading = entry.model_dump(include={"train", "dev", "test", "drop_unreadable", "lines", "folder"})
        raw: Inputs = {}
        if entry.synthetic:
            raw = self._add_synthetic(name, entry.synthetic, languages)
        elif entry.folder:
            reading |= self.suite.local_files[name].model_dump(include={"sha256", "files"})
        else:
            files = [file for parts in entry.parts.values() for part in parts for file in part.files]
            raw = {file: self._add_download(file) for file in files}
        clean = self._add(corpus.CLEAN, name, corpus.CleanSettings(languages=languages, **reading), raw)

        # A parser's raw text is always Moses-tokenized. If the corpus's translation runs use another tokenizer, the
        # Moses tokens get a folder of their own.
        if name in self.suite.data and tokenizer != self.suite.tokenizer(name):
            name = f"{name}/{tokenizer}"
        # The stage named after the corpus tokenizes dev and test. It also tokenizes the training text, unless that is
        # split into shards.
        shares = {name: dict.fromkeys(("dev", "test") if entry.shards > 1 else ("train", "dev", "test"), (1, 1))}
        if entry.shards > 1:
            shares |= {f"{name}/shard-{k}": {"train": (k, entry.shards)} for k in range(1, entry.shards + 1)}
        tokens: Inputs = {}
        for number, (part, share) in enumerate(shares.items()):
            settings = corpus.TokenizeSettings(languages=languages, shares=share, tokenizer=tokenizer)
            tokens[f"tokens-{number}"] = self._add(corpus.TOKENIZE, part, settings, {"clean": clean})
        return tokens

    def _add_ids(
        self,
        name: str,
        tokens: Inputs,
        settings: EncodingSettings,
        learn: Kind[EncodingSettings],
        encode: Kind[EncodingSettings],
    ) -> Inputs:
        """Add the stages that learn the vocabulary and encode the text. Returns the inputs of training."""
        data = DataSettings(vocab_size=settings.data.vocab_size, vocab_sample=settings.data.vocab_sample)
        vocabulary = self._add(learn, name, settings.model_copy(update={"data": data}), tokens)
        encoded = self._add(encode, name, settings, tokens | {"vocabulary": vocabulary})
        return {"encoded": encoded, "vocabulary": vocabulary}

    def _add_corpus(self, name: str) -> Inputs:
        tokenizer = self.suite.tokenizer(name)
        tokens = self._add_tokens(name, tokenizer)
        # The tokenizer is passed separately, so that the recipe is the same whether `data` or the corpus set it.
        data = self.suite.data[name].model_copy(update={"tokenizer": None})
        settings = EncodingSettings(data=data, languages=self.suite.languages(name), tokenizer=tokenizer)
        return self._add_ids(name, tokens, settings, encoding.LEARN_BPE, encoding.ENCODE)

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

    def _add_trees(self, name: str) -> AnyStage:
        bank = self.suite.treebanks[name]
        inputs: Inputs = {}
        reading: dict[str, Any] = {"trees": bank.trees}
        if bank.synthetic:
            inputs = self._add_synthetic(name, bank.synthetic, ("en", "tree"))
        elif bank.is_local:
            reading |= self.suite.local_files[name].model_dump(include={"sha256", "files", "drop_held_out"})
            inputs = {"gold": self._add_trees(bank.adds_to)} if bank.adds_to else {}
        else:
            reading["downloads"] = bank.files
            inputs = {file: self._add_download(file) for files in bank.files.values() for file in files}
        settings = treebanks.ReadTreesSettings(task="parse", **reading)
        return self._add(treebanks.READ_TREES, name, settings, inputs, licensed=not bank.share)

    def _add_agreement(self, name: str, gold: AnyStage) -> list[AnyStage]:
        """Add the stages, one per shard, that keep the trees on which a run and a second seed of it agree."""
        agreement = self.suite.treebanks[name].agreement
        assert agreement
        run = self.runs[agreement.run]
        inputs = {
            "gold": gold,
            **self._add_tokens(agreement.corpus, "moses"),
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
                architecture=run.model.architecture,
                kept=self.results / "kept" / shard,
            )
            shards.append(self._add(treebanks.AGREE_ON_TREES, shard, settings, inputs))
        return shards

    def _add_treebank(self, name: str, run_name: str) -> Inputs:
        bank = self.suite.treebanks[name]
        # A tree is far longer than its sentence, and its words are tokens already. So no ratio or tokenizer applies.
        data = self.suite.data[name].model_copy(update={"max_ratio": None, "tokenizer": None})
        settings = EncodingSettings(data=data, languages=self.suite.languages(name), task="parse")
        gold = self._add_trees(bank.adds_to or name)
        if not bank.adds_to:
            return self._add_ids(name, {"tokens-0": gold}, settings, encoding.LEARN_TREE_BPE, encoding.ENCODE_TREES)
        added = [self._add_trees(name)] if name in self.suite.local_files else self._add_agreement(name, gold)
        parts = {f"tokens-{number}": stage for number, stage in enumerate([gold, *added])}
        joined = self._add(encoding.ADD_TREES, run_name, settings, parts)
        return {"encoded": joined, "vocabulary": joined}

    # Runs

    def _add_model(self, name: str, run: Run, *, last: bool = False) -> Stage[AverageSettings]:
        """Add a training stage, and the stage that averages its last checkpoints or takes only the `last` one."""
        train, kept = run.train, self.results / "kept" / name
        if self.suite.rehearse:
            steps, every = min(train.steps, _REHEARSAL_STEPS), min(train.checkpoint_every, _REHEARSAL_CHECKPOINTS)
            train = train.model_copy(update={"steps": steps, "checkpoint_every": every})
        data = self._add_corpus(run.corpus) if run.task == "translate" else self._add_treebank(run.corpus, name)
        to_train = TrainingSettings(model=run.model, train=train, task=run.task, machine=run.machine, kept=kept)
        self.trainings[name] = self._add(TRAIN, name, to_train, data)

        languages = self.suite.languages(run.corpus)
        settings = AverageSettings(model=run.model, corpus=run.corpus, languages=languages, last=last, kept=kept)
        if run.task == "translate":
            settings = settings.model_copy(update={"tokenizer": self.suite.tokenizer(run.corpus)})
        inputs = {"training": self.trainings[name], "vocabulary": data["vocabulary"]}
        return self._add(AVERAGE, f"{name}/last" if last else name, settings, inputs)

    def _add_evaluation(self, run_name: str, *, last: bool = False) -> str:
        run = self.runs[run_name]
        model = self._add_model(run_name, run, last=last)
        evaluate = self._evaluate_translator if run.task == "translate" else self._evaluate_parser
        self.evaluations[model.name] = evaluate(run_name, model)
        return model.name

    def _evaluate_translator(self, run_name: str, model: Stage[AverageSettings]) -> Evaluation:
        run, name = self.runs[run_name], model.name
        clean, tokens = self.stages["clean", run.corpus], self.stages["tokenize", run.corpus]
        languages, tokenizer = self.suite.languages(run.corpus), self.suite.tokenizer(run.corpus)
        settings = translation.TextSettings(languages=languages, lines=self._lines, tokenizer=tokenizer)
        search = translation.DecodeSettings(
            search=run.search,
            machine=run.machine,
            architecture=run.model.architecture,
            languages=languages,
            lines=self._lines,
        )
        decoded = self._add(translation.DECODE, name, search, {"model": model, "tokens": tokens})
        text = self._add(translation.DETOKENIZE, name, settings, {"decoded": decoded, "clean": clean})
        score = self._add(scoring.SCORE, name, settings, {"translations": text, "clean": clean, "decoded": decoded})
        return Evaluation(run_name, model, decoded, text, score, references=clean)

    def _evaluate_parser(self, run_name: str, model: Stage[AverageSettings]) -> Evaluation:
        run, name = self.runs[run_name], model.name
        gold = self.stages["read_trees", self.suite.treebanks[run.corpus].adds_to or run.corpus]
        encoded = self.trainings[run_name].inputs["encoded"]
        settings = parsing.TreesSettings(task="parse", lines=self._lines)
        search = parsing.DecodeTreesSettings(
            search=run.search, machine=run.machine, architecture=run.model.architecture, **settings.model_dump()
        )
        decoded = self._add(parsing.DECODE_TREES, name, search, {"model": model, "trees": gold})
        trees = self._add(parsing.BUILD_TREES, name, settings, {"decoded": decoded, "trees": gold})
        score = self._add(scoring.SCORE_TREES, name, settings, {"built": trees, "encoded": encoded})
        return Evaluation(run_name, model, decoded, trees, score, references=gold)

    @property
    def agreements(self) -> list[Stage[treebanks.AgreementSettings]]:
        return [stage for stage in self.stages.values() if stage.kind is treebanks.AGREE_ON_TREES]

    def model_of(self, training: Stage[TrainingSettings]) -> Stage[AverageSettings]:
        return self.stages["average", training.name]

    def run_of(self, stage: AnyStage) -> Run:
        """The run in whose folder a stage lies."""
        return self.runs[stage.name.partition("/")[0]]

    def targets(self) -> dict[str, list[AnyStage]]:
        """The stages that each named target needs. The targets are `all`, `data`, and each table, study and run."""
        runs = {name: self.evaluations[name].stages for name in self.runs}
        for name, last in self.table3.items():
            runs[name].append(self.evaluations[last].model)
        table2 = [name for name in _TABLE_2 if name in runs] or self.suite.in_table("table2")
        table3 = [stage for name, last in self.table3.items() for stage in runs[name] + self.evaluations[last].stages]
        targets = {
            "all": [stage for stages in (*runs.values(), table3, self.studies.values()) for stage in stages],
            "data": [stage for stage in self.stages.values() if stage.rule in _DATA_RULES],
            "table2": [stage for name in table2 for stage in runs[name]],
            "table3": table3,
            "table4": [stage for name in self.suite.in_table("table4") for stage in runs.get(name, [])],
            **{name: [stage] for name, stage in self.studies.items()},
            **runs,
        }
        for name, seeds in self.suite.seeds.items():
            targets[name] = [stage for seed in seeds for stage in runs.get(seed, [])]
        return {target: list(dict.fromkeys(stages)) for target, stages in targets.items() if stages}
