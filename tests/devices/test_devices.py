"""The CUDA path against float64. It needs neither Snakemake nor DVC, nor aiayn to be installed:

    PYTHONPATH=src python -m pytest -m gpu tests/devices/test_devices.py

Most tests have a twin on the CPU, so that the tests themselves are tested where there is no GPU.
"""

import copy
import json
import os
import sys
from functools import partial
from itertools import islice

import numpy as np
import plain
import pytest
import torch
from helpers import ROOT, RUN, TINY, assert_same_state, pairs_of, random_model, random_sentences, run, steady_project

from aiayn.bench.training import WMT14, random_updates
from aiayn.config.settings import DataSettings, MachineSettings, ModelSettings, SearchSettings, TrainSettings
from aiayn.config.studies import Table1
from aiayn.data.batches import Packer, Updates
from aiayn.data.trees import vocabulary as symbols
from aiayn.devices import gpus
from aiayn.devices.hardware import choose
from aiayn.inference.search import search
from aiayn.inference.tree_constraint import WellFormed
from aiayn.models import kernels, varlen
from aiayn.models.onednn import freeze
from aiayn.studies import table1
from aiayn.training import fast_paths, micro_batch
from aiayn.training.fast_paths import FastPath
from aiayn.training.step import Trainer

VOCAB = 50


def need_gpus(count):
    """A GPU that torch cannot use fails the tests. Only the lack of one skips them."""
    if not torch.cuda.is_available() and not gpus.driver_has_one():
        pytest.skip("there is no GPU")
    choose("cuda", "auto")
    if torch.cuda.device_count() < count:
        pytest.skip(f"there are fewer than {count} GPUs")


def skip_if_the_card_lacks(device, precision):
    if (device, precision) == ("cuda", "bf16") and not choose("cuda", "auto").bf16:
        pytest.skip("this GPU has no bf16")


@pytest.fixture(params=["cpu", pytest.param("cuda", marks=pytest.mark.gpu)])
def device(request, monkeypatch):
    if request.param == "cuda":
        need_gpus(1)
    else:  # Take CUDA's branches in kernels.py.
        monkeypatch.setattr(torch.Tensor, "is_cuda", True)
    return request.param


@pytest.mark.parametrize(("precision", "tolerance"), [("fp32", 1e-4), ("bf16", 0.06), ("fp16", 0.02)])
@pytest.mark.parametrize(
    "shape", [{"d_k": 64, "d_v": 64}, {"d_k": 16, "d_v": 64, "positions": "learned"}, {"h": 1, "d_k": 512, "d_v": 512}]
)
def test_an_update_is_close_to_float64(device, shape, precision, tolerance):
    """The heads have Table 3's sizes, by which CUDA picks its attention kernel."""
    skip_if_the_card_lacks(device, precision)
    sources, targets = random_sentences(140, VOCAB, 50, seed=1), random_sentences(140, VOCAB, 61, seed=2)
    packer = Packer(pairs_of(sources, targets))
    batch = packer.batch(packer.pack(np.arange(140)))
    assert 4096 < batch.tokens < batch.target.size, "there must be padding, and more than one chunk of the loss"
    shape, model = ModelSettings(**TINY | shape | {"N": 1}), random_model(VOCAB, **shape, N=1)
    w = plain.weights_of(model)
    expected = plain.loss_per_token(w, shape, sources, targets, 0.1)
    expected.backward()

    trainer = Trainer(shape, VOCAB, TrainSettings(warmup_steps=10), choose(device, precision), 8192)
    trainer.model.load_state_dict(model.state_dict())
    trainer.path = FastPath(varlen=varlen.is_possible(shape, trainer.hardware))
    assert trainer.update(1, batch).item() == pytest.approx(expected.item(), rel=tolerance / 10)
    found, exact = (torch.cat([p.grad.flatten().cpu() for p in ps]) for ps in (trainer.model.parameters(), w.values()))
    assert (found - exact).norm() / exact.norm() < tolerance
    # Adam's first step moves each weight against its gradient's sign, by the learning rate.
    moved = trainer.model.embedding.detach().cpu() - w["embedding"].detach()
    expected_move = -(16**-0.5) * 10**-1.5 * trainer.model.embedding.grad.sign().cpu().double()
    assert (moved - expected_move).abs().median() < 1e-6


def updates_of(batch_tokens):
    return Updates(pairs_of(*(random_sentences(300, VOCAB, 30, seed) for seed in (1, 2))), batch_tokens, seed=1)


@pytest.mark.parametrize(
    "device", [pytest.param("cpu", marks=pytest.mark.slow), pytest.param("cuda", marks=pytest.mark.gpu)]
)
@pytest.mark.parametrize(("precision", "tolerance"), [("fp32", 1e-4), ("bf16", 0.06)])
def test_a_compiled_update_equals_a_plain_one(device, precision, tolerance):
    if device == "cuda":
        need_gpus(1)
    skip_if_the_card_lacks(device, precision)
    torch.compiler.reset()
    where, shape = choose(device, precision), ModelSettings(**TINY | {"N": 1})
    trainers = [Trainer(shape, VOCAB, TrainSettings(), where, 400) for _ in range(2)]
    trainers[0].path = FastPath(compiled=True)
    batch = next(updates_of(900))
    assert len({len(part.source) for part in batch.widened(8).split(400)}) > 1, "a micro-batch must need padding"
    assert trainers[0].update(1, batch).item() == pytest.approx(trainers[1].update(1, batch).item(), rel=tolerance / 10)
    found, expected = (torch.cat([p.grad.flatten() for p in trainer.model.parameters()]) for trainer in trainers)
    assert (found - expected).norm() / expected.norm() < tolerance


@pytest.mark.gpu
def test_at_full_size_the_fastest_path_gives_every_parameters_plain_gradient():
    need_gpus(1)
    torch.compiler.reset()
    trainer = Trainer(ModelSettings(), WMT14.vocab_size, TrainSettings(), choose("cuda", "auto"))
    candidates = fast_paths.candidates(trainer.model, trainer.hardware, MachineSettings())
    assert trainer.choose_path(candidates, next(random_updates(WMT14))) == {}
    assert trainer.path.compiled


@pytest.mark.parametrize(("precision", "tolerance"), [("fp32", 0.01), ("bf16", 0.06)])
@pytest.mark.parametrize("architecture", ["lstm", "convs2s", "bytenet"])
def test_a_rivals_update_is_close_to_float64_and_it_decodes(device, architecture, precision, tolerance):
    """In fp32, cuDNN rounds its products to TF32."""
    skip_if_the_card_lacks(device, precision)
    sources, targets = random_sentences(6, VOCAB, 9, seed=1), random_sentences(6, VOCAB, 9, seed=2)
    where, settings = choose(device, precision), TrainSettings(batch_tokens=sum(map(len, targets)) + 6)
    trainer = Trainer(ModelSettings(**TINY | {"d_model": 64}, architecture=architecture), VOCAB, settings, where)
    w = {name: weight.detach().cpu().requires_grad_() for name, weight in plain.weights_of(trainer.model).items()}
    expected = plain.loss_per_token(w, trainer.model.settings, sources, targets, 0.1)
    expected.backward()
    loss = trainer.update(1, next(trainer.updates(pairs_of(sources, targets))))
    assert loss.item() == pytest.approx(expected.item(), rel=tolerance)
    found = torch.cat([parameter.grad.flatten() for parameter in trainer.model.parameters()]).cpu()
    gradient = torch.cat([weight.grad.flatten() for weight in w.values()])
    assert (found - gradient).norm() / gradient.norm() < 3 * tolerance
    with where.autocast():
        assert all(search(freeze(trainer.model, where), sources, SearchSettings(max_extra_length=2)))


@pytest.mark.gpu
def test_table_1_is_measured_on_the_gpu():
    need_gpus(1)
    measured = table1.measure(Table1(), choose("cuda", "fp32"))
    assert measured["machine"]["device"] == torch.cuda.get_device_name()
    assert measured["exponents"]["recurrent"]["total_ms"] == pytest.approx(1, abs=0.3)


@pytest.mark.gpu
@pytest.mark.parametrize("compiled", [False, True])
def test_an_update_never_waits_for_the_gpu_and_its_batch_is_pinned(compiled):
    need_gpus(1)
    torch.compiler.reset()
    shape = ModelSettings(**TINY | {"dropout": 0.1})
    trainer = Trainer(shape, VOCAB, TrainSettings(), choose("cuda", "auto"), 500)
    trainer.path = FastPath(compiled, varlen.is_possible(shape, trainer.hardware))
    first, second = (share for share, _ in islice(trainer.prefetched(updates_of(900)), 2))
    assert all(tensor.is_pinned() for part in second.micro_batches for tensor in part)
    trainer.update(1, first)
    torch.cuda.set_sync_debug_mode("error")
    try:
        loss = trainer.update(2, second)
    finally:
        torch.cuda.set_sync_debug_mode("default")
    assert loss.isfinite()


@pytest.mark.gpu
def test_the_micro_batch_fits_the_memory_that_it_is_given():
    need_gpus(1)
    where = choose("cuda", "auto")
    trainer = Trainer(ModelSettings(), 37_000, TrainSettings(), where)
    with where.autocast():
        trainer.micro_batch_tokens = micro_batch.tokens_that_fit(trainer.model, 6 * 2**30)
    torch.cuda.reset_peak_memory_stats()
    before, updates = torch.cuda.memory_allocated(), updates_of(25_000)
    for step in (1, 2):
        trainer.update(step, next(updates))
    assert 1.5 * 2**30 < where.peak_bytes() - before < 6 * 2**30


@pytest.mark.parametrize("width", [192, 256, 320])
def test_masked_attention_has_finite_gradients_at_very_low_scores(device, width):
    """Here cuDNN's kernel gives NaN, at widths of 64 past a multiple of 128."""
    torch.manual_seed(0)
    Q, K, V = (torch.randn(2, 8, width, 64) + shift for shift in (5, -5, 0))
    skip_if_the_card_lacks(device, "bf16")
    Q, K, V = (x.to(device, torch.bfloat16).requires_grad_() for x in (Q, K, V))
    allowed = torch.ones(2, 1, width, width, dtype=torch.bool, device=device).tril()
    kernels.attention(Q, K, V, allowed, 0.0).sum().backward()
    assert all(x.grad.isfinite().all() for x in (Q, K, V))


def test_dropout_has_its_rate_and_follows_the_seed(device):
    def draw(seed):
        torch.manual_seed(seed)
        return kernels.dropout(torch.ones(100_000, device=device), 0.3)

    assert (draw(1) == 0).float().mean().item() == pytest.approx(0.3, abs=0.01)
    assert draw(1).mean().item() == pytest.approx(1, abs=0.02)
    assert draw(1).equal(draw(1)) and not draw(1).equal(draw(2))


def test_the_search_finds_what_it_finds_in_float64(device, monkeypatch):
    model, sources = random_model(12, seed=1, N=1), random_sentences(24, 12, 20, seed=3)
    model.decoder[0].norm_3.weight.data *= torch.randn(16).sign() * 1.5  # Or tied weights repeat one token.
    settings = SearchSettings(alpha=1.5, max_extra_length=5)
    found = search(freeze(copy.deepcopy(model), choose(device, "fp32")), sources, settings)
    monkeypatch.undo()
    assert found == search(model.cpu().double(), sources, settings)
    assert len(set(map(len, found))) > 5


def test_the_constrained_search_finds_what_it_finds_in_float64(device, monkeypatch, tmp_path):
    (tmp_path / "pieces").write_bytes(symbols.learn([("a b", "(S A B )S")].__iter__, 1, DataSettings(vocab_size=300)))
    vocabulary = symbols.TreeVocabulary(tmp_path / "pieces")
    model = random_model(len(vocabulary), N=1, positions="words")
    model.outputs = vocabulary.outputs
    sources = vocabulary.encode(["a", "b a", "a abc b b", "b " * 12])
    how = SearchSettings(max_extra_length=5), 100, partial(WellFormed, vocabulary), vocabulary.word_positions
    found = search(model.to(device), sources, *how)
    monkeypatch.undo()
    assert found == search(model.cpu().double(), sources, *how)


def make(project, **overrides):
    """Train and score with the steps' own commands, as `make gpu-check` does. That needs no Snakemake."""
    script = (
        "import sys, json, math\nfrom aiayn.config.load import load_suite\nfrom aiayn.pipeline.layout import Layout\n"
    )
    script += "from aiayn.gpu_check.translator import train_and_score\n"
    script += "train_and_score(Layout(load_suite('demo', json.loads(sys.argv[1]))), 'en-de-base', 2, math.inf)"
    env = os.environ | {"PYTHONPATH": os.pathsep.join([str(ROOT / "src"), *sys.path])}
    run(sys.executable, "-c", script, json.dumps(overrides), cwd=project, env=env)
    return json.loads((project / RUN / "training/training.json").read_text())


@pytest.mark.parametrize(
    ("machine", "count"),
    [
        pytest.param({"device": "cpu", "cpu_processes": 2}, 2, marks=pytest.mark.slow),
        pytest.param({"device": "cpu", "cpu_processes": 2, "compile": True}, 2, marks=pytest.mark.slow),
        pytest.param({"device": "cuda", "gpus": 2, "compile": True}, 2, marks=pytest.mark.gpu),
        pytest.param({"device": "cuda"}, 1, marks=pytest.mark.gpu),
        pytest.param({"device": "cuda", "gpus": 2}, 2, marks=pytest.mark.gpu),
    ],
)
def test_the_jobs_train_resume_and_decode_as_on_one_cpu(tmp_path, machine, count):
    if machine["device"] == "cuda":
        need_gpus(count)
    reference = steady_project(tmp_path / "reference")
    expected = make(reference, machine={"device": "cpu"})
    project = steady_project(tmp_path / "project", data_from=reference)
    make(project, machine=machine, train={"steps": 40})
    found = make(project, machine=machine)
    assert [(sitting["first_step"], sitting["processes"]) for sitting in found["sittings"]] == [(1, count), (41, count)]
    assert all(sitting["device"].startswith("CPU") == (machine["device"] == "cpu") for sitting in found["sittings"])
    assert all("compiled" in sitting.get("path", "") for sitting in found["sittings"]) == ("compile" in machine)
    assert found["dev_perplexity"] == pytest.approx(expected["dev_perplexity"], rel=1e-3)
    assert_same_state(project, reference, tolerance=1e-3)
    outputs = (project / RUN / "translations/test.de").read_text().splitlines()
    assert len(outputs) == 20 and all(outputs)
