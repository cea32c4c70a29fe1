"""Turn translations back into text. Moses tokens that were copied from the source get its spacing."""

from pathlib import Path

from aiayn.data import tokenizers
from aiayn.data.lines import read_lines, write_lines
from aiayn.steps.common import SCORED, Job


def run(job: Job, decoded: Path, text: Path) -> None:
    tokenizer, languages = job.settings.tokenizer, job.settings.languages
    for split in SCORED:
        pairs = zip(read_lines(job.sides(decoded, split)[1]), job.first_lines(job.sides(text, split)[0]), strict=True)
        outputs = (tokenizers.detokenize(tokens, tokenizer, languages, source) for tokens, source in pairs)
        write_lines(job.sides(job.folder, split)[1], outputs)
