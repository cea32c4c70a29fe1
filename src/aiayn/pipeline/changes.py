"""What differs between the settings in a stamp and today's, in words."""

import re
from typing import Any

from aiayn.pipeline.settings import Settings

_SPLITS = {"train": "the training text", "dev": "the dev set", "test": "the test set"}
_SPLIT_KEY = re.compile(r"(?:^|\.)(?:reading|downloads|sha256)\.(train|dev|test)\b")


def _flat(values: dict[str, Any], prefix: str = "") -> dict[str, Any]:
    flat: dict[str, Any] = {}
    for key, value in values.items():
        flat |= _flat(value, f"{prefix}{key}.") if isinstance(value, dict) else {f"{prefix}{key}": value}
    return flat


_DEFAULTS = _flat(Settings().model_dump(mode="json"))


def _default(key: str) -> Any:
    """A key such as parent.train.steps has the default of train.steps."""
    return _DEFAULTS.get(key, _DEFAULTS.get(".".join(key.split(".")[-2:])))


def differing(before: dict[str, Any], now: dict[str, Any]) -> dict[str, tuple[Any, Any]]:
    """The settings that differ, as (old, new), under keys such as train.steps."""
    old, new = _flat(before), _flat(now)
    both = {key: (old.get(key, _default(key)), new.get(key, _default(key))) for key in old | new}
    return {key: values for key, values in both.items() if values[0] != values[1]}


def in_words(before: dict[str, Any], now: dict[str, Any]) -> list[str]:
    found = []
    for key, values in differing(before, now).items():
        if split := _SPLIT_KEY.search(key):
            found.append(f"{_SPLITS[split[1]]} has changed")
        elif "sha256." in key or "downloads." in key:
            found.append(f"the {re.split(r'(?:sha256|downloads)[.]', key)[1].split('.')[0]}'s files have changed")
        else:
            old, new = ("null" if value is None else value for value in values)
            found.append(f"{'data.tokenizer' if key == 'tokenizer' else key} was {old} and is {new}")
    return list(dict.fromkeys(found))


def may_train_alike(before: dict[str, Any], now: dict[str, Any]) -> bool:
    """Whether the two differ only in a corpus's name, or in dev and test sets. Those seldom change a model."""
    for key in differing(before, now):
        split = _SPLIT_KEY.search(key)
        if key.rpartition(".")[2] != "corpus" and (not split or split[1] == "train"):
            return False
    return True
