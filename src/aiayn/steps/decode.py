"""Translate the dev and test sets by beam search (section 6.1), and record that search in the model's folder."""

from pathlib import Path

from aiayn.data.lines import write_lines
from aiayn.files import write_json
from aiayn.inference.translate import Translator
from aiayn.models import stored_search
from aiayn.steps.common import SCORED, Job, Notes, chosen_search, open_model, write_n_best


def sources(job: Job, translator: Translator, tokens: Path, text: Path, split: str) -> tuple[list[list[int]], list[str]]:
    """A split's source sentences, as ids and as text."""
    path = job.sides(tokens, split)[0]
    return translator.encode_tokens(job.first_lines(path), str(path)), job.first_lines(job.sides(text, split)[0])


def run(job: Job, model: Path, tokens: Path, text: Path, grid: Path | None, search: Path) -> Notes:
    translator, chosen, cut = open_model(job, model), chosen_search(job, grid), {}
    for split in SCORED:
        found, cut[split] = translator.translate_ids(*sources(job, translator, tokens, text, split), chosen)
        write_lines(job.sides(job.folder, split)[1], (translator.tokens_of(candidates[0]) for candidates in found))
        write_n_best(job, split, found)
    write_json(job.folder / "cut.json", cut)  # The numbers of the lines whose output was cut at the limit on its length.
    stored_search.save(search.parent, chosen)
    return Notes(other_files=(search,))
