"""The parsers' way through the workflow: treebanks in, Table 4 out."""

import json
import re
import shutil
from collections import Counter

import pandas as pd
import penn
import pytest
import wmt
from helpers import DATA_RULES, aiayn, jobs, publish, trained

from aiayn import load
from aiayn.config.load import load_suite
from aiayn.data.lines import read_lines
from aiayn.data.synthetic.grammar import sentence_pairs
from aiayn.data.trees import treebank
from aiayn.errors import InputError
from aiayn.metrics.brackets import score_files
from aiayn.pipeline import stamps
from aiayn.pipeline.layout import Layout
from aiayn.pipeline.local_data import with_local_files
from aiayn.pipeline.settings import REVISIONS

# With one seed for both, the raw text starts with the treebank's own test and dev sentences.
BRIEF = """\
train: {batch_tokens: 512, steps: 240, checkpoint_every: 10}
corpora:
  demo-en-de: {synthetic: {train: 200, dev: 1, test: 1, seed: 2}}
treebanks:
  demo-trees: {synthetic: {train: 400, dev: 20, test: 30, seed: 2}}
  demo-trees-semi: {agreement: {shards: 2}}
"""
RUNS = "results/demo/runs"
EVALUATE = {"decode_trees", "build_trees", "score_trees"}
TRAIN = {"read_trees", "agree_on_trees", "add_trees", "train", "average"} | EVALUATE


@pytest.fixture(scope="module")
def parsed(tmp_path_factory):
    folder = tmp_path_factory.mktemp("parsers") / "my trees"
    folder.mkdir()
    (folder / "config.yaml").write_text(BRIEF)
    return folder, aiayn("reproduce", "demo", "table4", cwd=folder)


def trees(count, seed):
    pairs = sentence_pairs(seed, "tree")
    return [next(pairs)[1] for _ in range(count)]


def ldc_folder(root, files):
    """As the LDC ships it, with other corpora beside the WSJ. `files` gives each section's texts."""
    for section, texts in files.items():
        (folder := root / "parsed/mrg/wsj" / section).mkdir(parents=True)
        for number, text in enumerate(texts):
            (folder / f"wsj_{section}{number:02}.mrg").write_text(text)
    for other in ("parsed/mrg/swbd/2/sw2005.mrg", "parsed/prd/wsj/02/wsj_0200.prd", "parsed/mrg/wsj/02/._wsj_0200.mrg"):
        (root / other).parent.mkdir(parents=True, exist_ok=True)
        (root / other).write_text("not a tree")
    return root


@pytest.fixture
def wsj(tmp_path, monkeypatch):
    """Section NN holds NN + 1 made-up trees."""
    monkeypatch.chdir(tmp_path)
    return ldc_folder(tmp_path / "LDC 99T42", {f"{n:02}": ["\n".join(trees(n + 1, seed=n))] for n in range(25)})


def test_both_searches_of_both_parsers_are_reported(parsed):
    folder, done = parsed
    assert jobs(done) == {"generate"} | DATA_RULES | TRAIN
    metrics = json.loads((folder / "results/demo/metrics.json").read_text())
    table = pd.read_csv(folder / "results/demo/report/table4.csv", index_col=["run", "search"])
    gold = folder / "results/demo/data/demo-trees/raw/test.tree"
    for run in ("parse-gold", "parse-semi"):
        for search, key in (("constrained", "f1"), ("free", "free_f1")):
            f1 = score_files(folder / RUNS / run / f"trees/test.{search}.trees", gold)["f1"]
            assert metrics[run]["test"][key] == table.test_f1[run, search] == f1
        assert re.search(rf"{run} +F1 +\S+ +{metrics[run]['test']['f1']:.2f}", done.stdout)
        assert metrics[run]["test"]["f1"] > 70, "it must have learned to parse"
        assert table.repaired[run, "constrained"] == 0 < table.repaired[run, "free"]
    change = metrics["parse-semi"]["test"]["f1"] - metrics["parse-gold"]["test"]["f1"]
    assert table.change["parse-semi", "constrained"] == pytest.approx(change)
    assert "**parse-semi.** Not the paper's data" in (folder / "results/demo/report/README.md").read_text()


def test_the_report_has_intervals_trees_and_a_parsers_attention(parsed):
    report = parsed[0] / "results/demo/report"
    table = pd.read_csv(report / "table4.csv")
    assert table.test_f1.between(table.test_f1_low, table.test_f1_high).all() and table.test_f1_ci.max() > 1
    assert list(table.p_value.notna()) == [False, False, True, True] and not table.comparable.any()
    text = (report / "README.md").read_text()
    assert "| parse-semi | (TOP (S " in text and "parse-gold/second-seed" in text
    assert "encoder of parse-gold, on one dev sentence." in text


@pytest.mark.slow
def test_published_parsers_stand_side_by_side_and_quote_no_tree(parsed, tmp_path):
    publish("demo", tmp_path, cwd=parsed[0])
    results = parsed[0] / "results/demo"
    for name in ("metrics.json", "report/table4.csv", "report/cost.csv"):
        assert (tmp_path / name).read_text() == (results / name).read_text()
    text = (tmp_path / "report/README.md").read_text()
    assert re.search(r"\| The mutant cells .*\n.*\| parse-gold \| \(TOP .*\n.*\| parse-semi \| \(TOP ", text)
    everything = "".join(path.read_text() for path in tmp_path.rglob("*.*") if path.suffix != ".xz")
    lines = [line for path in results.rglob("*.words") for line in read_lines(path)]
    assert len(lines) > 450 and not [line for line in lines if line in everything]


def test_the_command_parses_as_the_workflow_does(parsed):
    run, words = parsed[0] / RUNS / "parse-gold", parsed[0] / "results/demo/data/demo-trees/trees/test.words"
    found = aiayn("parse", run / "model", stdin=words.read_bytes()).stdout
    assert found == (run / "trees/test.constrained.trees").read_text()
    assert found != aiayn("parse", run / "model", "--search", "free", stdin=words.read_bytes()).stdout


def test_the_files_for_evalb_have_the_gold_tags_and_the_same_score(parsed):
    folder = parsed[0] / RUNS / "parse-gold/trees"
    gold, ours, theirs = (folder / f"test.{name}" for name in ("gold.evalb", "free.trees", "free.evalb"))
    leaves = [list(map(penn.leaves, penn.read(path.read_text()))) for path in (gold, theirs, ours)]
    assert leaves[0] == leaves[1] != leaves[2]
    assert score_files(ours, gold) == score_files(theirs, gold)


def test_just_the_trees_on_which_two_seeds_agree_are_added_and_none_is_held_out(parsed):
    data, run = parsed[0] / "results/demo/data", parsed[0] / RUNS / "parse-gold"
    held_out = {line for split in ("dev", "test") for line in read_lines(data / f"demo-trees/trees/{split}.words")}
    raw = list(read_lines(data / "demo-en-de/tokens/train.en"))
    usable = [line.split() for line in raw if line not in held_out]
    assert len(usable) < len(raw) - 20
    first, second = (load(run / name).parse(map(" ".join, usable), beam=1) for name in ("model", "second-seed/model"))
    expected = [one for one, other in zip(first, second, strict=True) if one == other]
    assert 0 < len(expected) < len(usable)
    added = [str(tree) for shard in run.glob("*/agreed") for tree in treebank.read_split(shard, "train")]
    assert sorted(added) == sorted(expected)
    scores = json.loads((run.parent / "parse-semi/scores/scores.json").read_text())
    counts = {"kept": len(added), "disagreed": len(usable) - len(added), "held_out": len(raw) - len(usable)}
    assert (scores["added"], scores["training_trees"]) == (counts, 400 + len(added))


def test_the_raw_text_may_be_the_sentences_of_another_treebank(parsed, tmp_path):
    project = shutil.copytree(parsed[0], tmp_path / "copy")
    other = "treebanks.other={synthetic: {train: 60, dev: 1, test: 1, seed: 9}, share: false}"
    settings = ["--config", other, "treebanks.demo-trees-semi.agreement.corpus=other"]
    done = aiayn("reproduce", "demo", "parse-semi", "--until", "add_trees", *settings, cwd=project)
    assert jobs(done) == {"generate", "read_trees", "agree_on_trees", "add_trees"}
    run, raw = project / RUNS / "parse-gold", list(read_lines(project / "results/demo/data/other/trees/train.words"))
    first, second = (load(run / name).parse(raw, beam=1) for name in ("model", "second-seed/model"))
    added = [str(tree) for shard in run.glob("*/agreed") for tree in treebank.read_split(shard, "train")]
    assert added and sorted(added) == sorted(one for one, other in zip(first, second, strict=True) if one == other)
    # Its sentences may not be shared, so neither may the trees of them.
    ignored = (project / ".dvcignore").read_text().splitlines()
    assert {f"/{RUNS}/parse-gold/demo-trees-semi-1/agreed/", f"/{RUNS}/parse-semi/encoded/"} < set(ignored)


def test_a_run_waits_for_the_treebank_whose_sentences_it_parses():
    layout = Layout(load_suite("demo", {"treebanks": {"demo-trees-semi": {"agreement": {"corpus": "wsj"}}}}))
    assert list(layout.waiting) == ["parse-semi"] and "treebanks.wsj.folder" in layout.waiting["parse-semi"]


def test_genia_is_read_in_mccloskys_split(public_data, tmp_path):
    stamp = "results/medium/data/genia/trees/stamp.json"
    done = aiayn("reproduce", "medium", stamp, "--mirror", public_data / "mirror", cwd=tmp_path)
    assert "Warning" not in done.text
    for split, name in (("dev", "future_use"), ("test", "dev")):
        original = (public_data / f"mirror/genia/{name}.trees").read_text()
        words = (tmp_path / stamp).with_name(f"{split}.words").read_text().split()
        assert words == re.findall(r"([^\s()]+)\)", original)


def test_raw_text_is_spelt_as_in_a_treebank_and_held_out_in_any_spelling(tmp_path):
    (tmp_path / "dev.words").write_text("It &apos;s well-known -lrb- here -RRB- .\n")
    (tmp_path / "test.words").write_text("Do n't go !\n")
    lines = ["it ’ s well - known ( here )", "Don 't go.", '" I can ’ t , " she said', "I can 't, she said", "a " * 20]
    counts = Counter()
    assert list(treebank.candidates([*lines, "* * *"], tmp_path, (1, 1), 19, counts)) == ["`` I ca n't , '' she said"]
    assert counts == {"held_out": 2, "duplicate": 1, "too_long": 1, "empty": 1}


def test_what_a_change_reruns(parsed, tmp_path):
    project = shutil.copytree(parsed[0], tmp_path / "copy")

    def planned(*settings):
        flags = ["--config", *settings] if settings else []
        return aiayn("reproduce", "demo", "table4", "-n", *flags, cwd=project)

    assert jobs(planned()) == set()
    assert jobs(planned("search.beam=2", "search.alpha=1", "search.max_extra_length=9")) == EVALUATE
    plan = planned("suites.demo.runs.parse-gold.train.lr_scale=0.5").stdout.split("Plan for")[1]
    assert re.findall(r"(\S+) +will be trained again", plan) == ["parse-gold", "parse-gold/second-seed", "parse-semi"]

    for folder in ("results/demo/data", f"{RUNS}/parse-gold"):
        shutil.rmtree(project / folder)
    done = aiayn("reproduce", "demo", "table4", "--until", "add_trees", cwd=project)
    assert not trained(done) and done.stdout.count("No parsing is needed") == 2


def test_agreed_trees_are_kept_and_restored_and_flagged_if_other_code_parsed_them(parsed, tmp_path, monkeypatch):
    project = shutil.copytree(parsed[0], tmp_path / "copy")
    shard = f"{RUNS}/parse-gold/demo-trees-semi-1/agreed"
    trees = project / shard / "train.symbols"
    before, command = trees.read_text(), ["reproduce", "demo", f"{shard}/train.symbols"]
    shutil.rmtree(project / "results/demo/kept")  # As after `dvc pull`.

    aiayn(*command, "--config", "treebanks.demo-trees-semi.agreement.max_words=5", cwd=project)
    assert trees.read_text() != before
    assert "No parsing is needed" in aiayn(*command, cwd=project).stdout and trees.read_text() == before
    with monkeypatch.context() as patch:
        patch.setitem(REVISIONS, "agree_on_trees", 2)
        status = json.loads(aiayn("status", "demo", "--json", cwd=project).stdout)
    assert [status["runs"][run]["state"] for run in ("parse-gold", "parse-semi")] == ["done", "done, by other code"]
    [other] = status["kept"]
    assert other["kind"] == "trees" and (project / other["folder"] / "train.symbols").read_text() != before
    assert "No parsing is needed" not in aiayn(*command, "--forcerun", "agree_on_trees", cwd=project).stdout


@pytest.mark.slow
def test_your_own_machine_parsed_trees_need_no_second_seed(parsed, tmp_path):
    shutil.copy(parsed[0] / "config.yaml", tmp_path)
    shutil.copytree(parsed[0] / "results/demo/data", tmp_path / "results/demo/data")
    (tmp_path / "mine").mkdir()
    (tmp_path / "mine/a.txt").write_text("\n".join([*trees(3, seed=2), *trees(25, seed=9)]))
    own = ["--config", "treebanks.demo-trees-semi.folder=mine", "train.steps=2"]
    done = aiayn("reproduce", "demo", "parse-semi", *own, cwd=tmp_path)
    assert jobs(done) == {"read_trees", "add_trees", "train", "average"} | EVALUATE
    assert "25 kept, 3 held_out" in done.stdout
    report = (tmp_path / "results/demo/report/README.md").read_text()
    assert "Not the paper's data: demo-trees and 25 machine-parsed trees that you supplied" in report


@pytest.mark.parametrize(
    ("folder", "digest"),
    [("raw", "96196697d73d"), ("trees", "1a0c86e5c04e"), ("vocabulary", "895d0739c4be"), ("encoded", "c6deeed45782")],
)
def test_a_treebanks_data_changes_only_with_a_revision(parsed, folder, digest):
    stamp = stamps.read(parsed[0] / "results/demo/data/demo-trees" / folder)
    assert (set(stamp.revisions.values()), stamp.digest[:12]) == ({1}, digest)


def test_the_papers_settings():
    paper = load_suite("paper")
    for name, vocab_size in (("parse-gold", 16_000), ("parse-semi", 32_000)):
        run = paper.runs[name]
        assert run.model.changed() == dict(N=4, d_model=1024, d_k=128, d_v=128, dropout=0.2, attention_dropout=0.2)
        assert (run.search.beam, run.search.alpha, run.search.max_extra_length) == (21, 0.3, 300)
        assert paper.data[run.corpus].vocab_size == vocab_size
        assert run.train.lr_scale / run.train.warmup_steps**0.5 == pytest.approx(5 / 16_000**0.5), "the peak rate"


def test_without_the_wsj_the_rest_goes_on_and_table_4_says_what_to_supply(tmp_path):
    plan = aiayn("reproduce", "paper", "-n", cwd=tmp_path).stdout.split("Plan for")[1]
    assert re.search("en-fr-big +not started", plan) and re.search("parse-semi +waits for its treebank", plan)
    refusal = aiayn("reproduce", "paper", "-n", "table4", cwd=tmp_path, ok=False).stderr
    for text in (plan, refusal):
        assert "LDC99T42" in text and "treebanks.wsj.folder" in text


def test_the_wsj_is_read_by_section_and_followed_by_content(wsj, tmp_path):
    def reproduce(folder, *flags, **options):
        setting = ["--config", f"treebanks.wsj.folder={folder}"] if folder else []
        return aiayn("reproduce", "paper", "results/paper/data/wsj/trees/stamp.json", *flags, *setting, **options)

    assert "train has 250 trees, not the published 39,832" in reproduce(wsj).stdout
    data = tmp_path / "results/paper/data/wsj/trees"
    assert list(read_lines(data / "dev.trees")) == trees(23, seed=22)
    assert list(read_lines(data / "test.trees")) == trees(24, seed=23)
    assert str(tmp_path) not in (data / "stamp.json").read_text()

    moved = (wsj / "parsed/mrg/wsj").rename(tmp_path / "elsewhere")
    (moved / "05/wsj_0500.mrg").rename(moved / "05/WSJ_0500.MRG")
    (tmp_path / "unmounted").mkdir()
    for folder in (moved, None, "unmounted"):
        assert jobs(reproduce(folder, "-n")) == set()
    (data / "dev.trees").unlink()
    assert "must be made again. Supply" in reproduce(None, ok=False).stderr
    assert (data / "train.words").exists()
    with (moved / "07/wsj_0700.mrg").open("a") as file:
        file.write("\n( (S (NN unclosed) )\n")
    assert "07/wsj_0700.mrg, line 9: the tree that starts here is never closed" in reproduce(moved, ok=False).stderr


def test_a_wrong_folder_is_named(wsj):
    def layout(folder):
        return Layout(with_local_files(load_suite("paper", {"treebanks": {"wsj": {"folder": str(folder)}}})))

    shutil.copy(wsj / "parsed/mrg/wsj/02/wsj_0200.mrg", wsj / "parsed/mrg/wsj/22/wsj_2299.mrg")
    assert not layout(wsj).waiting, "an article may be printed twice"
    with pytest.raises(InputError, match=r"treebanks\.wsj\.folder: nowhere is not a folder"):
        layout("nowhere")
    with pytest.raises(InputError, match=r"treebanks\.wsj\.train: no file in .*prd matches .*LDC99T42"):
        layout(wsj / "parsed/prd")
    shutil.copytree(wsj / "parsed/mrg/wsj/02", wsj / "copy/02")
    with pytest.raises(InputError, match=r"wsj_0200\.mrg \(train\) is the same as .*copy/02"):
        layout(wsj)


@pytest.mark.slow
def test_the_papers_parsers_at_full_size_on_the_wsj_sample(public_data, site, tmp_path):
    """Only the updates are cut short, and the dev and test sets are one file each."""
    texts = list(penn.wsj_sample(public_data).values())
    sections = {"22": texts[:1], "23": texts[1:2]} | {f"{n + 2:02}": texts[2 + n :: 20] for n in range(20)}
    banks = {"wsj": {"folder": str(ldc_folder(tmp_path / "ldc", sections))}}
    banks["wsj-semi"] = {"agreement": {"sentences": 8, "shards": 2}}
    short = {"train": {"steps": 2, "batch_tokens": 512, "checkpoint_every": 1}, "machine": {"device": "cpu"}}
    wmt.project(tmp_path, site, **short, treebanks=banks)
    done = aiayn("reproduce", "paper", "table4", cwd=tmp_path)
    assert jobs(done) == {"download"} | DATA_RULES | TRAIN
    table = pd.read_csv(tmp_path / "results/paper/report/table4.csv")
    assert list(table.run) == ["parse-gold"] * 2 + ["parse-semi"] * 2
    assert list(table.training_trees - table.added_trees) == [3910] * 4, "3,914 less three held out and one too long"
    assert "Nothing to be done" in aiayn("reproduce", "paper", "table4", cwd=tmp_path).text
