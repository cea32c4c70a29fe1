"""Parses the parts of Snakemake's command line that a command must know before Snakemake starts."""

import json
import os
import re
from dataclasses import dataclass
from enum import Enum, auto
from functools import cached_property
from pathlib import Path
from typing import Any

import platformdirs
import yaml

from aiayn.errors import InputError

_ONLY_SHOW = (
    *("--lint", "--dag", "--rulegraph", "--filegraph", "--d3dag", "--summary", "-S", "--detailed-summary", "-D"),
    *("--report", "--reporter", "--archive", "--containerize", "--generate-unit-tests", "--print-compilation"),
    *("--unlock", "--cleanup-metadata", "--cm", "--cleanup-shadow", "--delete-temp-output", "--version", "-v", "-h"),
)
_LISTS = re.compile(r"-l|--l[ticp]|--list(-.+)?")
_FORCES = re.compile(r"--force|-[a-z]*[FR]")
_SHORT_DRY_RUN = re.compile(r"-[pqkfF]*n\w*")


class Mode(Enum):
    RUN = auto()
    DRY_RUN = auto()
    DELETE = auto()  # --delete-all-output
    SHOW = auto()  # Snakemake shows or tidies something, and touches no result.
    ONE_JOB = auto()  # Snakemake has started itself again to run one job, as on a cluster's node.


@dataclass(frozen=True)
class Arguments:
    words: tuple[str, ...]

    def has(self, *flags: str) -> bool:
        return any(word.partition("=")[0] in flags for word in self.words)

    def _has_abbreviated(self, flag: str, shortest: str) -> bool:
        return any(word.startswith(shortest) and flag.startswith(word) for word in self.words)

    def split_off(self, *flags: str, single: bool = False) -> tuple[list[str], "Arguments"]:
        """Return a flag's values, and the command line without it.

        Unless `single`, the values run up to the next flag.
        """
        values, rest, taking = [], [], False
        for word in self.words:
            flag, equals, value = word.partition("=")
            if flag in flags:
                values += [value] if equals else []
                taking = not equals
            elif taking and not word.startswith("-"):
                values.append(word)
                taking = not single
            else:
                rest.append(word)
                taking = False
        return values, Arguments(tuple(rest))

    def plus(self, *words: str) -> "Arguments":
        """Add flags. They go before any `--`, since everything after that is a target."""
        end = self.words.index("--") if "--" in self.words else len(self.words)
        return Arguments((*self.words[:end], *words, *self.words[end:]))

    def with_values(self, flags: tuple[str, ...], *more: str) -> "Arguments":
        """Add values to a flag. Simply repeating the flag would discard its earlier values."""
        values, rest = self.split_off(*flags)
        return rest.plus(flags[0], *values, *more)

    @property
    def mode(self) -> Mode:
        if self.has("--target-jobs"):
            return Mode.ONE_JOB
        if self._executor == "touch" or self.has("-t") or self._has_abbreviated("--touch", "--to"):
            raise InputError("--touch would pass off stale results as current. Stamps decide what reruns, not dates.")
        if self.has("-c0", "-j0") or "0" in self.split_off("--cores", "-c", "--jobs", "-j", single=True)[0]:
            raise InputError("With 0 cores or jobs, nothing could ever start. Give 1 or more.")
        is_dry = self._executor == "dryrun" or self.has("--dryrun") or self._has_abbreviated("--dry-run", "--dry")
        is_dry = is_dry or any(map(_SHORT_DRY_RUN.fullmatch, self.words))
        if self._has_abbreviated("--delete-all-output", "--delete-a"):
            return Mode.SHOW if is_dry else Mode.DELETE
        shows = self.has(*_ONLY_SHOW) or any(map(_LISTS.fullmatch, self.words))
        if shows and not self.has("--report-after-run"):
            return Mode.SHOW
        return Mode.DRY_RUN if is_dry else Mode.RUN

    @property
    def may_force(self) -> bool:
        return any(map(_FORCES.match, self.words))

    @cached_property
    def profile(self) -> dict[str, Any]:
        """The settings of the profiles in use. The workflow's own profile overrides the user's."""
        names = self.split_off("--profile", single=True)[0] or [os.environ.get("SNAKEMAKE_PROFILE", "none")]
        of_workflow = (self.split_off("--workflow-profile", single=True)[0] or ["default"])[-1]
        places = [Path(), platformdirs.user_config_path("snakemake"), platformdirs.site_config_path("snakemake")]
        settings: dict[str, Any] = {}
        for name in names:
            settings |= _read_profile([place / name for place in places])
        return settings | _read_profile([Path(of_workflow), Path("profiles", of_workflow)])

    def from_profile(self, key: str) -> list[str]:
        """A profile's value for a flag, as the words that would follow the flag."""
        value = self.profile.get(key, [])
        if isinstance(value, dict):
            return [
                f"{name}={json.dumps(inner) if isinstance(inner, dict) else inner}" for name, inner in value.items()
            ]
        return list(map(str, value)) if isinstance(value, list) else [str(value)]

    def with_absolute_paths(self) -> "Arguments":
        """Make the Snakefile's and profiles' paths absolute, so that they still work after a change of directory."""
        arguments = self
        if Path("Snakefile").exists() and not self.has("--snakefile", "-s"):
            arguments = self.plus("--snakefile", "Snakefile")
        for flags in (("--snakefile", "-s"), ("--profile",), ("--workflow-profile",)):
            values, arguments = arguments.split_off(*flags, single=True)
            for value in values:
                arguments = arguments.plus(flags[0], str(Path(value).absolute()) if Path(value).exists() else value)
        return arguments

    @property
    def submits_jobs(self) -> bool:
        """Whether the jobs go to a cluster, and do not run on this machine."""
        return self._executor not in ("local", "dryrun")

    @property
    def _executor(self) -> str:
        given = self.split_off("--executor", "-e", single=True)[0]
        return given[-1] if given else str(self.profile.get("executor", "local"))


def _read_profile(candidates: list[Path]) -> dict[str, Any]:
    """Read the first profile that exists. Snakemake itself reports one that is missing or broken."""
    for candidate in candidates:
        files = (
            [candidate] if candidate.is_file() else [*candidate.glob("config*.yaml"), *candidate.glob("profile*.yaml")]
        )
        if files:
            try:
                return dict(yaml.safe_load(min(files).read_bytes()) or {})
            except (yaml.YAMLError, TypeError, ValueError):
                return {}
    return {}
