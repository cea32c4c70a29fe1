"""Converts what releases up to 0.4 stored. No other module knows their layout.

Their stamps held a `recipe`: a hash of a step's own settings and of the recipes of its inputs. A stamp is converted if
its recipe is the one that today's config would have had then. Any other is left, and counts as stale.
"""

import contextlib
import hashlib
import shutil
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

from aiayn import locks, progress
from aiayn.config.settings import PARSER_SEARCH
from aiayn.files import PACKAGED, copy_atomically, digest_of, read_json
from aiayn.pipeline import job_files, stamps
from aiayn.pipeline.layout import Layout, Output
from aiayn.pipeline.stamps import STAMP, Stamp
from aiayn.pipeline.store import LOG, RECORD, SUMMARY, Entry, Identity, Record, Store, steps_of
from aiayn.training import checkpoints

_PROFILE, _RELEASED_PROFILE = Path("profiles/default/config.yaml"), "@@PROFILE@@"


class _Old(NamedTuple):
    rule: str
    settings: dict[str, Any]
    inputs: dict[str, Output]


def _as_it_was(layout: Layout, output: Output) -> _Old | None:
    """An output's rule, settings and inputs in those releases. None for what is quickly made again."""
    now, settings, at, name = output.deciding, output.settings, layout.outputs, output.name
    corpus, run, reading = settings.corpus, output.folder.parent, now.get("reading", {})

    def taken(*keys: str) -> dict[str, Any]:
        found = {key: now[key] for key in keys if key in now}
        if "tokenizer" in keys and settings.task == "translate":  # A missing entry meant Moses.
            found = {key: found[key] for key in found.keys() - {"tokenizer"}}
            found |= {} if settings.tokenizer == "moses" else {"tokenizer": settings.tokenizer}
        return found

    def numbered(outputs: list[Output]) -> dict[str, Output]:
        return {f"tokens-{number}": each for number, each in enumerate(outputs)}

    downloads = {file: at[layout.root / "downloads" / file] for files in settings.downloads.values() for file in files}
    raw = {"raw": at[layout.root / "data" / corpus / "raw"]} if settings.reading.synthetic else downloads
    tokens = [] if not corpus else [layout.gold_trees(corpus)] if settings.task == "parse" else None
    tokens = layout.tokens(corpus, settings.tokenizer) if tokens is None and output.step not in ("generate", "clean") else tokens or []
    text, data = taken("languages", "task", "tokenizer"), {"data": settings.data.changed()}
    search = {"search": settings.search.changed()}
    match output.step:
        case "download":
            return _Old("download", {"sha256": settings.downloads["download"][name]}, {})
        case "generate":
            return _Old("generate", taken("languages") | reading["synthetic"], {})
        case "clean":
            own = {key: reading[key] for key in reading.keys() - {"synthetic", "drop_held_out"}}
            return _Old("clean", own | taken("languages", "sha256"), raw)
        case "tokenize":
            return _Old("tokenize", text | taken("shares"), {"clean": layout.clean(corpus)})
        case "read_trees":
            listed = {"downloads": {split: list(files) for split, files in settings.downloads.items()}} if downloads else {}
            gold = {"gold": tokens[0]} if "gold" in now else {}
            was_dropping = {"drop_held_out": True} if _old_stamp(output.folder).get("settings", {}).get("drop_held_out") else {}
            dropping = was_dropping if settings.reading.drop_held_out else {}
            return _Old("read_trees", taken("task", "sha256") | listed | dropping, raw | gold)
        case "copy_parent":
            return _Old("copy_parent", taken("sha256"), {})
        case "learn_bpe":
            return _Old("learn_bpe", text | data, numbered(tokens))
        case "borrow_vocabulary":
            return _Old("learn_bpe", text | data, numbered(tokens) | {"parent": layout.lenders[name]})
        case "encode":
            return _Old("encode", text | data, numbered(tokens) | {"vocabulary": at[run / "vocabulary"]})
        case "add_trees":
            return _Old("add_trees", text | data, numbered([*tokens, *layout.added_trees(corpus)]))
        case "agree_on_trees" if settings.agreement:
            asked, parser = settings.agreement, layout.results / "runs" / settings.agreement.run
            own = asked.model_dump(include={"sentences", "max_words"}) | {"share": settings.shares["train"]}
            own["search"] = PARSER_SEARCH.model_dump(include={"alpha", "max_extra_length"}) | {"beam": asked.beam}
            own |= {"task": "parse", "languages": settings.uses["raw_text"].languages}
            models = {"gold": tokens[0], "model": at[parser / "model"], "second": at[parser / "second-seed/model"]}
            return _Old("agree_on_trees", own, models | numbered(layout.tokens(asked.corpus, "moses")))
        case "train":
            own = {"model": settings.model.changed(), "train": settings.train.changed()} | taken("task")
            return _Old("train", own, {role: each for role, each in layout.data[name]._asdict().items() if each})
        case "average" | "share_model" | "join_models":
            own = {"model": settings.model.changed()} | taken("corpus", "languages", "tokenizer", "last")
            owner, folder = name.removesuffix("/last"), "last/model" if settings.last else "model"
            if output.step == "average":
                return _Old("average", own, {"training": layout.trainings[owner], "vocabulary": layout.data[owner].vocabulary})
            others = enumerate(layout.runs[owner].takes_model_from)
            return _Old("average", own, {f"model-{n}": at[layout.results / "runs" / other / folder] for n, other in others})
        case "search_grid":
            own = search | taken("languages") | {"tokenizer": settings.tokenizer}
            return _Old("decode", own, {"model": at[run.parent / "model"], "tokens": tokens[0]})
        case "decode":
            grid = {"grid": at[run / "grid/decoded"]} if settings.search.grid else {}
            return _Old("decode", search | taken("languages"), {"model": at[run / "model"], "tokens": tokens[0]} | grid)
        case "detokenize":
            return _Old("detokenize", text, {"decoded": at[run / "decoded"]})
        case "score":
            return _Old("score", text, {"translations": at[run / "translations"], "clean": layout.clean(corpus)})
        case "decode_trees":
            return _Old("decode", search | taken("task"), {"model": at[run / "model"], "trees": tokens[0]})
        case "build_trees":
            return _Old("build_trees", taken("task"), {"decoded": at[run / "decoded"], "trees": tokens[0]})
        case "score_trees":
            encoded = layout.data[layout.trainings_behind(name)[0].name].encoded
            return _Old("score", taken("task"), {"built": at[run / "trees"], "encoded": encoded})
        case "time_layers":
            return _Old("time_layers", now["studies"], {})
        case "run_experiment":
            return _Old("run_experiment", taken("studies"), {})
    return None


def _old_stamp(folder: Path) -> dict[str, Any]:
    with contextlib.suppress(OSError, ValueError, TypeError):
        stamp = read_json(folder / STAMP)
        return stamp if stamp.get("format") == 1 and "recipe" in stamp else {}
    return {}


def _has_a_known_fault(output: Output) -> bool:
    """Whether those releases got this output wrong, where they got most others right."""
    if output.step != "read_trees":
        return False
    from aiayn.data.trees import treebank

    for path in output.folder.glob("*.symbols"):
        with path.open("rb") as file:
            if file.readline().startswith((b"(VROOT ", b"(Root ")):  # Every parse then got this bracket right.
                return True
    should_drop = output.settings.reading.drop_held_out and (output.folder / "train.words").exists()
    return should_drop and any(treebank.count_trained_on(output.folder, ("dev", "test")).values())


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


def _convert_stamps(layout: Layout, store: Store, old_stamps: dict[Output, dict[str, Any]], records: list[Path]) -> None:
    @cache
    def history(output: Output) -> tuple[str, dict[Output, str]]:
        """The output's recipe, and that of each output behind it."""
        old = _as_it_was(layout, output)
        if not old or _has_a_known_fault(output):
            return "", {}
        inputs = {role: history(each)[0] for role, each in old.inputs.items()}
        behind = {key: value for each in old.inputs.values() for key, value in (history(each)[1] | {each: history(each)[0]}).items()}
        return digest_of([old.rule, 1, old.settings, inputs]), behind

    converted: dict[Path, Stamp] = {}
    for output, old in old_stamps.items():
        (recipe, behind), was = history(output), _as_it_was(layout, output)
        if not was or old["recipe"] != recipe:
            continue
        direct = {each: old["made_from"].get(role) for role, each in was.inputs.items()}
        digests = {each: old.get("upstream", {}).get(behind[each]) or direct.get(each) for each in behind}
        known = {each.folder: converted[each.folder] for each in direct if each.folder in converted}
        sources = stamps.sources_of(output.folder, known)
        sources |= {stamps.relative(each.folder, output.folder): digest for each, digest in digests.items() if digest}
        identity, revisions = _identity(output.folder, old), {each.step: 1 for each in (*behind, output)}
        stamp = Stamp(settings=output.deciding, revisions=revisions, files=old["files"], sources=sources)
        stamp.commit, stamp.stored = old.get("commit"), identity and identity.model_dump()
        if output.step in ("decode", "decode_trees"):
            _record_search(output, stamp)
        converted[output.folder] = stamp
    for folder, stamp in converted.items():
        stamp.save(folder)

    trainings = {history(layout.outputs[each.folder.with_name("model")])[0]: each for each in layout.trainings.values()}
    for path in records:
        old = read_json(path)
        training = next((trainings[recipe] for recipe in old["recipes"] if recipe in trainings), None)
        record = Record(identity=old["identity"], settings=training.deciding if training else old["settings"], files=old["files"])
        if SUMMARY not in record.files:
            record.identity = None
        elif not record.identity:
            record.identity = _identity(path.parent, {"rule": "train", "settings": {}})
        record.used = {path.parents[1].relative_to(store.root).as_posix(): 0 if old["retired"] else old["used"]}
        Entry(path.parent, record).save() if False else None
        folder = path.parent.rename(store.new_folder(record, path.parent))
        Entry(folder, record).save()


def _record_search(decoded: Output, stamp: Stamp) -> None:
    """Give the model's folder the search that it was scored with."""
    from aiayn.models import stored_search

    model, grid = decoded.folder.with_name("model"), decoded.folder.parent / "grid/decoded/grid.json"
    if (model / "config.json").exists():
        chosen = read_json(grid)["chosen"] if decoded.settings.search.grid and grid.exists() else {}
        stored_search.save(model, decoded.settings.search.model_copy(update=chosen))
        stamp.files["../model/search.json"] = stamps.FileFacts.of(model / "search.json")
