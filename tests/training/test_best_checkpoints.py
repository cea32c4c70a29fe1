"""Patience, and averaging around the checkpoint that is best on the dev set."""

import json
import os
import shutil
import signal

import pandas as pd
import pytest
from helpers import aiayn, trained
from own_project import RUN, change_first_line, configure, reproduce
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator
from test_train import go as go

from aiayn.config.settings import TrainSettings
from aiayn.training import selection
from aiayn.training.step import Trainer

CURVE = [9, 7, 5, 4, 4.5, 5, 6, 7, 8, 9]  # At steps 10, 20 and so on.
BEST = {"average_around": "best"}


@pytest.mark.parametrize(
    ("settings", "end", "averaged"),
    [
        ({}, 100, [80, 90, 100]),
        (BEST, 100, [30, 40, 50]),
        (BEST | {"average_last": 1}, 100, [40]),
        (BEST | {"average_last": 4}, 100, [20, 30, 40, 50]),
        (BEST | {"average_last": 9}, 100, [10, 20, 30, 40, 50, 60, 70, 80, 90]),
        (BEST | {"steps": 45}, 45, [30, 40, 45]),
        (BEST | {"best_by": "bleu"}, 100, [50, 60, 70]),
        ({"patience": 3}, 70, [50, 60, 70]),
        ({"patience": 3, "warmup_steps": 60}, 90, [70, 80, 90]),
        (BEST | {"patience": 1, "average_last": 5}, 50, [10, 20, 30, 40, 50]),
    ],
)
def test_when_training_ends_and_what_is_averaged(settings, end, averaged):
    log = [{"step": 10 * n, "dev_perplexity": p, "dev_bleu": -abs(n - 6)} for n, p in enumerate(CURVE, 1)]
    log.insert(2, {"step": 25, "dev_perplexity": 1, "dev_bleu": 99})  # Not a checkpoint of these settings.
    settings = TrainSettings(**{"steps": 100, "checkpoint_every": 10, "average_last": 3, "warmup_steps": 1} | settings)
    assert (selection.last_step(settings, log), selection.averaged_steps(settings, log)) == (end, averaged)


@pytest.fixture
def overfit(go, monkeypatch):
    """Trains as `go` does, with a dev perplexity that is lowest at step 12."""
    monkeypatch.setattr(
        Trainer, "perplexity", lambda self, _: 5.0 + abs(self.optimizer.state[self.model.embedding]["step"].item() - 12)
    )
    return lambda name, *more, **settings: go(name, *more, **{"steps": 40} | settings)


def test_the_checkpoints_around_the_best_are_kept_through_a_stop_and_patience_ends_the_run(overfit, tmp_path):
    with pytest.raises(KeyboardInterrupt):
        overfit("run", lambda step, _: step == 26 and os.kill(os.getpid(), signal.SIGINT), **BEST, patience=5)
    steps, kept = overfit("run", **BEST, patience=5)
    assert (steps[0], steps[-1]) == (27, 32)
    assert kept == overfit("plain", steps=16)[1] and list(kept) == [f"step-{n}.safetensors" for n in (8, 12, 16)]
    summary = json.loads((tmp_path / "run/training/training.json").read_text())
    assert (summary["step"], summary["best_step"], summary["dev_perplexity"]) == (32, 12, 5)

    assert overfit("run", **BEST, patience=5, steps=400) == ([], kept)
    assert overfit("run", **BEST, patience=2) == ([], kept)
    assert overfit("run", **BEST, patience=6) == ([33, 34, 35, 36], kept)
    assert overfit("run", **BEST, steps=22) == (list(range(1, 23)), kept), "step 22 was never a checkpoint"


def test_a_run_that_ended_between_two_checkpoints_can_go_on(go):
    go("run", **BEST, steps=22)
    steps, kept = go("run", **BEST, steps=30)
    assert steps[0] == 23 and kept == go("fresh", **BEST, steps=30)[1]


def test_the_best_checkpoints_survive_a_new_dev_set(overfit, monkeypatch, tmp_path):
    _, kept = overfit("run", **BEST, patience=3)
    monkeypatch.setattr("aiayn.training.loop.dev_perplexity", lambda _, path, __: 5.0 + abs(int(path.stem[5:]) - 12))
    assert overfit("run", **BEST, patience=3, dev="new") == ([], kept)
    assert overfit("run", **BEST, patience=4, dev="new") == ([25, 26, 27, 28], kept)
    assert json.loads((tmp_path / "run/training/training.json").read_text())["chosen_on_another_dev_set"]


def test_the_papers_recipe_keeps_the_last_checkpoints_and_says_that_they_are_not_the_best(overfit, tmp_path, capsys):
    assert list(overfit("run")[1]) == [f"step-{n}.safetensors" for n in (32, 36, 40)]
    assert "dev perplexity rose from 5.0 at step 12 to 33.0 at the end" in capsys.readouterr().err
    events, log = (
        EventAccumulator(str(tmp_path / "run/training/tensorboard")).Reload(),
        pd.read_csv(tmp_path / "run/training/log.csv"),
    )
    assert [(each.step, each.value) for each in events.Scalars("dev_perplexity")] == list(
        log.dropna()[["step", "dev_perplexity"]].itertuples(index=False)
    )


@pytest.mark.slow
def test_a_project_that_overfits_keeps_its_best_by_default_and_a_new_dev_set_trains_nothing(own):
    shuffled = sorted((own / "data/dev.de").read_text().splitlines(), key=lambda line: line[::-1])
    (own / "data/dev.de").write_text("".join(line[::-1] + "\n" for line in shuffled))  # No training helps with these.
    configure(own, train={"steps": 400, "checkpoint_every": 4})
    assert "checkpoints have brought no new best" in reproduce(own).stdout
    summary, log = json.loads((own / RUN / "model/training.json").read_text()), pd.read_csv(own / RUN / "model/log.csv")
    assert summary["step"] < 400 and summary["dev_perplexity"] == log.dev_perplexity.min() < log.dev_perplexity.iloc[-1]
    assert any(name.endswith(f"step-{summary['best_step']}.safetensors") for name in summary["checkpoints"])
    assert "Nothing to be done" in reproduce(own).stdout
    assert f"{summary['step']} of 400" in aiayn("status", cwd=own).stdout

    shutil.rmtree(own / "results/own/kept/checkpoints")
    assert not trained(reproduce(own, "train.average_last=1"))
    alone = json.loads((own / RUN / "model/training.json").read_text())["checkpoints"]
    assert [name.rpartition("/")[2] for name in alone] == [f"step-{summary['best_step']}.safetensors"]

    change_first_line(own / "data/dev.de", "Ein ganz anderer Satz.")
    done = reproduce(own)
    assert not trained(done) and "chosen on an earlier dev set" in done.stdout
    assert "chosen on an earlier dev set" in (own / "results/own/report/README.md").read_text()
