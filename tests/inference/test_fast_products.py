"""The search's fast products and top k, against the plain ones."""

import copy

import plain
import pytest
import torch
from helpers import random_model, x86

from aiayn.config.load import load_suite
from aiayn.devices.hardware import choose
from aiayn.errors import InputError
from aiayn.models import kernels, onednn, transformer


@pytest.mark.parametrize("size", [5, 2048, 2049, 5000, 37_000])
@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16])
def test_top_sums_equal_torchs_top_k(size, dtype):
    torch.manual_seed(size)
    a, x = torch.randn(3, 4), torch.randn(3, 4, size).to(dtype)
    x[0, 0, -1], x[0, 1, :4], x[1, :, 3:] = 9, 9, -torch.inf  # In the rest; in one block; fewer than k are allowed.
    a[1, 1:] = -torch.inf
    sums, (values, places) = (a[:, :, None] + x).flatten(1), kernels.top_sums(a, x, 8)
    assert values.equal(sums.topk(8).values) and sums.gather(1, places).equal(values)
    assert places.sort().values.diff().all()


@pytest.mark.parametrize(("sentences", "keys"), [(3, 11), (6, 11), (6, 16), (6, 130)])
@pytest.mark.parametrize("queries", [1, 20])
@pytest.mark.parametrize("d_v", [8, 16])
@pytest.mark.parametrize("with_gradients", [False, True])
@pytest.mark.parametrize("scaled", [False, True])
def test_each_fast_form_of_attention_is_equation_1(sentences, keys, queries, d_v, with_gradients, scaled):
    torch.manual_seed(queries)
    shapes = (queries, 8), (keys, 8), (keys, d_v)
    Q, K, V = (torch.randn(sentences, 2, *shape, dtype=torch.float64) for shape in shapes)
    mask = (torch.rand(sentences, 1, queries, keys) < 0.5).index_fill(3, torch.tensor(5), True)
    with torch.set_grad_enabled(with_gradients):
        fast = kernels.attention(Q, K, V, mask, 0, scaled)
    torch.testing.assert_close(fast, transformer.attention(Q, K, V, mask, scaled), rtol=0, atol=1e-12)


@pytest.mark.parametrize(
    ("precision", "least", "most"),
    [("fp32", 0, 1e-5), ("bf16", 1e-4, 0.03), pytest.param("int8", 1e-4, 0.04, marks=x86)],
)
@pytest.mark.parametrize("avx512", [False, True])
def test_a_frozen_model_gives_the_plain_logits(precision, least, most, avx512, monkeypatch):
    has = onednn.cpu_has
    monkeypatch.setattr(onednn, "cpu_has", lambda *names: avx512 if names == ("avx512_f",) else has(*names))
    model, where = random_model(300, d_model=64, d_k=12, d_v=20), choose("cpu", precision)
    source, target = [5, 9, 4, 17], [8, 3, 3, 12]
    expected = plain.logits(plain.weights_of(model), model.settings, source, target)
    fast, everything = onednn.freeze(copy.deepcopy(model), where), torch.ones(5, 5, dtype=torch.bool)
    with where.autocast():
        memory = fast.encode(torch.tensor([[*source, 2]]), torch.arange(5), everything)
        x = fast.decode(torch.tensor([[0, *target]]), torch.arange(5), everything.tril(), memory, everything)
        assert least <= (fast.logits(x)[0] - expected).norm() / expected.norm() < most


@x86
@pytest.mark.parametrize("rows", [1, 300])
def test_small_and_large_products_in_fp32_are_the_plain_one(rows, monkeypatch):
    monkeypatch.setattr(onednn, "cpu_has", lambda *_: True)
    W, b, x = torch.randn(40, 64), torch.randn(40), torch.randn(rows, 3, 64)
    torch.testing.assert_close(onednn.linear(W, b, choose("cpu", "fp32"))(x), x @ W.T + b, rtol=0, atol=1e-4)


@x86
def test_in_int8_a_token_is_not_affected_by_its_neighbours():
    torch.manual_seed(0)
    W, x = torch.randn(40, 64), torch.randn(3, 64) * torch.tensor([[1.0], [1e4], [0.0]])
    W[7] = 0
    product = onednn.linear(W, None, choose("cpu", "int8"))
    assert product(x)[:1].equal(product(x[:1]))
    assert product(x)[2].abs().max() < 1e-30 and not product(x)[:, 7].any()


def test_int8_says_where_it_cannot_run(monkeypatch):
    with pytest.raises(InputError, match="CPU alone"):
        choose("cuda", "int8")
    with pytest.raises(InputError, match=r"search\.precision: int8 is for CPUs, and en-de-base uses a GPU"):
        load_suite("paper", {"search": {"precision": "int8"}})
    monkeypatch.setattr(onednn.platform, "machine", lambda: "arm64")
    with pytest.raises(InputError, match="x86"):
        onednn.freeze(random_model(20), choose("cpu", "int8"))
    model = onednn.freeze(random_model(20), choose("cpu", "fp32"))
    assert isinstance(model.encoder[0].feed_forward.W_1, torch.nn.Linear)


def test_products_have_few_numbers_of_rows_and_little_padding():
    """oneDNN keeps memory for each number of rows that it has seen."""
    seen = []

    def double(rows):
        seen.append(len(rows))
        return 2 * rows

    for count in range(1, 8193):
        x = torch.arange(count)[None, :, None]
        assert onednn._with_rounded_rows(double, x).equal(2 * x)
        assert seen[-1] - count < max(16, count / 4)
    assert len(set(seen)) < 50
