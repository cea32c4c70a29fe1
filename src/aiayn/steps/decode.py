"""Translate the dev and test sets by beam search (section 6.1), and record that search in the model's folder."""

from pathlib import Path

from aiayn.data.lines import write_lines
from aiayn.files import write_json
from aiayn.models import stored_search
from aiayn.steps.common import SCORED, Job, Notes, chosen_search, open_model, write_n_best


def run(job: Job, model: Path, text: Path, grid: Path | None, search: Path) -> Notes:
    translator, chosen, cut = open_model(job, model), chosen_search(job, grid), {}
    for split in SCORED:
        path, (as_read, outputs) = job.sides(text, split)[0], job.sides(job.folder, split)
        sources = job.first_lines(path)
        found, cut[split] = translator.translate_ids(translator.encode_sources(sources, str(path)), sources, chosen)
        write_lines(outputs, (translator.tokens_of(candidates[0]) for candidates in found))
        write_lines(as_read, map(translator.as_read, sources))  # What an output copies from these keeps their spacing.
        write_n_best(job, split, found)
    write_json(
        job.folder / "cut.json", cut
    )  # The numbers of the lines whose output was cut at the limit on its length.
    stored_search.save(search.parent, chosen)
    return Notes(other_files=(search,))
