"""Translating the dev and test sets (section 6.1)."""

from itertools import islice

from aiayn.config.catalog import side_names
from aiayn.config.settings import SearchSettings, Tokenizer
from aiayn.files import write_json
from aiayn.models import length_limit
from aiayn.pipeline.stage import Job, Kind, StageSettings
from aiayn.pipeline.stages.common import SCORED, SEARCH_CODE, TOKENIZER_CODE, UNNAMED_TOKENIZER, Languages, RunsAModel

CUT = "cut.json"  # For each split, the numbers of the lines whose output was cut at the limit on its length.


class DecodeSettings(RunsAModel):
    search: SearchSettings
    languages: Languages
    lines: int | None = None  # A rehearsal decodes only this many lines.


def decode(job: Job[DecodeSettings]) -> None:
    import torch

    from aiayn.data.lines import read_lines, write_lines
    from aiayn.devices import hardware
    from aiayn.inference.translate import Translator

    torch.set_num_threads(job.threads)
    hardware.keep_freed_memory()
    settings = job.settings
    source, target = side_names(settings.languages)
    translator = Translator(job.inputs["model"], settings.machine.device, settings.search.precision)
    cut = {}
    for split in SCORED:
        path = job.inputs["tokens"] / f"{split}.{source}"
        lines = islice(read_lines(path), settings.lines)
        outputs, cut[split] = translator.translate_tokens(lines, str(path), settings.search)
        write_lines(job.folder / f"{split}.{target}", outputs)
    write_json(job.folder / CUT, cut)
    length_limit.save(job.inputs["model"], settings.search.max_extra_length)


DECODE = Kind(
    "decode",
    "runs/{name}/decoded",
    DecodeSettings,
    decode,
    outputs=(),
    code=("pipeline/stages/translation.py", "inference/translate.py", *SEARCH_CODE),
    uses_model=True,
    holds_text=True,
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
