"""Converts what releases up to 0.4 stored. No other module knows their layout.

Their stamps held a `recipe`: a hash of a step's own settings and of the recipes of its inputs. A stamp is converted if
its recipe is the one that today's config would have had then. Any other is left, and counts as stale.
"""

import contextlib
import os
import shutil
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

from aiayn import locks, progress
from aiayn.config.settings import PARSER_SEARCH
from aiayn.files import PACKAGED, copy_atomically, digest_of, read_json, sha256
from aiayn.pipeline import job_files, stamps
from aiayn.pipeline.layout import Layout, Output
from aiayn.pipeline.stamps import STAMP, Reason, Stamp, Stamps
from aiayn.pipeline.store import RECORD, SUMMARY, Entry, Identity, Record, Store, steps_of
from aiayn.training import checkpoints

_PROFILE = Path("profiles/default/config.yaml")
_RELEASED_PROFILES = ("2864d9d866c1b5dd", "e2ea056386749976")  # The starts of their checksums.


class _Old(NamedTuple):
    rule: str
    settings: dict[str, Any]
    inputs: dict[str, Output]


def _as_it_was(layout: Layout, output: Output) -> _Old | None:
    """An output's rule, settings and inputs in those releases. None for what is decoded or scored again anyway."""
    now, settings, name = output.deciding, output.settings, output.name
    at, beside, corpus = layout.outputs, output.folder.parent, settings.corpus

    def own(*keys: str) -> dict[str, Any]:
        """Settings were left out at their defaults, of which Moses was one. Sections were never left out."""
        values: dict[str, Any] = {"data": {}, "train": {}, "search": {}} | now | {"model": settings.model.changed()}
        values["tokenizer"] = settings.tokenizer if settings.task == "translate" else "moses"
        return {key: values[key] for key in keys if key in values and (key, values[key]) != ("tokenizer", "moses")}

    def tokens(of: list[Output] | None = None) -> dict[str, Output]:
        of = of or (
            [layout.gold_trees(corpus)] if settings.task == "parse" else layout.tokens(corpus, settings.tokenizer)
        )
        return {f"tokens-{number}": each for number, each in enumerate(of)}

    downloads = {split: list(files) for split, files in settings.downloads.items()}
    raw = {file: at[layout.root / "downloads" / file] for files in downloads.values() for file in files}
    raw |= {"raw": at[beside / "raw"]} if settings.reading.synthetic and beside / "raw" in at else {}
    encoding = own("data", "languages", "task", "tokenizer")
    match output.step:
        case "download":
            return _Old("download", {"sha256": settings.downloads["download"][name]}, {})
        case "generate":
            return _Old("generate", own("languages") | now["reading"]["synthetic"], {})
        case "clean":
            reading = {key: value for key, value in now["reading"].items() if key not in ("synthetic", "drop_held_out")}
            return _Old("clean", reading | own("languages", "sha256"), raw)
        case "tokenize":
            return _Old("tokenize", own("languages", "shares", "tokenizer"), {"clean": layout.clean(corpus)})
        case "read_trees":
            dropped = settings.reading.drop_held_out and _old_stamp(output.folder).get("settings", {}).get(
                "drop_held_out"
            )
            reading = ({"downloads": downloads} if downloads else {}) | ({"drop_held_out": True} if dropped else {})
            gold = {"gold": layout.gold_trees(corpus)} if "gold" in now else {}
            return _Old("read_trees", reading | own("task", "sha256"), raw | gold)
        case "copy_parent":
            return _Old("copy_parent", own("sha256"), {})
        case "learn_bpe":
            return _Old("learn_bpe", encoding, tokens())
        case "borrow_vocabulary":
            return _Old("learn_bpe", encoding, tokens() | {"parent": layout.lenders[name]})
        case "encode":
            return _Old("encode", encoding, tokens() | {"vocabulary": at[beside / "vocabulary"]})
        case "add_trees":
            return _Old("add_trees", encoding, tokens([layout.gold_trees(corpus), *layout.added_trees(corpus)]))
        case "agree_on_trees" if asked := settings.agreement:
            values = asked.model_dump(include={"sentences", "max_words"}) | own("task")
            values["search"] = PARSER_SEARCH.model_dump(include={"alpha", "max_extra_length"}) | {"beam": asked.beam}
            values |= {"share": settings.shares["train"], "languages": settings.uses["raw_text"].languages}
            inputs = {"model": at[beside.parent / "model"], "second": at[beside.parent / "second-seed/model"]}
            inputs |= {"gold": layout.gold_trees(corpus)} | tokens(layout.tokens(asked.corpus, "moses"))
            return _Old("agree_on_trees", values, inputs)
        case "train":
            data = {role: each for role, each in layout.data[name]._asdict().items() if each}
            return _Old("train", own("model", "train", "task"), data)
        case "average" | "share_model" | "join_models":
            run, folder = name.removesuffix("/last"), "last/model" if settings.last else "model"
            if run in layout.trainings:
                inputs = {"training": layout.trainings[run], "vocabulary": layout.data[run].vocabulary}
            else:
                others = enumerate(layout.runs[run].takes_model_from)
                inputs = {f"model-{n}": at[layout.results / "runs" / other / folder] for n, other in others}
            return _Old("average", own("model", "corpus", "languages", "tokenizer", "last"), inputs)
        case "time_layers" | "run_experiment":
            return _Old(output.step, now["studies"] if output.step == "time_layers" else own("studies"), {})
    return None


def _old_stamp(folder: Path) -> dict[str, Any]:
    with contextlib.suppress(OSError, ValueError, TypeError):
        stamp = read_json(folder / STAMP)
        return stamp if stamp.get("format") == 1 and "recipe" in stamp else {}
    return {}


def _revision_then(step: str, settings: dict[str, Any]) -> int:
    """0 where those releases could be wrong: in reading some kinds of users' files, and in choosing by dev BLEU."""
    if step == "train":
        return 0 if settings.get("train", {}).get("best_by") == "bleu" and "tokenizer" in settings else 1
    return 0 if step in ("clean", "read_trees") and "sha256" in settings else 1


def _identity(folder: Path, old: dict[str, Any]) -> Identity | None:
    """That of the training or the agreed trees in a folder. Release 0.1 recorded only its checkpoints' key."""
    if old["rule"] == "agree_on_trees":
        return Identity(key=digest_of([1, old["settings"], old["made_from"]])[:12])
    if (old["rule"] != "train" and "training" not in old["made_from"]) or old["settings"].get("last"):
        return None
    if old.get("trained"):
        return Identity.model_validate(old["trained"]["identity"])
    with contextlib.suppress(OSError, ValueError, KeyError):
        summary = read_json(folder / SUMMARY)
        return Identity(key=Path(summary["checkpoints"][-1]).parent.name.partition("-")[0], steps=steps_of(summary))
    return None


def _convert_stamps(layout: Layout) -> dict[str, Output]:
    """Returns today's trainings, by the recipes that their models had."""

    @cache
    def recipes(output: Output) -> dict[Output, str]:
        """The output's recipe, and that of each output behind it."""
        old = _as_it_was(layout, output)
        if not old:
            return {output: ""}
        behind = {other: recipe for each in old.inputs.values() for other, recipe in recipes(each).items()}
        inputs = {role: behind[each] for role, each in old.inputs.items()}
        return behind | {output: digest_of([old.rule, 1, old.settings, inputs])}

    converted: dict[Path, Stamp] = {}
    for output in list(layout.outputs.values()):
        old, folder = _old_stamp(output.folder), output.folder
        was = _as_it_was(layout, output) if old else None
        if not was or old["recipe"] != recipes(output)[output]:
            continue
        if output.step == "train" and not old.get("trained") and not (folder.with_name("model") / STAMP).exists():
            continue  # Release 0.1 had no store. `train` runs again, and only takes the checkpoints there.
        # Release 0.1 recorded the digests of an output's own inputs, and later ones those of all that is behind it.
        digests = {each: old.get("upstream", {}).get(recipe) for each, recipe in recipes(output).items()}
        digests |= {each: old["made_from"].get(role) for role, each in was.inputs.items()}
        sources = stamps.sources_of(
            folder, {each.folder: converted[each.folder] for each in digests if each.folder in converted}
        )
        sources |= {os.path.relpath(each.folder, folder): digest for each, digest in digests.items() if digest}
        identity, revisions = _identity(folder, old), dict[str, int]()
        for each in digests:  # What cannot be read again, since its files are gone, stays as it is.
            then = _revision_then(each.step, each.deciding) if each.settings.files or each.step == "train" else 1
            revisions[each.step] = min(then, revisions.get(each.step, 1))
        converted[folder] = Stamp(
            settings=output.deciding,
            revisions=revisions,
            files=old["files"],
            sources=sources,
            commit=old.get("commit"),
            stored=identity.model_dump() if identity else None,
        )
    trainings = {
        recipes(model)[model]: layout.trainings[model.name]
        for model in layout.of_step("average")
        if not model.settings.last
    }
    for folder, stamp in converted.items():
        stamp.save(folder)
    if converted:  # Snakemake would otherwise rerun each job whose rule has been rewritten.
        shutil.rmtree(".snakemake/metadata", ignore_errors=True)
    return trainings


def _record(identity: Identity | None, settings: dict[str, Any], old: dict[str, Any]) -> Record:
    return Record(identity=identity, settings=settings, files=old["files"], revision=_revision_then("train", settings))


def _move_kept(path: Path, store: Store, trainings: dict[str, Output]) -> None:
    """Models lay under kept/RUN/, and agreed trees under kept/RUN/TREEBANK-K/."""
    folder, old = path.parent, read_json(path)
    run = folder.parent.relative_to(store.root).as_posix()
    if path.name == STAMP:
        record = Record(identity=_identity(folder, old), settings={}, used={run: path.stat().st_mtime})
        if not stamps.required(folder).damaged_files(folder):
            store.add(record, (folder / name for name in old["files"]))
        shutil.rmtree(folder)
        return
    if old["format"] == 1:
        identity = old["identity"] or _identity(folder, {"rule": "train", "settings": {}})
        known = [trainings[recipe].deciding for recipe in old["recipes"] if recipe in trainings]
        record = _record(identity if (folder / SUMMARY).exists() else None, known[0] if known else old["settings"], old)
        record.used = {run: 0 if old["retired"] else old["used"]}
        Entry(folder, record).save()
    folder.rename(store.new_folder(Record.model_validate(read_json(path)), folder))


def _last_checkpoint(model: Path) -> Path | None:
    with contextlib.suppress(OSError, ValueError, KeyError):
        path = model.parent / read_json(model / SUMMARY)["checkpoints"][-1]
        return path if path.is_file() else None
    return None


def _move_checkpoints(folder: Path, store: Store, key: str) -> None:
    store.checkpoints.mkdir(parents=True, exist_ok=True)
    place = checkpoints.new_folder(store.checkpoints, key)
    shutil.rmtree(place, ignore_errors=True)  # It can only be that of a training which never saved a state.
    shutil.move(folder, place)


def _renew_keys(layout: Layout, store: Store) -> None:
    """Earlier keys covered the test set, or settings that an architecture ignores. A change there would lose them."""
    current = Stamps(layout.outputs)
    for name, training in layout.trainings.items():
        inputs = [output for output in layout.data[name] if output]
        if not all(current.reason(output) in (None, Reason.CODE) for output in inputs):
            continue
        identity = Identity.of(training.settings, *(output.folder for output in inputs))
        for key in identity.keys[1:]:
            for folder in checkpoints.folders_of(store.checkpoints, [key]):
                _move_checkpoints(folder, store, identity.key)
            for entry in store.entries(f"{key}-*"):
                assert entry.record.identity
                entry.record.identity.key = identity.key
                entry.record.identity.dev = entry.record.identity.dev or identity.dev
                entry.save()
                entry.folder.rename(store.new_folder(entry.record, entry.folder))


def notes(layout: Layout) -> list[str]:
    """In release 0.1 every corpus had Moses tokens. A project from then that names no tokenizer would train again."""
    suite, runs = layout.suite, []
    for name, run in layout.runs.items():
        if run.task == "parse" or run.tokenizer or suite.data[run.corpus].tokenizer:
            continue
        old = _old_stamp(layout.evaluations[name].model.folder) or _old_stamp(layout.root / f"data/{run.corpus}/tokens")
        is_named = "tokenizer" in suite.corpora[run.corpus].model_fields_set
        stamp = stamps.read(layout.evaluations[name].model.folder)
        had_moses = "tokenizer" not in old["settings"] if old else stamp and stamp.settings.get("tokenizer") == "moses"
        if had_moses and not is_named:
            runs.append(name)
    note = (
        f"Note: {', '.join(runs)} had Moses tokens, and the default tokenizer is lossless, so training starts over.\n"
        f"To keep what is trained, add `tokenizer: moses` under suites.{suite.name}.data in config.yaml."
    )
    return [note] if runs else []


def convert(layout: Layout) -> None:
    if _PROFILE.exists() and sha256(_PROFILE)[:16] in _RELEASED_PROFILES:
        copy_atomically(PACKAGED / _PROFILE, _PROFILE)
        progress.say(f"{_PROFILE} was an earlier release's, unedited, and is now this release's.")
    runs, store = layout.root / "runs", Store(layout.root / "kept")

    def kept() -> list[Path]:
        return [path for name in (RECORD, STAMP) for path in store.root.glob(f"[!.]*/**/[!.]*/{name}")]

    def saved() -> list[Path]:
        return [*runs.glob("*/checkpoints/"), *runs.glob("*/second-seed/checkpoints/")]

    results = [*runs.glob("*/model"), *runs.glob("*/second-seed/model"), *runs.glob("*/*/agreed")]
    if not (kept() or saved() or any(map(_old_stamp, {*layout.outputs, *results}))):
        return
    layout = Layout(layout.suite.model_copy(update={"rehearse": False}), layout.root)
    with locks.wait_for_lock(job_files.lock_path(store.root), store.root):
        old_results = {folder: old for folder in results if (old := _old_stamp(folder))}
        trainings = _convert_stamps(layout)
        for path in kept():
            with contextlib.suppress(OSError, ValueError, KeyError):  # A damaged entry stays where it is.
                _move_kept(path, store, trainings)
                os.removedirs(path.parents[1])
        for folder, old in old_results.items():
            if identity := _identity(folder, old):
                settings = trainings[old["recipe"]].deciding if old["recipe"] in trainings else {}
                found = Entry(folder, _record(identity, settings, old))
                store.adopt(folder.parent.relative_to(runs).as_posix(), found, _last_checkpoint(folder))
        for root in (root for root in saved() if not locks.is_held(root / ".lock")):
            for state in root.glob(f"*/{checkpoints.STATE}"):
                _move_checkpoints(state.parent, store, state.parent.name.partition("-")[0])
            remove = os.unlink if root.is_symlink() else shutil.rmtree
            remove(root)
        _renew_keys(layout, store)
