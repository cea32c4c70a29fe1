"""The settings of the studies: measurements that test the paper's arguments, and need no corpus.

docs/studies.md says what each setting means. As with a run's settings, a default never changes.
"""

from typing import Annotated, Any

from pydantic import BeforeValidator, Field, PositiveInt, TypeAdapter

from aiayn.config.settings import Kernel, Section

Sizes = Annotated[tuple[Annotated[int, Field(gt=0, le=1024)], ...], Field(min_length=1)]
SHORTEST_TIMED = 16  # Table 1's first length. Each later one is twice the one before.
SENTENCE_LENGTH = 32  # This length is timed once more, in a batch with as many tokens as the longest length has.


class Table1(Section):
    d: int = Field(default=512, gt=0, le=8192, multiple_of=64)  # A head is 64 wide.
    k: Annotated[Kernel, Field(ge=3)] = 3
    r: int = Field(default=16, gt=0, le=1024, multiple_of=2)
    longest: int = Field(default=2048, ge=2 * SHORTEST_TIMED, le=8192)
    sequences: int = Field(default=4, gt=0, le=1024)


class Experiment(Section):
    seeds: int = Field(default=3, gt=0, le=100)


class Distance(Experiment):
    steps: PositiveInt = 300
    distances: Sizes = (3, 6, 12, 24, 48, 96)


class Length(Experiment):
    steps: PositiveInt = 1000
    longest_trained: int = Field(default=20, gt=0, le=1024)
    lengths: Sizes = (10, 15, 20, 22, 25, 30, 40, 60)


class Scaling(Experiment):
    steps: PositiveInt = 400
    d_k: Sizes = (4, 16, 64, 256)


def _switched(settings: type[Section]) -> BeforeValidator:
    """In place of a study's settings, `true` gives it the defaults and `false` leaves it out."""

    def read(value: Any) -> Any:
        if isinstance(value, bool | str):  # A config file's scalars are read as text.
            return {} if TypeAdapter(bool).validate_python(value) else None
        return value

    return BeforeValidator(read, json_schema_input_type=settings | bool | None)


class Studies(Section):
    """A suite has the studies that are not None."""

    table1: Annotated[Table1 | None, _switched(Table1)] = None
    distance: Annotated[Distance | None, _switched(Distance)] = None
    length: Annotated[Length | None, _switched(Length)] = None
    scaling: Annotated[Scaling | None, _switched(Scaling)] = None

    def by_target(self) -> dict[str, Table1 | Distance | Length | Scaling]:
        """Each study, under the name of its target and of its folder."""
        return {name if name == "table1" else f"study-{name}": study for name, study in self if study}
