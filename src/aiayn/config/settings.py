"""The settings of one run, typed and frozen. config.yaml says what each one means.

The defaults are the paper's base model. A setting at its default is left out of a
stamp, so that adding one makes nothing stale. For the same reason a default never changes.
"""

from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, PositiveFloat, PositiveInt
from pydantic_core import PydanticCustomError

Fraction = Annotated[float, Field(ge=0, lt=1)]
Precision = Literal["auto", "fp32", "bf16", "fp16"]
SearchPrecision = Literal["auto", "fp32", "bf16", "fp16", "int8"]
Device = Literal["auto", "cpu", "cuda", "mps"]
Task = Literal["translate", "parse"]
Tokenizer = Literal["lossless", "moses", "none"]

LEARNED_POSITIONS = 1024  # Later positions share the last vector.
PARSER_UNFOLDING = 3.0  # For a ByteNet parser: a tree has about three symbols for each word.
MAX_BEAM = 500  # The memory of beam search grows with the square of the beam size.
MAX_BATCH_TOKENS = 10_000_000


def _odd(kernel: int) -> int:
    if kernel % 2 == 0:
        raise PydanticCustomError("odd", "Input should be an odd number")  # A kernel needs a centre.
    return kernel


Kernel = Annotated[int, Field(gt=0, le=255), AfterValidator(_odd)]
Layers = Annotated[int, Field(gt=0, le=1000)]


class Section(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    def changed(self) -> dict[str, Any]:
        """The settings that differ from their defaults."""
        return self.model_dump(mode="json", exclude_defaults=True)


class DataSettings(Section):
    tokenizer: Tokenizer | None = None  # None means that the corpus's own `tokenizer` is used.
    vocab_size: int = Field(default=37_000, ge=300, le=65_536)  # Ids are stored in 16 bits.
    vocab_sample: PositiveInt = 5_000_000
    max_pieces: int = Field(default=256, ge=1, le=2048)
    max_ratio: Annotated[float, Field(ge=1)] | None = None


_OF_TRANSFORMERS = (
    "d_ff",
    "h",
    "d_k",
    "d_v",
    "positions",
    "attention_dropout",
    "norm",
    "activation",
    "scale_attention",
)
_IGNORED = {
    "transformer": ("kernel", "blocks", "unfolding"),
    "lstm": (*_OF_TRANSFORMERS, "kernel", "blocks", "unfolding"),
    "convs2s": (*_OF_TRANSFORMERS, "unfolding"),
    "bytenet": (*_OF_TRANSFORMERS, "blocks"),
}


class ModelSettings(Section):
    architecture: Literal["transformer", "lstm", "convs2s", "bytenet"] = "transformer"
    N: Layers = 6
    d_model: int = Field(default=512, gt=0, multiple_of=2)
    d_ff: PositiveInt = 2048
    h: PositiveInt = 8
    d_k: PositiveInt = 64
    d_v: PositiveInt = 64
    positions: Literal["sinusoidal", "learned", "words"] = "sinusoidal"
    dropout: Fraction = 0.1
    attention_dropout: Fraction = 0.0
    norm: Literal["post", "pre"] = "post"
    activation: Literal["relu", "gelu", "swish"] = "relu"
    scale_attention: bool = True
    kernel: Kernel = 3
    blocks: Annotated[tuple[tuple[Layers, PositiveInt, Kernel], ...], Field(min_length=1)] | None = None
    unfolding: float = Field(default=1.2, ge=1, le=10)

    def without_ignored(self) -> "ModelSettings":
        """With each setting that this architecture ignores at its default, so that changing one trains nothing."""
        defaults = {name: ModelSettings.model_fields[name].default for name in _IGNORED[self.architecture]}
        return self.model_copy(update=defaults)


class TrainSettings(Section):
    batch_tokens: int = Field(default=25_000, gt=0, le=MAX_BATCH_TOKENS)
    steps: PositiveInt = 100_000
    beta1: Fraction = 0.9
    beta2: Fraction = 0.98
    epsilon: PositiveFloat = 1e-9
    warmup_steps: PositiveInt = 4000
    lr_scale: PositiveFloat = 1.0
    lr_decay: Literal["inverse_sqrt", "linear"] = "inverse_sqrt"
    weight_decay: Fraction = 0.0
    clip_norm: PositiveFloat | None = None
    label_smoothing: Fraction = 0.1
    checkpoint_every: PositiveInt = 1500
    average_last: int = Field(default=5, gt=0, le=10_000)
    precision: Precision = "auto"
    seed: int = Field(default=1, ge=0, lt=2**32)
    average_around: Literal["last", "best"] = "last"
    best_by: Literal["perplexity", "bleu"] = "perplexity"
    patience: PositiveInt | None = None
    init_from: Annotated[str, Field(min_length=1)] | None = None

    @property
    def follows_dev(self) -> bool:
        """Whether the dev set decides when training ends, or which checkpoints are averaged."""
        return self.average_around == "best" or self.patience is not None


Beam = Annotated[int, Field(gt=0, le=MAX_BEAM)]
Alpha = Annotated[float, Field(ge=0, le=10)]


class Grid(Section):
    """The values to try on the dev set. An empty list means the search's own value."""

    beam: tuple[Beam, ...] = ()
    alpha: tuple[Alpha, ...] = ()


class SearchSettings(Section):
    beam: Beam = 4
    alpha: Alpha = 0.6
    max_extra_length: int = Field(default=50, ge=0, le=10_000)
    precision: SearchPrecision = "fp32"
    n_best: int = Field(default=1, gt=0, le=MAX_BEAM)
    grid: Grid | None = None

    @property
    def effective_beam(self) -> int:
        """A beam narrower than the n-best list would fill the list with fragments, so the search widens it."""
        return max(self.beam, self.n_best)


PARSER_SEARCH = SearchSettings(alpha=0.3, max_extra_length=300)  # Section 6.3.


class MachineSettings(Section):
    """Settings for how the work is done on this machine. Changing them never makes a result stale."""

    device: Device = "auto"
    micro_batch_tokens: PositiveInt | None = None
    compile: bool | None = None
    varlen_attention: bool = True
    dev_bleu_every: PositiveInt | None = None
    save_minutes: PositiveFloat = 10.0
    gpus: PositiveInt = 1
    nodes: PositiveInt = 1
    cpu_processes: int = Field(default=1, gt=0, le=256)
    threads: Annotated[int, Field(gt=0, le=1024)] | None = None
    timeout_minutes: PositiveFloat = 10.0
    check_disk: bool = True
