"""All that is known of a suite's results apart from their scores: how each model and corpus was made."""

from pydantic import BaseModel, ConfigDict, Field, JsonValue


class Start(BaseModel):
    """Where a training was started or resumed."""

    model_config = ConfigDict(extra="allow")
    device: str
    precision: str
    processes: int
    torch: str
    cpu: str | None = None
    system: str | None = None
    commit: str | None = None  # Of the project, if that is a repository.
    aiayn_commit: str | None = None
    versions: dict[str, str] = {}
    revision: int = 1

    @property
    def hardware(self) -> str:
        name = self.device.replace("CPU", self.cpu or "CPU", 1)
        return f"{self.processes} x {name}, {self.precision}" if self.processes > 1 else f"{name}, {self.precision}"


class Training(BaseModel):
    """A training.json."""

    model_config = ConfigDict(populate_by_name=True)
    parameters: int
    step: int
    tokens: int
    seconds: float
    flops: float
    averaged: int  # The number of checkpoints.
    starts: list[Start] = Field(validation_alias="sittings")

    @property
    def hardware(self) -> str:
        return "; ".join(dict.fromkeys(start.hardware for start in self.starts))


class GridRow(BaseModel):
    beam: int
    alpha: float
    sacrebleu: float
    length_ratio: float
    chosen: bool


class Model(BaseModel):
    """A run's model, or its last checkpoint. One that is missing or stale has no `training`."""

    state: str
    corpus: str
    settings: dict[str, JsonValue]
    departures: list[str] = []  # From the paper's setup.
    training_data: str = ""  # A key of `Facts.data`.
    training: Training | None = None
    weights_sha256: str = ""
    scored_at: str | None = None  # A commit.
    grid: list[GridRow] = []
    note: str = ""  # Where a parser's trees came from, or how to supply them.
    warnings: list[str] = []


class Data(BaseModel):
    """The pairs or trees that a model trains on."""

    state: str
    folder: str
    sources: dict[str, str]  # The checksum of each file that was read.
    prepared: dict[str, str]  # And of each file of token ids.
    dropped: dict[str, int] = {}  # By reason.
    kept: dict[str, int] = {}  # By split.

    @property
    def read(self) -> int:
        return self.kept["train"] + sum(self.dropped.values())


class SetState(BaseModel):
    """The state of a score on a named test set, or of an outside system's."""

    run: str
    corpus: str
    set: str
    state: str


class Study(BaseModel):
    """A study.json. The last three are Table 1's."""

    settings: dict[str, JsonValue]
    rows: list[dict[str, JsonValue]]
    machine: dict[str, JsonValue] = {}
    exponents: dict[str, dict[str, float]] = {}
    recurrence_overtakes_at: int | None = None


class Facts(BaseModel):
    format: int = 1
    models: dict[str, Model]  # By run, RUN/last if that is another model, or RUN/second-seed.
    table3: list[str]  # The runs that are its rows.
    data: dict[str, Data]
    sets: list[SetState]
    studies: dict[str, Study]  # Those that are finished and current, by target.
