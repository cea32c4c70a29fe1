"""The rivals' formulas, for one sentence and one position at a time. Shares no code with the package.

Each function takes the arguments of `plain.logits`, and returns the same.
"""

import math

import torch

EOS = 2
SQRT_HALF = math.sqrt(0.5)


def weight(w, name):
    """A layer's weight. Under weight normalization it is g v / |v|, for each output unit."""
    if f"{name}.weight" in w:
        return w[f"{name}.weight"]
    g, v = (w[f"{name}.parametrizations.weight.original{n}"] for n in (0, 1))
    return torch.stack([g[unit] * v[unit] / v[unit].pow(2).sum().sqrt() for unit in range(len(v))])


def linear(w, name, x):
    return x @ weight(w, name).T + w.get(f"{name}.bias", 0)


def norm(w, name, x):
    centred = x - x.mean(-1, keepdim=True)
    return centred / (centred.pow(2).mean(-1, keepdim=True) + 1e-5).sqrt() * w[f"{name}.weight"] + w[f"{name}.bias"]


def convolve(w, name, x, causal, dilation=1):
    W = weight(w, name)
    kernel = W.size(2)
    own_tap = kernel - 1 if causal else kernel // 2
    outputs = []
    for t in range(len(x)):
        read = {tap: t + (tap - own_tap) * dilation for tap in range(kernel)}
        outputs.append(w[f"{name}.bias"] + sum(W[:, :, tap] @ x[at] for tap, at in read.items() if 0 <= at < len(x)))
    return torch.stack(outputs)


def embedded(w, source, prefix):
    E = w["embedding"]
    return E[[*source, EOS]], torch.cat([torch.zeros_like(E[:1]), E[list(prefix)]])


def lstm(w, c, source, prefix):
    def layer(name, inputs):
        W, U, b, b2 = (w[f"{name}.lstm.{part}_l0"] for part in ("weight_ih", "weight_hh", "bias_ih", "bias_hh"))
        h = cell = torch.zeros(c.d_model, dtype=torch.float64)
        outputs = []
        for x in inputs:
            input_gate, forget_gate, candidate, output_gate = (W @ x + U @ h + b + b2).chunk(4)
            cell = forget_gate.sigmoid() * cell + input_gate.sigmoid() * candidate.tanh()
            h = output_gate.sigmoid() * cell.tanh()
            outputs.append(h)
        return torch.stack(outputs)

    e_source, e_target = (e * math.sqrt(c.d_model) for e in embedded(w, source, prefix))
    forward = layer("encoder_bottom.left_to_right", e_source)
    backward = layer("encoder_bottom.right_to_left", e_source.flip(0)).flip(0)
    m = forward + backward + layer("encoder.0", torch.cat([forward, backward], 1))
    for n in range(1, c.N - 1):
        m = m + layer(f"encoder.{n}", m)
    m = norm(w, "encoder_norm", m)

    x, contexts = layer("decoder_bottom", e_target), []
    for q in x:
        scores = (linear(w, "attention.W", q) + linear(w, "attention.U", m)).tanh() @ w["attention.v"]
        contexts.append(scores.softmax(0) @ m)
    for n in range(c.N - 1):
        x = x + layer(f"decoder.{n}", torch.cat([x, torch.stack(contexts)], 1))
    return norm(w, "decoder_norm", x) @ w["embedding"].T


def convs2s(w, c, source, prefix):
    blocks = sum(count for count, _, _ in c.blocks) if c.blocks else c.N

    def gated(name, x, causal):
        A, B = convolve(w, f"{name}.convolution", x, causal).chunk(2, 1)
        return A * B.sigmoid()

    def add_input(name, h, x):
        return SQRT_HALF * (h + (x if x.shape == h.shape else linear(w, f"{name}.residual", x)))

    e_source, e_target = (e + w["position_embedding"][: len(e)] for e in embedded(w, source, prefix))
    x = linear(w, "encoder_input", e_source)
    for name in (f"encoder.{n}" for n in range(blocks)):
        x = add_input(name, gated(name, x, causal=False), x)
    z = linear(w, "encoder_output", x)
    z.register_hook(lambda gradient: gradient / (2 * blocks))

    x = linear(w, "decoder_input", e_target)
    for name in (f"decoder.{n}" for n in range(blocks)):
        h = gated(name, x, causal=True)
        q = SQRT_HALF * (linear(w, f"{name}.attention.W_in", h) + e_target)
        context = math.sqrt(len(z)) * (q @ z.T).softmax(1) @ (SQRT_HALF * (z + e_source))
        x = add_input(name, SQRT_HALF * (h + linear(w, f"{name}.attention.W_out", context)), x)
    return linear(w, "decoder_output", x) @ w["embedding"].T


def bytenet(w, c, source, prefix):
    def stack(side, x):
        for n in range(c.N):
            name = f"{side}.{n}"
            h = linear(w, f"{name}.before.1", norm(w, f"{name}.before.0.0", x).relu())
            h = norm(w, f"{name}.before.2.0", h).relu()
            h = convolve(w, f"{name}.convolution", h, causal=side == "decoder", dilation=2 ** (n % 5))
            x = x + linear(w, f"{name}.after.1", norm(w, f"{name}.after.0.0", h).relu())
        return x

    def fitted(x, length):
        return torch.stack([x[t] if t < len(x) else torch.zeros_like(x[0]) for t in range(length)])

    e_source, e_target = (e * math.sqrt(c.d_model) for e in embedded(w, source, prefix))
    x = stack("encoder", linear(w, "encoder_input", fitted(e_source, round(c.unfolding * len(e_source)))))
    encoded = norm(w, "encoder_output.1", linear(w, "encoder_output.0", x))
    x = stack("decoder", torch.cat([fitted(encoded, len(e_target)), e_target], 1))
    return linear(w, "head.3", linear(w, "head.1", norm(w, "head.0", x)).relu()) @ w["embedding"].T
