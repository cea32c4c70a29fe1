import json
import os
import random
import re
import shutil

import pytest
from helpers import CHECKPOINTS, DATA_RULES, EVALUATE, QUICK, ROOT, RUN, TRAIN, aiayn, jobs, trained

from aiayn import locks
from aiayn.config.load import load_suite
from aiayn.pipeline import stamps
from aiayn.pipeline.layout import Layout


@pytest.fixture
def project(finished, tmp_path):
    """A copy without Snakemake's records and with file dates at random, as after a clone and `dvc pull`."""
    folder = shutil.copytree(finished[0], tmp_path / "copy", ignore=shutil.ignore_patterns(".snakemake"))
    generator = random.Random(0)
    for path in sorted(folder.rglob("*")):
        os.utime(path, (generator.randrange(10**9, 3 * 10**9),) * 2)
    return folder


def planned(folder, *flags):
    return jobs(aiayn("reproduce", "demo", "en-de-base", "-n", *flags, cwd=folder))


def edit(folder, old, new):
    assert old in QUICK
    (folder / "config.yaml").write_text(QUICK.replace(old, new))


def metrics(folder):
    return json.loads((folder / "results/demo/metrics.json").read_text())


def test_a_run_ends_with_its_scores_and_where_its_files_are(finished):
    folder, done = finished
    assert jobs(done) == {"generate"} | DATA_RULES | TRAIN
    files = (f"{RUN}/translations/test.de", "results/demo/data/demo-en-de/raw/test.de")
    expected = json.loads(aiayn("score", *files, "--lang", "de", "--json", cwd=folder).stdout)
    expected |= json.loads(aiayn("score", *files, "--lang", "de", "--json", "--metric", "ter", cwd=folder).stdout)
    del expected["details"]
    assert metrics(folder)["en-de-base"]["test"] == expected
    assert re.search(rf"en-de-base +sacreBLEU +\S+ +{expected['sacrebleu']:.2f}", done.stdout)
    assert "The data is synthetic" in done.stdout
    assert "dev perplexity" in done.stdout
    shown = re.findall(r"results/demo/\S+", done.stdout.split("Suite demo")[1])
    assert f"{RUN}/model" in shown
    assert all((folder / path).exists() for path in shown)


def test_results_hold_no_link_and_no_absolute_path(finished):
    for path in (finished[0] / "results").rglob("*"):
        assert not path.is_symlink()
        assert path.is_dir() or not any(os.fsencode(root) in path.read_bytes() for root in (finished[0], ROOT / "src"))


def test_a_second_run_has_nothing_to_do_whatever_the_dates(finished, project):
    (project / "results/demo/metrics.json").unlink()
    shutil.rmtree(project / CHECKPOINTS)
    shutil.rmtree(project / RUN / "training")
    (project / RUN / "model/log.csv").write_text("saved;from;a;spreadsheet")
    edit(project, "lr_scale: 0.4", "lr_scale: 4e-1, beta1: 0.90")
    done = aiayn("reproduce", "demo", "en-de-base", "--config", "machine={save_minutes: 1}", cwd=project)
    assert "Nothing to be done" in done.text
    assert re.search("en-de-base +sacreBLEU", done.text)
    assert metrics(project) == metrics(finished[0])


def test_a_new_beam_size_reruns_only_decoding_and_scoring(finished, project):
    edit(project, "beam: 2", "beam: 1")
    assert planned(project) == EVALUATE
    assert metrics(project) == metrics(finished[0]), "a dry run changes no result"
    assert jobs(aiayn("reproduce", "demo", "en-de-base", cwd=project)) == EVALUATE
    assert metrics(project) != metrics(finished[0])
    assert planned(project) == set()
    assert planned(project, "--config", "search.beam=2", "search.precision=fp32", "data.max_ratio=null") == EVALUATE


def test_a_new_learning_rate_retrains(project):
    before = (project / RUN / "model/model.safetensors").read_bytes()
    (project / RUN / "model/my export").mkdir()
    edit(project, "lr_scale: 0.4", "lr_scale: 0.2")
    done = aiayn("reproduce", "demo", "en-de-base", "--until", "average", cwd=project)
    assert jobs(done) == {"train", "average"}
    assert "training from the start" in done.text
    assert (project / RUN / "model/model.safetensors").read_bytes() != before
    assert metrics(project) == {}, "the old model's scores must not pass for the new one's"
    assert planned(project) == EVALUATE


@pytest.mark.parametrize(
    ("setting", "expected"),
    [("data={vocab_size: 600}", {"learn_bpe", "encode"} | TRAIN), ("data={max_pieces: 9}", {"encode"} | TRAIN)],
)
def test_a_data_setting_reruns_its_stage_and_those_after(project, setting, expected):
    assert planned(project, "--config", setting) == expected


def test_every_output_notices_its_own_damage(project, monkeypatch):
    monkeypatch.chdir(project)
    outputs = Layout(load_suite("demo")).outputs
    made = [output for output in outputs.values() if output.folder.exists()]
    assert {output.step for output in made} == {"generate"} | DATA_RULES | TRAIN
    for output in made:
        path = output.folder / next(iter(stamps.read(output.folder).files))
        whole = path.read_bytes()
        path.write_bytes(b"")
        assert stamps.Stamps(outputs).reason(output) == stamps.Reason.DAMAGED
        path.write_bytes(whole)
    (project / RUN / "decoded/test.de").write_bytes(b"")
    assert planned(project) == EVALUATE


def test_rebuilding_deleted_data_does_not_retrain(project):
    shutil.rmtree(project / "results/demo/data")
    assert planned(project) == set()
    assert planned(project, "--config", "search={beam: 3}") == {"generate"} | DATA_RULES | TRAIN
    assert not trained(aiayn("reproduce", "demo", "en-de-base", "--config", "search={beam: 3}", cwd=project))


def test_forcing_a_model_whose_checkpoints_are_gone_loses_nothing(finished, project):
    for name in (CHECKPOINTS, f"{RUN}/training"):
        shutil.rmtree(project / name)
    assert not trained(aiayn("reproduce", "demo", "en-de-base", "--forcerun", "average", cwd=project))
    assert metrics(project) == metrics(finished[0])


def test_scores_made_from_other_content_are_stale(project):
    folder = project / RUN / "decoded"
    (folder / "test.de").write_text("anders\n" * 20)
    stamp = json.loads((folder / "stamp.json").read_text())
    stamp["files"]["test.de"] = stamps.FileFacts.of(folder / "test.de").model_dump()
    (folder / "stamp.json").write_text(json.dumps(stamp))
    assert planned(project) == {"detokenize", "score"}


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["demo", "--config", "search={bean: 2}"], "search.bean: unknown key; did you mean beam?"),
        (["dmeo"], "There is no suite 'dmeo'. The suites are: paper, europarl, medium, small, demo."),
        (["demo", "en-de-bass"], "There is no target 'en-de-bass'. The targets are: all, data, table2, table3, table4"),
        (["demo", "--mirror", "nowhere"], "nowhere is not a folder."),
    ],
)
def test_a_mistake_is_named_before_any_job_starts(tmp_path, arguments, message):
    assert message in aiayn("reproduce", *arguments, cwd=tmp_path, ok=False).stderr.splitlines()[-1]
    assert not (tmp_path / "results").exists()


def test_a_folders_own_snakemake_profile_does_not_change_what_is_stale(finished, tmp_path):
    project = shutil.copytree(finished[0], tmp_path / "copy")
    (project / "profiles/default").mkdir(parents=True)
    (project / "profiles/default/config.yaml").write_text("cores: 1")
    shutil.rmtree(project / "results/demo/data")
    assert planned(project) == set()


def test_a_second_command_may_look_but_not_work(project):
    edit(project, "beam: 2", "beam: 1")
    planned(project)
    with locks.try_lock(project / ".snakemake/aiayn/results/demo/lock"):
        assert planned(project) == EVALUATE
        assert (
            "Another command is working on results/demo"
            in aiayn("reproduce", "demo", "en-de-base", cwd=project, ok=False).text
        )
