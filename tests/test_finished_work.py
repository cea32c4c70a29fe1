"""Finished work is never lost, never done again, and never passed off as current."""

import json
import os
import re
import resource
import shutil
import signal
import subprocess
import sys
import time

import pandas as pd
import pytest
import yaml
from helpers import aiayn, aiayn_apart, copy_of_the_code, jobs, replace_in, snakemake, trained
from own_project import RUN, change_first_line, configure, contents, fresh_copy, metrics, reproduce, weights

from aiayn import locks
from aiayn.pipeline import jobs as job
from aiayn.pipeline.command import Command
from aiayn.training.step import Trainer

EVALUATE = {"decode", "detokenize", "score"}
LOCK = ".snakemake/aiayn/results/own/lock"


def status(folder, *settings):
    return json.loads(aiayn("status", "--json", *(["--config", *settings] if settings else []), cwd=folder).stdout)


def like_a_fresh_run(folder, *settings):
    fresh = fresh_copy(folder, folder.with_name("fresh"))
    reproduce(fresh, *settings)
    return weights(folder) == weights(fresh) and metrics(folder) == metrics(fresh)


@pytest.mark.parametrize("came_from_dvc", [False, True])
def test_other_settings_set_a_model_aside_and_its_own_bring_it_back(own, finished_own, came_from_dvc):
    shutil.rmtree(own / RUN / "checkpoints")
    if came_from_dvc:
        shutil.rmtree(own / "results/own/kept")
    done = reproduce(own, "train.steps=2")
    assert re.search("base +will be trained again; 2 steps .*train.steps was 50 and is 2", done.stdout)
    assert weights(own) != weights(finished_own)
    back = reproduce(own)
    assert re.search("base +needs no training", back.stdout) and not trained(back)
    assert (weights(own), metrics(own)) == (weights(finished_own), metrics(finished_own))


def test_raising_the_steps_keeps_the_earlier_model_until_clean_removes_it(own, finished_own):
    assert "resuming after step 50" in reproduce(own, "train.steps=65").stdout
    longer = weights(own)
    assert "Nothing is kept" in aiayn("clean", "--yes", cwd=own).stdout, "the config's own model is not for removing"
    assert not trained(reproduce(own)) and weights(own) == weights(finished_own)

    [kept] = status(own)["kept"]
    assert (own / kept["folder"] / "model.safetensors").read_bytes() == longer
    assert kept["about"] == "train.steps=65" and kept["bytes"] > len(longer)
    assert aiayn("translate", kept["folder"], stdin=b"A dog sees a cat.\n", cwd=own).stdout.strip()
    for answer in (b"", b"n\n"):
        assert kept["folder"] in aiayn("clean", cwd=own, stdin=answer, ok=False).stdout
    assert (own / kept["folder"]).exists()
    aiayn("clean", cwd=own, stdin=b"y\n")
    assert not (own / kept["folder"]).exists() and status(own)["kept"] == []
    assert not jobs(reproduce(own))


def test_a_training_that_was_never_averaged_is_kept_too(own):
    reproduce(own, "train.steps=60", flags=["--until", "train"])
    reproduce(own, "train.steps=80", flags=["--until", "train"])
    assert not trained(reproduce(own, "train.steps=60")) and like_a_fresh_run(own, "train.steps=60")


@pytest.mark.parametrize(("steps", "delete_checkpoints"), [(45, False), pytest.param(50, True, marks=pytest.mark.slow)])
def test_a_checkpoint_on_disk_serves_other_settings(own, steps, delete_checkpoints):
    settings = f"train.steps={steps}", "train.average_last=1"
    if delete_checkpoints:
        shutil.rmtree(own / RUN / "checkpoints")
    done = reproduce(own, *settings)
    assert "needs no training" in done.stdout and not trained(done)
    assert like_a_fresh_run(own, *settings)
    assert pd.read_csv(own / RUN / "model/log.csv").step.iloc[-1] == steps


def test_the_state_that_ctrl_c_saved_serves_as_the_last_checkpoint(own, monkeypatch):
    update = Trainer.update

    def interrupted(trainer, step, batch):
        if step == 57:
            os.kill(os.getpid(), signal.SIGINT)
        return update(trainer, step, batch)

    (own / "kill.json").write_text('{"folder": "training", "at_file": 1}')
    reproduce(own, "train.steps=70", ok=False)  # This leaves the job's file, for the test to run the job itself.
    (own / "kill.json").unlink()
    monkeypatch.chdir(own)
    monkeypatch.setattr(Trainer, "update", interrupted)
    monkeypatch.setattr("torch.set_num_threads", lambda _: None)
    with pytest.raises(SystemExit, match="Stopped"):
        job.main([f"{RUN}/training/stamp.json", "1"])
    assert status(own, "train.steps=70")["runs"]["base"]["step"] == 57
    assert not trained(reproduce(own, "train.steps=57"))
    summary = json.loads((own / RUN / "model/training.json").read_text())
    assert [name.split("/")[-1] for name in summary["checkpoints"]] == ["step-55.safetensors", "step-57.safetensors"]
    assert summary["dev_perplexity"] == pd.read_csv(own / RUN / "model/log.csv").dev_perplexity.iloc[-1] > 1


@pytest.mark.parametrize("split", ["test", "dev"])
def test_a_new_test_or_dev_set_trains_nothing(own, finished_own, split):
    shutil.rmtree(own / RUN / "checkpoints")
    change_first_line(own / f"data/{split}.de", "Ein ganz anderer Satz.")
    done = reproduce(own)
    assert re.search(f"needs no training, unless the training pairs change +the {split} set has changed", done.stdout)
    assert not trained(done) and weights(own) == weights(finished_own)
    assert metrics(own)["base"][split] != metrics(finished_own)["base"][split]
    assert like_a_fresh_run(own), "dev perplexity is measured again too"
    assert not jobs(reproduce(own))


def test_a_second_test_set_trains_nothing_unless_it_takes_pairs_out_of_training(own, finished_own):
    replace_in(own / "config.yaml", "    test:\n", "    test:\n    - {source: more.en, target: more.de}\n")
    (own / "data/more.en").write_text("Something new.\n")
    (own / "data/more.de").write_text("Etwas Neues.\n")
    assert not trained(reproduce(own))
    assert len((own / RUN / "translations/test.de").read_text().splitlines()) == 21
    (own / "data/more.en").write_text((own / "data/train.en").read_text().splitlines()[0])
    assert trained(reproduce(own)) and weights(own) != weights(finished_own)


@pytest.mark.slow
def test_an_edit_to_a_cheap_stages_code_runs_it_again(own, finished_own, tmp_path):
    package, env = copy_of_the_code(tmp_path / "checkout")
    replace_in(package / "metrics/bleu.py", '["chrf"].tolist()).score, 4)', '["chrf"].tolist()).score + 1, 4)')
    replace_in(package / "inference/search.py", "A finished output's score", "The score of an output")
    assert json.loads(aiayn_apart("status", "--json", cwd=own, env=env).stdout)["runs"]["base"]["test"] is None
    done = aiayn_apart("reproduce", cwd=own, env=env)
    assert jobs(done) == {"score"} and "the code of score has changed" in done.stdout
    assert metrics(own)["base"]["test"]["chrf"] == pytest.approx(metrics(finished_own)["base"]["test"]["chrf"] + 1)
    assert jobs(reproduce(own, flags=["-n"])) == {"score"}, "undoing the edit is an edit too"

    replace_in(package / "inference/search.py", "(5 + length) / 6", "(4 + length) / 5")
    done = aiayn_apart("reproduce", "-n", cwd=own, env=env)
    assert jobs(done) == EVALUATE and "different version" not in done.stdout


def test_an_edit_to_the_model_flags_its_training_and_keeps_it(own, tmp_path):
    package, env = copy_of_the_code(tmp_path / "checkout")
    (package / "models/another.py").write_text("SIZE = 1\n")
    assert "different version" not in aiayn_apart("status", cwd=own, env=env).stdout
    replace_in(package / "models/transformer.py", "_NORM_EPSILON = 1e-6", "_NORM_EPSILON = 1e-5")
    done = aiayn_apart("reproduce", "-n", cwd=own, env=env)
    assert jobs(done) == EVALUATE and "a different version of the code trained base" in done.stdout


@pytest.mark.parametrize("has_checkpoints", [True, False])
def test_a_model_that_other_code_averaged_is_averaged_again_or_else_flagged(own, finished_own, has_checkpoints):
    [record] = own.glob("results/own/kept/base/*/kept.json")
    for path, key in ((own / RUN / "model/stamp.json", "code"), (record, "averaged_by")):
        path.write_text(json.dumps(json.loads(path.read_text()) | {key: "earlier"}))
    if not has_checkpoints:
        shutil.rmtree(own / RUN / "checkpoints")
    done = reproduce(own)
    assert jobs(done) == ({"average"} | EVALUATE if has_checkpoints else set())
    assert status(own)["runs"]["base"]["state"] == ("done" if has_checkpoints else "done, by other code")
    assert len(list(own.glob("results/own/kept/base/*"))) == 1 + has_checkpoints
    assert weights(own) == weights(finished_own)


def test_data_that_new_code_makes_again_trains_nothing_if_it_is_the_same(own, finished_own):
    stamp = own / "results/own/data/en-de/tokens/stamp.json"
    stamp.write_text(json.dumps(json.loads(stamp.read_text()) | {"code": "earlier"}))
    assert status(own)["runs"]["base"]["state"].startswith("stale")
    done = reproduce(own)
    assert "tokenize" in jobs(done) and not trained(done) and metrics(own) == metrics(finished_own)


@pytest.mark.parametrize("flags", [[], ["--config", "search.beam=1"], ["--delete-all-output"]])
def test_a_second_command_is_refused_and_changes_nothing(own, flags):
    before = contents(own / "results")
    with locks.try_lock(own / LOCK):
        assert "Another command is working on results/own" in reproduce(own, flags=flags, ok=False).stderr
        assert "Another command" in aiayn("clean", "--yes", cwd=own, ok=False).stderr
        assert jobs(reproduce(own, "search.beam=1", flags=["-n"])) == EVALUATE, "a dry run may look on"
    assert contents(own / "results") == before


def test_so_is_bare_snakemake(own):
    with locks.try_lock(own / LOCK):
        assert "Another command is working" in snakemake("--delete-all-output", cwd=own, ok=False).stderr
    assert status(own)["runs"]["base"]["state"] == "done"


def test_deleting_all_output_deletes_it_and_costs_no_training(own, finished_own):
    for folder in (f"{RUN}/checkpoints", "results/own/kept"):
        shutil.rmtree(own / folder)
    reproduce(own, flags=["--delete-all-output"])
    for name in (f"{RUN}/model/model.safetensors", f"{RUN}/translations/test.de", "results/own/data/en-de/tokens"):
        assert not (own / name).exists()
    assert metrics(own) == {}
    done = reproduce(own)
    assert "needs no training" in done.stdout and not trained(done)
    assert (weights(own), metrics(own)) == (weights(finished_own), metrics(finished_own))


@pytest.mark.parametrize("how", ["--forcerun train", "--forceall", "rm -r"])
def test_asking_for_a_new_start_trains_again_and_keeps_the_earlier_model(own, finished_own, how):
    if how == "rm -r":
        shutil.rmtree(own / RUN)
    done = reproduce(own, flags=[] if how == "rm -r" else how.split())
    assert "training from the start" in done.stdout and jobs(done) >= EVALUATE
    assert (own / RUN / "model/log.csv").read_text() != (finished_own / RUN / "model/log.csv").read_text()
    [earlier] = [kept for kept in status(own)["kept"] if kept["kind"] == "model"]
    assert earlier["about"] == "replaced by a new training"
    assert (own / earlier["folder"] / "model.safetensors").read_bytes() == weights(finished_own)
    assert not jobs(reproduce(own))


def test_a_forced_training_that_is_cut_short_replaces_nothing_and_resumes_itself(own, finished_own):
    (own / "kill.json").write_text('{"folder": "training", "at_file": 12}')
    reproduce(own, "machine.save_minutes=1.0e-9", flags=["--forcerun", "train"], ok=False)
    (own / "kill.json").unlink()
    assert status(own)["runs"]["base"]["state"] == "done"
    given_up = shutil.copytree(own, own.with_name("given up"))
    change_first_line(given_up / "data/test.de", "Ein ganz anderer Satz.")
    assert not trained(reproduce(given_up))
    assert re.search("base +at step 50 of 60", reproduce(given_up, "train.steps=60", flags=["-n"]).stdout)

    assert re.search("resuming after step [1-9]", reproduce(own, flags=["--forcerun", "train"]).stdout)
    assert [kept["about"] for kept in status(own)["kept"] if kept["kind"] == "model"] == ["replaced by a new training"]
    assert "will be trained again" in reproduce(own, flags=["--forcerun", "train", "-n"]).stdout


def test_a_renamed_run_has_its_model_but_a_second_run_is_trained(own, finished_own):
    configure(own, runs={"twin": {"like": "base"}})
    assert re.search("twin +not started", reproduce(own, flags=["-n"]).stdout)
    config = yaml.safe_load((own / "config.yaml").read_text())
    config["suites"]["own"]["runs"] = {"twin": config["suites"]["own"]["runs"]["base"]}
    (own / "config.yaml").write_text(yaml.safe_dump(config))
    shutil.rmtree(own / RUN)
    assert "Nothing is kept" in aiayn("clean", "--yes", cwd=own).stdout
    assert not trained(reproduce(own))
    assert (own / "results/own/runs/twin/model/model.safetensors").read_bytes() == weights(finished_own)


@pytest.mark.parametrize("ran_in_between", [True, pytest.param(False, marks=pytest.mark.slow)])
def test_clean_spares_the_configs_model_while_the_data_is_from_other_settings(own, finished_own, ran_in_between):
    change_first_line(own / "data/test.de", "Ein ganz anderer Satz.")
    if ran_in_between:
        reproduce(own, flags=["--until", "average"])
    reproduce(own, "data.vocab_size=500", "train.steps=1", flags=["--until", "average"])
    aiayn("clean", "--yes", cwd=own)
    if ran_in_between:
        assert "needs no training" in reproduce(own, flags=["-n"]).stdout
    assert not trained(reproduce(own, flags=["--until", "average"])) and weights(own) == weights(finished_own)


def test_a_model_that_came_alone_needs_no_training_for_a_new_test_set(own, finished_own):
    for folder in ("results/own/kept", "results/own/data", f"{RUN}/training", f"{RUN}/checkpoints"):
        shutil.rmtree(own / folder)
    change_first_line(own / "data/test.de", "Ein ganz anderer Satz.")
    assert not trained(reproduce(own)) and weights(own) == weights(finished_own)


@pytest.mark.parametrize("from_the_first_release", [False, pytest.param(True, marks=pytest.mark.slow)])
def test_a_missing_stage_does_not_hide_a_change_before_it(own, tmp_path, from_the_first_release):
    shutil.rmtree(own / RUN / "training")
    if from_the_first_release:
        stamp = own / RUN / "model/stamp.json"
        stamp.write_text(json.dumps(json.loads(stamp.read_text()) | {"upstream": {}, "trained": None}))
    package, env = copy_of_the_code(tmp_path / "checkout")
    shorter = 'settings.data.model_copy(update={"max_pieces": 14}), job.folder'
    replace_in(package / "pipeline/stages/encoding.py", "settings.data, job.folder", shorter)

    def state():
        return json.loads(aiayn_apart("status", "--json", cwd=own, env=env).stdout)["runs"]["base"]["state"]

    assert state() == "stale: inputs changed"
    aiayn_apart("reproduce", "own", "data", cwd=own, env=env)
    assert state() == "stale: inputs changed"


def test_forcing_an_earlier_rule_runs_those_after_it_but_trains_nothing(own):
    done = reproduce(own, flags=["--forcerun", "encode"])
    assert jobs(done) == {"encode", "train", "average"} | EVALUATE and not trained(done)
    for flags in (["--touch"], ["--executor", "touch"]):
        assert "would pass off stale results" in reproduce(own, flags=flags, ok=False).stderr


@pytest.mark.parametrize("link", ["symlink_to", "hardlink_to"])
def test_nothing_is_written_through_a_link_into_a_cache(own, tmp_path, monkeypatch, link):
    """As DVC leaves files: each is a link to a read-only file in its cache."""
    (cache := tmp_path / "cache").mkdir()
    for number, path in enumerate(list((own / "results/own").rglob("*"))):
        if path.is_file() and not {"checkpoints", "kept"} & set(path.parts):
            cached = path.rename(cache / str(number))
            cached.chmod(0o444)
            getattr(path, link)(cached)
    before = {path: path.read_bytes() for path in cache.iterdir()}
    access = os.access  # Root may write to any file. An ordinary user may not, and Snakemake then refuses the job.
    monkeypatch.setattr(os, "access", lambda p, mode, **k: access(p, mode, **k) and (mode != os.W_OK or is_writable(p)))
    assert "resuming after step 50" in reproduce(own, "train.steps=60").stdout
    assert {path: path.read_bytes() for path in cache.iterdir()} == before
    assert json.loads((own / RUN / "model/training.json").read_text())["step"] == 60


def is_writable(path):
    return bool(os.stat(path).st_mode & 0o200)  # noqa: PTH116


def test_damage_to_a_large_file_is_noticed_and_mended_without_training(own):
    configure(own, model={"d_ff": 8192}, train={"steps": 2})
    reproduce(own)
    path, whole = own / RUN / "model/model.safetensors", weights(own)
    assert len(whole) > 4_000_000 and not jobs(reproduce(own))
    dates = path.stat()
    path.write_bytes(whole[:-8] + bytes(8))
    os.utime(path, ns=(dates.st_atime_ns, dates.st_mtime_ns))
    assert status(own)["runs"]["base"]["state"] == "stale: files damaged"
    assert not trained(reproduce(own, "search.beam=1")) and weights(own) == whole


@pytest.mark.parametrize(
    ("file", "message"),
    [
        ("results/own/data/en-de/tokens/test.en", "tokens/test.en is missing or damaged"),
        ("data/test.en", "data/test.en, changed while the command ran"),
    ],
)
def test_a_job_does_not_work_from_an_input_that_changed_after_the_plan(own, monkeypatch, file, message):
    prepare = Command.prepare

    def then_damage(*arguments):
        prepare(*arguments)
        (own / file).write_bytes((own / file).read_bytes().swapcase())

    monkeypatch.setattr(Command, "prepare", then_damage)
    failed = reproduce(own, flags=["--forcerun", "decode" if "tokens" in file else "clean"], ok=False)
    assert message in failed.stderr and metrics(own) == {}


def test_an_edit_while_the_jobs_run_is_not_reported_as_success(own, monkeypatch):
    prepare = Command.prepare

    def then_edit(*arguments):
        prepare(*arguments)
        change_first_line(own / "data/test.de", "Ein ganz anderer Satz.")

    monkeypatch.setattr(Command, "prepare", then_edit)
    assert "while the command ran: the test set has changed" in reproduce(own, "search.beam=1", ok=False).stderr
    assert metrics(own) == {}


def test_an_absurd_request_is_refused_at_once_with_its_limit(own):
    def at_most_6_gb():
        resource.setrlimit(resource.RLIMIT_AS, (6 * 2**30,) * 2)

    start, command = time.monotonic(), [sys.executable, "-m", "aiayn", "translate", f"{RUN}/model", "--beam", "100000"]
    done = subprocess.run(command, cwd=own, input=b"A dog.\n", capture_output=True, preexec_fn=at_most_6_gb)
    assert done.returncode and b"500" in done.stderr and time.monotonic() - start < 10

    refused = aiayn("translate", f"{RUN}/model", "--beam", 500, stdin=b"dog " * 200, cwd=own, ok=False)
    assert re.search(r"The beam is 500, and for a sentence of \d+ pieces the limit is \d+", refused.stderr)
    assert "Give 1 or more" in reproduce(own, flags=["--cores", "0"], ok=False).stderr
    for setting, limit in (("search.beam=100000", "500"), ("train.batch_tokens=1000000000000", "10000000")):
        assert f"less than or equal to {limit}" in reproduce(own, setting, ok=False).stderr
    assert "1,000,000,000,000" in reproduce(own, "train.steps=1000000000000", flags=["-n"]).stdout
