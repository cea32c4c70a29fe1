"""Creates a project's folder: a config, a Snakefile, profiles and a dvc.yaml, and any text in three splits."""

import re
import shlex
import shutil
import tempfile
from pathlib import Path
from typing import Any

import jinja2

from aiayn.config.catalog import side_names
from aiayn.config.load import load_suite
from aiayn.config.settings import Tokenizer
from aiayn.data.prepare import SPLITS, side_files
from aiayn.errors import InputError
from aiayn.files import PACKAGED
from aiayn.project import checks, presets, splits
from aiayn.project.user_files import UserFiles
from aiayn.report.text import duration

_TEMPLATES = PACKAGED / "workflow/project"
_PROFILES = [path.relative_to(PACKAGED) for path in sorted(PACKAGED.glob("profiles/*/*"))]
_MADE = [Path("config.yaml"), Path("Snakefile"), Path("dvc.yaml"), *_PROFILES]
_IGNORED = {
    ".gitignore": ["/results/", ".snakemake/", "/dvc_plots/", "!/records/**"],
    ".dvcignore": ["/results/*/runs/**/tensorboard/", ".*.partial", ".snakemake_timestamp"],
}


def _render(folder: Path, names: list[str], **values: Any) -> None:
    for name in names:
        template = jinja2.Template((_TEMPLATES / f"{name}.j2").read_text("utf-8"), trim_blocks=True)
        (folder / name).write_text(template.render(values) + "\n", "utf-8")


def _write_workflow(folder: Path, **values: Any) -> None:
    _render(folder, ["Snakefile", "dvc.yaml"], **values)
    for path in _PROFILES:
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(PACKAGED / path, folder / path)


def _check_free(folder: Path, made: list[Path]) -> None:
    if folder.is_file():
        raise InputError(
            f"{folder} is a file. Name the project's folder first, as in: aiayn init my-project {folder} ..."
        )
    for path in map(folder.joinpath, made):
        if path.exists():
            raise InputError(f"{path} exists already, and the project has a file of that name. Name another folder.")


def _add_ignore_patterns(folder: Path) -> None:
    for name, patterns in _IGNORED.items():
        with (folder / name).open("ab") as file:
            file.write(b"\n" * bool(file.tell()) + "".join(f"{pattern}\n" for pattern in patterns).encode())


def create_for_suite(folder: Path, name: str) -> None:
    """Write a project for a built-in suite. Its config is the one that aiayn comes with, and names that suite."""
    suite = load_suite(name, as_shipped=True)
    _check_free(folder, _MADE)
    folder.mkdir(parents=True, exist_ok=True)
    config = (PACKAGED / "config.yaml").read_text("utf-8")
    config = re.sub(r"\A# yaml-language-server.*\s+", "", config)  # It names a file that only a checkout has.
    (folder / "config.yaml").write_text(re.sub(r"(?m)^suite: .*", f"suite: {name}", config), "utf-8")
    run_name, run = next(iter(suite.runs.items()))
    language = suite.languages(run.corpus)[1]
    _write_workflow(folder, translations=f"results/{name}/runs/{run_name}/translations/test.{language}")
    _add_ignore_patterns(folder)
    print(f"The settings are in {folder / 'config.yaml'}. To see the plan:")
    print(f"  cd {shlex.quote(str(folder))} && aiayn reproduce -n")


def create_project(
    folder: Path, files: UserFiles, preset: str | None, tokenizer: Tokenizer | None, force: bool
) -> None:
    """Check the user's text, and write a new project into `folder`.

    No existing file is overwritten, even with `force`, which only turns the checks' refusals into warnings.
    """
    _check_free(folder, _MADE)
    languages = files.languages()
    if tokenizer == "moses":
        checks.check_moses_knows(languages)
    made = [*_MADE, *(path for split in SPLITS for path in side_files(Path("data"), split, languages))]
    _check_free(folder, made)
    texts = {split: files.open(split) for split in files.paths}
    given = {split: splits.read_given(text, force) for split, text in texts.items() if split != "train"}
    if len(given) == 2:
        checks.check_overlap(given["dev"], given["test"], force)

    folder.mkdir(parents=True, exist_ok=True)
    # The project is built in a temporary folder, so that a failure leaves no partial project.
    with tempfile.TemporaryDirectory(dir=folder, prefix=".init-") as name:
        scratch = Path(name)
        (scratch / "data").mkdir()
        corpus = splits.read_corpus(texts["train"], scratch / "pairs.tsv", force)
        tokenizer = checks.choose_tokenizer(corpus.sample, tokenizer, force)
        written = splits.write_splits(corpus, given, languages, scratch / "data")
        preset, values = presets.choose(preset, written.sizes["train"], written.characters)
        values["data"] = {"tokenizer": tokenizer} | values["data"]
        sides = side_names(languages)
        source, target = languages
        _render(scratch, ["config.yaml"], source=source, target=target, sides=sides, name=preset, preset=values)
        _write_workflow(scratch, sides=sides, translations=f"results/own/runs/base/translations/test.{sides[1]}")
        for path in reversed(made):
            (folder / path).parent.mkdir(parents=True, exist_ok=True)
            (scratch / path).replace(folder / path)
    _add_ignore_patterns(folder)

    print(f"Training set: {written.sizes['train']:,} pairs; left out: {written.left_out}")
    for split in ("dev", "test"):
        print(
            f"{split.capitalize()} set: {written.sizes[split]:,} pairs, {'as given' if split in given else 'held out'}"
        )
    seconds, device = presets.training_time(preset, values, folder)
    print(f"Preset: {preset}, which is projected to train for {duration(seconds)} on one {device}")
    print(f"Tokenizer: {tokenizer}\n\nThe first pair, to check the direction:")
    for language, sentence in zip(languages, corpus.first, strict=True):
        print(f"  {language}: {sentence[:100]}")
    print(
        f"\nThe settings are in {folder / 'config.yaml'}. To train:\n  cd {shlex.quote(str(folder))} && aiayn reproduce"
    )
