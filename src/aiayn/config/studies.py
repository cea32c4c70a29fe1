"""The settings of the studies: measurements that test the paper's arguments, and need no corpus.

As with a run's settings, a default never changes.
"""

from typing import Annotated, Any

from pydantic import BeforeValidator, Field, PositiveInt, TypeAdapter

from aiayn.config.settings import Kernel, Section

Sizes = Annotated[tuple[Annotated[int, Field(gt=0, le=1024)], ...], Field(min_length=1)]
SHORTEST_TIMED = 16  # Table 1's first length. Each later one is twice the one before.
SENTENCE_LENGTH = 32  # This length is timed once more, in a batch with as many tokens as the longest length has.


class Table1(Section):
    d: int = Field(default=512, gt=0, le=8192, multiple_of=64)  # The width. A head is 64 wide.
    k: Annotated[Kernel, Field(ge=3)] = 3  # The convolutions' kernel. The dilation grows k-fold with each layer.
    r: int = Field(default=16, gt=0, le=1024, multiple_of=2)  # Restricted attention reads r / 2 positions on each side.
    longest: int = Field(default=2048, ge=2 * SHORTEST_TIMED, le=8192)  # The length doubles from 16 up to this.
    sequences: int = Field(default=4, gt=0, le=1024)  # The size of the batch.


class Experiment(Section):
    seeds: int = Field(default=3, gt=0, le=100)  # How many models each variant trains.


class Distance(Experiment):
    steps: PositiveInt = 300  # The updates of each model.
    distances: Sizes = (3, 6, 12, 24, 48, 96)  # From the subject to the verb.


class Length(Experiment):
    steps: PositiveInt = 1000  # The updates of each model.
    longest_trained: int = Field(default=20, gt=0, le=1024)  # The most symbols that are copied in training.
    lengths: Sizes = (10, 15, 20, 22, 25, 30, 40, 60)  # Those that are tested.


class Scaling(Experiment):
    steps: PositiveInt = 400  # The updates of each model.
    d_k: Sizes = (4, 16, 64, 256)  # The sizes of a key that are tried.


def _switched(settings: type[Section]) -> BeforeValidator:
    """In place of a study's settings, `true` gives it the defaults and `false` leaves it out."""

    def read(value: Any) -> Any:
        if isinstance(value, bool | str):  # A config file's scalars are read as text.
            return {} if TypeAdapter(bool).validate_python(value) else None
        return value

    return BeforeValidator(read, json_schema_input_type=settings | bool | None)


class Studies(Section):
    """A suite has the studies that are not None."""

    optional: bool = False  # They are built only when a command names them, or the target `studies`.
    table1: Annotated[Table1 | None, _switched(Table1)] = None
    distance: Annotated[Distance | None, _switched(Distance)] = None
    length: Annotated[Length | None, _switched(Length)] = None
    scaling: Annotated[Scaling | None, _switched(Scaling)] = None

    def by_target(self) -> dict[str, Table1 | Distance | Length | Scaling]:
        """Each study, under the name of its target and of its folder."""
        studies = {name: study for name, study in self if study and name != "optional"}
        return {name if name == "table1" else f"study-{name}": study for name, study in studies.items()}
