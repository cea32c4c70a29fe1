"""Defines a stage: one step of the pipeline, which fills one folder from its settings and from earlier stages."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, ClassVar, Generic, TypeVar

from aiayn import code_version
from aiayn.config.settings import Section
from aiayn.files import digest_of

STAMP = "stamp.json"


class StageSettings(Section):
    # The fields that a job needs but that cannot change its result, such as an address or a number of threads.
    not_in_recipe: ClassVar[set[str]] = set()

    def in_recipe(self) -> dict[str, Any]:
        """The settings that go into the recipe. Defaults are left out, so that adding a setting makes nothing stale."""
        return self.model_dump(mode="json", exclude_defaults=True, exclude=self.not_in_recipe)

    def source_files(self) -> tuple[str, ...]:
        """Source files that decide the result under these settings, besides those of the stage's kind."""
        return ()

    def file_names(self) -> dict[str, str]:
        """The values for the {placeholders} in the names of the stage's files."""
        return {}


S = TypeVar("S", bound=StageSettings)


@dataclass(frozen=True)
class Job(Generic[S]):
    """The argument of a kind's `make` function, which fills `folder` from the folders in `inputs`."""

    folder: Path
    inputs: dict[str, Path]
    settings: S
    threads: int = 1
    pause_at: float = math.inf  # On a cluster: the Unix time at which training must save and exit.
    port: int | None = None  # When training on several nodes: the port on which the first node listens.


@dataclass(frozen=True)
class Notes:
    """Extra information that a job returns, to be recorded in its stamp."""

    code: str | None = None  # If it reused an earlier result: the version of the code that made it.
    trained: dict[str, Any] | None = None  # For a training or a model: its identity and training settings.


@dataclass(frozen=True)
class Kind(Generic[S]):
    """Everything that the pipeline knows about one kind of stage."""

    rule: str  # In workflow/rules/.
    folder: str  # Under results/SUITE.
    settings: type[S]
    make: Callable[[Job[S]], Notes | None]  # Does the work.
    outputs: tuple[str, ...]  # The files that the rule declares. With none, it declares the whole folder.
    code: tuple[str, ...]  # The source files that decide the result.
    version: int = 1  # Part of the recipe. Raising it makes this kind's stages, and all that follow them, stale.
    # The names of inputs that are also upstream of the stage's other inputs. The recipe leaves them out, because the
    # recipes of those other inputs already cover them.
    implied_inputs: tuple[str, ...] = ()
    variant: str = ""  # Tells apart two kinds that share a rule.
    uses_model: bool = False  # It runs a model, on a GPU if there is one.
    costly: bool = False  # It can take days, so an edit to its code does not make it run again.
    # For a kind that needs more than its inputs to run again: checks that those other files still exist.
    can_be_redone: Callable[[Path, S], bool] | None = None
    # Recognizes the files that an earlier release got wrong, where it got most others right. They are made again.
    has_known_fault: Callable[[Path], bool] | None = None
    keeps_folder: bool = False  # Users may have files of their own in its folder, so a job does not empty that.
    holds_text: bool = False  # The corpus's text could be recovered from its files.

    @property
    def name(self) -> str:
        return f"{self.rule} {self.variant}".strip()

    @property
    def in_a_run(self) -> bool:
        return self.folder.startswith("runs/")

    def redone_by_new_code(self, folder: Path, settings: S) -> bool:
        """Whether an edit to its code makes the stage stale. If not, its results are marked as made by other code."""
        return not self.costly and (not self.can_be_redone or self.can_be_redone(folder, settings))

    def code_version(self, settings: S) -> str:
        return code_version.of(self.code + settings.source_files())


@dataclass(frozen=True, eq=False)
class Stage(Generic[S]):
    kind: Kind[S]
    name: str  # The name of its download, corpus or run.
    folder: Path
    settings: S
    inputs: dict[str, "Stage[Any]"] = field(default_factory=dict)
    licensed: bool = False  # It reads text that may not be shared.

    @property
    def rule(self) -> str:
        return self.kind.rule

    @property
    def deciding_inputs(self) -> dict[str, "Stage[Any]"]:
        return {name: stage for name, stage in self.inputs.items() if name not in self.kind.implied_inputs}

    @cached_property
    def recipe(self) -> str:
        """A hash of everything that determines the result: the version, the settings, and the recipes upstream."""
        upstream = {name: stage.recipe for name, stage in self.deciding_inputs.items()}
        return digest_of([self.rule, self.kind.version, self.settings.in_recipe(), upstream])

    @cached_property
    def outputs(self) -> list[Path]:
        """The outputs that its Snakemake rule declares."""
        names = self.settings.file_names()
        return [self.folder / output.format_map(names) for output in self.kind.outputs] or [self.folder]

    @cached_property
    def upstream(self) -> list["Stage[Any]"]:
        """All the stages that it is made from, each after its own inputs."""
        found = [stage for direct in self.inputs.values() for stage in (*direct.upstream, direct)]
        return list(dict.fromkeys(found))

    @property
    def may_be_shared(self) -> bool:
        reads_licensed = self.licensed or any(stage.licensed for stage in self.inputs.values())
        return not (self.kind.holds_text and reads_licensed)


AnyStage = Stage[Any]
