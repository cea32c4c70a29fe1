"""Named test sets and outside systems: reading a set, translating it, and scoring anyone's translations of it.

None of this touches the training data, so adding a set or a system trains nothing.
"""

import math
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any, ClassVar

from aiayn import progress
from aiayn.config.catalog import side_names
from aiayn.config.settings import Tokenizer
from aiayn.errors import InputError
from aiayn.files import read_json, write_json
from aiayn.pipeline.stage import Job, Kind, StageSettings
from aiayn.pipeline.stages import corpus, scoring, translation
from aiayn.pipeline.stages.common import TOKENIZER_CODE, Languages, check_unchanged
from aiayn.pipeline.stages.translation import DecodeSettings

_THIS_FILE = "pipeline/stages/named_sets.py"
COUNTS, FACTS = "counts.json", "facts.json"


class ReadSetSettings(StageSettings):
    not_in_recipe: ClassVar[set[str]] = {"files", "paths"}

    languages: Languages
    references: int
    lowercase_and_tokenize: bool = False
    sha256: dict[str, str] = {}  # The checksum of those of its files that are the user's own.
    files: dict[str, list[str]] = {}
    paths: list[str | None]  # Of the source and of each reference. None stands for a download, which is an input.


def reference_files(folder: Path, split: str, languages: Languages) -> list[Path]:
    """The first is named as in a corpus's clean/ folder, and the others have a number too."""
    first = folder / f"{split}.{side_names(languages)[1]}"
    return [first, *sorted(folder.glob(f"{first.name}.*"))]


def read_test_set(job: Job[ReadSetSettings]) -> None:
    """Write the set as plain text, and count its lines that the corpus also has as training text."""
    from aiayn.data import moses, prepare, scored_text
    from aiayn.data.held_out import key_of
    from aiayn.data.lines import read_lines, write_lines

    settings, languages, paths = job.settings, job.settings.languages, []
    for number, own in enumerate(settings.paths):
        download = job.inputs.get(f"download-{number}", Path())
        paths.append(Path(own) if own else download / download.name)
    source_file, first_reference = prepare.side_files(job.folder, "test", languages)
    sides = list(zip(*scored_text.read_test_set(paths[0], paths[1:], languages), strict=True))
    if not any(sides[0]):
        raise InputError(f"{paths[0]} holds no text.")
    for number, lines in enumerate(sides):
        for line, text in enumerate(lines, 1):
            moses.check_length(text, f"{paths[min(number, len(paths) - 1)]}, line {line}")
        if settings.lowercase_and_tokenize:
            sides[number] = tuple(moses.lowercase_and_tokenize_once(text, languages[number > 0]) for text in lines)
        name = Path(f"{first_reference}.{number}") if number > 1 else (source_file, first_reference)[number]
        write_lines(name, sides[number])
    check_unchanged(settings.files, settings.sha256)

    keys = [key_of(source) for source in sides[0]]
    training_sources = read_lines(prepare.side_files(job.inputs["clean"], "train", languages)[0])
    seen = (set(keys) - {""}).intersection(map(key_of, training_sources))
    in_training = sum(key in seen for key in keys)
    if in_training:
        progress.say(f"Warning: {job.folder}: {in_training:,} of its {len(keys):,} sources are in the training text.")
    write_json(job.folder / COUNTS, {"lines": len(keys), "references": len(sides) - 1, "in_training": in_training})


READ_TEST_SET = Kind(
    "read_test_set",
    "data/{name}/text",
    ReadSetSettings,
    read_test_set,
    outputs=(),
    code=(_THIS_FILE, *corpus.CLEAN.code),
    holds_text=True,
)


def translate_set(job: Job[DecodeSettings]) -> None:
    """Translate the set, and give the model's log-probability of each line's first reference."""
    from aiayn.data import prepare
    from aiayn.data.lines import write_lines

    translator, search = translation.open_translator(job), translation.search_of(job)
    files = prepare.side_files(job.inputs["text"], "test", job.settings.languages)
    texts, references = (translation.first_lines(path, job) for path in files)
    sources = translator.encode_tokens(map(translator.tokenize, texts), str(files[0]))
    found, cut = translator.translate_ids(sources, texts, search)
    write_lines(job.folder / files[1].name, (candidates[0].text for candidates in found))
    translation.write_n_best(job, "test", found)

    targets = [translator.read_target(line, f"{files[1]}, line {n}") for n, line in enumerate(references, 1)]
    forced = translator.score_ids(sources, targets, search.alpha)
    write_lines(job.folder / "reference.log-probabilities", (f"{value:.6f}" for value in forced.log_probability))
    perplexity = math.exp(-forced.log_probability.sum() / sum(map(len, forced.pieces)))
    write_json(job.folder / FACTS, {"perplexity": round(perplexity, 4), "cut": cut})


TRANSLATE_SET = replace(
    translation.DECODE,
    variant="named set",
    make=translate_set,
    code=(_THIS_FILE, "inference/forced.py", "data/moses_spacing.py", *TOKENIZER_CODE, *translation.DECODE.code),
)


class ScoreSetSettings(StageSettings):
    not_in_recipe: ClassVar[set[str]] = {"files"}

    languages: Languages
    tokenizer: Tokenizer
    lowercase_and_tokenize: bool = False  # For an outside system's translations, as was done to the references.
    split: str = "test"  # The name of the references' files, in their folder.
    lines: int | None = None
    sha256: dict[str, str] = {}  # The checksum of an outside system's file.
    files: dict[str, list[str]] = {}


def _outputs(job: Job[ScoreSetSettings], name: str) -> tuple[Iterator[str], str]:
    """The translations to score, and their file's name."""
    from aiayn.data.lines import read_lines
    from aiayn.data.tables.columns import Side
    from aiayn.data.user_text import Reading, open_sentences

    if "decoded" in job.inputs:
        return read_lines(job.inputs["decoded"] / name), str(job.inputs["decoded"] / name)
    [path] = job.settings.files["system"]
    side = Side("output", job.settings.languages[1], "a column headed `output`", None)
    return open_sentences(Path(path), side, Reading()).read(), path


def score_set(job: Job[ScoreSetSettings]) -> None:
    from aiayn.data import moses
    from aiayn.data.lines import read_lines, side_by_side
    from aiayn.metrics import bleu

    settings = job.settings
    paths = reference_files(job.inputs["references"], settings.split, settings.languages)
    first, *others = (list(read_lines(path))[: settings.lines] for path in paths)
    outputs, name = _outputs(job, paths[0].name)
    pairs = list(side_by_side(outputs, iter(first), name, str(paths[0])))
    check_unchanged(settings.files, settings.sha256)
    for number, (output, _) in enumerate(pairs if settings.files else [], 1):
        moses.check_length(output, f"{name}, line {number}")
    language, tokenized = settings.languages[1], settings.tokenizer == "none"
    if settings.lowercase_and_tokenize:
        pairs = [(moses.lowercase_and_tokenize_once(output, language), reference) for output, reference in pairs]
    lines = [(*pair, *more) for pair, *more in zip(pairs, *others, strict=False)]
    scores: dict[str, Any] = bleu.score(lines, language, tokenized=tokenized)
    if "decoded" in job.inputs:
        facts = read_json(job.inputs["decoded"] / FACTS)
        scores["perplexity"], scores["details"]["cut_outputs"] = facts["perplexity"], len(facts["cut"])
    scoring.write(job.folder, {"test": scores}, {"test": bleu.sentence_counts(lines, language, tokenized=tokenized)})


SCORE_SET = Kind(
    "score",
    "runs/{name}/scores",
    ScoreSetSettings,
    score_set,
    outputs=scoring.SCORE.outputs,
    code=(_THIS_FILE, "data/user_text.py", *scoring.SCORE.code),
    variant="named set",
)
