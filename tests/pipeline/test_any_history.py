"""Whatever a user does in whatever order, the end is that of a fresh run, and no finished recipe trains twice."""

import json
import os
import shutil
import signal
import sys
import tempfile
import time
from pathlib import Path
from types import SimpleNamespace

import pytest
from helpers import background, trained
from hypothesis import HealthCheck, Phase, seed, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, rule, run_state_machine_as_test
from own_project import (
    CHECKPOINTS,
    RUN,
    SETTINGS,
    change_first_line,
    configure,
    fresh_copy,
    kill,
    metrics,
    reproduce,
    weights,
)

CHANGES = [
    ("train", "steps", 45),
    ("train", "steps", 62),
    ("train", "average_last", 1),
    ("train", "lr_scale", 0.3),
    ("search", "beam", 1),
    ("data", "vocab_size", 500),
]
SAFE_TO_DELETE = ["results/own/data", f"{RUN}/training", CHECKPOINTS, f"{RUN}/decoded", ".snakemake"]
KILLS = [
    *[(step, "stamp.json") for step in ("clean", "encode", "train", "average", "decode", "score")],
    ("train", "state.safetensors"),
    ("train", "kept.json"),
    ("average", "kept/*/model.safetensors"),
    ("average", "kept.json"),
]


def history_of(original, kills_snakemake):
    class History(RuleBasedStateMachine):
        def __init__(self):
            super().__init__()
            self.scratch = Path(tempfile.mkdtemp(dir=original.parent))
            self.folder = shutil.copytree(original, self.scratch / "project")
            self.settings = {section: dict(values) for section, values in SETTINGS.items()}
            self.finished = {self.recipe()}

        def recipe(self):
            """All that decides the weights, worked out here with none of the workflow's code."""
            text = [(self.folder / f"data/train.{language}").read_text() for language in ("en", "de")]
            return json.dumps([text, *(self.settings[section] for section in ("data", "model", "train"))])

        def set(self, section, key, value):
            self.settings[section][key] = value
            configure(self.folder, **self.settings)

        @rule(change=st.sampled_from(CHANGES), then_run=st.booleans())
        def change_or_restore_a_setting(self, change, then_run):
            section, key, value = change
            self.set(section, key, SETTINGS[section][key] if self.settings[section][key] == value else value)
            if then_run:
                self.run()

        @rule(split=st.sampled_from(["train", "dev", "test"]), then_run=st.booleans())
        def edit_or_restore_the_text(self, split, then_run):
            path, before = (folder / f"data/{split}.de" for folder in (self.folder, original))
            if path.read_bytes() == before.read_bytes():
                change_first_line(path, f"Ein neuer Satz für {split}.")
            else:
                shutil.copy(before, path)
            if then_run:
                self.run()

        @rule(name=st.sampled_from(SAFE_TO_DELETE))
        def delete(self, name):
            shutil.rmtree(self.folder / name, ignore_errors=True)

        @rule(where=st.sampled_from(KILLS))
        def run_and_kill_a_job(self, where):
            kill(self.folder, *where)
            self.run(ok=None)
            (self.folder / "kill.json").unlink()

        if kills_snakemake:

            @rule(seconds=st.integers(2, 14))
            def run_and_kill_everything(self, seconds):
                with background([sys.executable, "-m", "aiayn", "reproduce"], self.folder) as process:
                    deadline = time.monotonic() + seconds
                    while process.poll() is None and time.monotonic() < deadline:
                        time.sleep(0.05)
                    if process.poll() is None:
                        os.killpg(process.pid, signal.SIGKILL)
                self.note(SimpleNamespace(text=(self.folder / "output.log").read_text()))

        def run(self, ok=True):
            self.note(reproduce(self.folder, ok=ok))

        def note(self, done):
            assert not (trained(done) and self.recipe() in self.finished), done.text
            if "train base: done" in done.text:
                self.finished.add(self.recipe())

        def teardown(self):
            self.run()
            fresh = fresh_copy(self.folder, self.scratch / "fresh")
            reproduce(fresh)
            assert weights(self.folder) == weights(fresh)
            assert metrics(self.folder) == metrics(fresh)
            shutil.rmtree(self.scratch)

    return History


@pytest.mark.slow
@pytest.mark.parametrize(("examples", "steps", "kills_snakemake"), [(2, 6, False), (12, 14, True)])
def test_any_history_ends_as_a_fresh_run_does(finished_own, examples, steps, kills_snakemake):
    options = settings(
        max_examples=examples,
        stateful_step_count=steps,
        deadline=None,
        database=None,
        phases=[Phase.generate],  # Each step takes seconds, so a failure is shown as it was found.
        suppress_health_check=list(HealthCheck),
    )
    run_state_machine_as_test(seed(1)(history_of(finished_own, kills_snakemake)), settings=options)
