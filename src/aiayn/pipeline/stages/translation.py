"""Translating the dev and test sets (section 6.1)."""

from itertools import islice

from aiayn.config.settings import SearchSettings
from aiayn.pipeline.stage import Job, Kind, StageSettings
from aiayn.pipeline.stages.common import SCORED, SEARCH_CODE, Languages, RunsAModel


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
    source, target = settings.languages
    translator = Translator(job.inputs["model"], settings.machine.device, settings.search.precision)
    for split in SCORED:
        path = job.inputs["tokens"] / f"{split}.{source}"
        lines = islice(read_lines(path), settings.lines)
        write_lines(job.folder / f"{split}.{target}", translator.translate_tokens(lines, str(path), settings.search))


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

    def file_names(self) -> dict[str, str]:
        return {"language": self.languages[1]}


def detokenize(job: Job[TextSettings]) -> None:
    from aiayn.data import moses
    from aiayn.data.lines import read_lines, write_lines

    language = job.settings.languages[1]
    for split in SCORED:
        lines = read_lines(job.inputs["decoded"] / f"{split}.{language}")
        write_lines(job.folder / f"{split}.{language}", (moses.detokenize(line, language) for line in lines))


DETOKENIZE = Kind(
    "detokenize",
    "runs/{name}/translations",
    TextSettings,
    detokenize,
    outputs=("dev.{language}", "test.{language}"),
    code=("pipeline/stages/translation.py", "data/moses.py"),
    holds_text=True,
)
