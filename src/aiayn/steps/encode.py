"""Turn tokens into ids, and filter the training pairs by length."""

from pathlib import Path

from aiayn.data import prepare
from aiayn.data.bpe import Vocabulary
from aiayn.data.trees.vocabulary import TreeVocabulary
from aiayn.steps.common import Job, folder_of, say_counts


def run(job: Job, tokens: list[Path], vocabulary: Path) -> None:
    settings, folders = job.settings, list(map(folder_of, tokens))
    pieces, unit = (TreeVocabulary, "trees") if settings.task == "parse" else (Vocabulary, "pairs")
    counts = prepare.encode(folders, pieces(vocabulary), settings.languages, settings.data, job.folder, job.threads)
    say_counts(job, unit, counts)
