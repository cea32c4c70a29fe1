"""The Transformer of section 3, in the paper's order and with its symbols.

Activations are [batch, length, d_model]. A mask is boolean, true where a query may see a key,
and broadcasts to [batch, h, queries, keys]. None hides no key.
"""

import math
from collections.abc import Callable

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from aiayn.config.settings import LEARNED_POSITIONS, ModelSettings
from aiayn.data.batches import Renumber
from aiayn.data.bpe import PAD
from aiayn.models import kernels
from aiayn.models.cache import Cache, free_places
from aiayn.models.interface import AttentionWeights, Flops, Model, Rows, positions_of
from aiayn.models.kernels import Mask
from aiayn.models.varlen import Spans

_NORM_EPSILON = 1e-6


# 3.1 Encoder and decoder stacks


class AddAndNorm(nn.LayerNorm):
    """LayerNorm(x + Dropout(Sublayer(x))). This is post-norm: the norm comes after the sum.

    `model.norm: pre`, which is not in the paper, makes it x + Dropout(Sublayer(LayerNorm(x))).
    """

    def __init__(self, c: ModelSettings) -> None:
        super().__init__(c.d_model, eps=_NORM_EPSILON)
        self.p_drop, self.norm_comes_first = c.dropout, c.norm == "pre"

    def forward(self, x: Tensor, sublayer: Callable[[Tensor], Tensor]) -> Tensor:  # type: ignore[override]
        norm, p_drop = super().forward, self.p_drop * self.training
        if self.norm_comes_first:
            return x + kernels.dropout(sublayer(norm(x)), p_drop)
        return norm(x + kernels.dropout(sublayer(x), p_drop))


def final_norm(c: ModelSettings) -> nn.Module:
    """What follows the last layer of a stack. In the paper that is nothing, as the layer ends in a norm."""
    return nn.LayerNorm(c.d_model, eps=_NORM_EPSILON) if c.norm == "pre" else nn.Identity()


class EncoderLayer(nn.Module):
    def __init__(self, c: ModelSettings) -> None:
        super().__init__()
        self.self_attention, self.norm_1 = SelfAttention(c), AddAndNorm(c)
        self.feed_forward, self.norm_2 = FeedForward(c), AddAndNorm(c)

    def forward(self, x: Tensor, mask: Mask) -> Tensor:
        x = self.norm_1(x, lambda x: self.self_attention(x, mask))
        return self.norm_2(x, self.feed_forward)


class DecoderLayer(nn.Module):
    def __init__(self, c: ModelSettings) -> None:
        super().__init__()
        self.self_attention, self.norm_1 = SelfAttention(c), AddAndNorm(c)
        self.source_attention, self.norm_2 = SourceAttention(c), AddAndNorm(c)
        self.feed_forward, self.norm_3 = FeedForward(c), AddAndNorm(c)

    def forward(self, x: Tensor, mask: Mask, memory: Tensor, memory_mask: Mask, past: Cache, source: Cache) -> Tensor:
        x = self.norm_1(x, lambda x: self.self_attention(x, mask, past))
        x = self.norm_2(x, lambda x: self.source_attention(x, memory, memory_mask, source))
        return self.norm_3(x, self.feed_forward)


# 3.2 Attention


def attention(Q: Tensor, K: Tensor, V: Tensor, mask: Tensor | None, scaled: bool = True) -> Tensor:
    """Equation 1. Q is [batch, h, queries, d_k], K is [batch, h, keys, d_k], and V is [batch, h, keys, d_v].

    `kernels.attention` has faster forms of this, and is tested against it.
    """
    d_k = Q.size(-1)
    scores = Q @ K.mT / (math.sqrt(d_k) if scaled else 1)
    if mask is not None:
        scores = scores.masked_fill(~mask, -math.inf)
    return scores.softmax(-1) @ V


class MultiHeadAttention(nn.Module):
    """Concat(head_1, ..., head_h) W^O. The two kinds differ in where Q, K and V come from."""

    def __init__(self, c: ModelSettings) -> None:
        super().__init__()
        self.h, self.p_drop, self.scaled = c.h, c.attention_dropout, c.scale_attention
        self.widths = [c.h * c.d_k, c.h * c.d_k, c.h * c.d_v]  # The widths of Q, K and V, over all heads.
        self.W_O = nn.Linear(c.h * c.d_v, c.d_model)
        self.recorded: list[Tensor] | None = None  # If this is a list, the attention weights are added to it.

    def heads(self, x: Tensor) -> Tensor:
        """Split into heads: [batch, length, h * d] becomes [batch, h, length, d]."""
        batch, length, _ = x.shape
        return x.view(batch, length, self.h, -1).transpose(1, 2)

    def attend(self, Q: Tensor, K: Tensor, V: Tensor, mask: Mask) -> Tensor:
        if self.recorded is not None and isinstance(mask, Tensor):
            # With the identity for V, equation 1 gives its softmax alone.
            identity = torch.eye(K.size(2), dtype=K.dtype, device=K.device).expand(*K.shape[:2], -1, -1)
            self.recorded.append(attention(Q, K, identity, mask, self.scaled))
        # Equation 1 for all heads at once, with any dropout on its softmax.
        heads = kernels.attention(Q, K, V, mask, self.p_drop * self.training, self.scaled)
        return self.W_O(heads.transpose(1, 2).flatten(2))


class SelfAttention(MultiHeadAttention):
    def __init__(self, c: ModelSettings) -> None:
        super().__init__(c)
        self.W_QKV = nn.Linear(c.d_model, sum(self.widths))

    def forward(self, x: Tensor, mask: Mask, past: Cache | None = None) -> Tensor:
        Q, K, V = map(self.heads, self.W_QKV(x).split_with_sizes(self.widths, -1))
        if past is not None:
            K, V = past.add(K, V)
        return self.attend(Q, K, V, mask)


class SourceAttention(MultiHeadAttention):
    """The paper's "encoder-decoder attention": keys and values come from the encoder's output."""

    def __init__(self, c: ModelSettings) -> None:
        super().__init__(c)
        self.W_Q = nn.Linear(c.d_model, self.widths[0])
        self.W_KV = nn.Linear(c.d_model, sum(self.widths[1:]))

    def forward(self, x: Tensor, memory: Tensor, mask: Mask, cache: Cache) -> Tensor:
        if not cache.length:
            cache.add(*(self.heads(part).contiguous() for part in self.W_KV(memory).split(self.widths[1:], -1)))
        K, V = cache.keys_and_values()
        return self.attend(self.heads(self.W_Q(x)), K, V, mask)


def same_sentence(queries: Tensor, keys: Tensor) -> Tensor:
    """A mask that lets a token attend only within its own sentence.

    Padding may attend anywhere, since nothing reads its result.
    """
    return ((queries[:, :, None] == keys[:, None, :]) | (queries[:, :, None] == 0))[:, None]


def masks(batch: Rows) -> tuple[Mask, Mask, Mask]:
    """The masks of the three uses of attention in section 3.2.3: in the encoder, in the decoder, and between them."""
    source, target = batch.source_starts, batch.target_starts
    if source is not None and target is not None:  # The same, in the form that a faster GPU kernel takes.
        return Spans(source, source), Spans(target, target, causal=True), Spans(target, source)
    source, target = batch.source_segments, batch.target_segments
    return same_sentence(source, source), same_sentence(target, target).tril(), same_sentence(target, source)


# 3.3 Position-wise feed-forward networks


_ACTIVATIONS: dict[str, Callable[[Tensor], Tensor]] = {"relu": torch.relu_, "gelu": F.gelu, "swish": F.silu}


class FeedForward(nn.Module):
    """Equation 2: max(0, x W_1 + b_1) W_2 + b_2. `model.activation` can replace the paper's max(0, x), or ReLU."""

    def __init__(self, c: ModelSettings) -> None:
        super().__init__()
        self.W_1, self.W_2 = nn.Linear(c.d_model, c.d_ff), nn.Linear(c.d_ff, c.d_model)
        self.activation = _ACTIVATIONS[c.activation]

    def forward(self, x: Tensor) -> Tensor:
        # On a matrix, unlike a view of one, ReLU works in place at no cost to the backward pass.
        return self.W_2(self.activation(self.W_1(x.flatten(0, 1)))).view(x.shape)


# 3.5 Positional encoding


def sinusoids(positions: Tensor, d_model: int) -> Tensor:
    """PE(pos, 2i) = sin(pos / 10000^(2i / d_model)), and PE(pos, 2i + 1) is the cosine."""
    two_i = torch.arange(0, d_model, 2, dtype=positions.dtype, device=positions.device)
    angles = positions[..., None] / 10000 ** (two_i / d_model)
    return torch.stack([angles.sin(), angles.cos()], -1).flatten(-2)


# Figure 1, with the embeddings of 3.4


class Transformer(Model):
    packs_rows = True

    def __init__(self, c: ModelSettings, vocab_size: int, outputs: int | None = None) -> None:
        super().__init__(c, vocab_size, outputs)
        # One matrix embeds the source, embeds the target, and projects to the logits.
        self.embedding = nn.Parameter(torch.randn(vocab_size, c.d_model) * c.d_model**-0.5)
        if c.positions == "learned":
            self.position_embedding = nn.Parameter(torch.randn(LEARNED_POSITIONS, c.d_model) * c.d_model**-0.5)
        self.encoder = nn.ModuleList(EncoderLayer(c) for _ in range(c.N))
        self.decoder = nn.ModuleList(DecoderLayer(c) for _ in range(c.N))
        self.encoder_norm, self.decoder_norm = final_norm(c), final_norm(c)
        for module in self.modules():  # The paper gives no initialization, so this follows its authors' code.
            if isinstance(module, nn.Linear):
                nn.init.xavier_uniform_(module.weight)
                nn.init.zeros_(module.bias)

    def embed(self, ids: Tensor, positions: Tensor) -> Tensor:
        """Section 3.4. PAD embeds to zero. It is also the decoder's first input, so no start symbol is needed."""
        c = self.settings
        x = F.embedding(ids, self.embedding) * (ids != PAD)[..., None] * math.sqrt(c.d_model)
        if c.positions == "learned":
            x = x + F.embedding(positions.clamp(max=LEARNED_POSITIONS - 1), self.position_embedding)
        else:
            x = x + sinusoids(positions.to(x.dtype), c.d_model)
        return kernels.dropout(x, c.dropout * self.training)

    def encode(self, ids: Tensor, positions: Tensor, mask: Mask) -> Tensor:
        x = self.embed(ids, positions)
        for layer in self.encoder:
            x = layer(x, mask)
        return self.encoder_norm(x)

    def decode(
        self,
        ids: Tensor,
        positions: Tensor,
        mask: Mask,
        memory: Tensor,
        memory_mask: Mask,
        caches: list[tuple[Cache, Cache]] | None = None,
    ) -> Tensor:
        """The decoder's output, before the projection to logits.

        Training passes whole targets and a mask that hides later positions. A search passes only the
        newest tokens, a mask over all those so far, and the same `caches` at every step.
        """
        x = self.embed(ids, positions)
        for layer, (past, source) in zip(self.decoder, caches or self.empty_caches(), strict=True):
            x = layer(x, mask, memory, memory_mask, past, source)
        return self.decoder_norm(x)

    def empty_caches(self) -> list[tuple[Cache, Cache]]:
        """For each decoder layer, a cache of the target so far and one of the source."""
        return [(Cache(), Cache()) for _ in self.decoder]

    def features(self, batch: Rows) -> Tensor:
        source_mask, causal_mask, memory_mask = masks(batch)
        memory = self.encode(batch.source, batch.source_positions, source_mask)
        return self.decode(batch.target_input, batch.target_positions, causal_mask, memory, memory_mask)

    @property
    def output_weights(self) -> Tensor:
        return self.embedding[: self.outputs] if self.outputs else self.embedding

    def start(self, sources: Tensor, renumber: Renumber | None = None) -> "Decoding":
        return Decoding(self, sources, renumber)

    def learning_rate(self, step: int, warmup_steps: int) -> float:
        """Equation 3, in section 5.3."""
        return float(self.settings.d_model**-0.5 * min(step**-0.5, step * warmup_steps**-1.5))

    def flops_per_token(self) -> Flops:
        """Two operations per parameter that is applied to a token.

        Attention scores add a few percent, and are left out.
        """
        source = sum(p.numel() for name, p in self.named_parameters() if name.startswith("encoder") or "W_KV" in name)
        return Flops(source=2 * source, target=2 * (self.parameter_count - source))

    def attention_weights(self, batch: Rows) -> AttentionWeights:
        sublayers = [module for module in self.modules() if isinstance(module, MultiHeadAttention)]
        recorded: list[Tensor] = []
        try:
            for sublayer in sublayers:
                sublayer.recorded = recorded
            self.features(batch)
        finally:
            for sublayer in sublayers:
                sublayer.recorded = None
        encoder, decoder = recorded[: self.settings.N], recorded[self.settings.N :]
        return AttentionWeights(torch.cat(encoder), torch.cat(decoder[0::2]), torch.cat(decoder[1::2]))


# 6.1 Decoding, one token at a time


class Decoding:
    """The Transformer's `DecoderState`.

    All hypotheses of a sentence share one row of the caches, so the caches need no reordering when the beam changes. A
    mask lets each hypothesis attend only to its own tokens in that row.
    """

    def __init__(self, model: Transformer, sources: Tensor, renumber: Renumber | None) -> None:
        self.model, self.renumber = model, renumber
        is_real = sources != PAD
        self.memory_mask = None if is_real.all() else is_real[:, None, None, :]
        self.memory = model.encode(sources, positions_of(sources, renumber), self.memory_mask)
        self.caches = model.empty_caches()
        self.own = is_real.new_ones(len(sources), 1, 1)  # [sentences, hypotheses, keys]

    def log_probs(self, tokens: Tensor) -> Tensor:
        positions = positions_of(tokens, self.renumber)[..., -1]
        x = self.model.decode(tokens[..., -1], positions, self.own[:, None], self.memory, self.memory_mask, self.caches)
        return kernels.log_softmax(self.model.logits(x))

    def advance(self, rows: Tensor, parent: Tensor, token: Tensor) -> None:
        if len(rows) < len(self.own):
            self.memory_mask = None if self.memory_mask is None else self.memory_mask[rows]
            for past, source in self.caches:  # After the first step, the caches are used instead of `memory`.
                past.select(rows)
                source.select(rows)
        places, self.own = free_places(self.own[rows[:, None], parent])
        for past, _ in self.caches:
            past.places = places
