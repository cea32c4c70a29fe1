import io
import json
import math
import os
import shutil
import signal
import threading
import time

import pandas as pd
import pytest
import torch
from helpers import TINY, pairs_of, random_sentences

from aiayn.config.settings import MachineSettings, ModelSettings, TrainSettings
from aiayn.data.encoded import write_pairs
from aiayn.errors import InputError
from aiayn.models.tensor_files import load_tensors
from aiayn.training import checkpoints, saving
from aiayn.training.job import Training
from aiayn.training.loop import train
from aiayn.training.step import Trainer

SETTINGS = dict(batch_tokens=100, steps=20, warmup_steps=5, checkpoint_every=4, average_last=3, precision="fp32")


@pytest.fixture
def go(tmp_path, monkeypatch):
    """Trains a named run to copy its input. Returns the steps it took, and its checkpoints' bytes."""
    for split, count in (("train", 150), ("dev", 20)):
        sentences = random_sentences(count, 12, 5, seed=count)
        write_pairs(tmp_path, split, [pairs_of(sentences, sentences)])
    update = Trainer.update
    monkeypatch.setattr(saving, "_FEWEST_SECONDS", 600)

    def go(name, at_step=lambda step, trainer: None, save_minutes=10, data="digest", dev="dev", **settings):
        steps, run = [], tmp_path / name

        def spy(trainer, step, batch):
            at_step(step, trainer)
            steps.append(step)
            return update(trainer, step, batch)

        monkeypatch.setattr(Trainer, "update", spy)
        (run / "training").mkdir(parents=True, exist_ok=True)
        model, machine = ModelSettings(**TINY | {"dropout": 0.1}), MachineSettings(save_minutes=save_minutes)
        settings = TrainSettings(**SETTINGS | settings)
        keys = [checkpoints.key_of(data, model, settings)]
        train(
            Training(
                run.name, run / "training", run / "checkpoints", tmp_path, keys, dev, 1, 12, model, settings, machine
            )
        )
        names = json.loads((run / "training/training.json").read_text())["checkpoints"]
        return steps, {name.split("/")[-1]: (run / name).read_bytes() for name in names}

    return go


def crash_at(when):
    def crash(step, _):
        if step == when:
            raise MemoryError

    return crash


@pytest.mark.parametrize(("save_minutes", "first_step"), [(10, 1), (1e-9, 15)], ids=["unsaved", "saved"])
def test_a_resumed_run_equals_an_unbroken_one(go, tmp_path, save_minutes, first_step):
    _, unbroken = go("unbroken")
    with pytest.raises(MemoryError):
        go("broken", crash_at(15), save_minutes)
    steps, resumed = go("broken")
    assert steps == list(range(first_step, 21))
    assert resumed == unbroken
    assert list(resumed) == [f"step-{step}.safetensors" for step in (12, 16, 20)]
    assert {path.name for path in tmp_path.glob("broken/checkpoints/*/*")} == {*resumed, "state.safetensors"}
    logs = [pd.read_csv(tmp_path / name / "training/log.csv").dropna() for name in ("unbroken", "broken")]
    columns = ["step", "tokens", "dev_perplexity"]
    assert logs[0][columns].to_numpy().tolist() == logs[1][columns].to_numpy().tolist()


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_saves_after_the_update_in_hand(go, number):
    with pytest.raises(KeyboardInterrupt):
        go("run", lambda step, _: step == 6 and os.kill(os.getpid(), number))
    steps, resumed = go("run")
    assert steps[0] == 7
    assert resumed == go("unbroken")[1]


def test_in_fp16_a_resumed_run_equals_an_unbroken_one(go):
    scales = []

    def start_too_high(step, trainer):
        if step == 1:
            trainer.scaler.load_state_dict(trainer.scaler.state_dict() | {"scale": 2.0**24})
        scales.append(trainer.scaler.get_scale())
        if len(scales) == 3:
            os.kill(os.getpid(), signal.SIGINT)

    with pytest.raises(KeyboardInterrupt):
        go("run", start_too_high, precision="fp16")
    assert go("run", start_too_high, precision="fp16")[1] == go("unbroken", start_too_high, precision="fp16")[1]
    assert scales[:20] == scales[20:] and scales[3] == 2.0**21


def test_only_what_is_averaged_is_written_and_training_goes_on_meanwhile(go, monkeypatch):
    save, written, moved_on = saving.save_tensors, [], threading.Event()

    def slowly(path, *content):
        assert moved_on.wait(20), "training is waiting for the first checkpoint"
        written.append(path.stem)
        save(path, *content)

    expected = go("plain")[1]
    monkeypatch.setattr(saving, "save_tensors", slowly)
    assert go("run", lambda step, _: step == 15 and moved_on.set())[1] == expected
    assert written == ["step-12", "step-16", "step-20", "state"]


def test_a_run_that_was_stopped_can_be_ended_at_that_step(go):
    with pytest.raises(KeyboardInterrupt):
        go("run", lambda step, _: step == 14 and os.kill(os.getpid(), signal.SIGINT), steps=1000)
    assert go("run", steps=14) == ([], go("fresh", steps=14)[1])


def test_the_logs_times_are_wall_clock_times(go, monkeypatch, tmp_path):
    monkeypatch.setattr(Trainer, "perplexity", lambda *_: time.sleep(0.2) or 1.0)
    go("run")
    log = pd.read_csv(tmp_path / "run/training/log.csv").set_index("step")
    assert log.seconds[20] > 5 * 0.2
    assert log.seconds_left[12] == pytest.approx(log.seconds[20] - log.seconds[12], abs=1)


def test_a_failed_save_leaves_the_one_before(go, monkeypatch):
    save = saving.save_tensors

    def fill_the_disk(path, tensors, info=None):
        with monkeypatch.context() as patch:
            if info and info["step"] == 16:
                patch.setattr(os, "fsync", lambda _: (_ for _ in ()).throw(OSError(28, "No space left on device")))
            save(path, tensors, info)

    monkeypatch.setattr(saving, "save_tensors", fill_the_disk)
    with pytest.raises(OSError, match="No space"):
        go("run", save_minutes=1e-9)
    monkeypatch.setattr(saving, "save_tensors", save)
    steps, resumed = go("run")
    assert steps[0] == 16
    assert resumed == go("unbroken")[1]


@pytest.mark.parametrize(
    ("change", "first_step"),
    [
        ({"steps": 26}, 21),
        ({"average_last": 2}, None),
        ({"steps": 16, "average_last": 2}, None),
        ({"steps": 10}, 1),
        ({"average_last": 5}, 1),
        ({"checkpoint_every": 3}, 1),
        ({"lr_scale": 0.5}, 1),
        ({"seed": 2}, 1),
        ({"data": "other"}, 1),
    ],
)
def test_changed_settings_give_what_a_fresh_run_gives_and_reuse_what_they_can(go, change, first_step):
    _, before = go("run")
    steps, after = go("run", **change)
    assert (steps[0] if steps else None) == first_step
    assert after == go("fresh", **change)[1]
    if first_step == 1:
        assert go("run") == ([], before), "the first run must not have been lost"


def test_a_later_attempt_is_found_after_an_earlier_one_is_deleted(go, tmp_path):
    go("run")
    go("run", steps=10)
    shutil.rmtree(next(tmp_path.glob("run/checkpoints/*-1")))
    assert go("run", steps=12)[0] == [11, 12]


def test_a_closed_screen_does_not_stop_the_saving(go, monkeypatch):
    class Closed(io.StringIO):
        def write(self, _):
            raise BrokenPipeError

    monkeypatch.setattr("sys.stderr", Closed())
    assert len(go("run")[1]) == 3


def test_divergence_stops_the_run_and_keeps_the_last_good_state(go, tmp_path):
    with pytest.raises(InputError, match=r"diverged by step 9.*lr_scale"):
        go("run", lambda step, trainer: step == 9 and trainer.model.embedding.data.fill_(math.nan), 1e-9)
    tensors, info = load_tensors(next(tmp_path.glob("run/checkpoints/*/state.safetensors")))
    assert info["step"] == 8
    assert all(torch.isfinite(tensor).all() for tensor in tensors.values())


def test_running_out_of_gpu_memory_names_the_setting(go):
    def overflow(*_):
        raise torch.OutOfMemoryError

    with pytest.raises(InputError, match=r"out of memory. Set machine.micro_batch_tokens below \d+"):
        go("run", overflow)


def test_the_model_learns_and_the_screen_and_the_log_say_so(go, tmp_path, capsys):
    go("run", steps=400, warmup_steps=60, lr_scale=0.4, checkpoint_every=100, batch_tokens=200)
    log = pd.read_csv(tmp_path / "run/training/log.csv")
    assert log.dropna().step.tolist() == [100, 200, 300, 400]
    last = log.iloc[-1]
    assert last.dev_perplexity < 1.5  # Without reading the source, no model gets below 7.
    assert last.tokens == pytest.approx(400 * 200, rel=0.15)
    line = f"step 400/400  loss {last.loss:.3f}  {int(last.tokens_per_second):,} tokens/s"
    assert f"{line}  dev perplexity {last.dev_perplexity:.2f}" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("losses", "first_step", "since"),
    [
        ([9, 4, 3, 7, 7, 7], 1, 1200),
        ([9, 4, 3, 7, 7, 3], 1, None),  # It healed.
        ([9, 4, 3, 3, 7, 7], 1, None),  # It may yet.
        ([9, 4, 3, 7, 7, 7], 2001, None),  # The user has asked to go on.
        ([9, 1, 0.01, 0.5, 0.5, 0.5], 1, None),
    ],
)
def test_what_counts_as_a_lasting_rise(losses, first_step, since):
    log = [{"step": 400 * n, "loss": loss} for n, loss in enumerate(losses, 1)]
    assert checkpoints.risen_since(log, first_step) == since


def test_a_lasting_rise_of_a_finite_loss_stops_the_run_and_keeps_a_good_checkpoint(go, monkeypatch, tmp_path):
    monkeypatch.setattr(checkpoints, "_LASTING", 8)
    with pytest.raises(InputError, match=r"diverged after step 8: the loss rose"):
        go("run", lambda step, trainer: step == 9 and trainer.model.embedding.data.mul_(100), average_last=1)
    assert {path.stem for path in tmp_path.glob("run/checkpoints/*/step-*")} == {"step-8", "step-16"}


def test_a_warm_up_that_fills_the_run_gets_a_warning(go, capsys):
    go("run", warmup_steps=4000)
    assert "ends before its 4000 warm-up steps do" in capsys.readouterr().err
