import itertools
import json
import re

import pytest
import torch
from helpers import aiayn
from torch.utils.flop_counter import FlopCounterMode

from aiayn.bench import decoding, timing, training
from aiayn.config.settings import MachineSettings
from aiayn.devices import hardware
from aiayn.errors import InputError
from aiayn.models import onednn
from aiayn.pipeline import speed
from aiayn.pipeline.cost import ModelSize
from aiayn.training.step import Trainer

CPU = hardware.choose("cpu", "fp32")


@pytest.fixture
def every_turn_takes_half_a_second(monkeypatch):
    monkeypatch.setattr(timing.time, "perf_counter", itertools.count(step=0.5).__next__)
    for module in (training, decoding):
        monkeypatch.setattr(module, "against_matmul", lambda flops, _: {"flops": flops})


def test_the_figure_is_real_target_tokens_of_the_training_update(every_turn_takes_half_a_second, monkeypatch):
    tokens, update = [], Trainer.update
    monkeypatch.setattr(Trainer, "update", lambda *args: (tokens.append(args[2].tokens), update(*args)))
    result = training.bench_train("tiny", training.Shapes(100, 96, 16, 16), 2, CPU, None, MachineSettings())
    assert tokens == [96] * 4
    assert result["target_tokens_per_second"] == 192


def test_the_operations_are_those_that_torch_counts(every_turn_takes_half_a_second, monkeypatch):
    """Ours leave out attention's scores, which are a few percent."""
    monkeypatch.setattr(onednn, "linear", lambda *_: None)
    with FlopCounterMode(display=False) as counter:
        result = decoding.bench_decode("tiny", 3000, 5, 7, 4, 2048, 1, CPU)
    assert (result["sentences_per_second"], result["target_tokens_per_second"]) == (10, 70)
    assert result["flops"] / 2 == pytest.approx(counter.get_total_flops() / 2, rel=0.05)
    with FlopCounterMode(display=False) as counter:
        result = training.bench_train("tiny", training.Shapes(3000, 96, 16, 16), 1, CPU, None, MachineSettings())
    assert result["flops"] / 2 == pytest.approx(counter.get_total_flops() / 3, rel=0.15)


def test_peak_memory_sees_an_allocation():
    size = CPU.peak_bytes() + 2**26
    torch.ones(size, dtype=torch.uint8)
    assert size < CPU.peak_bytes() < 3 * size


@pytest.mark.slow
def test_the_command_times_a_stock_model_and_the_plan_uses_its_projection(tmp_path):
    (tmp_path / "config.yaml").write_text("another: program's")
    arguments = ("--model", "tiny", "--vocab", 100, "--batch-tokens", 96, "--length", 16, "--json")
    result = json.loads(aiayn("bench", "train", *arguments, cwd=tmp_path).stdout)
    rate = result["target_tokens_per_second"]
    assert result["speedup"] == pytest.approx(rate / result["stock_target_tokens_per_second"], rel=0.02)
    assert result["stock_precision"] == result["precision"] and result["matmul_share"] > 0
    hours = 100_000 * 25_000 / rate * 63_082_496 / result["parameters"] / 3600
    assert result["projected_hours"]["en-de-base"] == pytest.approx(hours, rel=1e-4)

    (tmp_path / "config.yaml").unlink()
    plan = aiayn("reproduce", "paper", "en-de-base", "-n", cwd=tmp_path).stdout
    assert float(re.search(r"100,000 steps +(\S+) h", plan)[1].replace(",", "")) == pytest.approx(hours, rel=1e-4)
    assert f"a projection for {result['device']}" in plan and "on one CPU" in plan


def test_the_decoding_command_prints_its_figures(tmp_path):
    text = aiayn("bench", "decode", "--model", "tiny", "--vocab", 3000, "--sentences", 4, cwd=tmp_path).stdout
    figures = dict(line.split(maxsplit=1) for line in text.splitlines())
    assert float(figures["target_tokens_per_second"]) == pytest.approx(20 * float(figures["sentences_per_second"]), 0.1)


def test_a_run_takes_the_rate_of_the_nearest_model_on_the_latest_device(tmp_path, monkeypatch):
    def measure(device, model, parameters, rate):
        shape = {"vocab": 8, "batch_tokens": 8, "precision": "bf16", "parameters": parameters}
        speed.record({"device": device, "model": model, "target_tokens_per_second": rate, **shape})
        return [speed.current(on_gpu=True).seconds(ModelSize(size, 6 * size), 1) for size in (100, 1000)]

    monkeypatch.chdir(tmp_path)
    assert measure("A", "base", 100, 10) == [0.1, 1]
    assert measure("A", "big", 1000, 2) == [0.1, 0.5]
    assert measure("B", "big", 1000, 4) == [0.025, 0.25]
    for content, message in [
        ("{", "damaged"),
        ('{"format": 1, "models": {}}', "damaged"),
        ('{"format": 2}', "Upgrade"),
    ]:
        speed.PATH.write_text(content)
        with pytest.raises(InputError, match=message):
            speed.current(on_gpu=True)
