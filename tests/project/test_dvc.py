"""DVC as its users know it. Each test works on a copy of one project that `dvc repro` has recorded."""

import json
import os
import random
import re
import shutil
import sys
from pathlib import Path

import pytest
import yaml
from helpers import QUICK, ROOT, aiayn, aiayn_apart, copy_of_the_code, jobs, replace_in, run, trained
from own_project import change_first_line, configure

from aiayn.config.catalog import LocalFiles
from aiayn.config.load import load_suite
from aiayn.files import sha256
from aiayn.pipeline import sharing
from aiayn.pipeline.layout import Layout

RESULTS = "results/mine"
MODEL = f"{RESULTS}/runs/en-de-base/model"
WEIGHTS = f"{MODEL}/model.safetensors"
RECORD = "records/mine/runs/en-de-base"
REVISIONS = "src/aiayn/pipeline/settings.py"
CONFIG = "suite: mine\nsuites:\n  mine:\n    runs:\n      en-de-base: {corpus: demo-en-de}\n" + QUICK
SENTENCES = b"Today the old dog has seen a cat.\nMy dogs lose some knives.\n"


@pytest.fixture(scope="module", autouse=True)
def _a_user_with_no_settings(tmp_path_factory):
    home = tmp_path_factory.mktemp("home")
    variables = {
        "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
        "DVC_NO_ANALYTICS": "1",
        "DVC_GLOBAL_CONFIG_DIR": home / "global",
        "DVC_SITE_CACHE_DIR": home / "cache",
        "GIT_CONFIG_GLOBAL": home / "gitconfig",
        "AWS_CONFIG_FILE": home / "aws",
        "AWS_SHARED_CREDENTIALS_FILE": home / "aws",
        "AWS_EC2_METADATA_DISABLED": "true",
        "AWS_DEFAULT_REGION": "us-east-1",
        **dict.fromkeys(
            ("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "GIT_AUTHOR_NAME", "GIT_COMMITTER_NAME"), "test"
        ),
        **dict.fromkeys(("GIT_AUTHOR_EMAIL", "GIT_COMMITTER_EMAIL"), "test@example.org"),
    }
    (home / "global").mkdir()
    (home / "global/config").write_text("[core]\nanalytics = false\ncheck_update = false\n")
    with pytest.MonkeyPatch.context() as patch:
        for name, value in variables.items():
            patch.setenv(name, str(value))
        yield


def commit(folder):
    run("git", "add", "--all", cwd=folder)
    run("git", "commit", "--message", "Record", cwd=folder)
    return run("git", "rev-parse", "HEAD", cwd=folder).stdout.strip()


def dvc(folder, *arguments, **options):
    return run("dvc", *arguments, cwd=folder, **options)


def changes(folder):
    return json.loads(dvc(folder, "status", "--json").stdout)


def changed_stages(folder):
    """As in `reproduce` for the project's own stage, and `mine/runs/other` for a record."""
    return {re.sub("^records/|/dvc.yaml:.*", "", stage) for stage in changes(folder)}


def new_project(folder):
    """A checkout's files for DVC, with a config of its own."""
    catalogs = [path.relative_to(ROOT) for path in ROOT.glob("workflow/*.yaml")]
    for name in ("dvc.yaml", ".dvcignore", ".gitignore", ".dvc/config", ".dvc/.gitignore", REVISIONS, *catalogs):
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(ROOT / name, folder / name)
    (folder / "config.yaml").write_text(CONFIG)
    run("git", "init", "--initial-branch", "main", cwd=folder)
    return commit(folder)


def with_run(name, rate):
    line = f"      {name}: {{like: en-de-base, train: {{lr_scale: {rate}}}}}\n"
    return CONFIG.replace("    runs:\n", f"    runs:\n{line}")


def clone_of(project, folder, *targets):
    run("git", "clone", project, folder)
    dvc(folder, "pull", *targets)
    return folder


def shown_metrics(folder):
    files = json.loads(dvc(folder, "metrics", "show", "--json").stdout)[""]["data"]
    return {name: content["data"] for name, content in files.items()}


@pytest.fixture
def pushed(project, tmp_path):
    dvc(project, "remote", "add", "--default", "store", tmp_path / "store")
    commit(project)
    dvc(project, "push")
    return project


def test_dvc_finds_one_pipeline_in_a_whole_checkout(tmp_path):
    """DVC reads every dvc.yaml below the root, and refuses all work if one is not valid there."""
    for name in run("git", "ls-files", cwd=ROOT).stdout.splitlines():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(ROOT / name, tmp_path / name)
    run("git", "init", cwd=tmp_path)
    stages = yaml.safe_load((ROOT / "dvc.yaml").read_text())["stages"]
    assert set(changes(tmp_path)) == {*stages, "results/published/europarl/model.dvc"}  # It is not pulled yet.


@pytest.fixture(scope="module")
def recorded(tmp_path_factory, _a_user_with_no_settings):
    folder = tmp_path_factory.mktemp("dvc") / "my project"
    start = new_project(folder)
    assert "train" in jobs(dvc(folder, "repro"))
    return folder, start, commit(folder)


@pytest.fixture
def project(recorded, tmp_path):
    return shutil.copytree(recorded[0], tmp_path / "project")


@pytest.fixture(params=["folder", pytest.param("s3", marks=pytest.mark.slow)])
def remote(request, project, tmp_path):
    """Names the project's remote."""
    if request.param == "folder":
        yield dvc(project, "remote", "add", "--default", "store", tmp_path / "store")
        return
    import boto3
    from moto.server import ThreadedMotoServer

    server = ThreadedMotoServer("127.0.0.1", 0, verbose=False)
    server.start()
    address = f"http://127.0.0.1:{server.get_host_and_port()[1]}"
    s3 = boto3.client("s3", endpoint_url=address)
    s3.create_bucket(Bucket="store")
    dvc(project, "remote", "add", "--default", "store", "s3://store/aiayn")
    yield dvc(project, "remote", "modify", "store", "endpointurl", address)
    stored = s3.list_objects_v2(Bucket="store")["KeyCount"]
    server.stop()
    assert stored > 30


def test_a_clone_gets_everything_back_and_runs_no_job(recorded, project, remote, tmp_path):
    commit(project)
    dvc(project, "push")
    clone = tmp_path / "elsewhere"
    run("git", "clone", project, clone)
    dvc(clone, "pull", MODEL)
    assert {path.parent for path in (clone / RESULTS).rglob("*.*")} == {clone / MODEL}
    translations = [aiayn("translate", folder / MODEL, stdin=SENTENCES).stdout for folder in (project, clone)]
    assert translations[0] == translations[1] and len(translations[0].split()) > 2

    dvc(clone, "pull")
    assert not list(clone.rglob("checkpoints"))
    generator = random.Random(0)
    for path in sorted((clone / RESULTS).rglob("*")):
        os.utime(path, (generator.randrange(10**9, 3 * 10**9),) * 2)
    assert "Nothing to be done" in aiayn("reproduce", "mine", cwd=clone).text
    aiayn("reproduce", "mine", "report", cwd=clone)
    assert changes(clone) == {}, "even the report is as it was, byte for byte"
    assert "Running stage" not in dvc(clone, "repro").text

    text = (clone / RESULTS / "report/README.md").read_text()
    assert recorded[1][:12] in text and sha256(clone / WEIGHTS) in text
    assert recorded[2].startswith(run(*re.search("git log .*", text)[0].split(), cwd=clone).stdout.split()[0])


@pytest.mark.slow
def test_an_old_commit_gives_the_old_model_and_the_change_shows(recorded, project):
    old, metrics = (project / WEIGHTS).read_bytes(), project / RESULTS / "metrics.json"
    before = json.loads(metrics.read_text())["en-de-base"]["dev"]["perplexity"]
    (project / "config.yaml").write_text(CONFIG.replace("lr_scale: 0.4", "lr_scale: 0.2"))
    assert jobs(dvc(project, "repro")) == {"train", "average", "decode", "detokenize", "score"}
    commit(project)
    after = json.loads(metrics.read_text())["en-de-base"]["dev"]["perplexity"]
    assert (project / WEIGHTS).read_bytes() != old and after != before

    scores = json.loads(dvc(project, "metrics", "diff", recorded[2], "--json").stdout)[f"{RESULTS}/metrics.json"]
    assert scores["en-de-base.dev.perplexity"] == {"old": before, "new": after, "diff": after - before}
    settings = json.loads(dvc(project, "params", "diff", recorded[2], "--json").stdout)
    assert list(settings["config.yaml"]) == ["train.lr_scale"]
    assert settings[f"{RECORD}/params.json"]["train.lr_scale"] == {"old": 0.4, "new": 0.2, "diff": -0.2}
    plots = json.loads(dvc(project, "plots", "diff", recorded[2], "--json").stdout)
    assert not plots.get("errors")
    [plot] = plots["data"][f"{RESULTS}/report/curves/dev_perplexity/en-de-base.csv"]
    ends = {float(point["dev_perplexity"]) for point in plot["content"]["data"]["values"] if point["step"] == "120"}
    assert ends == {before, after}

    run("git", "checkout", recorded[2], cwd=project)
    dvc(project, "checkout")
    assert (project / WEIGHTS).read_bytes() == old
    assert "Nothing to be done" in aiayn("reproduce", "mine", cwd=project).text
    assert changes(project) == {}
    assert len(list(project.glob(f"{RESULTS}/kept/checkpoints/*/state.safetensors"))) == 2


@pytest.mark.slow
def test_a_restored_model_is_not_replaced_by_a_later_training_of_the_same_settings(project):
    stamp = (project / MODEL / "stamp.json").read_bytes()
    aiayn("reproduce", "mine", "--forcerun", "train", cwd=project)
    assert (project / MODEL / "stamp.json").read_bytes() != stamp
    dvc(project, "checkout", "--force")
    assert (project / MODEL / "stamp.json").read_bytes() == stamp
    assert "Nothing to be done" in aiayn("reproduce", "mine", cwd=project).text


@pytest.mark.slow
def test_damage_is_noticed_and_never_recorded(project):
    (project / "config.yaml").write_text(CONFIG.replace("d_ff: 32", "d_ff: 8192").replace("steps: 120", "steps: 2"))
    dvc(project, "repro")
    whole = (project / WEIGHTS).read_bytes()
    assert len(whole) > 4_000_000, "so large that the workflow remembers its checksum"
    for mend in (("checkout", "--force"), ("repro",)):
        (project / WEIGHTS).write_bytes(whole[:-8] + bytes(8))
        assert "en-de-base" in aiayn("record", cwd=project).stdout.partition("earlier record stays")[2]
        assert "mine/runs/en-de-base" in changed_stages(project)
        assert not trained(dvc(project, *mend))
        assert (project / WEIGHTS).read_bytes() == whole


@pytest.mark.slow
@pytest.mark.parametrize("flags", [(), ("--temp",)])
def test_an_experiment_reruns_only_what_its_setting_changes(project, flags):
    done = dvc(project, "exp", "run", "--name", "greedy", "-S", "config.yaml:search.beam=1", *flags)
    assert jobs(done) == {"decode", "detokenize", "score"}
    changed = json.loads(dvc(project, "exp", "diff", "HEAD", "greedy", "--json").stdout)
    assert list(changed["params"]["config.yaml"]) == ["search.beam"]
    assert "en-de-base.test.chrf" in changed["metrics"][f"{RESULTS}/metrics.json"]


@pytest.mark.slow
def test_unfinished_work_is_recorded_and_no_score_is_paired_with_other_settings(tmp_path):
    new_project(tmp_path)
    (tmp_path / "config.yaml").write_text(with_run("other", 0.3))
    aiayn("reproduce", "mine", "en-de-base", cwd=tmp_path)
    assert "earlier record stays: other" in aiayn("record", cwd=tmp_path).stdout
    scores = shown_metrics(tmp_path)
    assert scores[f"{RESULTS}/metrics.json"] == {"en-de-base": scores[f"{RECORD}/metrics.json"]}
    assert changed_stages(tmp_path) == {"begin", "reproduce"}

    (tmp_path / "config.yaml").write_text(with_run("other", 0.3).replace("lr_scale: 0.4", "lr_scale: 0.2"))
    lock = (tmp_path / RECORD / "dvc.lock").read_text()
    aiayn("record", cwd=tmp_path)
    assert not any(shown_metrics(tmp_path).values())
    assert (tmp_path / RECORD / "dvc.lock").read_text() == lock and "lr_scale: 0.4" in lock
    assert changed_stages(tmp_path) == {"begin", "reproduce", "mine/runs/en-de-base"}

    aiayn("reproduce", "mine", cwd=tmp_path)
    aiayn("record", cwd=tmp_path)
    assert changes(tmp_path) == {}
    dvc(tmp_path, "plots", "show")
    assert (tmp_path / "dvc_plots/index.html").read_text().count("vegaEmbed(") == 4
    assert run("git", "ls-files", "--others", "--exclude-standard", cwd=tmp_path).stdout == ""

    (tmp_path / "config.yaml").write_text(CONFIG.replace("lr_scale: 0.4", "lr_scale: 0.2"))
    assert not jobs(dvc(tmp_path, "repro")) and not (tmp_path / "records/mine/runs/other").exists()


def test_the_graph_shows_which_data_made_which_model(recorded):
    edges = re.findall(r'"(.*)" -> "(.*)"', dvc(recorded[0], "dag", "--dot").stdout)
    assert [start for start, end in edges if end == f"{RECORD}/dvc.yaml:run"] == [
        "records/mine/data/demo-en-de/dvc.yaml:prepare"
    ]


@pytest.mark.slow
def test_two_colleagues_each_add_a_run_and_a_merge_has_both(pushed, tmp_path):
    colleague = clone_of(pushed, tmp_path / "colleague")
    for folder, name, rate in ((pushed, "ours", 0.3), (colleague, "theirs", 0.2)):
        (folder / "config.yaml").write_text(with_run(name, rate))
        assert trained(dvc(folder, "repro"))
        commit(folder)
        dvc(folder, "push")
    run("git", "pull", "--no-rebase", colleague, cwd=pushed, ok=False)
    config = (pushed / "config.yaml").read_text()
    (pushed / "config.yaml").write_text(re.sub(r"(?m)^[<=>]{7}.*\n", "", config))
    commit(pushed)

    merged = clone_of(pushed, tmp_path / "merged")
    for folder, name in ((pushed, "ours"), (colleague, "theirs")):
        weights = WEIGHTS.replace("en-de-base", name)
        assert (merged / weights).read_bytes() == (folder / weights).read_bytes()
    assert not jobs(dvc(merged, "repro")) and changes(merged) == {}

    # Someone who has pulled one run, and the model of another, records again.
    partial = clone_of(pushed, tmp_path / "partial", f"{RESULTS}/runs/ours", MODEL)
    aiayn("record", cwd=partial)
    assert not run("git", "diff", "HEAD", "--", "records/mine/runs", "records/mine/data", cwd=partial).stdout
    assert shown_metrics(partial) == shown_metrics(merged)


@pytest.mark.slow
def test_suites_lie_side_by_side_and_no_dvc_command_costs_a_training(recorded, pushed, tmp_path):
    weights, both = (pushed / WEIGHTS).read_bytes(), CONFIG.replace("suite: mine", "suite: second")
    both = both.replace("suites:\n", "suites:\n  second: {runs: {short: {corpus: demo-en-de, train: {steps: 3}}}}\n")
    (pushed / "config.yaml").write_text(both)
    dvc(pushed, "repro")
    commit(pushed)
    dvc(pushed, "push")
    dvc(pushed, "gc", "--workspace", "--cloud", "--force")
    dvc(pushed, "pull")
    assert (pushed / WEIGHTS).read_bytes() == weights
    for suite in ("mine", "second"):
        clone = clone_of(pushed, tmp_path / suite, "--recursive", f"records/{suite}")
        assert [path.name for path in (clone / "results").iterdir()] == [suite]
        assert "Nothing to be done" in aiayn("reproduce", suite, cwd=clone).stdout

    run("git", "checkout", recorded[1], cwd=pushed)  # From before the first record.
    dvc(pushed, "checkout")
    shutil.rmtree(pushed / RESULTS / "runs")  # DVC does that to the folders which it has checked out itself.
    assert not trained(aiayn("reproduce", cwd=pushed)) and (pushed / WEIGHTS).read_bytes() == weights
    assert "resuming after step 120" in aiayn("reproduce", "--config", "train.steps=125", cwd=pushed).stdout


@pytest.mark.slow
def test_status_notices_a_corpus_or_a_parent_elsewhere_and_a_new_revision(project, tmp_path):
    shutil.copytree(project / MODEL, project / "parent")
    shutil.copytree(project / RESULTS / "data/demo-en-de/clean", tmp_path / "text")
    config = yaml.safe_load(CONFIG)
    parts = {split: [{"source": f"{split}.en", "target": f"{split}.de"}] for split in ("train", "dev", "test")}
    config["corpora"]["text"] = {"languages": {"source": "en", "target": "de"}, "folder": "../text", **parts}
    config["suites"]["mine"]["runs"]["child"] = {"corpus": "text", "train": {"init_from": "parent", "steps": 2}}
    (project / "config.yaml").write_text(yaml.safe_dump(config))
    dvc(project, "repro")
    assert changes(project) == {}

    (project / "config.yaml").write_text(yaml.safe_dump(config | {"machine": {"threads": 1}}))
    assert changes(project) == {"reproduce": [{"changed deps": {"config.yaml": {"machine": "new"}}}]}
    (project / "config.yaml").write_text(yaml.safe_dump(config))
    edits = {"../text/test.en": "mine/data/text", "parent/config.json": "mine/data/parent-", REVISIONS: "reproduce"}
    for name, stage in edits.items():
        before = (project / name).read_text()
        (project / name).write_text(before.replace("REVISIONS = {", 'REVISIONS = {"score": 9, ') + "\n")
        [changed] = changed_stages(project)
        assert changed.startswith(stage)
        (project / name).write_text(before)
    change_first_line(tmp_path / "text/test.de", "Ein ganz anderer Satz.")
    assert "score" in jobs(dvc(project, "repro")) and changes(project) == {}


@pytest.mark.slow
def test_a_clone_without_the_text_keeps_the_scores_and_makes_no_optional_run(own, tmp_path):
    configure(own, runs={"extra": {"like": "base", "optional": True, "train": {"steps": 2}}})
    (own / ".gitignore").write_text("runs/\n" + (own / ".gitignore").read_text())
    aiayn("reproduce", "own", "extra", cwd=own)
    run("sh", "-ec", "git init; dvc init; dvc add data", cwd=own)
    dvc(own, "remote", "add", "--default", "store", tmp_path / "store")
    aiayn("record", cwd=own)
    assert changes(own) == {}
    commit(own)
    dvc(own, "push")

    clone = clone_of(own, tmp_path / "clone", "results/own/runs/base")
    aiayn("record", cwd=clone)
    assert shown_metrics(clone) == shown_metrics(own) and "extra" in shown_metrics(own)["results/own/metrics.json"]
    dvc(clone, "pull", "data", "results/own/data/en-de")
    assert not jobs(dvc(clone, "repro")) and not (clone / "results/own/runs/extra").exists()


@pytest.mark.slow
def test_a_queued_experiment_goes_on_from_the_projects_saved_state(project):
    dvc(project, "exp", "run", "--queue", "--name", "longer", "-S", "config.yaml:train.steps=140")
    assert "resuming after step 120" in dvc(project, "exp", "run", "--run-all").text
    (project / "config.yaml").write_text(CONFIG.replace("steps: 120", "steps: 140"))
    assert not trained(aiayn("reproduce", "--until", "average", cwd=project))


@pytest.mark.slow
def test_a_link_to_another_disk_is_refused_before_the_work(tmp_path):
    project = tmp_path / "project"
    new_project(project)
    (tmp_path / "disk").mkdir()
    (project / "results").symlink_to(tmp_path / "disk")
    assert "results is a link" in dvc(project, "repro", ok=False).text and not list((tmp_path / "disk").iterdir())


def test_a_config_is_never_left_behind_in_silence(tmp_path):
    (tmp_path / "config.yaml").write_text(CONFIG)
    assert "would be ignored" in aiayn("status", "demo", "--directory", "disk", cwd=tmp_path, ok=False).stderr
    assert "Suite mine" in aiayn("status", "-d", "disk", "--configfile", "config.yaml", cwd=tmp_path).stdout


@pytest.mark.slow
def test_what_the_last_release_recorded_checks_out_and_gets_new_records(release, tmp_path):
    old, project, store = release("0a75cae"), tmp_path / "project", tmp_path / "store"
    new_project(project)
    shutil.copy(f"{old['PYTHONPATH']}/../dvc.yaml", project)
    dvc(project, "remote", "add", "--default", "store", store)
    dvc(project, "repro", env=old)
    commit(project)
    dvc(project, "push")

    clone = clone_of(project, tmp_path / "clone")
    assert not trained(dvc(clone, "repro", "--force"))
    assert "CHANGELOG.md says" in aiayn("record", cwd=clone, ok=False).stderr
    shutil.copy(ROOT / "dvc.yaml", clone)
    assert not jobs(dvc(clone, "repro")) and changes(clone) == {}
    dvc(clone, "checkout")
    assert (clone / WEIGHTS).read_bytes() == (project / WEIGHTS).read_bytes()


@pytest.mark.slow
def test_a_new_revision_of_training_retrains_nothing_and_is_flagged_but_an_edited_comment_is_not(project, tmp_path):
    package, env = copy_of_the_code(tmp_path / "checkout")
    step, report = package / "training/step.py", project / RESULTS / "report"
    replace_in(step, "One update", "A single update")
    (project / "config.yaml").write_text("# A comment.\n" + CONFIG)
    assert "different version" not in aiayn_apart("reproduce", "mine", cwd=project, env=env).text
    assert changes(project) == {}

    replace_in(package / "pipeline/settings.py", "REVISIONS = {", 'REVISIONS = {"train": 2, ')
    assert not jobs(dvc(project, "repro", env=env))
    for flags in (["-n"], ["-n", "--config", "search.beam=3"], []):
        done = aiayn_apart("reproduce", "mine", *flags, cwd=project, env=env)
        assert "train" not in jobs(done) and "a different version of the code trained en-de-base" in done.text
    assert "different version of the code:</strong> en-de-base" in (report / "index.html").read_text()
    assert 'en-de-base,"done, by other code"' in (report / "table2.csv").read_text()


@pytest.mark.slow
@pytest.mark.parametrize("link", ["symlink", "hardlink"])
def test_a_linked_cache_is_never_written_into(project, link):
    dvc(project, "config", "cache.type", link)
    dvc(project, "checkout", "--relink")
    cache = {path: path.read_bytes() for path in (project / ".dvc/cache/files").rglob("*") if path.is_file()}
    (project / "config.yaml").write_text(CONFIG.replace("steps: 120", "steps: 140"))
    assert "resuming after step 120" in aiayn("reproduce", "mine", cwd=project).text
    assert {path: path.read_bytes() for path in cache} == cache
    assert not jobs(dvc(project, "repro")) and changes(project) == {}


@pytest.mark.slow
def test_the_wsj_is_pushed_only_if_the_user_opts_in(tmp_path):
    """In a suite of the user's own, which the shipped .dvcignore knows nothing of."""
    project, store = tmp_path / "project", tmp_path / "store"
    new_project(project)
    for section in ("02", "22", "23"):
        (tmp_path / "wsj" / section).mkdir(parents=True)
        trees = (f"( (S (NP (NN Zyzzyva{section}) (NN a{n})) (VP (VBZ is) (RB not) (JJ free))) )" for n in range(9))
        (tmp_path / "wsj" / section / "wsj.mrg").write_text("\n".join(trees))
    config = yaml.safe_load(CONFIG) | {"suites": {"mine": {"runs": {"parser": {"corpus": "wsj"}}}}}
    config["train"]["steps"], config["search"]["max_extra_length"] = 2, 3
    dvc(project, "remote", "add", "--default", "store", store)

    def pushed(**wsj):
        (project / "config.yaml").write_text(
            json.dumps(config | {"treebanks": {"wsj": {"folder": str(tmp_path / "wsj"), **wsj}}})
        )
        dvc(project, "repro")
        dvc(project, "push")
        return [path.read_bytes() for path in store.rglob("*") if path.is_file()]

    files = pushed()
    for name, is_pushed in (
        ("runs/parser/model/model.safetensors", True),
        ("data/wsj/encoded/train.source.ids", False),
    ):
        assert ((project / RESULTS / name).read_bytes() in files) == is_pushed
    assert not [file for file in files if re.search(b"Zyzzyva2[23]|Zyzzyva02 a", file)]
    assert changes(project) == {}
    assert (project / RESULTS / "data/wsj/trees/test.words").read_bytes() in pushed(share=True)


def test_the_shipped_dvcignore_lists_the_wsj_already(tmp_path, monkeypatch):
    """So `make paper` leaves a checkout clean, and results from before the list are covered."""
    monkeypatch.chdir(tmp_path)
    shutil.copy(ROOT / ".dvcignore", tmp_path)
    suite = load_suite("paper").model_copy(update={"local_files": {"wsj": LocalFiles(files={}, sha256={})}})
    sharing.update_dvcignore(Layout(suite))
    assert (tmp_path / ".dvcignore").read_text() == (ROOT / ".dvcignore").read_text()


def test_dvc_can_set_any_one_value_of_the_shipped_config(tmp_path):
    """Under a YAML anchor, it would drop the edit or spread it to other runs."""
    from dvc.utils.hydra import apply_overrides

    expected = json.loads(json.dumps(yaml.safe_load((ROOT / "config.yaml").read_text())))
    overrides = []
    for suite, entry in expected["suites"].items():
        for name, settings in entry["runs"].items():
            for section in settings.keys() - {"corpus", "like", "ensemble", "seeds", "seed_of", "optional"}:
                key = next(iter(settings[section]))
                settings[section][key] = len(overrides)
                overrides.append(f"suites.{suite}.runs.{name}.{section}.{key}={len(overrides)}")
    apply_overrides(shutil.copy(ROOT / "config.yaml", tmp_path), overrides)
    assert yaml.safe_load((tmp_path / "config.yaml").read_text()) == expected
