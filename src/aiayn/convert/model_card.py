"""The card of a model that is exported for transformers: how to use it, its data, its settings and its scores."""

from pathlib import Path
from typing import Any

import yaml

from aiayn.config.settings import TrainSettings
from aiayn.convert import readme
from aiayn.data.language_codes import base_language
from aiayn.files import read_json
from aiayn.models.folder import StoredModel
from aiayn.pipeline import stamps
from aiayn.pipeline.kept import SUMMARY
from aiayn.pipeline.stages.scoring import SCORES


def _scores(folder: Path) -> dict[str, dict[str, Any]]:
    """The scores that lie beside the model's folder, by set. Those of an earlier model or search are left out."""
    run, digest = folder.resolve().parent, stamps.digest(folder)
    found: dict[str, dict[str, Any]] = {}
    for path in [run / "scores" / SCORES, *sorted(run.glob(f"tests/*/scores/{SCORES}"))]:
        stamp = stamps.read(path.parent)
        decoded = stamps.read(path.parents[1] / "decoded")
        if not (stamp and decoded) or stamp.damaged_files(path.parent):
            continue
        is_of_this_model = {digest, decoded.digest} <= set(stamp.upstream.values())
        if is_of_this_model and decoded.settings.get("search") == _stored_search(run):
            scores, name = read_json(path), path.parents[1]
            found |= {split: scores[split] for split in ("dev", "test")} if name == run else {name.name: scores["test"]}
    return found


def _stored_search(run: Path) -> dict[str, Any] | None:
    stamp = stamps.read(run / "decoded")
    return stamp.settings.get("search") if stamp else None


def text(folder: Path, stored: StoredModel) -> str:
    languages = [base_language(code) for code in stored.tokenizer.languages]
    metadata = {
        "language": list(dict.fromkeys(languages)),
        "library_name": "transformers",
        "tags": ["translation", "aiayn"],
    }
    stamp = stamps.read(folder)
    trained = stamp.trained["settings"] if stamp and stamp.trained else {}
    settings = {"model": stored.members[0].settings.model_dump(exclude={"kernel", "blocks", "unfolding"})}
    if "train" in trained:
        settings["train"] = TrainSettings(**trained["train"]).model_dump(exclude={"init_from"})
    return readme.render(
        "card.md.j2",
        stored,
        metadata=yaml.safe_dump(metadata),
        corpus=read_json(folder / "config.json").get("corpus"),
        pieces=len(stored.vocabulary),
        parameters=stored.members[0].parameter_count,
        training=read_json(folder / SUMMARY) if (folder / SUMMARY).exists() else None,
        settings=yaml.safe_dump(settings, sort_keys=False),
        scores=_scores(folder),
    )
