"""Learn one byte-pair vocabulary for both languages, or for a treebank's words and symbols (section 5.1)."""

from functools import partial
from pathlib import Path

from aiayn import progress
from aiayn.data import bpe, prepare
from aiayn.data.trees import vocabulary as tree_vocabulary
from aiayn.files import write_atomically, write_json
from aiayn.steps.common import CHARACTERS, VOCABULARY, Job, folder_of


def run(job: Job, tokens: list[Path]) -> None:
    settings, folders = job.settings, list(map(folder_of, tokens))
    pairs = partial(prepare.read_tokens, folders, "train", settings.languages)
    count = sum(prepare.kept(folder, "train") for folder in folders)
    if settings.task == "parse":
        learned = tree_vocabulary.learn(pairs, count, settings.data)
    else:
        learned = bpe.learn(progress.track(pairs(), count, "pairs"), count, settings.data)
    write_atomically(job.folder / VOCABULARY, learned)
    size, asked = len(bpe.Vocabulary(job.folder / VOCABULARY)), settings.data.vocab_size
    if size < asked:
        progress.say(f"{job.folder}: the corpus yields only {size:,} pieces, of the {asked:,} asked for.")
    if settings.task == "translate" and settings.tokenizer != "moses":
        characters = {character for source, _ in pairs() for character in set(source)}
        write_json(job.folder / CHARACTERS, {"source": "".join(sorted(characters))})
