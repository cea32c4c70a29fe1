"""Saves and loads a model folder's search.json: the search that the model was scored with, which is its default.

The search can change while the weights stay the same, so it is not part of config.json.
"""

from pathlib import Path

from aiayn.config.catalog import TREE_SIDES
from aiayn.config.settings import PARSER_SEARCH, SearchSettings
from aiayn.errors import InputError
from aiayn.files import read_json, write_json

_FILE = "search.json"


def save(folder: Path, search: SearchSettings) -> None:
    stored = {"beam": search.effective_beam, "alpha": search.alpha, "max_extra_length": search.max_extra_length}
    write_json(folder / _FILE, stored)


def load(folder: Path) -> SearchSettings:
    """The folder's search. Whatever the folder does not record is as in the paper."""
    is_parser = read_json(folder / "config.json").get("target_language") == TREE_SIDES[1]
    paper = PARSER_SEARCH if is_parser else SearchSettings()
    path = folder / _FILE
    if not path.exists():
        return paper
    try:
        return SearchSettings(**paper.model_dump() | read_json(path))
    except (ValueError, TypeError):
        raise InputError(f"{path} is damaged. Delete it, and the model is searched as in the paper.") from None
