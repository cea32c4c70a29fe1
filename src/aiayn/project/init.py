"""`aiayn init`: a folder with the user's text in three splits, a config, a Snakefile and a dvc.yaml."""

import shlex
import tempfile
from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import jinja2
import yaml

from aiayn.data import held_out, moses
from aiayn.data.parallel import Pair
from aiayn.data.prepare import SPLITS, Languages, side_files
from aiayn.errors import InputError
from aiayn.files import PACKAGED
from aiayn.project.user_files import GivenText, languages_of, open_text

_TEMPLATES = PACKAGED / "workflow/project"
_RENDERED = ("config.yaml", "Snakefile")
_COPIED = {
    "dvc.yaml": _TEMPLATES / "stages.yaml",  # Under its own name, DVC would take it for a pipeline of the checkout.
    "profiles/default/config.yaml": PACKAGED / "profiles/default/config.yaml",
    "profiles/slurm/config.yaml": PACKAGED / "profiles/slurm/config.yaml",
}
_IGNORED = {
    ".gitignore": ["/results/", ".snakemake/", "/dvc_plots/"],
    ".dvcignore": ["/results/*/runs/**/checkpoints/", ".*.partial", ".snakemake_timestamp"],
}
_FEWEST = 20  # Pairs, for holding any out.
_REPEATS = "sharing a sentence with dev or test"


def _given(text: GivenText) -> list[Pair]:
    """A dev or test set, which loses no sentence."""
    pairs = []
    for number, pair in text.numbered():
        for path, sentence in zip((text.paths[0], text.paths[-1]), pair, strict=True):
            moses.check_length(sentence, f"{path}, line {number}")
        pairs.append(pair)
    if not any(map(all, pairs)):
        raise InputError(f"There is no sentence pair in {text}.")
    return pairs


def _hold_out(train: GivenText, splits: list[str], taken: held_out.HeldOut) -> dict[str, list[Pair]]:
    """A fortieth of the corpus for each, within limits."""
    if not splits:
        return {}
    count = sum(map(all, train))
    size = min(2000, max(count // 40, min(100, count // 10)))
    chosen = held_out.choose(train, size * len(splits), taken) if count >= _FEWEST else []
    if count == 1:
        raise InputError(f"There is just one line of text in {train}. Lines must end in LF or CRLF, not in CR alone.")
    if len(chosen) < 2 * len(splits):
        raise InputError(
            f"There are {count:,} pairs in {train}. To hold out {' and '.join(splits)} sets takes {_FEWEST} or more, "
            "that differ from one another and from any given set. Each must be a sentence and its translation."
        )
    return {split: chosen[k :: len(splits)] for k, split in enumerate(splits)}


def _training_pairs(
    train: GivenText, taken: held_out.HeldOut, counts: Counter[str], characters: set[str]
) -> Iterator[Pair]:
    for pair in train:
        verdict = "with a blank side" if not all(pair) else _REPEATS if pair in taken else "kept"
        counts[verdict] += 1
        if verdict == "kept":
            characters.update(*pair)
            yield pair


def _write(folder: Path, split: str, languages: Languages, pairs: Iterable[Pair]) -> None:
    paths = side_files(folder, split, languages)
    with paths[0].open("wb") as sources, paths[1].open("wb") as targets:
        for source, target in pairs:
            sources.write(source.encode() + b"\n")
            targets.write(target.encode() + b"\n")


def _preset(name: str | None, pairs: int, characters: int) -> tuple[str, dict[str, Any]]:
    presets = yaml.safe_load((_TEMPLATES / "presets.yaml").read_bytes())
    name = name or [name for name, preset in presets.items() if preset["pairs"] <= pairs][-1]
    data = presets[name]["data"]
    # Every character and every byte is a piece. A script of thousands would leave no room for merges.
    data["vocab_size"] = max(data["vocab_size"], round(characters + 1300, -2))
    return name, presets[name]


def create_project(
    folder: Path, files: dict[str, list[Path]], source: str | None, target: str | None, preset: str | None
) -> None:
    """`files` has one or two for "train", and perhaps for "dev" and "test". Nothing of the user's is overwritten."""
    if folder.is_file():
        raise InputError(
            f"{folder} is a file. Name the project's folder first, as in: aiayn init my-project {folder} ..."
        )
    languages = languages_of(files["train"], source, target)
    made = [*map(Path, _RENDERED), *map(Path, _COPIED)]
    made += [path for split in SPLITS for path in side_files(Path("data"), split, languages)]
    for path in map(folder.joinpath, made):
        if path.exists():
            raise InputError(f"{path} exists already, and the project has a file of that name. Name another folder.")
    texts = {split: open_text(paths, languages) for split, paths in files.items()}
    train = texts.pop("train")
    sets = {split: _given(text) for split, text in texts.items()}
    if len(sets) == 2 and sets["dev"] == sets["test"]:
        raise InputError("The dev and test sets are the same. Give one of them, and the other is held out.")
    taken = held_out.HeldOut(pair for pairs in sets.values() for pair in pairs)
    sets |= _hold_out(train, [split for split in ("dev", "test") if split not in sets], taken)

    counts, characters = Counter(kept=0), set[str]()
    folder.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=folder, prefix=".init-") as name:  # A failure leaves no half of a project.
        scratch = Path(name)
        (scratch / "data").mkdir()
        _write(scratch / "data", "train", languages, _training_pairs(train, taken, counts, characters))
        kept = counts.pop("kept")
        counts[_REPEATS] -= sum(len(pairs) for split, pairs in sets.items() if split not in texts)
        dropped = ", ".join(f"{number:,} {reason}" for reason, number in counts.items() if number) or "none"
        if not kept:
            raise InputError(f"No training pairs are left of {train}. Left out: {dropped}.")
        for split, pairs in sets.items():
            _write(scratch / "data", split, languages, pairs)
        preset, values = _preset(preset, kept, len(characters))
        for rendered in _RENDERED:
            template = jinja2.Template((_TEMPLATES / f"{rendered}.j2").read_text("utf-8"), trim_blocks=True)
            text = template.render(source=languages[0], target=languages[1], name=preset, preset=values)
            (scratch / rendered).write_text(text + "\n", "utf-8")
        for copy, original in _COPIED.items():
            (scratch / copy).parent.mkdir(parents=True, exist_ok=True)
            (scratch / copy).write_bytes(original.read_bytes())
        for path in reversed(made):
            (folder / path).parent.mkdir(parents=True, exist_ok=True)
            (scratch / path).replace(folder / path)
    for name, patterns in _IGNORED.items():
        with (folder / name).open("ab") as file:
            file.write(b"\n" * bool(file.tell()) + "".join(f"{pattern}\n" for pattern in patterns).encode())

    print(f"Training set: {kept:,} pairs; left out: {dropped}")
    for split in ("dev", "test"):
        print(f"{split.capitalize()} set: {len(sets[split]):,} pairs, {'as given' if split in texts else 'held out'}")
    print(f"Preset: {preset}\n\nThe first pair, to check the direction:")
    for language, sentence in zip(languages, next(filter(all, train)), strict=True):
        print(f"  {language}: {sentence[:100]}")
    print(
        f"\nThe settings are in {folder / 'config.yaml'}. To train:\n  cd {shlex.quote(str(folder))} && aiayn reproduce"
    )
