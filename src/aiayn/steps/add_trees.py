"""Learn one vocabulary for the gold trees and the machine-parsed trees, and encode them all (section 6.3)."""

from collections import Counter
from pathlib import Path

from aiayn.files import read_json, write_json
from aiayn.steps import encode, learn_bpe
from aiayn.steps.common import COUNTS, VOCABULARY, Job


def run(job: Job, gold: Path, added: list[Path]) -> None:
    learn_bpe.run(job, [gold, *added])
    encode.run(job, [gold, *added], job.folder / VOCABULARY)
    counts = Counter[str]()
    for path in added:
        counts += read_json(path.with_name(COUNTS))["train"]
    write_json(job.folder / "added.json", {"kept": 0} | counts)
