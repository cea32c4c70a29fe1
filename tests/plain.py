"""The paper's formulas, for one sentence and one head at a time. Shares no code with the package."""

import math

import plain_rivals
import torch

EOS = 2


def weights_of(model):
    return {name: p.detach().double().requires_grad_() for name, p in model.named_parameters()}


def logits(w, c, source, prefix):
    """The logits after each prefix of `prefix`, the empty one included."""
    formulas = transformer if c.architecture == "transformer" else getattr(plain_rivals, c.architecture)
    return formulas(w, c, source, prefix)


def transformer(w, c, source, prefix):
    def linear(name, x):
        return x @ w[f"{name}.weight"].T + w[f"{name}.bias"]

    def norm(name, x):
        centred = x - x.mean(-1, keepdim=True)
        return centred / (centred.pow(2).mean(-1, keepdim=True) + 1e-6).sqrt() * w[f"{name}.weight"] + w[f"{name}.bias"]

    def multi_head(name, x, memory=None, causal=False):
        if memory is None:
            Q, K, V = linear(f"{name}.W_QKV", x).split([c.h * c.d_k, c.h * c.d_k, c.h * c.d_v], 1)
        else:
            Q, (K, V) = linear(f"{name}.W_Q", x), linear(f"{name}.W_KV", memory).split([c.h * c.d_k, c.h * c.d_v], 1)
        heads = []
        for q, k, v in zip(Q.chunk(c.h, 1), K.chunk(c.h, 1), V.chunk(c.h, 1), strict=True):
            scores = q @ k.T / (math.sqrt(c.d_k) if c.scale_attention else 1)
            if causal:
                scores = scores + torch.full_like(scores, -math.inf).triu(1)
            heads.append(scores.softmax(1) @ v)
        return linear(f"{name}.W_O", torch.cat(heads, 1))

    def feed_forward(name, x):
        x = linear(f"{name}.W_1", x)
        gates = {"relu": x > 0, "gelu": (1 + torch.erf(x / math.sqrt(2))) / 2, "swish": x.sigmoid()}
        return linear(f"{name}.W_2", x * gates[c.activation])

    def connected(layer, number, sublayer, name, x, **options):
        if c.norm == "pre":
            return x + sublayer(f"{layer}.{name}", norm(f"{layer}.norm_{number}", x), **options)
        return norm(f"{layer}.norm_{number}", x + sublayer(f"{layer}.{name}", x, **options))

    def with_positions(x):
        if c.positions == "learned":
            return x + w["position_embedding"][: len(x)]
        table = [
            [f(pos / 10000 ** (2 * i / c.d_model)) for i in range(c.d_model // 2) for f in (math.sin, math.cos)]
            for pos in range(len(x))
        ]
        return x + torch.tensor(table, dtype=torch.float64)

    E = w["embedding"]
    memory = with_positions(E[[*source, EOS]] * math.sqrt(c.d_model))
    for layer in (f"encoder.{n}" for n in range(c.N)):
        memory = connected(layer, 1, multi_head, "self_attention", memory)
        memory = connected(layer, 2, feed_forward, "feed_forward", memory)
    if c.norm == "pre":
        memory = norm("encoder_norm", memory)
    x = with_positions(torch.cat([torch.zeros_like(E[:1]), E[list(prefix)] * math.sqrt(c.d_model)]))
    for layer in (f"decoder.{n}" for n in range(c.N)):
        x = connected(layer, 1, multi_head, "self_attention", x, causal=True)
        x = connected(layer, 2, multi_head, "source_attention", x, memory=memory)
        x = connected(layer, 3, feed_forward, "feed_forward", x)
    if c.norm == "pre":
        x = norm("decoder_norm", x)
    return x @ E.T


def loss_per_token(w, c, sources, targets, smoothing):
    every = torch.cat([logits(w, c, source, target) for source, target in zip(sources, targets, strict=True)])
    gold = torch.tensor([token for target in targets for token in [*target, EOS]])
    return torch.nn.functional.cross_entropy(every, gold, label_smoothing=smoothing)
