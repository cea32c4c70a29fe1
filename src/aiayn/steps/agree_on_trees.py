"""Parse one shard of raw text with two parsers, and keep the trees on which they agree (section 6.3)."""

import os
import re
from collections import Counter
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

from aiayn import progress
from aiayn.config.settings import PARSER_SEARCH, SearchSettings
from aiayn.data import prepare
from aiayn.data.lines import blocks
from aiayn.data.trees import treebank
from aiayn.data.trees.tree import Tree
from aiayn.errors import InputError
from aiayn.files import copy_atomically, digest_of, write_json
from aiayn.pipeline import stamps
from aiayn.pipeline.settings import revision
from aiayn.pipeline.store import Identity, Record, Store
from aiayn.steps.common import COUNTS, Job, Notes, folder_of, open_model, say_counts

_IS_READ = re.compile(r"model\.safetensors|vocabulary\.model|train\.")


def run(job: Job, parser: Path, second: Path, text: list[Path], gold: Path, store: Path) -> Notes:
    settings, agreement, text = job.settings, job.settings.agreement, list(map(folder_of, text))
    name = os.path.relpath(job.folder.parent, store.parent / "runs")
    assert agreement
    # The run's own search is not used, since otherwise tuning that would parse the text again, and retrain.
    search = PARSER_SEARCH.model_copy(update={"beam": agreement.beam})
    decisive = agreement.model_dump(include={"sentences", "max_words"}) | {
        "task": "parse",
        "languages": settings.uses["raw_text"].languages,
        "search": search.model_dump(include={"beam", "alpha", "max_extra_length"}),
        "share": settings.shares["train"],
    }
    inputs = {"model": parser.parent, "second": second.parent, "gold": gold.parent}
    inputs |= {f"tokens-{number}": folder for number, folder in enumerate(text)}
    found = {role: stamps.required(folder) for role, folder in inputs.items()}
    # Of the parsers and the raw text, only the weights, the vocabulary and the training sentences count.
    read = [facts.sha256 for stamp in found.values() for file, facts in stamp.files.items() if _IS_READ.match(file)]
    whole_folders = {role: stamp.digest for role, stamp in found.items()}
    keys = [digest_of([1, decisive, each])[:12] for each in ([read, found["gold"].digest], whole_folders)]
    identity = Identity(key=keys[0], earlier_keys=keys[1:])

    entry = None if settings.forced else Store(store).finished(identity, name)
    if entry:
        progress.say(f"No parsing is needed, since {entry.folder} has these trees")
        for file in entry.record.files:
            copy_atomically(entry.folder / file, job.folder / file)
    else:
        _parse_with_both(job, (parser, second), text, gold.parent, search)
        record = Record(identity=identity, settings=settings.deciding(), revision=revision("agree_on_trees"))
        entry = Store(store).add(record, job.folder.iterdir())
    entry.mark_used(name)
    return Notes(identity, entry.record.revision)


def _parse_with_both(job: Job, models: tuple[Path, Path], text: list[Path], gold: Path, search: SearchSettings) -> None:
    settings, agreement = job.settings, job.settings.agreement
    assert agreement
    parsers, counts = [open_model(job, weights) for weights in models], Counter(kept=0, disagreed=0)
    pairs = prepare.read_tokens(text, "train", settings.uses["raw_text"].languages)
    raw = islice((source for source, _ in pairs), agreement.sentences)

    def sentences() -> Iterator[list[str]]:
        for line in treebank.candidates(raw, gold, settings.shares["train"], agreement.max_words, counts):
            try:
                yield parsers[0].read(line, "")
            except InputError:
                counts["too_long"] += 1

    def agreed() -> Iterator[Tree]:
        for block in blocks(sentences(), 20_000):
            parses = (parser.symbols(block, search, free=False) for parser in parsers)
            for words, one, other in zip(block, *parses, strict=True):
                if one == other:
                    yield Tree(words, one)
                else:
                    counts["disagreed"] += 1

    counts["kept"] = treebank.write_split(job.folder, "train", agreed())
    write_json(job.folder / COUNTS, {"train": counts})
    say_counts(job, "trees", {"train": counts})
