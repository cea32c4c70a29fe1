"""Finished work is never lost, never done again, and never passed off as current."""

import json
import os
import re
import resource
import shlex
import shutil
import signal
import subprocess
import sys
import time

import pandas as pd
import pytest
import yaml
from helpers import EVALUATE, TRAIN, aiayn, jobs, replace_in, snakemake, trained
from own_project import (
    CHECKPOINTS,
    RUN,
    change_first_line,
    configure,
    contents,
    fresh_copy,
    kill,
    metrics,
    reproduce,
    weights,
)

from aiayn import locks
from aiayn.cli.workflow import Work
from aiayn.pipeline import settings as step_settings
from aiayn.training.step import Trainer

LOCK = ".snakemake/aiayn/results/own/lock"


def status(folder, *settings):
    return json.loads(aiayn("status", "--json", *(["--config", *settings] if settings else []), cwd=folder).stdout)


def like_a_fresh_run(folder, *settings):
    fresh = fresh_copy(folder, folder.with_name("fresh"))
    reproduce(fresh, *settings)
    return weights(folder) == weights(fresh) and metrics(folder) == metrics(fresh)


@pytest.mark.parametrize("came_from_dvc", [False, True])
def test_other_settings_set_a_model_aside_and_its_own_bring_it_back(own, finished_own, came_from_dvc):
    shutil.rmtree(own / CHECKPOINTS)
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
        shutil.rmtree(own / CHECKPOINTS)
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

    printed = reproduce(own, "train.steps=70", flags=["-n", "-p"]).stdout
    monkeypatch.setattr(Trainer, "update", interrupted)
    monkeypatch.setattr("torch.set_num_threads", lambda _: None)
    assert "Stopped" in aiayn(*shlex.split(re.search(r"aiayn (step train .*) >", printed)[1]), cwd=own, ok=False).stderr
    assert status(own, "train.steps=70")["runs"]["base"]["step"] == 57
    assert not trained(reproduce(own, "train.steps=57"))
    summary = json.loads((own / RUN / "model/training.json").read_text())
    assert [name.split("/")[-1] for name in summary["checkpoints"]] == ["step-55.safetensors", "step-57.safetensors"]
    assert summary["dev_perplexity"] == pd.read_csv(own / RUN / "model/log.csv").dev_perplexity.iloc[-1] > 1


@pytest.mark.parametrize("split", ["test", "dev"])
def test_a_new_test_or_dev_set_trains_nothing(own, finished_own, split):
    shutil.rmtree(own / CHECKPOINTS)
    change_first_line(own / f"data/{split}.de", "Ein ganz anderer Satz.")
    done = reproduce(own)
    assert re.search(
        f"needs no training, unless the training pairs change +up to .* the {split} set has changed", done.stdout
    )
    assert not trained(done) and weights(own) == weights(finished_own)
    assert metrics(own)["base"][split] != metrics(finished_own)["base"][split]
    assert like_a_fresh_run(own), "dev perplexity is measured again too"
    assert not jobs(reproduce(own))


@pytest.mark.slow
def test_a_second_test_set_trains_nothing_unless_it_takes_pairs_out_of_training(own, finished_own):
    replace_in(own / "config.yaml", "    test:\n", "    test:\n    - {source: more.en, target: more.de}\n")
    (own / "data/more.en").write_text("Something new.\n")
    (own / "data/more.de").write_text("Etwas Neues.\n")
    assert not trained(reproduce(own))
    assert len((own / RUN / "translations/test.de").read_text().splitlines()) == 21
    (own / "data/more.en").write_text((own / "data/train.en").read_text().splitlines()[0])
    assert trained(reproduce(own)) and weights(own) != weights(finished_own)


@pytest.mark.parametrize(("step", "rerun"), [("score", {"score"}), ("decode", EVALUATE)])
def test_a_new_revision_of_a_cheap_step_runs_it_again(own, monkeypatch, step, rerun):
    monkeypatch.setitem(step_settings.REVISIONS, step, 99)
    assert status(own)["runs"]["base"]["test"] is None
    done = reproduce(own, flags=["-n"])
    assert (
        jobs(done) == rerun and f"{step} has a new revision" in done.stdout and "different version" not in done.stdout
    )


def test_a_new_revision_of_training_flags_a_model_and_keeps_it(own, monkeypatch):
    monkeypatch.setitem(step_settings.REVISIONS, "train", 99)
    done = reproduce(own)
    assert not jobs(done) and "a different version of the code trained base" in done.stdout
    assert status(own)["runs"]["base"]["state"] == "done, by other code"
    assert 'base,"done, by other code"' in (own / "results/own/report/table2.csv").read_text()


def test_data_that_new_code_makes_again_trains_nothing_if_it_is_the_same(own, finished_own):
    stamp = own / "results/own/data/en-de/tokens/stamp.json"
    stamp.write_text(json.dumps(json.loads(stamp.read_text()) | {"revisions": {"tokenize": 0}}))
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
    for folder in ("results/own/kept",):
        shutil.rmtree(own / folder)
    reproduce(own, flags=["--delete-all-output"])
    for name in (f"{RUN}/model/model.safetensors", f"{RUN}/translations/test.de", "results/own/data/en-de/tokens"):
        assert not (own / name).exists()
    assert metrics(own) == {}
    done = reproduce(own)
    assert "needs no training" in done.stdout and not trained(done)
    assert (weights(own), metrics(own)) == (weights(finished_own), metrics(finished_own))


@pytest.mark.parametrize("how", ["--forcerun train", "--forceall"])
def test_asking_for_a_new_start_trains_again_and_keeps_the_earlier_model(own, finished_own, how):
    done = reproduce(own, flags=how.split())
    assert "training from the start" in done.stdout and jobs(done) >= EVALUATE
    assert (own / RUN / "model/log.csv").read_text() != (finished_own / RUN / "model/log.csv").read_text()
    [earlier] = [kept for kept in status(own)["kept"] if kept["kind"] == "model"]
    assert earlier["about"] == "replaced by a new training"
    assert (own / earlier["folder"] / "model.safetensors").read_bytes() == weights(finished_own)
    assert not jobs(reproduce(own))


def test_a_deleted_run_is_no_request_to_train_again(own, finished_own):
    shutil.rmtree(own / "results/own/runs")
    done = reproduce(own)
    assert re.search("base +needs no training\n", done.stdout) and not trained(done)
    assert weights(own) == weights(finished_own)


@pytest.mark.slow
def test_a_forced_training_that_is_cut_short_replaces_nothing_and_resumes_itself(own, finished_own):
    kill(own, "train", "state.safetensors", after=10)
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


def test_a_model_is_found_by_its_key_under_any_name_and_after_any_dev_set(own, finished_own):
    dev = (own / "data/dev.de").read_text()
    change_first_line(own / "data/dev.de", "Ein ganz anderer Satz.")
    reproduce(own, flags=["--until", "average"])
    config = yaml.safe_load((own / "config.yaml").read_text())
    config["suites"]["own"]["runs"] = {"renamed": config["suites"]["own"]["runs"]["base"]}
    (own / "config.yaml").write_text(yaml.safe_dump(config))
    (own / "data/dev.de").write_text(dev)
    shutil.rmtree(own / RUN)
    assert "may need it" in status(own)["kept"][0]["about"]
    assert "Nothing is kept" in aiayn("clean", "--yes", cwd=own).stdout
    assert not trained(reproduce(own))
    assert (own / "results/own/runs/renamed/model/model.safetensors").read_bytes() == weights(finished_own)
    assert metrics(own)["renamed"] == metrics(finished_own)["base"]


def test_equal_runs_train_once_even_side_by_side_and_an_ignored_setting_changes_nothing(own):
    lstm = {"like": "base", "model": {"architecture": "lstm", "N": 2}, "train": {"steps": 5}}
    configure(own, runs={"one": lstm, "other": lstm | {"model": lstm["model"] | {"d_ff": 99}}})
    done = reproduce(own, flags=["one", "other", "--cores", "2", "--until", "average"])
    assert re.search("other +needs no training", done.stdout) and done.stdout.count("training from the start") == 1
    assert not jobs(reproduce(own, "suites.own.runs.one.model.h=1", flags=["one", "-n", "--until", "average"]))


def test_the_plan_for_a_renamed_corpus_gives_the_worse_case_and_nothing_is_trained(own, finished_own):
    replace_in(own / "config.yaml", "en-de", "mine")
    done = reproduce(own)
    assert re.search("base +needs no training, unless the training pairs change +up to", done.stdout)
    assert not trained(done) and metrics(own) == metrics(finished_own)
    assert "missing" not in (own / "results/own/report/funnel.csv").read_text()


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
    for folder in ("results/own/kept", "results/own/data", f"{RUN}/training"):
        shutil.rmtree(own / folder)
    change_first_line(own / "data/test.de", "Ein ganz anderer Satz.")
    assert not trained(reproduce(own)) and weights(own) == weights(finished_own)


def test_a_deleted_output_does_not_hide_a_change_before_it(own):
    shutil.rmtree(own / RUN / "training")
    reproduce(own, "data.max_pieces=14", flags=["data"])
    shutil.rmtree(own / "results/own/data/en-de/vocabulary")
    assert status(own)["runs"]["base"]["state"] == "stale: inputs changed"


def test_forcing_an_earlier_rule_runs_those_after_it_but_trains_nothing(own):
    done = reproduce(own, flags=["--forcerun", "encode"])
    assert jobs(done) == {"encode"} | TRAIN and not trained(done)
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


@pytest.mark.slow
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


def test_a_job_does_not_work_from_an_input_that_was_damaged_after_the_plan(own, monkeypatch):
    begin, file = Work.begin, own / "results/own/data/en-de/clean/test.en"

    def then_damage(*arguments):
        has_work, dates = begin(*arguments), file.stat()
        file.write_bytes(file.read_bytes().swapcase())
        os.utime(file, ns=(dates.st_atime_ns, dates.st_mtime_ns))
        return has_work

    monkeypatch.setattr(Work, "begin", then_damage)
    failed = reproduce(own, flags=["--forcerun", "decode"], ok=False)
    assert "clean/test.en is missing or damaged" in failed.stderr and metrics(own) == {}


def test_an_edit_while_the_jobs_run_is_not_reported_as_success(own, monkeypatch):
    begin = Work.begin

    def then_edit(*arguments):
        has_work, dates = begin(*arguments), (own / "data/test.de").stat()
        change_first_line(own / "data/test.de", "Ein ganz anderer Satz.")
        os.utime(own / "data/test.de", ns=(dates.st_atime_ns, dates.st_mtime_ns))
        return has_work

    monkeypatch.setattr(Work, "begin", then_edit)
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
