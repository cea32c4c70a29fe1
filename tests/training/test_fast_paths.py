"""Compiled code, variable-length attention and Apple's GPU are used only once they have given the plain gradients."""

import json
import time
from functools import partial

import flash_on_cpu
import numpy as np
import plain
import pytest
import torch
from helpers import TINY, pairs_of, random_model, random_sentences

from aiayn.config.load import load_suite
from aiayn.config.settings import MachineSettings, ModelSettings, TrainSettings
from aiayn.data.batches import Packer
from aiayn.data.encoded import write_pairs
from aiayn.devices import hardware
from aiayn.models import varlen
from aiayn.training import fast_paths, step
from aiayn.training.fast_paths import PLAIN, FastPath
from aiayn.training.job import Training
from aiayn.training.loop import train
from aiayn.training.objective import summed_loss
from aiayn.training.step import Trainer

CPU = hardware.choose("cpu", "fp32")
SOURCES, TARGETS = random_sentences(30, 50, 12, seed=1), random_sentences(30, 50, 17, seed=2)
PAIRS = pairs_of(SOURCES, TARGETS)
BATCH = Packer(PAIRS).batch(Packer(PAIRS).pack(np.arange(30)))
BOTH, COMPILED, VARLEN = FastPath(True, True), FastPath(compiled=True), FastPath(varlen=True)


def trainer_of(where=CPU, micro_batch_tokens=None, **settings):
    trainer = Trainer(ModelSettings(**TINY | settings), 50, TrainSettings(), where, micro_batch_tokens)
    trainer.model.load_state_dict(random_model(50, **settings).state_dict())
    return trainer


@pytest.mark.parametrize("settings", [{}, {"scale_attention": False}])
def test_variable_length_attention_gives_the_plain_formulas_gradients(settings):
    trainer = trainer_of(micro_batch_tokens=200, **settings)
    trainer.path = VARLEN
    assert len(trainer.share(BATCH).micro_batches) > 1 and BATCH.target_segments[:, -1].any(), "a row must be full"
    w = plain.weights_of(trainer.model)
    expected = plain.loss_per_token(w, trainer.model.settings, SOURCES, TARGETS, 0.1)
    expected.backward()
    with flash_on_cpu.installed():
        assert trainer.update(1, BATCH).item() == pytest.approx(expected.item(), rel=1e-5)
    for name, parameter in trainer.model.named_parameters():
        torch.testing.assert_close(parameter.grad.double(), w[name].grad, rtol=1e-3, atol=1e-6)


def test_a_right_kernel_passes_a_wrong_one_does_not_and_the_check_changes_nothing():
    def forgets_the_keys(*arguments, **options):
        dq, dk, dv = flash_on_cpu.backward(*arguments, **options)
        return dq, 0 * dk, dv

    trainer = trainer_of(dropout=0.3)
    with flash_on_cpu.installed():
        assert trainer.choose_path([VARLEN], BATCH) == {}
    with flash_on_cpu.installed(forgets_the_keys):
        assert "its gradient of" in trainer.choose_path([VARLEN], BATCH)[VARLEN]
    assert "it failed with NotImplementedError" in trainer.choose_path([VARLEN], BATCH)[VARLEN]
    assert trainer.path == PLAIN
    assert trainer.update(1, BATCH) == trainer_of(dropout=0.3).update(1, BATCH)


@pytest.mark.parametrize("compiled", [False, True])
@pytest.mark.parametrize("slow_is_varlen", [False, True])
def test_the_faster_kind_of_attention_is_taken(monkeypatch, compiled, slow_is_varlen):
    penalty, clock = [], time.perf_counter

    def loss(model, batch, smoothing):
        has_spans = len(batch) > len(BATCH)
        penalty.append(60 * (has_spans == slow_is_varlen))
        return summed_loss(model, batch, smoothing)

    monkeypatch.setattr(time, "perf_counter", lambda: clock() + sum(penalty))
    monkeypatch.setattr(step, "summed_loss", loss)
    monkeypatch.setattr(step, "_compiled_loss", lambda: loss)
    trainer = trainer_of(N=1)
    with flash_on_cpu.installed():
        assert trainer.choose_path([BOTH, COMPILED, VARLEN] if compiled else [VARLEN], BATCH) == {}
    assert trainer.path == FastPath(compiled, varlen=not slow_is_varlen)


@pytest.mark.parametrize(("version", "may_reorder"), [("2.11.0+cu130", False), ("2.12.1", False), ("2.13.0+cpu", True)])
def test_an_older_compiler_may_not_reorder_the_dropouts(monkeypatch, version, may_reorder):
    from torch._inductor import config

    monkeypatch.setattr(torch, "__version__", torch.torch_version.TorchVersion(version))
    monkeypatch.setattr(torch, "compile", lambda _, options, **__: options)
    with config.patch(step._compiled_loss.__wrapped__()):  # This refuses an option that torch does not have.
        assert (config.reorder_for_peak_memory, config.fallback_random) == (may_reorder, True)


def test_gradients_are_clipped_on_a_device_that_has_no_foreach_kernels(monkeypatch):
    for check in ("_has_foreach_support", "_device_has_foreach_support"):
        monkeypatch.setattr(f"torch.nn.utils.clip_grad.{check}", lambda *_: False)
    trainer = Trainer(ModelSettings(**TINY), 50, TrainSettings(clip_norm=0.01), CPU)
    trainer.update(1, BATCH)
    assert torch.cat([p.grad.flatten() for p in trainer.model.parameters()]).norm() == pytest.approx(0.01, rel=1e-3)


def test_a_model_on_apples_gpu_is_searched_as_a_copy():
    trainer = trainer_of()
    assert trainer.model_to_search() is trainer.model
    trainer.hardware = hardware.Hardware(torch.device("mps"), "fp32")
    copy = trainer.model_to_search()
    assert copy is not trainer.model and not copy.training
    torch.testing.assert_close(copy.state_dict(), trainer.model.state_dict(), rtol=0, atol=0)


@pytest.mark.parametrize("wrong", [0.7, -1, float("nan")])
def test_one_small_parameters_wrong_gradient_is_found(wrong):
    expected = trainer_of().gradients(BATCH, PLAIN)
    found = expected | {"decoder.0.norm_2.bias": wrong * expected["decoder.0.norm_2.bias"]}
    assert "decoder.0.norm_2.bias" in fast_paths.fault_of(lambda: found, expected, hardware.choose("cpu", "bf16"))


@pytest.mark.slow
def test_at_full_size_the_rounding_of_bf16_is_well_within_the_tolerance():
    bf16 = hardware.choose("cpu", "bf16")
    gradients = [Trainer(ModelSettings(), 37_000, TrainSettings(), on).gradients(BATCH, PLAIN) for on in (bf16, CPU)]
    assert 0.001 < fast_paths.largest_error(*gradients)[1] < fast_paths.tolerance(bf16) / 2


@pytest.mark.slow
@pytest.mark.parametrize("as_on_cuda", [False, True])
def test_the_real_compiler_passes_the_check_with_dropout_on(monkeypatch, as_on_cuda):
    torch.compiler.reset()
    for module in ("models.kernels", "training.cross_entropy"):
        monkeypatch.setattr(f"aiayn.{module}.on_gpu", lambda _: as_on_cuda)
    trainer = trainer_of(N=1, dropout=0.3, attention_dropout=0.0 if as_on_cuda else 0.2)
    path = BOTH if as_on_cuda else COMPILED
    with flash_on_cpu.installed():
        assert trainer.choose_path([path], BATCH) == {}
        with torch.compiler.set_stance("fail_on_recompile"):
            assert trainer.update(1, BATCH).isfinite()


def test_which_of_the_papers_runs_can_have_variable_length_attention(monkeypatch):
    def without(capability, precision):
        monkeypatch.setattr(torch.cuda, "get_device_capability", lambda _: capability)
        where = hardware.Hardware(torch.device("cuda"), precision)
        return {name for name, run in runs.items() if not varlen.is_possible(run.model, where)}

    runs = load_suite("paper").runs
    assert without((9, 0), "bf16") == {"table3-a1", "table3-b1", "table3-b2", "parse-gold", "parse-semi"}
    assert without((9, 0), "fp32") == without((7, 5), "fp16") == set(runs)


@pytest.fixture
def training(tmp_path):
    for split in ("train", "dev"):
        write_pairs(tmp_path, split, [PAIRS])
    model, settings = ModelSettings(**TINY | {"N": 1}), TrainSettings(batch_tokens=100, steps=3, precision="fp32")
    return partial(
        Training, "run", tmp_path, tmp_path / "checkpoints", tmp_path, ["key"], "dev", 1, 50, model, settings
    )


def test_training_falls_back_when_compiled_code_is_wrong_and_says_so(training, tmp_path, monkeypatch, capsys):
    def miscompiled(*arguments):
        loss, nll = summed_loss(*arguments)
        return 2 * loss, nll

    monkeypatch.setattr(step, "_compiled_loss", lambda: miscompiled)
    train(training(MachineSettings(compile=True)))
    assert "warning: not using compiled code: its gradient of" in capsys.readouterr().err
    assert json.loads((tmp_path / "training.json").read_text())["sittings"][0]["path"] == "plain code"


def test_a_device_is_compared_with_the_cpu():
    trainer = trainer_of(dropout=0.3)
    [batch] = trainer.share(BATCH).micro_batches
    assert fast_paths.fault_of_device(trainer.model, batch, CPU) is None
    trainer.model.embedding.register_hook(lambda gradient: -gradient)  # The copy on the CPU does not get this hook.
    assert "embedding" in fast_paths.fault_of_device(trainer.model, batch, CPU)


def test_training_leaves_an_apple_gpu_that_fails_the_check(training, monkeypatch, capsys):
    def on(self, device):
        trainer = trainer_of()
        if device == "auto":  # It claims to be Apple's GPU, and its weights give wrong gradients.
            trainer.hardware = hardware.Hardware(torch.device("mps"), "fp32")
            trainer.model.embedding.register_hook(lambda gradient: -gradient)
        return trainer

    monkeypatch.setattr(Training, "_trainer_on", on)
    assert training(MachineSettings()).trainer().hardware == CPU
    assert "on the CPU, and not on the Apple GPU: its gradient of embedding" in capsys.readouterr().err
