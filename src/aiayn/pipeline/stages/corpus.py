"""From a raw corpus to tokens (section 5.1)."""

import functools
from itertools import islice
from pathlib import Path
from typing import ClassVar

from aiayn import progress
from aiayn.config.catalog import Download, Part
from aiayn.config.settings import Tokenizer
from aiayn.pipeline.stage import STAMP, Job, Kind, StageSettings
from aiayn.pipeline.stages.common import TOKENIZER_CODE, UNNAMED_TOKENIZER, Languages, check_unchanged, say_counts


class DownloadSettings(StageSettings):
    not_in_recipe: ClassVar[set[str]] = {"name", "url", "bytes", "mirror"}

    sha256: str
    name: str
    url: list[str]
    bytes: int
    mirror: Path | None

    def file_names(self) -> dict[str, str]:
        return {"file": Path(self.name).name}


def download(job: Job[DownloadSettings]) -> None:
    from aiayn.data.download import fetch

    settings = job.settings
    entry = Download(url=settings.url, bytes=settings.bytes, sha256=settings.sha256)
    # The partial download is kept outside the job's folder, which is emptied at each start, so that it can resume.
    partial = job.folder.with_name(f"{job.folder.name}.{entry.sha256[:8]}.partial")
    fetch(settings.name, entry, settings.mirror, job.folder / job.folder.name, partial)


# A download's content is fixed by its checksum, so it depends on no source file.
DOWNLOAD = Kind("download", "downloads/{name}", DownloadSettings, download, outputs=("{file}", STAMP), code=())


class GenerateSettings(StageSettings):
    languages: Languages
    train: int
    dev: int
    test: int
    seed: int


def generate(job: Job[GenerateSettings]) -> None:
    from aiayn.data.lines import write_lines
    from aiayn.data.synthetic.grammar import sentence_pairs

    settings = job.settings
    pairs = sentence_pairs(settings.seed, settings.languages[1])
    # Test and dev come first, so that asking for more training pairs does not change them.
    for split, count in (("test", settings.test), ("dev", settings.dev), ("train", settings.train)):
        sides = zip(*islice(pairs, count), strict=True)
        for language, lines in zip(settings.languages, sides, strict=True):
            write_lines(job.folder / f"{split}.{language}", lines)


GENERATE = Kind(
    "generate",
    "data/{name}/raw",
    GenerateSettings,
    generate,
    outputs=(),
    code=("pipeline/stages/corpus.py", "data/synthetic/grammar.py", "data/synthetic/lexicon.py"),
    holds_text=True,
)


_TEXT_CODE = tuple(
    f"data/{name}.py" for name in ("lines", "parallel", "charsets", "saved_file", "user_text", "own_corpus", "archives")
)
_TABLE_CODE = (
    "data/language_names.py",
    *(
        f"data/tables/{name}.py"
        for name in ("table", "columns", "headings", "contents", "delimited", "excel", "json_records", "tmx")
    ),
)


class CleanSettings(StageSettings):
    not_in_recipe: ClassVar[set[str]] = {"lines", "folder", "files"}

    languages: Languages
    train: list[Part] = []  # A synthetic corpus has no parts.
    dev: list[Part] = []
    test: list[Part] = []
    drop_unreadable: bool = False
    lowercase_and_tokenize: bool = False
    normalize_punctuation: bool = False
    sha256: dict[str, str] = {}  # The checksums of the user's own files, by split.
    lines: dict[str, int] = {}  # The published line counts.
    folder: str | None = None
    files: dict[str, list[str]] = {}

    def source_files(self) -> tuple[str, ...]:
        from aiayn.data.saved_file import is_named_as_a_table

        parts = [*self.train, *self.dev, *self.test] if self.folder else []
        has_a_table = any(is_named_as_a_table(name) for part in parts for name in (part.source, part.target))
        table_code = _TABLE_CODE if has_a_table else ()
        uses_moses = self.lowercase_and_tokenize or self.normalize_punctuation
        return (*table_code, "data/moses.py") if uses_moses else table_code


def clean(job: Job[CleanSettings]) -> None:
    from aiayn.data import own_corpus, parallel, prepare
    from aiayn.data.lines import Member, Text

    settings = job.settings

    def text(part: Part, side: str) -> Text:
        name = part.archive or side
        if settings.folder:
            path = Path(settings.folder).expanduser() / name
        else:
            path = job.inputs[name] / job.inputs[name].name
        return Member(path, side) if part.archive else path

    raw: dict[str, list[tuple[Text, Text]]] = {}
    for split, parts in (("train", settings.train), ("dev", settings.dev), ("test", settings.test)):
        if parts:
            raw[split] = [(text(part, part.source), text(part, part.target)) for part in parts]
        else:
            raw[split] = [prepare.side_files(job.inputs["raw"], split, settings.languages)]
    # A public corpus is trained on as it was published, even where it overlaps its test set.
    drop_held_out = bool(settings.folder)
    read_own = functools.partial(own_corpus.read_part, languages=settings.languages)
    read = read_own if settings.folder else parallel.two_files
    counts = prepare.clean(
        raw,
        settings.languages,
        job.folder,
        settings.drop_unreadable,
        drop_held_out,
        read,
        settings.lowercase_and_tokenize,
        settings.normalize_punctuation,
    )
    check_unchanged(settings.files, settings.sha256)
    say_counts(job.folder, "pairs", counts, settings.lines)


CLEAN = Kind(
    "clean",
    "data/{name}/clean",
    CleanSettings,
    clean,
    outputs=(),
    code=("pipeline/stages/corpus.py", "data/prepare.py", "data/held_out.py", *_TEXT_CODE),
    holds_text=True,
)


class TokenizeSettings(StageSettings):
    languages: Languages
    shares: dict[str, tuple[int, int]]  # For each split to tokenize, (k, n): take the kth of n equal parts.
    tokenizer: Tokenizer = UNNAMED_TOKENIZER


def tokenize(job: Job[TokenizeSettings]) -> None:
    from aiayn.data import moses, prepare
    from aiayn.data.lines import read_lines

    settings = job.settings
    if settings.tokenizer == "moses" and "dev" in settings.shares:
        for path in prepare.side_files(job.inputs["clean"], "dev", settings.languages):
            if moses.is_escaped(list(read_lines(path))):
                progress.say(
                    f"Warning: {path} is tokenized already, and Moses will cut up its escapes, such as &apos;. "
                    "Set data.tokenizer to none."
                )
    prepare.tokenize(
        job.inputs["clean"], settings.tokenizer, settings.languages, settings.shares, job.folder, job.threads
    )


TOKENIZE = Kind(
    "tokenize",
    "data/{name}/tokens",
    TokenizeSettings,
    tokenize,
    outputs=(),
    code=("pipeline/stages/corpus.py", "data/prepare.py", *TOKENIZER_CODE),
    holds_text=True,
)
