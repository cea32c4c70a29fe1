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
from aiayn.pipeline.store import SUMMARY
from aiayn.steps.common import SCORES


def _scores(folder: Path) -> dict[str, dict[str, Any]]:
    """The scores that lie beside the model's folder, by set. Those of an earlier model or search are left out."""
    run, model, found = folder.resolve().parent, stamps.read(folder), dict[str, dict[str, Any]]()
    decoded = stamps.read(run / "decoded")
    for path in [run / "scores" / SCORES, *sorted(run.glob(f"tests/*/scores/{SCORES}"))]:
        stamp = stamps.read(path.parent)
        if not (model and decoded and stamp) or stamp.damaged_files(path.parent):
            continue
        if model.digest in stamp.sources.values() and stamp.settings.get("search") == decoded.settings.get("search"):
            scores, name = read_json(path), path.parents[1]
            found |= {split: scores[split] for split in ("dev", "test")} if name == run else {name.name: scores["test"]}
    return found


def text(folder: Path, stored: StoredModel) -> str:
    languages = [base_language(code) for code in stored.tokenizer.languages]
    metadata = {
        "language": list(dict.fromkeys(languages)),
        "library_name": "transformers",
        "tags": ["translation", "aiayn"],
    }
    stamp = stamps.read(folder)
    trained = stamp.settings if stamp else {}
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
