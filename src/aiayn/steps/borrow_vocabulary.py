"""For fine-tuning, take the parent's vocabulary. The model will have seen its parent's characters, and this text's."""

from pathlib import Path

from aiayn.data import prepare
from aiayn.data.bpe import Vocabulary
from aiayn.data.substitutes import characters_by_vocabulary
from aiayn.files import copy_atomically, read_json, write_json
from aiayn.steps.common import CHARACTERS, VOCABULARY, Job


def run(job: Job, vocabulary: Path, tokens: list[Path]) -> None:
    parent, languages = vocabulary.parent, job.settings.languages
    copy_atomically(vocabulary, job.folder / VOCABULARY)
    if (parent / CHARACTERS).exists():
        recorded = read_json(parent / CHARACTERS)["source"]
    else:  # It is a model folder, or the vocabulary of a corpus with Moses tokens.
        recorded = (parent / "config.json").exists() and read_json(parent / "config.json").get("source_characters")
    seen = set(recorded or characters_by_vocabulary(Vocabulary(vocabulary).pieces(), languages[0]))
    for source, _ in prepare.read_tokens(tokens, "train", languages):
        seen.update(source)
    write_json(job.folder / CHARACTERS, {"source": "".join(sorted(seen))})
