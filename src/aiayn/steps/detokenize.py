"""Turn translations back into text. Moses tokens that were copied from the source get its spacing."""

from pathlib import Path

from aiayn.data import tokenizers
from aiayn.data.lines import read_lines, write_lines
from aiayn.steps.common import SCORED, Job


def run(job: Job, decoded: Path) -> None:
    tokenizer, languages = job.settings.tokenizer, job.settings.languages
    for split in SCORED:
        pairs = zip(*map(read_lines, job.sides(decoded, split)), strict=True)
        outputs = (tokenizers.detokenize(tokens, tokenizer, languages, source) for source, tokens in pairs)
        write_lines(job.sides(job.folder, split)[1], outputs)
