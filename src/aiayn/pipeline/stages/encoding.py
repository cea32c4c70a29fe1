"""From tokens to ids (section 5.1): learning the vocabulary, and encoding with it."""

from collections import Counter
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from aiayn import progress
from aiayn.config.settings import DataSettings, Task, Tokenizer
from aiayn.files import read_json, write_atomically, write_json
from aiayn.pipeline.stage import STAMP, Job, Kind, StageSettings
from aiayn.pipeline.stages.common import CHARACTERS, UNNAMED_TOKENIZER, VOCABULARY, Languages, say_counts, token_folders

if TYPE_CHECKING:
    from aiayn.data.bpe import Vocabulary

_IDS = tuple(
    f"{split}.{side}.{part}"
    for split in ("train", "dev", "test")
    for side in ("source", "target")
    for part in ("ids", "lengths")
)
_CODE = ("pipeline/stages/encoding.py", "data/bpe.py", "data/prepare.py", "data/encoded.py")
_TREE_CODE = (*_CODE, "data/trees/vocabulary.py")


class EncodingSettings(StageSettings):
    data: DataSettings
    languages: Languages
    task: Task = "translate"
    tokenizer: Tokenizer = UNNAMED_TOKENIZER


def learn_bpe(job: Job[EncodingSettings]) -> None:
    from aiayn.data import bpe, prepare

    folders = token_folders(job.inputs)
    pairs, count = prepare.read_tokens(folders, "train", job.settings.languages), _training_pairs(folders)
    _save_vocabulary(job, bpe.learn(progress.track(pairs, count, "pairs"), count, job.settings.data))
    # For Moses, this file is not written: it would change the stage's digest, which stored results depend on.
    if job.settings.tokenizer != "moses":
        characters = set[str]()
        for source, _ in prepare.read_tokens(folders, "train", job.settings.languages):
            characters.update(source)
        write_json(job.folder / CHARACTERS, {"source": "".join(sorted(characters))})


def learn_tree_bpe(job: Job[EncodingSettings]) -> None:
    from aiayn.data import prepare
    from aiayn.data.trees import vocabulary

    folders = token_folders(job.inputs)
    pairs = partial(prepare.read_tokens, folders, "train", job.settings.languages)
    _save_vocabulary(job, vocabulary.learn(pairs, _training_pairs(folders), job.settings.data))


def _training_pairs(folders: list[Path]) -> int:
    from aiayn.data import prepare

    return sum(prepare.kept(folder, "train") for folder in folders)


def _save_vocabulary(job: Job[EncodingSettings], learned: bytes) -> None:
    from aiayn.data.bpe import Vocabulary

    write_atomically(job.folder / VOCABULARY, learned)
    size, asked = len(Vocabulary(job.folder / VOCABULARY)), job.settings.data.vocab_size
    if size < asked:
        progress.say(f"{job.folder}: the corpus yields only {size:,} pieces, of the {asked:,} asked for.")


def encode(job: Job[EncodingSettings]) -> None:
    from aiayn.data.bpe import Vocabulary

    _encode(job, Vocabulary(job.inputs["vocabulary"] / VOCABULARY), "pairs")


def encode_trees(job: Job[EncodingSettings]) -> None:
    from aiayn.data.trees.vocabulary import TreeVocabulary

    _encode(job, TreeVocabulary(job.inputs["vocabulary"] / VOCABULARY), "trees")


def _encode(job: Job[EncodingSettings], vocabulary: "Vocabulary", unit: str) -> None:
    from aiayn.data import prepare

    settings, folders = job.settings, token_folders(job.inputs)
    counts = prepare.encode(folders, vocabulary, settings.languages, settings.data, job.folder, job.threads)
    say_counts(job.folder, unit, counts)


def add_trees(job: Job[EncodingSettings]) -> None:
    """Learn one vocabulary for the gold trees (the first input) and the machine-parsed trees, and encode them all."""
    learn_tree_bpe(job)
    encode_trees(replace(job, inputs=job.inputs | {"vocabulary": job.folder}))
    added = Counter[str]()
    for folder in token_folders(job.inputs)[1:]:
        added += read_json(folder / "counts.json")["train"]
    write_json(job.folder / "added.json", {"kept": 0} | added)


LEARN_BPE = Kind(
    "learn_bpe", "data/{name}/vocabulary", EncodingSettings, learn_bpe, outputs=(VOCABULARY, STAMP), code=_CODE
)
LEARN_TREE_BPE = replace(LEARN_BPE, variant="trees", make=learn_tree_bpe, code=_TREE_CODE)
ENCODE = Kind(
    "encode",
    "data/{name}/encoded",
    EncodingSettings,
    encode,
    outputs=(*_IDS, "counts.json", STAMP),
    code=_CODE,
    holds_text=True,
)
ENCODE_TREES = replace(ENCODE, variant="trees", make=encode_trees, code=_TREE_CODE)
ADD_TREES = Kind(
    "add_trees",
    "runs/{name}/encoded",  # Not under data/, since models made some of its trees.
    EncodingSettings,
    add_trees,
    outputs=(*_IDS, VOCABULARY, "counts.json", "added.json", STAMP),
    code=_TREE_CODE,
    holds_text=True,
)
