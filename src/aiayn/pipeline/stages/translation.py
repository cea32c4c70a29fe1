"""Translating the dev and test sets (section 6.1)."""

from dataclasses import replace
from itertools import islice, product
from pathlib import Path
from typing import TYPE_CHECKING, Any

from aiayn import progress
from aiayn.config.catalog import side_names
from aiayn.config.settings import SearchSettings, Tokenizer
from aiayn.files import read_json, write_json
from aiayn.models import stored_search
from aiayn.pipeline.stage import Job, Kind, StageSettings
from aiayn.pipeline.stages.common import SCORED, SEARCH_CODE, TOKENIZER_CODE, UNNAMED_TOKENIZER, Languages, RunsAModel

if TYPE_CHECKING:
    from aiayn.inference.loaded import Candidate
    from aiayn.inference.translate import Translator

CUT = "cut.json"  # For each split, the numbers of the lines whose output was cut at the limit on its length.
GRID = "grid.json"


class DecodeSettings(RunsAModel):
    search: SearchSettings
    languages: Languages
    lines: int | None = None  # A rehearsal decodes only this many lines.


def open_translator(job: Job[DecodeSettings]) -> "Translator":
    import torch

    from aiayn.devices import hardware
    from aiayn.inference.translate import Translator
    from aiayn.models.folder import load_model

    torch.set_num_threads(job.threads)
    hardware.keep_freed_memory()
    return Translator(load_model(job.inputs["model"]), job.settings.machine.device, job.settings.search.precision)


def search_of(job: Job[DecodeSettings]) -> SearchSettings:
    """The run's search, with the beam and alpha that its grid chose if it has one."""
    chosen = read_json(job.inputs["grid"] / GRID)["chosen"] if "grid" in job.inputs else {}
    return job.settings.search.model_copy(update=chosen)


def first_lines(path: Path, job: Job[DecodeSettings]) -> list[str]:
    from aiayn.data.lines import read_lines

    return list(islice(read_lines(path), job.settings.lines))


def write_n_best(job: Job[Any], name: str, found: list[list["Candidate"]]) -> None:
    from aiayn.data.lines import write_lines
    from aiayn.inference.loaded import json_line

    if job.settings.search.n_best > 1:
        write_lines(job.folder / f"{name}.n-best.jsonl", (json_line(*line) for line in enumerate(found, 1)))


def _sources(job: Job[DecodeSettings], translator: "Translator", split: str) -> tuple[list[list[int]], list[str]]:
    """A split's source sentences, as ids and as text."""
    name = f"{split}.{side_names(job.settings.languages)[0]}"
    texts = first_lines(job.inputs["clean"] / name, job)
    return translator.encode_sources(texts, str(job.inputs["clean"] / name)), texts


def decode(job: Job[DecodeSettings]) -> None:
    from aiayn.data.lines import write_lines

    translator, search, cut = open_translator(job), search_of(job), {}
    for split in SCORED:
        found, cut[split] = translator.translate_ids(*_sources(job, translator, split), search)
        outputs = (translator.tokens_of(candidates[0]) for candidates in found)
        write_lines(job.folder / f"{split}.{side_names(job.settings.languages)[1]}", outputs)
        write_n_best(job, split, found)
    write_json(job.folder / CUT, cut)
    stored_search.save(job.inputs["model"], search)


DECODE = Kind(
    "decode",
    "runs/{name}/decoded",
    DecodeSettings,
    decode,
    outputs=(),
    code=("pipeline/stages/translation.py", "inference/translate.py", *SEARCH_CODE),
    implied_inputs=("clean",),
    uses_model=True,
    holds_text=True,
)


class GridSettings(DecodeSettings):
    tokenizer: Tokenizer


def search_grid(job: Job[Any]) -> None:
    """Translate the dev set with each beam and alpha, and choose the pair with the best sacreBLEU."""
    from aiayn.metrics import bleu

    settings: GridSettings = job.settings
    translator, search, rows = open_translator(job), settings.search, []
    sources = _sources(job, translator, "dev")
    references = first_lines(job.inputs["clean"] / f"dev.{side_names(settings.languages)[1]}", job)
    assert search.grid
    beams, alphas = sorted(set(search.grid.beam or [search.beam])), sorted(set(search.grid.alpha or [search.alpha]))
    for beam, alpha in product(beams, alphas):
        if beam > 1 or alpha == alphas[0]:  # A greedy search does not depend on alpha.
            found, _ = translator.translate_ids(*sources, search.model_copy(update={"beam": beam, "alpha": alpha}))
            lines = zip((candidates[0].text for candidates in found), references, strict=True)
            scores = bleu.score(lines, settings.languages[1], tokenized=settings.tokenizer == "none")
        figures = {"sacrebleu": scores["sacrebleu"], "length_ratio": bleu.length_ratio(scores)}
        rows.append({"beam": beam, "alpha": alpha} | figures)
    best = max(rows, key=lambda row: row["sacrebleu"])  # A tie goes to the smaller beam.
    progress.say(f"{job.folder}: a beam of {best['beam']} and alpha {best['alpha']} are best on the dev set.")
    write_json(job.folder / GRID, {"format": 1, "rows": rows, "chosen": {key: best[key] for key in ("beam", "alpha")}})


SEARCH_GRID: Kind[Any] = replace(
    DECODE,
    variant="grid",
    settings=GridSettings,
    make=search_grid,
    code=(*DECODE.code, "metrics/bleu.py", "data/moses_spacing.py"),
    holds_text=False,
)


class TextSettings(StageSettings):
    languages: Languages
    lines: int | None = None
    tokenizer: Tokenizer = UNNAMED_TOKENIZER

    def file_names(self) -> dict[str, str]:
        return {"language": side_names(self.languages)[1]}


def detokenize(job: Job[TextSettings]) -> None:
    from aiayn.data import tokenizers
    from aiayn.data.lines import read_lines, write_lines

    settings = job.settings
    source, target = side_names(settings.languages)
    for split in SCORED:
        outputs = read_lines(job.inputs["decoded"] / f"{split}.{target}")
        sentences = islice(read_lines(job.inputs["clean"] / f"{split}.{source}"), settings.lines)
        texts = (
            tokenizers.detokenize(tokens, settings.tokenizer, settings.languages, sentence)
            for tokens, sentence in zip(outputs, sentences, strict=True)
        )
        write_lines(job.folder / f"{split}.{target}", texts)


DETOKENIZE = Kind(
    "detokenize",
    "runs/{name}/translations",
    TextSettings,
    detokenize,
    outputs=("dev.{language}", "test.{language}"),
    code=("pipeline/stages/translation.py", "data/moses_spacing.py", *TOKENIZER_CODE),
    implied_inputs=("clean",),
    holds_text=True,
)
