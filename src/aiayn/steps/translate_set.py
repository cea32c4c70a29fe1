"""Translate a named test set, and give the model's log-probability of each line's first reference."""

import math
from pathlib import Path

from aiayn.data.lines import write_lines
from aiayn.files import write_json
from aiayn.steps.common import Job, chosen_search, open_model, write_n_best


def run(job: Job, model: Path, text: Path, grid: Path | None) -> None:
    translator, search, files = open_model(job, model), chosen_search(job, grid), job.sides(text, "test")
    texts, references = map(job.first_lines, files)
    sources = translator.encode_sources(texts, str(files[0]))
    found, cut = translator.translate_ids(sources, texts, search)
    write_lines(job.folder / files[1].name, (candidates[0].text for candidates in found))
    write_n_best(job, "test", found)

    targets = [translator.read_target(line, f"{files[1]}, line {n}") for n, line in enumerate(references, 1)]
    forced = translator.score_ids(sources, targets, search.alpha)
    write_lines(job.folder / "reference.log-probabilities", (f"{value:.6f}" for value in forced.log_probability))
    perplexity = math.exp(-forced.log_probability.sum() / sum(map(len, forced.pieces)))
    write_json(job.folder / "facts.json", {"perplexity": round(perplexity, 4), "cut": cut})
