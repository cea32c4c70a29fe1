"""Translate the dev set with each beam and alpha, and choose the pair with the best sacreBLEU."""

from itertools import product
from pathlib import Path

from aiayn import progress
from aiayn.files import write_json
from aiayn.metrics import length_ratio, scoring
from aiayn.steps.common import GRID, Job, open_model


def run(job: Job, model: Path, text: Path) -> None:
    settings, search, translator, rows = job.settings, job.settings.search, open_model(job, model), []
    source, target = job.sides(text, "dev")
    texts, references = job.first_lines(source), job.references(target)
    sources = translator.encode_sources(texts, str(source)), texts
    assert search.grid
    beams, alphas = sorted(set(search.grid.beam or [search.beam])), sorted(set(search.grid.alpha or [search.alpha]))
    for beam, alpha in product(beams, alphas):
        if beam > 1 or alpha == alphas[0]:  # A greedy search does not depend on alpha.
            found, _ = translator.translate_ids(*sources, search.model_copy(update={"beam": beam, "alpha": alpha}))
            lines = zip((candidates[0].text for candidates in found), references, strict=True)
            scores = scoring.score(lines, settings.languages[1], tokenized=job.is_tokenized, keys=["sacrebleu"]).scores
        figures = {"sacrebleu": scores["sacrebleu"], "length_ratio": length_ratio(scores)}
        rows.append({"beam": beam, "alpha": alpha} | figures)
    best = max(rows, key=lambda row: row["sacrebleu"])  # A tie goes to the smaller beam.
    progress.say(f"{job.folder}: a beam of {best['beam']} and alpha {best['alpha']} are best on the dev set.")
    write_json(job.folder / GRID, {"format": 1, "rows": rows, "chosen": {key: best[key] for key in ("beam", "alpha")}})
