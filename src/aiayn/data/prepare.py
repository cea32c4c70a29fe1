"""The stages that turn raw text into ids: clean, tokenize and encode. Each streams its input.

Only training pairs, and rows of a table that hold no pair, are ever dropped. Each stage checks how many lines it wrote,
and records that in counts.json.
"""

import json
from collections import Counter
from collections.abc import Callable, Iterator
from itertools import islice
from pathlib import Path

from aiayn import progress
from aiayn.config.catalog import side_names as side_names
from aiayn.config.settings import DataSettings, Tokenizer
from aiayn.data import bpe, moses, parallel, tokenizers
from aiayn.data.encoded import Pairs, Sentences, write_pairs
from aiayn.data.held_out import HeldOut
from aiayn.data.lines import UNREADABLE, Text, blocks, count_lines, read_pairs, write_lines
from aiayn.data.missing import why_missing
from aiayn.errors import InputError
from aiayn.files import write_json

SPLITS = ("train", "dev", "test")
Languages = tuple[str, str]
Counts = dict[str, Counter[str]]  # For each split, the pairs kept, and those dropped by reason.

# offsets.json records the byte offsets of one training pair in this many, so that a shard can seek to its start.
_STRIDE = 10_000


def side_files(folder: Path, split: str, languages: Languages) -> tuple[Path, Path]:
    source, target = side_names(languages)
    return folder / f"{split}.{source}", folder / f"{split}.{target}"


def kept(folder: Path, split: str) -> int:
    return int(json.loads((folder / "counts.json").read_bytes()).get(split, {}).get("kept", 0))


def _check_count(path: Path, found: int, expected: int) -> None:
    if found != expected:
        raise InputError(f"{path} has {found:,} lines, and should have {expected:,}. Delete {path.parent}, and rerun.")


def _record(folder: Path, counts: Counts) -> None:
    for split, count in counts.items():
        if not count["kept"]:
            dropped = ", ".join(f"{number} {reason}" for reason, number in count.items() if number) or "none"
            raise InputError(f"No {split} pairs are left in {folder}. Dropped: {dropped}.")
    write_json(folder / "counts.json", counts)


def clean(
    raw: dict[str, list[tuple[Text, Text]]],
    languages: Languages,
    folder: Path,
    drop_unreadable: bool = False,
    drop_held_out: bool = False,
    read: Callable[..., Iterator[parallel.Pair]] = parallel.two_files,
    lowercase_and_tokenize: bool = False,
    normalize_punctuation: bool = False,
) -> Counts:
    """Join each split's files into normalized text. If either side of a training pair is unusable, drop both."""
    scored = [*raw["dev"], *raw["test"]] if drop_held_out else []
    held_out = HeldOut(pair for texts in scored for pair in read(*texts))
    counts: Counts = {split: Counter(kept=0) for split in SPLITS}
    offsets = []
    for split in SPLITS:
        written, count = side_files(folder, split, languages), counts[split]
        strict = split != "train" or not drop_unreadable
        with written[0].open("wb") as source_file, written[1].open("wb") as target_file:
            for texts in raw[split]:
                pairs = progress.track(read(*texts, strict=strict), None, "pairs", texts[0].name)
                for number, (source, target) in enumerate(pairs, 1):
                    verdict = "kept"
                    if why_missing((source, target)):
                        verdict = "empty"
                    elif split != "train":
                        moses.check_length(source, f"{texts[0]}, line {number}")
                        moses.check_length(target, f"{texts[1]}, line {number}")
                    elif not source or not target:
                        verdict = "empty"
                    elif UNREADABLE in (source, target):
                        verdict = "unreadable"
                    elif max(len(source), len(target)) > moses.MAX_CHARACTERS:
                        verdict = "too_long"
                    elif drop_held_out and (source, target) in held_out:
                        verdict = "held_out"
                    elif count["kept"] % _STRIDE == 0:
                        offsets.append([source_file.tell(), target_file.tell()])
                    count[verdict] += 1
                    if verdict == "kept":
                        for file, line, language in zip(
                            (source_file, target_file), (source, target), languages, strict=True
                        ):
                            text = line
                            if normalize_punctuation and split == "train":
                                text = moses.normalize_punctuation(text, language)
                            if lowercase_and_tokenize:
                                text = moses.lowercase_and_tokenize(text, language)
                            file.write(text.encode() + b"\n")
        if split != "train" and count["empty"]:
            progress.say(
                f"{folder}: {count['empty']:,} {split} rows hold no pair in these languages, and are left out."
            )
        for path in written:
            _check_count(path, count_lines(path), count["kept"])
    write_json(folder / "offsets.json", offsets)
    _record(folder, counts)
    return counts


def tokenize(
    cleaned: Path,
    tokenizer: Tokenizer,
    languages: Languages,
    shares: dict[str, tuple[int, int]],
    folder: Path,
    processes: int,
) -> None:
    """Tokenize all or part of the cleaned text into `folder`.

    `shares` maps each split to (k, n), which selects the kth of n equal parts of that split, counted from 1.
    """
    counts = {}
    for split, (k, n) in shares.items():
        start, stop = (kept(cleaned, split) * part // n for part in (k - 1, k))
        entry, skip = divmod(start, _STRIDE)
        offsets = json.loads((cleaned / "offsets.json").read_bytes())[entry] if entry else (0, 0)
        for path, language, offset in zip(side_files(cleaned, split, languages), languages, offsets, strict=True):
            with path.open("rb") as file:
                file.seek(offset)
                lines = (line[:-1].decode() for line in islice(file, skip, skip + stop - start))
                tokens = tokenizers.tokenize_all(lines, tokenizer, language, processes)
                write_lines(folder / path.name, progress.track(tokens, stop - start, "lines", path.name))
            _check_count(folder / path.name, count_lines(folder / path.name), stop - start)
        counts[split] = {"kept": stop - start}
    write_json(folder / "counts.json", counts)


def read_tokens(folders: list[Path], split: str, languages: Languages) -> Iterator[tuple[str, str]]:
    """Yield a split's tokenized pairs from each of the folders that holds a part of it, in order."""
    for folder in folders:
        if expected := kept(folder, split):
            paths, found = side_files(folder, split, languages), 0
            for pair in read_pairs(*paths):
                found += 1
                yield pair
            _check_count(paths[0], found, expected)


def encode(
    tokens: list[Path],
    vocabulary: bpe.Vocabulary,
    languages: Languages,
    settings: DataSettings,
    folder: Path,
    threads: int,
) -> Counts:
    """Encode the tokens as ids, and filter the training pairs by length.

    A dev or test line that is too long raises an error here, so that it does not fail only after training.
    """
    counts: Counts = {split: Counter(kept=0) for split in SPLITS}

    def encoded(split: str) -> Iterator[Pairs]:
        total = sum(kept(part, split) for part in tokens)
        pairs = progress.track(read_tokens(tokens, split, languages), total, "pairs", split)
        for block in blocks(pairs, 20_000):
            sources, targets = [], []
            lines = [list(side) for side in zip(*block, strict=True)]
            sides = vocabulary.encode(lines[0], threads), vocabulary.encode_targets(lines[1], threads)
            for source, target in zip(*sides, strict=True):
                verdict = "kept"
                if split == "train":
                    verdict = _verdict(len(source), len(target), settings)
                else:
                    for path, ids in zip(side_files(tokens[0], split, languages), (source, target), strict=True):
                        bpe.check_length(ids, f"{path}, line {counts[split].total() + 1}")
                counts[split][verdict] += 1
                if verdict == "kept":
                    sources.append(source)
                    targets.append(target)
            yield Pairs(Sentences.of(sources), Sentences.of(targets))

    for split in SPLITS:
        write_pairs(folder, split, encoded(split))
        for path in folder.glob(f"{split}.*.lengths"):
            _check_count(path, path.stat().st_size // 2, counts[split]["kept"])
    _record(folder, counts)
    return counts


def _verdict(source_pieces: int, target_pieces: int, settings: DataSettings) -> str:
    shorter, longer = sorted((source_pieces, target_pieces))
    if shorter == 0:  # Moses deletes control characters, which may have been all there was.
        return "empty"
    if longer > settings.max_pieces:
        return "too_long"
    if settings.max_ratio and longer > settings.max_ratio * shorter:
        return "ratio"
    return "kept"
