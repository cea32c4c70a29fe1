"""The settings that a step is given: the config values that it reads, and those that the steps before it read."""

from collections.abc import Collection
from pathlib import Path
from typing import Any

from aiayn.config.catalog import Agreement, Download, Part, Synthetic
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
from aiayn.files import joined_sha256
from aiayn.pipeline.caches import checksum

# Raise a step's revision when a change to the code changes its output. A step that is not listed is at revision 1.
REVISIONS = {"decode": 2, "search_grid": 2, "decode_trees": 2, "time_layers": 2, "run_experiment": 2}
# Redoing these steps could take days, so a new revision only flags what they made. Any other step runs again.
COSTLY = ("train", "agree_on_trees")
# These use a GPU if there is one.
RUN_A_MODEL = ("train", "decode", "search_grid", "translate_set", "decode_trees", "agree_on_trees", "time_layers")


def revision(step: str) -> int:
    return REVISIONS.get(step, 1)


class Reading(Section):
    """How a corpus or treebank is read. `config.catalog` says what each value means."""

    synthetic: Synthetic | None = None
    train: list[Part] = []
    dev: list[Part] = []
    test: list[Part] = []
    drop_unreadable: bool = False
    normalize_punctuation: bool = False
    lowercase_and_tokenize: bool = False
    drop_held_out: bool = False  # Leave out the training sentences that are also in the dev or test set.


class Settings(Section):
    corpus: str = ""
    task: Task = "translate"
    languages: tuple[str, str] = ("", "")
    reading: Reading = Reading()
    downloads: dict[str, dict[str, str]] = {}  # For each split, the checksum of each file that is downloaded.
    sha256: dict[str, str] = {}  # One checksum for each group of `files`. Their paths decide nothing.
    tokenizer: Tokenizer = "none"
    shares: dict[str, tuple[int, int]] = {}  # For a shard, (k, n): of this split, it takes the kth of n equal parts.
    data: DataSettings = DataSettings()
    agreement: Agreement | None = None
    model: ModelSettings = ModelSettings()
    train: TrainSettings = TrainSettings()
    last: bool = False  # The model is the last checkpoint alone, as in Table 3.
    search: SearchSettings = SearchSettings()
    split: str = "test"  # The name of the files that a named set's or an outside system's references are in.
    lowercase_references: bool = False  # The model writes lower-cased tokens, and is scored on a cased corpus.
    metrics: tuple[str, ...] = ()  # Those that there were when it was scored. With a new one, it is scored again.
    lines: int | None = None  # A rehearsal decodes only this many lines.
    studies: Studies = Studies()
    uses: dict[str, "Settings"] = {}  # The settings of the other models and corpora that it is made from, by role.

    # Those below cannot change the result.
    files: dict[str, list[str]] = {}  # The user's own files, by split or role.
    published: dict[str, int] = {}  # The published size of each split.
    download: Download | None = None
    mirror: Path | None = None
    machine: MachineSettings = MachineSettings()
    forced: bool = False  # The user has asked for the work to be done again, even if the store has its result.
    submitted: bool = False  # The job runs on a cluster.

    def but(self, **values: Any) -> "Settings":
        return self.model_copy(update=values)

    def deciding(self) -> dict[str, Any]:
        """What a stamp records. Defaults are left out, so that adding a setting makes nothing stale."""
        without = {"files", "published", "download", "mirror", "machine", "forced", "submitted", "uses"}
        settings = self.but(model=self.model.without_ignored())
        values = settings.model_dump(mode="json", exclude_defaults=True, exclude=without)
        return values | {role: other.deciding() for role, other in self.uses.items()}

    def own_files(self) -> list[Path]:
        files = [Path(name) for names in self.files.values() for name in names]
        return files + [path for other in self.uses.values() for path in other.own_files()]

    def starts_from_a_folder(self) -> bool:
        """Whether it is made from a user's model folder, whose training text is not known."""
        return "parent" in self.sha256 or any(other.starts_from_a_folder() for other in self.uses.values())

    def as_read(self, inputs: Collection[Path], stamps_of_inputs: str) -> "Settings":
        """With the checksums of the user's files as this job, or one before it, has read them.

        A user's rule may have made or changed those files since the command began, and so may the user.
        """
        sha256 = dict(self.sha256)
        for role, names in self.files.items():
            paths = list(map(Path, names))
            if all(map(Path.is_file, paths)):
                now = joined_sha256(paths, checksum)
                if set(paths) <= set(inputs) or now in stamps_of_inputs:
                    sha256[role] = now
        uses = {role: other.as_read(inputs, stamps_of_inputs) for role, other in self.uses.items()}
        return self.but(sha256=sha256, uses=uses)
