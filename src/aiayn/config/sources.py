"""Reads settings from files and the command line, and remembers each key's line number for error messages."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import yaml

from aiayn.config.catalog import Keys
from aiayn.config.schema import Sections
from aiayn.errors import InputError

# These characters are replaced before parsing. Text pasted from a web page has no-break spaces, and YAML would treat a
# Unicode separator as a line break.
_AS_TYPED = str.maketrans(dict.fromkeys("\xa0\u202f\x85\u2028\u2029", " ") | {"\ufeff": ""})


@dataclass
class Source:
    name: str
    values: dict[str, Any] = field(default_factory=dict)
    lines: dict[Keys, int] = field(default_factory=dict)


def read(path: Path) -> Source:
    """Read a YAML file, leaving scalars as strings until the setting's type is known.

    YAML itself would read 010 as 8, and `no` as false.
    """
    source = Source(str(path))

    def build(node: yaml.Node, keys: Keys) -> Any:
        if len(keys) > 10:
            raise InputError(f"{path}, line {node.start_mark.line + 1}: nested too deeply.")
        if isinstance(node, yaml.SequenceNode):
            return [build(item, (*keys, index)) for index, item in enumerate(node.value)]
        if isinstance(node, yaml.ScalarNode):
            return None if node.tag.endswith(":null") else node.value
        mapping = {}
        for key_node, value in node.value:
            key, line = str(key_node.value), key_node.start_mark.line + 1
            if key in mapping:
                raise InputError(f"{path}, line {line}: {key} is already set on line {source.lines[*keys, key]}.")
            source.lines[*keys, key] = line
            mapping[key] = build(value, (*keys, key))
        return mapping

    content = path.read_bytes()
    try:
        root = yaml.compose(content.decode("utf-8").translate(_AS_TYPED), yaml.SafeLoader)
    except UnicodeDecodeError as error:
        line = content.count(b"\n", 0, error.start) + 1
        raise InputError(f"{path}, line {line}: not UTF-8. Save the file as UTF-8.") from None
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        raise InputError(f"{path}, line {line}: not valid YAML: {error.problem}.") from None
    except RecursionError:
        raise InputError(f"{path}: nested too deeply.") from None
    except yaml.YAMLError:
        raise InputError(f"{path}: holds control characters, as UTF-16 does. Save the file as UTF-8.") from None
    values = build(root, ()) if root else None
    if not isinstance(values, dict | None):
        raise InputError(f"{path}, line 1: expected `key: value` lines.")
    source.values = values or {}
    return source


def from_command_line(values: dict[str, Any]) -> Source:
    return Source("--config or --configfile", _with_nulls(values))


def _with_nulls(value: Any) -> Any:
    """Turn the string "null" into None, since every value on the command line arrives as a string."""
    if isinstance(value, dict):
        return {key: _with_nulls(inner) for key, inner in value.items()}
    return None if value == "null" else value


def parse_assignments(assignments: list[str]) -> dict[str, Any]:
    """The values of `--config search.beam=8 'train={steps: 100}'`, as nested dictionaries."""
    values: dict[str, Any] = {}
    for assignment in assignments:
        key, equals, text = assignment.partition("=")
        if not equals:
            raise InputError(f"--config takes KEY=VALUE, not {assignment!r}. A target goes before --config.")
        value: Any = text or None
        if text.startswith(("{", "[", '"', "'")):
            try:
                value = yaml.load(text, yaml.BaseLoader)  # This loader builds only strings, lists and dictionaries.
            except yaml.YAMLError:
                raise InputError(f"--config {assignment}: the value is not valid YAML.") from None
        for part in reversed(key.split(".")):
            value = {part: value}
        values = merge(values, value)
    return values


def merge(base: Any, over: Any) -> Any:
    if isinstance(over, dict):
        base = base if isinstance(base, dict) else {}
        # An empty section, such as `train:` with nothing under it, changes nothing.
        empty = {key for key, value in over.items() if value is None and key in Sections.model_fields}
        if "grid" in over and over["grid"] is None:  # A grid is no section, but a setting that null turns off.
            base = base | {"grid": None}
        return base | {key: merge(base.get(key), value) for key, value in over.items() if key not in empty}
    return base if over is None and isinstance(base, dict) else over


def value_at(values: Any, keys: Keys) -> Any:
    for key in keys:
        values = values.get(key) if isinstance(values, dict) else None
    return values


def locate(sources: list[Source], keys: Keys, problem: str) -> str:
    """An error message that names the last source which sets this key or, if none does, its nearest parent key."""
    message = f"{'.'.join(map(str, keys))}: {problem}{'?' if 'did you mean' in problem else '.'}"
    for depth in range(len(keys), 0, -1):
        for source in reversed(sources):
            if line := source.lines.get(keys[:depth]):
                return f"{source.name}, line {line}: {message}"
            if not source.lines and value_at(source.values, keys[:depth]) is not None:
                return f"{source.name}: {message}"
    return message
