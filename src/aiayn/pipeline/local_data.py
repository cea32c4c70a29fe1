"""Finds the user's own text, trees and models. Their checksums are among the settings of all that is made from them."""

import os
from pathlib import Path, PurePosixPath

from aiayn.config.catalog import LocalFiles, Treebank
from aiayn.config.suite import Suite
from aiayn.errors import InputError
from aiayn.files import joined_sha256
from aiayn.pipeline import stamps
from aiayn.pipeline.caches import checksum
from aiayn.pipeline.store import MODEL_FILES


def with_local_files(suite: Suite) -> Suite:
    """The suite, with its local text and tree files filled in.

    If files have been removed since they were read, the checksums recorded at that time are used.
    """
    trained_on = [name for name in suite.data if name not in suite.corpora]
    banks = {each: suite.treebanks[each] for name in trained_on for each in suite.treebanks_behind(name)}
    parsed = [bank.agreement.corpus for bank in banks.values() if bank.agreement]
    found, notes = {}, list(suite.notes)

    for name, corpus in suite.corpora.items():
        if not corpus.folder or name not in (*suite.data, *parsed):
            continue
        folder, before = Path(corpus.folder).expanduser(), _read_before(suite, f"data/{name}/clean")
        if before and not folder.exists():
            found[name] = before
            notes.append(f"{corpus.folder} is gone, so {name} uses the text that was read from it before.")
        else:
            parts = corpus.parts.items()
            text = {split: [folder / file for part in each for file in part.files] for split, each in parts}
            found[name] = _local_files(text, before)

    for name in suite.corpora.keys() & suite.data.keys():
        found |= _find_test_sets(suite, name)
    for parent in {run.parent_folder for run in suite.runs.values() if run.parent_folder}:
        files = [Path(parent).expanduser() / name for name in MODEL_FILES]
        if missing := [path for path in files if not path.is_file()]:
            raise InputError(f"train.init_from: there is no file {missing[0]}.")
        local = found[f"parent {parent}"] = _local_files({"parent": files})
        if Path(parent).is_relative_to(Path("results", suite.name, "data")):  # It is the copy of a parent that is gone.
            found[f"parent {parent}"] = LocalFiles(files={}, sha256=local.sha256)

    for name, bank in banks.items():
        if not bank.is_local:
            continue
        paths = _files_in(Path(bank.folder).expanduser()) if bank.folder else {}
        before = _read_before(suite, f"data/{name}/trees")
        if paths:
            found[name] = _find_trees(name, bank, paths)
        elif before:
            found[name] = before
            if bank.folder:
                notes.append(f"{bank.folder} is gone or empty, so {name} uses the trees that were read from it before.")
        elif bank.folder:
            raise InputError(f"treebanks.{name}.folder: {bank.folder} is not a folder, or is empty.")
    return suite.model_copy(update={"local_files": found, "notes": notes})


def _read_before(suite: Suite, folder: str, role: str | None = None) -> LocalFiles | None:
    """The checksums of the files that this folder was made from. `role` names those that are not its corpus's."""
    stamp = stamps.read(Path("results", suite.name, folder))
    settings = stamp.settings.get(role or "", stamp.settings) if stamp else {}
    return LocalFiles(files={}, sha256=settings["sha256"]) if "sha256" in settings else None


def _local_files(files: dict[str, list[Path]], before: LocalFiles | None = None) -> LocalFiles:
    """A file may be missing because a user's rule has yet to make it. It is then taken to be as it was `before`."""
    files = {split: list(dict.fromkeys(paths)) for split, paths in files.items()}  # One archive may be listed twice.
    present = {split: paths for split, paths in files.items() if all(map(Path.is_file, paths))}
    sha256 = {split: joined_sha256(paths, checksum) for split, paths in present.items()}
    return LocalFiles(
        files={split: list(map(str, paths)) for split, paths in files.items()},
        sha256=(before.sha256 if before else {}) | sha256,
        bytes=sum(path.stat().st_size for path in present.get("train", [])),
    )


def _find_test_sets(suite: Suite, name: str) -> dict[str, LocalFiles]:
    """The files of the corpus's named test sets and outside systems, by the names of the outputs that read them."""
    corpus, found = suite.corpora[name], {}
    is_gone = corpus.folder and not Path(corpus.folder).expanduser().exists()

    def find(folder: str, role: str, files: list[str]) -> LocalFiles:
        before = _read_before(suite, folder, role)
        paths = [path for file in files if (path := suite.path_of(name, file))]
        return before if before and is_gone else _local_files({role: paths}, before)

    for test, entry in corpus.tests.items():
        found[f"{name}/tests/{test}"] = find(f"data/{name}/tests/{test}/text", "set", entry.files)
    for system, files in corpus.systems.items():
        for test, file in files.items():
            if not suite.path_of(name, file):
                raise InputError(
                    f"corpora.{name}.systems.{system}.{test}: give a file of your own, and not a download."
                )
            found[f"{system}/{name}/{test}"] = find(f"runs/{system}/{name}/{test}/scores", "system", [file])
    return found


def _files_in(folder: Path) -> dict[Path, PurePosixPath]:
    """Each file that is not hidden, and its path within the folder in lower case."""
    paths = {}
    for parent, folders, files in os.walk(folder, followlinks=True):
        folders[:] = [entry for entry in folders if not entry.startswith(".")]
        for path in (Path(parent, entry) for entry in files if not entry.startswith(".")):
            paths[path] = PurePosixPath(path.relative_to(folder).as_posix().lower())
    return paths


def _find_trees(name: str, bank: Treebank, paths: dict[Path, PurePosixPath]) -> LocalFiles:
    """Find each split's files. A pattern matches the end of a path, so the files may be at any depth."""
    splits = {"train": bank.train or ["*"]} | ({} if bank.adds_to else {"dev": bank.dev, "test": bank.test})
    files = {}
    # Files are compared by both name and content, because the WSJ repeats some articles under other names.
    seen: dict[tuple[str, str], str] = {}
    for split, patterns in splits.items():
        matching = [path for path, lower in paths.items() if any(lower.match(p.lower()) for p in patterns)]
        if not matching:
            wanted = f" It should hold {bank.supply}." if bank.supply else ""
            problem = f"no file in {bank.folder} matches {' or '.join(patterns)}"
            raise InputError(f"treebanks.{name}.{split}: {problem}.{wanted}")
        files[split] = sorted(matching, key=paths.__getitem__)
        for path in files[split]:
            key = path.name.lower(), checksum(path)
            if key in seen:
                raise InputError(f"treebanks.{name}: {path} ({split}) is the same as {seen[key]}.")
            seen[key] = f"{path} ({split})"
    return _local_files(files)
