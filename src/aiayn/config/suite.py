"""A suite and its runs, with every override applied."""

from pathlib import Path
from typing import Any, Literal

from aiayn.config.catalog import TREE_SIDES, Corpus, Download, LocalFiles, Treebank
from aiayn.config.settings import (
    DataSettings,
    MachineSettings,
    ModelSettings,
    SearchSettings,
    Section,
    Task,
    Tokenizer,
    TrainSettings,
)
from aiayn.config.studies import Studies

Table = Literal["table2", "table3", "table4"]


class RunSettings(Section):
    model: ModelSettings = ModelSettings()
    train: TrainSettings = TrainSettings()
    search: SearchSettings = SearchSettings()
    machine: MachineSettings = MachineSettings()


class Run(RunSettings):
    """One model to train and evaluate. Its task and table are determined once, when the config is loaded."""

    corpus: str
    task: Task
    table: Table  # The paper's table in which it has a row.
    baseline: str | None = None  # The run that it is `like`.
    seed_of: str | None = None  # The run whose `seeds` made this one.
    group: str  # The first of the runs that differ from this one only in their seed, by `seeds` or by `seed_of`.
    optional: bool = False  # It is built only when a command names it.
    # Where its model comes from. With none of these, it is trained from scratch.
    model_of: str | None = None  # The run whose model it shares, as it differs only in its search.
    members: tuple[str, ...] = ()  # The runs of which it is an ensemble.
    parent_run: str | None = None  # What it fine-tunes: a run,
    parent_folder: str | None = None  # or a model folder.
    tokenizer: Tokenizer | None = None  # Only if it is bound to that of another model.
    # Whether its model reads and writes text in that form. An ensemble's own corpus may be cased all the same.
    lowercase_and_tokenize: bool = False

    @property
    def takes_model_from(self) -> tuple[str, ...]:
        """The runs whose models it uses as they are. If there are any, it has no training of its own."""
        return (self.model_of,) if self.model_of else self.members

    def with_later_seed(self, by: int) -> "Run":
        train = self.train.model_copy(update={"seed": (self.train.seed + by) % 2**32})
        return self.model_copy(update={"train": train})


class Suite(Section):
    name: str
    about: str
    data: dict[str, DataSettings]  # By corpus or treebank.
    runs: dict[str, Run]
    studies: Studies
    machine: MachineSettings  # For the work that belongs to no run.
    corpora: dict[str, Corpus]
    treebanks: dict[str, Treebank]
    downloads: dict[str, Download]
    notes: list[str]  # Notes to show the user, such as that the suite overrides an edited setting.
    local_files: dict[str, LocalFiles] = {}  # By what reads them. pipeline/local_data.py fills it.
    mirror: str | None = None
    rehearse: bool = False
    verify: bool = False

    @property
    def baselines(self) -> dict[str, str]:
        """Maps each variant to the run that it is `like`."""
        return {name: run.baseline for name, run in self.runs.items() if run.baseline}

    @property
    def seeds(self) -> dict[str, list[str]]:
        """Maps each run with `seeds` to the runs that its name builds, starting with itself."""
        seeds: dict[str, list[str]] = {}
        for name, run in self.runs.items():
            if run.seed_of:
                seeds.setdefault(run.seed_of, [run.seed_of]).append(name)
        return seeds

    @property
    def groups(self) -> dict[str, list[str]]:
        """Maps each first seed to the runs whose scores are averaged with its own, starting with itself."""
        groups = {name: [name] for name, run in self.runs.items() if run.group == name}
        for name, run in self.runs.items():
            if run.group != name:
                groups[run.group].append(name)
        return groups

    def in_table(self, table: Table) -> list[str]:
        return [name for name, run in self.runs.items() if run.table == table]

    def languages(self, corpus: str) -> tuple[str, str]:
        if corpus not in self.corpora:
            return TREE_SIDES
        sides = self.corpora[corpus].languages
        return sides.source, sides.target

    def tokenizer(self, corpus: str) -> Tokenizer:
        """The tokenizer for a parallel corpus: `data.tokenizer` if that is set, otherwise the corpus's own."""
        return self.data[corpus].tokenizer or self.corpora[corpus].tokenizer

    def tokenizer_of(self, run: Run) -> Tokenizer:
        return run.tokenizer or self.tokenizer(run.corpus)

    def treebanks_behind(self, name: str) -> list[str]:
        """Those whose text a treebank has: the one that it adds to, any whose sentences are parsed, and itself."""
        bank = self.treebanks[name]
        parsed = bank.agreement.corpus if bank.agreement and not bank.folder else None
        return [each for each in (bank.adds_to, parsed, name) if each and each in self.treebanks]

    def path_of(self, corpus: str, file: str) -> Path | None:
        """Where a file of a named test set or an outside system is, or None if it is a download."""
        folder = self.corpora[corpus].folder
        if not folder and file in self.downloads:
            return None
        return Path(folder or ".").expanduser() / Path(file).expanduser()

    def settings_of(self, name: str) -> dict[str, Any]:
        """All the settings that decide a run's result, under keys such as model.N."""
        run = self.runs[name]
        data = self.data[run.corpus].model_dump(exclude={"tokenizer"})  # A parser's words come from its trees.
        if run.task == "translate":
            data["tokenizer"] = self.tokenizer_of(run)
        sections = {"data": data} | run.model_dump(mode="json", include={"model", "train", "search"})
        if run.search.grid:
            tried = [f"{key} {'/'.join(map(str, values))}" for key, values in run.search.grid if values]
            sections["search"]["grid"] = " by ".join(tried)
        return {f"{section}.{key}": value for section, values in sections.items() for key, value in values.items()}
