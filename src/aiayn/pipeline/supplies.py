"""Finding the text and trees that users supply. They come from outside, so their content decides what is stale."""

import hashlib
import os
from pathlib import Path, PurePosixPath

from aiayn.catalog import Corpus, Supplied, Treebank
from aiayn.config import Suite
from aiayn.errors import InputError
from aiayn.files import sha256
from aiayn.pipeline import stamps
from aiayn.pipeline.graph import RULES


def with_supplies(suite: Suite) -> Suite:
    """The suite, with what there is of its local text and trees. Those that were read before may have gone since."""
    used = [name for name in suite.data if name not in suite.corpora]
    supplied, notes = {}, list(suite.notes)
    parsed = [agreement.corpus for name in used if (agreement := suite.treebanks[name].agreement)]
    for name, corpus in suite.corpora.items():
        if not corpus.folder or name not in (*suite.data, *parsed):
            continue
        if not (folder := Path(corpus.folder).expanduser()).exists() and (before := _before(suite, "clean", name)):
            supplied[name] = before
            notes.append(f"{corpus.folder} is gone, so the text of {name} is that read before.")
        else:
            supplied[name] = _find_text(name, corpus, folder)
    for name in dict.fromkeys([*used, *filter(None, (suite.treebanks[name].adds_to for name in used))]):
        bank = suite.treebanks[name]
        if not bank.is_local:
            continue
        if bank.folder and (paths := _files_in(Path(bank.folder).expanduser())):
            supplied[name] = _find_trees(name, bank, paths)
        elif before := _before(suite, "read_trees", name):
            supplied[name] = before
            if bank.folder:
                notes.append(f"{bank.folder} is gone or empty, so the trees of {name} are those read before.")
        elif bank.folder:
            raise InputError(f"treebanks.{name}.folder: {bank.folder} is not a folder, or is empty.")
    return suite.model_copy(update={"supplied": supplied, "notes": notes})


def _before(suite: Suite, rule: str, name: str) -> Supplied | None:
    stamp = stamps.read(Path("results", suite.name, RULES[rule][0].format(name=name)))
    return Supplied(files={}, sha256=digests) if (digests := stamp.get("settings", {}).get("sha256")) else None


def _supplied(checksums: dict[str, dict[Path, str]]) -> Supplied:
    return Supplied(
        files={split: list(map(str, files)) for split, files in checksums.items()},
        sha256={split: hashlib.sha256("".join(of.values()).encode()).hexdigest() for split, of in checksums.items()},
        bytes=sum(path.stat().st_size for path in checksums["train"]),
    )


def _find_text(name: str, corpus: Corpus, folder: Path) -> Supplied:
    checksums = {}
    for split in ("train", "dev", "test"):
        paths = [folder / file for part in getattr(corpus, split) for file in part.files]
        if missing := [path for path in paths if not path.is_file()]:
            raise InputError(f"corpora.{name}.{split}: there is no file {missing[0]}.")
        checksums[split] = {path: sha256(path) for path in paths}
    return _supplied(checksums)


def _files_in(folder: Path) -> dict[Path, PurePosixPath]:
    """Each file that is not hidden, and its path within the folder in lower case."""
    paths = {}
    for parent, folders, files in os.walk(folder, followlinks=True):
        folders[:] = [entry for entry in folders if not entry.startswith(".")]
        for path in (Path(parent, entry) for entry in files if not entry.startswith(".")):
            paths[path] = PurePosixPath(path.relative_to(folder).as_posix().lower())
    return paths


def _find_trees(name: str, bank: Treebank, paths: dict[Path, PurePosixPath]) -> Supplied:
    """A pattern matches the end of a path, so the files may lie at any depth."""
    splits = {"train": bank.train or ["*"]} | ({} if bank.adds_to else {"dev": bank.dev, "test": bank.test})
    checksums = {}
    seen: dict[tuple[str, str], str] = {}  # By name and content. The WSJ repeats some articles under other names.
    for split, patterns in splits.items():
        matching = [path for path, lower in paths.items() if any(lower.match(p.lower()) for p in patterns)]
        if not matching:
            wanted = f" It should hold {bank.supply}." if bank.supply else ""
            problem = f"no file in {bank.folder} matches {' or '.join(patterns)}"
            raise InputError(f"treebanks.{name}.{split}: {problem}.{wanted}")
        contents = {path: sha256(path) for path in sorted(matching, key=paths.__getitem__)}
        for path, content in contents.items():
            if (key := (path.name.lower(), content)) in seen:
                raise InputError(f"treebanks.{name}: {path} ({split}) is the same as {seen[key]}.")
            seen[key] = f"{path} ({split})"
        checksums[split] = contents
    return _supplied(checksums)
