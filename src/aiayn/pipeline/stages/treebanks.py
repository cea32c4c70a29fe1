"""A parser's training trees (section 6.3): those of a treebank, and those on which two parsers agree."""

from collections import Counter
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import ClassVar

from aiayn import progress
from aiayn.config.settings import PARSER_SEARCH, SearchSettings, Section, Task
from aiayn.errors import InputError
from aiayn.files import write_json
from aiayn.pipeline import kept_trees, stamps
from aiayn.pipeline.stage import STAMP, Job, Kind, Notes, StageSettings
from aiayn.pipeline.stages.common import (
    SCORED,
    SEARCH_CODE,
    Languages,
    RunsAModel,
    check_unchanged,
    say_counts,
    token_folders,
)

_TRAINING_TREES = ("train.words", "train.symbols", "counts.json", STAMP)


class ReadTreesSettings(StageSettings):
    not_in_recipe: ClassVar[set[str]] = {"trees", "files"}

    task: Task
    downloads: dict[str, list[str]] = {}  # By split.
    sha256: dict[str, str] = {}  # The checksums of the user's own files, by split.
    trees: dict[str, int] = {}  # The published tree counts.
    files: dict[str, list[str]] = {}
    drop_held_out: bool = False  # Set for a user's own split, if its training trees repeat dev or test sentences.


def _tree_files(job: Job[ReadTreesSettings]) -> dict[str, list[Path]]:
    if "raw" in job.inputs:
        return {split: [job.inputs["raw"] / f"{split}.tree"] for split in ("train", *SCORED)}
    if downloads := job.settings.downloads:
        return {split: [job.inputs[name] / Path(name).name for name in names] for split, names in downloads.items()}
    return {split: list(map(Path, names)) for split, names in job.settings.files.items()}


def read_trees(job: Job[ReadTreesSettings]) -> None:
    from aiayn.data.lines import write_lines
    from aiayn.data.trees import treebank

    files = _tree_files(job)
    counts = {split: Counter(kept=0) for split in files}
    # The training split is read last, so that it can be checked against the dev and test sets.
    for split in sorted(files, key=lambda split: split == "train"):
        trees = treebank.read_files(files[split])
        if "gold" in job.inputs:
            trees = treebank.without_held_out(trees, job.inputs["gold"], counts[split])
        elif split == "train" and job.settings.drop_held_out:
            trees = treebank.without_held_out(trees, job.folder, counts[split])
        counts[split]["kept"] = treebank.write_split(job.folder, split, trees)
    if job.settings.drop_held_out and not counts["train"]["kept"]:
        raise InputError(f"Every training tree, as in {files['train'][0]}, has the sentence of a dev or test tree.")
    write_json(job.folder / "counts.json", counts)
    for split in counts.keys() & SCORED:
        write_lines(job.folder / f"{split}.trees", map(str, treebank.read_split(job.folder, split)))
    check_unchanged(job.settings.files, job.settings.sha256)
    say_counts(job.folder, "trees", counts, job.settings.trees)
    if "gold" not in job.inputs:
        _say_overlap(job.folder, counts)


def _say_overlap(folder: Path, counts: dict[str, Counter[str]]) -> None:
    """Report how many dev and test sentences also occur in the training trees.

    They are not removed, so that scores on a published split stay comparable with other people's.
    """
    from aiayn.data.trees import treebank

    repeated = treebank.count_trained_on(folder, SCORED)
    if any(repeated.values()):
        listing = " and ".join(f"{repeated[split]:,} of {counts[split]['kept']:,} {split} trees" for split in SCORED)
        progress.say(f"{folder}: {listing} have the words of a training tree. The split is kept whole.")


def _counts_its_root(folder: Path) -> bool:
    """Release 0.1.0 kept a root named VROOT or Root as a bracket, which every parse then got right."""
    for path in folder.glob("*.symbols"):
        with path.open("rb") as file:
            if file.readline().startswith((b"(VROOT ", b"(Root ")):
                return True
    return False


READ_TREES = Kind(
    "read_trees",
    "data/{name}/trees",
    ReadTreesSettings,
    read_trees,
    outputs=_TRAINING_TREES,
    code=(
        "pipeline/stages/treebanks.py",
        "data/trees/tree.py",
        "data/trees/treebank.py",
        "data/lines.py",
        "data/held_out.py",
    ),
    has_known_fault=_counts_its_root,
    holds_text=True,
)


class AgreementSearch(Section):
    """The search settings for parsing raw text.

    They are separate from the run's own, since otherwise tuning the run's search would reparse the text and retrain.
    """

    beam: int
    alpha: float
    max_extra_length: int

    @classmethod
    def with_beam(cls, beam: int) -> "AgreementSearch":
        return cls(beam=beam, alpha=PARSER_SEARCH.alpha, max_extra_length=PARSER_SEARCH.max_extra_length)


class AgreementSettings(RunsAModel):
    not_in_recipe: ClassVar[set[str]] = RunsAModel.not_in_recipe | {"kept", "forced"}

    task: Task
    languages: Languages  # The languages of the corpus whose source side is parsed.
    search: AgreementSearch
    sentences: int | None
    max_words: int
    share: tuple[int, int]  # The kth of n shards.
    kept: Path  # The folder of this shard's earlier results.
    forced: bool = False  # The user has asked to parse again, even if an earlier result matches.


def agree_on_trees(job: Job[AgreementSettings]) -> Notes | None:
    settings = job.settings
    made_from = {name: stamps.digest(folder) for name, folder in job.inputs.items()}
    key = kept_trees.key_of(AGREE_ON_TREES.version, settings.in_recipe(), made_from)
    if not settings.forced and (earlier := kept_trees.restore(settings.kept, key, job.folder)):
        progress.say(f"No parsing is needed, since {settings.kept} has these trees")
        return Notes(code=earlier.code)
    _parse_with_both(job)
    return None


def _parse_with_both(job: Job[AgreementSettings]) -> None:
    from aiayn.data import prepare
    from aiayn.data.lines import blocks
    from aiayn.data.trees import treebank
    from aiayn.data.trees.tree import Tree
    from aiayn.pipeline.stages.parsing import open_parser

    settings, search = job.settings, SearchSettings(**job.settings.search.model_dump())
    first, second = (
        open_parser(job.inputs[role], settings.machine, search, job.threads) for role in ("model", "second")
    )
    counts = Counter(kept=0, disagreed=0)
    pairs = prepare.read_tokens(token_folders(job.inputs), "train", settings.languages)
    raw = islice((source for source, _ in pairs), settings.sentences)

    def sentences() -> Iterator[list[str]]:
        for line in treebank.candidates(raw, job.inputs["gold"], settings.share, settings.max_words, counts):
            try:
                yield first.read(line, "")
            except InputError:
                counts["too_long"] += 1

    def agreed() -> Iterator[Tree]:
        for block in blocks(sentences(), 20_000):
            parses = (parser.symbols(block, search, free=False) for parser in (first, second))
            for words, one, other in zip(block, *parses, strict=True):
                if one == other:
                    yield Tree(words, one)
                else:
                    counts["disagreed"] += 1

    counts["kept"] = treebank.write_split(job.folder, "train", agreed())
    write_json(job.folder / "counts.json", {"train": counts})
    say_counts(job.folder, "trees", {"train": counts})


AGREE_ON_TREES: Kind[AgreementSettings] = Kind(
    "agree_on_trees",
    "runs/{name}/agreed",  # Not under data/, since models make it.
    AgreementSettings,
    agree_on_trees,
    outputs=_TRAINING_TREES,
    code=(
        "pipeline/stages/treebanks.py",
        "inference/parse.py",
        "inference/tree_constraint.py",
        "data/trees/treebank.py",
        *SEARCH_CODE,
    ),
    uses_model=True,
    costly=True,
)
