import math

import plain
import pytest
import torch
from helpers import random_model
from torch import nn

from aiayn.config.settings import ModelSettings
from aiayn.models import kernels
from aiayn.models.transformer import Cache, Transformer


def torch_layer(kind, ours):
    """Torch's own post-norm layer, holding our weights."""
    w = ours.state_dict()
    names = {
        "self_attn.in_proj_": "self_attention.W_QKV.",
        "self_attn.out_proj.": "self_attention.W_O.",
        "linear1.": "feed_forward.W_1.",
        "linear2.": "feed_forward.W_2.",
        "norm1.": "norm_1.",
        "norm2.": "norm_2.",
    }
    if kind is nn.TransformerDecoderLayer:
        names |= {"norm3.": "norm_3.", "multihead_attn.out_proj.": "source_attention.W_O."}
        names["multihead_attn.in_proj_"] = "joined."
        for part in ("weight", "bias"):
            w[f"joined.{part}"] = torch.cat([w[f"source_attention.W_Q.{part}"], w[f"source_attention.W_KV.{part}"]])
    layer = kind(16, 2, 24, dropout=0.0, layer_norm_eps=1e-6, batch_first=True, dtype=torch.float64)
    layer.load_state_dict(
        {theirs + part: w[name + part] for theirs, name in names.items() for part in ("weight", "bias")}
    )
    return layer


def test_layers_equal_torchs_post_norm_layers():
    model = random_model(20).double()
    source, target = torch.randn(3, 7, 16).double(), torch.randn(3, 5, 16).double()
    real = torch.arange(7) < torch.tensor([[7], [4], [1]])
    causal = torch.ones(5, 5, dtype=torch.bool).tril()
    encoder, decoder = model.encoder[0], model.decoder[1]

    expected = torch_layer(nn.TransformerEncoderLayer, encoder)(source, src_key_padding_mask=~real)
    torch.testing.assert_close(encoder(source, real[:, None, None]), expected, rtol=0, atol=1e-10)
    expected = torch_layer(nn.TransformerDecoderLayer, decoder)(target, source, ~causal, memory_key_padding_mask=~real)
    found = decoder(target, causal, source, real[:, None, None], Cache(), Cache())
    torch.testing.assert_close(found, expected, rtol=0, atol=1e-10)


@pytest.mark.parametrize("settings", [{}, {"d_k": 3, "d_v": 5, "positions": "learned"}])
def test_cached_decoding_equals_a_full_pass(settings):
    model = random_model(20, **settings).double()
    source, target = [5, 9, 4, 17], [8, 3, 3, 12, 19]
    expected = plain.logits(plain.weights_of(model), model.settings, source, target).log_softmax(-1)
    tokens, first = torch.tensor([[[0, *target, 2]]]), torch.zeros(1, 1, dtype=torch.long)
    with torch.no_grad():
        state = model.start(torch.tensor([[*source, 2]]))
        for length, row in enumerate(expected, 1):
            torch.testing.assert_close(state.log_probs(tokens[..., :length])[0, 0], row, rtol=0, atol=1e-10)
            state.advance(first[0], first, tokens[..., length])


@pytest.mark.parametrize("as_on_a_gpu", [False, True])
@torch.no_grad()
def test_a_beam_reuses_the_places_of_its_lost_hypotheses_and_still_equals_a_full_pass(as_on_a_gpu, monkeypatch):
    monkeypatch.setattr(torch.Tensor, "is_cuda", as_on_a_gpu)
    model, beam, steps = random_model(20).double(), 3, 30
    sources = [[5 + n, 9, 4, 17] for n in range(7)]
    state = model.start(torch.tensor([[*source, 2] for source in sources]))
    tokens = torch.zeros(len(sources), 1, 1, dtype=torch.long)
    for step in range(steps):
        found = state.log_probs(tokens)
        for source, hypotheses, rows in zip(sources, tokens.tolist(), found, strict=True):
            hypothesis = step % len(hypotheses)
            expected = plain.logits(plain.weights_of(model), model.settings, source, hypotheses[hypothesis][1:])
            torch.testing.assert_close(rows[hypothesis], expected[-1].log_softmax(-1), rtol=0, atol=1e-10)
        stay = torch.randperm(len(sources))[1:] if step % 6 == 5 else torch.arange(len(sources))
        parent, token = torch.randint(tokens.size(1), (len(stay), beam)), torch.randint(3, 20, (len(stay), beam))
        state.advance(stay, parent, token)
        sources = [sources[row] for row in stay]
        tokens = torch.cat([tokens[stay[:, None], parent], token[..., None]], 2)
    assert as_on_a_gpu or state.caches[0][0].length < 0.6 * beam * steps


@pytest.mark.parametrize(
    ("settings", "millions"),
    [({}, 65), ({"d_k": 16}, 58), ({"d_k": 32}, 60), ({"N": 2}, 36), ({"N": 8}, 80), ({"d_ff": 4096}, 90)],
)
def test_parameter_counts_are_table_3s_at_the_authors_vocabulary_size(settings, millions):
    with torch.device("meta"):
        model = Transformer(ModelSettings(**settings), 40_960)
    count = sum(parameter.numel() for parameter in model.parameters())
    assert round(count / 1e6) == millions
    assert settings or count == 65_110_016


def test_initialization():
    torch.manual_seed(0)
    model = Transformer(ModelSettings(N=1), 2000)
    layer = model.decoder[0]
    assert model.embedding.std().item() == pytest.approx(512**-0.5, rel=0.01)
    # Xavier uniform; on the fused matrix, that is a gain of 1/sqrt(2) on each of Q, K and V.
    assert layer.source_attention.W_Q.weight.max().item() == pytest.approx(math.sqrt(6 / 1024), rel=0.001)
    assert layer.self_attention.W_QKV.weight.max().item() == pytest.approx(math.sqrt(3 / 1024), rel=0.001)
    assert not any(p.any() for name, p in model.named_parameters() if name.endswith("bias"))


def test_dropout_is_on_embedding_sums_and_sub_layer_outputs_only(monkeypatch):
    calls = []
    monkeypatch.setattr(kernels, "dropout", lambda x, p: (p and calls.append((p, x.size(-1))), x)[1])
    model, ids = random_model(20, dropout=0.3), torch.tensor([[5, 6, 7]])
    for training, expected in ((True, 2 + 2 * (2 + 3)), (False, 0)):
        calls.clear()
        model.train(training)
        model.decode(ids, torch.arange(3), None, model.encode(ids, torch.arange(3), None), None)
        assert calls == [(0.3, 16)] * expected


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16])
@pytest.mark.parametrize("p", [0.1, 0.3])
def test_dropout_drops_the_right_share_and_keeps_the_mean(p, dtype):
    torch.manual_seed(0)
    x = (1 + torch.rand(999, 1001)).to(dtype).requires_grad_()
    y = kernels.dropout(x, p)
    y.sum().backward()
    assert (y == 0).float().mean().item() == pytest.approx(p, abs=0.002)
    assert (y[y != 0].double() / x[y != 0].double()).mean().item() == pytest.approx(1 / (1 - p), rel=2e-4)
    torch.testing.assert_close(x.grad, ((y != 0) / (1 - p)).to(dtype), rtol=1e-4, atol=0)
    both = (y == 0) & (kernels.dropout(x, p) == 0)
    assert both.float().mean().item() == pytest.approx(p * p, abs=0.002)
