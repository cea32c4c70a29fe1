"""Saves and loads a model folder's search.json, which holds the run's `max_extra_length` if it is not the default.

This limit on an output's length can change while the model stays the same. So the decode stage records it, and it is
not part of config.json.
"""

from pathlib import Path

from aiayn.config.settings import SearchSettings
from aiayn.errors import InputError
from aiayn.files import write_json

_FILE = "search.json"
_DEFAULT = SearchSettings().max_extra_length


def save(folder: Path, max_extra_length: int) -> None:
    if max_extra_length == _DEFAULT:
        (folder / _FILE).unlink(missing_ok=True)
    else:
        write_json(folder / _FILE, {"max_extra_length": max_extra_length})


def load(folder: Path) -> int:
    path = folder / _FILE
    if not path.exists():
        return _DEFAULT
    try:
        return SearchSettings.model_validate_json(path.read_bytes()).max_extra_length
    except ValueError:
        raise InputError(f"{path} is damaged. Delete it, and an output gets the default limit on its length.") from None
