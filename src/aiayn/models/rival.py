"""What the Transformer's three rivals share: the embedding, the schedule, and the way they decode step by step.

Each of them reads one sentence per row. Activations are [rows, length, width].
"""

import math
from abc import abstractmethod
from typing import ClassVar

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from aiayn.config.settings import ModelSettings
from aiayn.data.batches import Renumber
from aiayn.data.bpe import PAD
from aiayn.models import kernels
from aiayn.models.interface import Model, Rows

# What the encoder hands to the decoder. Each tensor has a row for each sentence.
Memory = tuple[Tensor, ...]
# What each decoder layer remembers of the target so far. Each tensor has a row for each hypothesis. It is empty before
# the first token.
Past = dict[nn.Module, Tensor]


class Rival(Model):
    packs_rows = False
    # Adam's peak learning rate is this number divided by d_model, so that it suits a model of any width.
    peak_rate_times_width: ClassVar[float]

    def __init__(self, c: ModelSettings, vocab_size: int, outputs: int | None, embedding_std: float) -> None:
        super().__init__(c, vocab_size, outputs)
        # As in the Transformer, one matrix embeds the source, embeds the target, and projects to the logits.
        self.embedding = nn.Parameter(torch.randn(vocab_size, c.d_model) * embedding_std)

    @abstractmethod
    def encode(self, ids: Tensor) -> Memory: ...

    @abstractmethod
    def decode(self, ids: Tensor, first_position: int, memory: Memory, past: Past) -> Tensor:
        """The decoder's output for these target tokens, before the projection to logits. It updates `past`.

        Training passes whole targets, a row for each sentence. A search passes only the newest tokens, a row for each
        hypothesis, and the hypotheses of one sentence are in neighbouring rows.
        """

    def look_up(self, ids: Tensor) -> Tensor:
        """PAD embeds to zero. It is also the decoder's first input."""
        return F.embedding(ids, self.embedding) * (ids != PAD)[..., None]

    def dropout(self, x: Tensor) -> Tensor:
        return kernels.dropout(x, self.settings.dropout * self.training)

    def features(self, batch: Rows) -> Tensor:
        return self.decode(batch.target_input, 0, self.encode(batch.source), {})

    @property
    def output_weights(self) -> Tensor:
        return self.embedding[: self.outputs] if self.outputs else self.embedding

    def start(self, sources: Tensor, renumber: Renumber | None = None) -> "Decoding":
        return Decoding(self, sources)

    def learning_rate(self, step: int, warmup_steps: int) -> float:
        """The shape of the Transformer's equation 3: a linear rise to the peak, then an inverse square root."""
        peak = self.peak_rate_times_width / self.settings.d_model
        return peak * min(step / warmup_steps, math.sqrt(warmup_steps / step))


def real_tokens(ids: Tensor) -> Tensor:
    """True where a row is not padding.

    The first position always counts, so that a row of nothing but padding still has something to attend to.
    """
    real = ids != PAD
    real[:, 0] = True
    return real


def parameters_in(*modules: nn.Module) -> int:
    return sum(parameter.numel() for module in modules for parameter in module.parameters())


class Decoding:
    """A rival's `DecoderState`. The hypotheses of a sentence share its memory, and each has a past of its own."""

    def __init__(self, model: Rival, sources: Tensor) -> None:
        self.model = model
        self.memory = model.encode(sources)
        self.past: Past = {}

    def log_probs(self, tokens: Tensor) -> Tensor:
        sentences, hypotheses, length = tokens.shape
        x = self.model.decode(tokens[..., -1].reshape(-1, 1), length - 1, self.memory, self.past)
        return kernels.log_softmax(self.model.logits(x.reshape(sentences, hypotheses, -1)))

    def advance(self, rows: Tensor, parent: Tensor, token: Tensor) -> None:
        sentences = len(self.memory[0])
        for layer, kept in self.past.items():
            hypotheses = len(kept) // sentences
            self.past[layer] = kept.index_select(0, (rows[:, None] * hypotheses + parent).flatten())
        if len(rows) < sentences:
            self.memory = tuple(part[rows] for part in self.memory)
