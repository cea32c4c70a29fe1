"""The plan before long work, what stops that work, and the rehearsal."""

import json
import re
import shutil

import pandas as pd
import pytest
import wmt
from helpers import CHECKPOINTS, ROOT, aiayn, jobs, run

from aiayn.config.load import load_suite
from aiayn.devices import gpus
from aiayn.pipeline import cost, speed
from aiayn.pipeline.cluster import slurm
from aiayn.pipeline.layout import Layout


def test_a_dry_run_of_the_paper_gives_download_disk_and_hours(tmp_path):
    plan = aiayn("reproduce", "paper", "en-de-base", "-n", cwd=tmp_path).stdout.split("Plan for")[1]
    assert "Download  1.7 GB" in plan  # Europarl, Common Crawl and News Commentary are 1.66 GB.
    assert 8 < float(re.search(r"about (\S+) GB more", plan)[1]) < 12
    assert re.search(r"en-de-base +not started; 100,000 steps +2\.6 h\n", plan)
    assert "a projection" in plan and "en-de-big" not in plan
    assert not (tmp_path / "results").exists()


@pytest.mark.parametrize("suite", ["paper", "small", "demo"])
def test_the_rivals_are_a_target_and_only_small_builds_them_unasked(suite):
    targets = Layout(load_suite(suite, as_shipped=True)).targets()
    rivals = set(targets["rivals"])
    assert {name.split("-")[2] for name in rivals} == {"lstm", "convs2s", "bytenet"}
    for target in ("all", "table2"):
        assert rivals & set(targets[target]) == (rivals if suite == "small" else set())


def test_the_plan_gives_the_elapsed_time_on_the_gpus_at_hand(tmp_path, monkeypatch):
    def hours(*arguments):
        plan = aiayn("reproduce", "paper", *arguments, "-n", cwd=tmp_path).stdout
        elapsed, count = re.search(r"Elapsed +at least (\S+) h of training on (\d+) GPU", plan).groups()
        return float(re.search(r"Training +(\S+) h", plan)[1]) / float(elapsed), int(count)

    monkeypatch.setattr(gpus, "_listing", lambda _: b"")
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "0,1")
    assert hours("en-de-base") == (1, 1)
    assert hours("en-de-big") == (pytest.approx(2, rel=0.02), 2)
    cluster = ("--profile", ROOT / "profiles/generic")
    assert hours("en-de-big", *cluster) == (pytest.approx(4, rel=0.02), 4)
    assert hours("en-de-base", "en-de-big", *cluster, "--resources", "gpu=3") == (pytest.approx(3, rel=0.02), 3)


def test_make_passes_its_arguments_on():
    said = run("make", "--dry-run", "paper", "ARGS=rivals -n", cwd=ROOT).stdout
    assert 'aiayn" reproduce paper rivals -n' in said


def test_the_projection_agrees_with_nvidias_published_rate_for_big():
    suite = load_suite("paper")
    seconds = speed.current(on_gpu=True).seconds(cost.size_of(suite, suite.runs["en-de-big"]), 82_059)
    assert seconds == pytest.approx(1, rel=0.1)


def test_the_small_suites_plan_fits_a_screen_and_its_hours_are_those_of_the_published_runs(tmp_path):
    plan = aiayn("reproduce", "small", "-n", cwd=tmp_path).text
    assert len(plan.splitlines()) < 50 and plan.count("not started") == 31 and plan.count(", 3 seeds") == 11
    measured = pd.read_csv(ROOT / "results/published/small/report/cost.csv").seconds.sum() / 3600
    assert float(re.search(r"Training +(\S+) h on one CPU", plan)[1]) == pytest.approx(measured, rel=0.25)


def test_the_paper_stops_at_once_with_no_gpu_or_too_little_disk(site, tmp_path):
    wmt.project(tmp_path, site)
    stopped = aiayn("reproduce", "paper", "en-de-base", cwd=tmp_path, ok=False).stderr
    assert "needs a GPU" in stopped and "machine.device=cpu" in stopped and "of disk" not in stopped
    foretold = aiayn("reproduce", "paper", "en-de-base", "-n", cwd=tmp_path).stdout
    assert f"would refuse to start. {stopped.removeprefix('Error: ')}" in foretold
    assert "refuse" not in aiayn("reproduce", "paper", "data", "-n", cwd=tmp_path).stdout

    config = json.loads((tmp_path / "config.yaml").read_text())
    config["downloads"]["wmt/dev.tgz"]["bytes"] = 10**16
    (tmp_path / "config.yaml").write_text(json.dumps(config))
    stopped = aiayn("reproduce", "paper", "data", cwd=tmp_path, ok=False).stderr
    assert "needs about 10,000,000.0 GB of disk" in stopped and "needs a GPU" not in stopped
    assert "refuse to start. This work needs about" in aiayn("reproduce", "paper", "data", "-n", cwd=tmp_path).stdout
    assert site.requests == []
    aiayn(
        "reproduce", "paper", "data", "--config", "machine.check_disk=false", "-U", "download", cwd=tmp_path, ok=False
    )
    assert site.requests


def test_raising_the_steps_continues_a_run_and_the_plan_says_from_where(finished, tmp_path):
    project = shutil.copytree(finished[0], tmp_path / "copy")
    assert re.search(r"en-de-base +done\n", aiayn("reproduce", "demo", "en-de-lstm", "-n", cwd=project).stdout)
    done = aiayn("reproduce", "demo", "en-de-base", "--config", "train.steps=140", "-U", "train", cwd=project)
    assert re.search(r"en-de-base +at step 120 of 140 .*train.steps was 120 and is 140", done.stdout)
    assert "resuming after step 120" in done.stdout
    kept = {path.stem for path in project.glob(f"{CHECKPOINTS}/*/*")}
    assert kept == {"state", "step-100", "step-120", "step-140"}


def test_a_rehearsal_leaves_the_real_results_alone(finished, tmp_path):
    project = shutil.copytree(finished[0], tmp_path / "copy")

    def real():
        paths = (path for path in (project / "results").rglob("*") if path.is_file())
        return {path: path.read_bytes() for path in paths if "rehearsal" not in path.parts}

    before, everything = real(), {"train", "average", "decode", "detokenize", "score"}
    done = aiayn("reproduce", "demo", "en-de-base", "--rehearse", cwd=project)
    assert jobs(done) == everything
    assert "step 30/30" in done.stdout and "the scores mean nothing" in done.stdout
    assert list(json.loads((project / "results/demo/rehearsal/metrics.json").read_text())) == ["en-de-base"]
    assert real() == before
    assert jobs(aiayn("reproduce", "demo", "en-de-base", "--rehearse", "-n", cwd=project)) == everything


@pytest.mark.parametrize(
    ("text", "seconds"), [("0:59", 59), ("3:59:07", 14_347), ("2-01:00:00", 176_400), ("UNLIMITED", float("inf"))]
)
def test_slurms_time_left(text, seconds):
    assert slurm.seconds_of(text) == seconds
