"""A project from `aiayn init` through to its report: own text, an own treebank, a variant and seeds."""

import json
import os
import re
import shutil
import statistics
import sys
from itertools import islice
from pathlib import Path

import pandas as pd
import pytest
from helpers import ROOT, aiayn, aiayn_apart, copy_of_the_code, jobs, run, snakemake

from aiayn.data.lines import read_lines, write_lines
from aiayn.data.synthetic.grammar import sentence_pairs

SMALLER = ["model.N=1", "model.d_model=32", "train.steps=100", "train.warmup_steps=40", "train.batch_tokens=256"]
SMALLER = ["--config", *SMALLER, "search.beam=1", "machine.threads=1"]
PAIRS = list(islice(sentence_pairs(1), 400))


def start(folder):
    write_lines(folder / "corpus.tsv", (f"{de}\t{en}" for en, de in PAIRS))
    aiayn("init", "it's mine", "corpus.tsv", "--source-lang", "de", "--target-lang", "en", cwd=folder)
    (folder / "corpus.tsv").unlink()
    return folder / "it's mine"


def documented(page, containing):
    blocks = re.findall(r"```\w+\n(.*?)```", (ROOT / "docs" / page).read_text(), re.S)
    [block] = [block for block in blocks if containing in block]
    return block


@pytest.fixture(scope="module")
def done(tmp_path_factory):
    """With the lines that the config offers, a variant that never learns, and a test sentence added to training."""
    folder = start(tmp_path_factory.mktemp("own"))
    config = re.sub(
        r"# (seeds|more-dropout|  like|  model)",
        r"\1",
        (folder / "config.yaml").read_text().partition("      # wider")[0],
    )
    config = config.replace("seeds: 3", "seeds: 2").replace("model: {dropout: 0.3}", "train: {lr_scale: 0.001}")
    (folder / "config.yaml").write_text(config.replace("more-dropout", "slow"))
    for language in ("de", "en"):
        with (folder / f"data/train.{language}").open("a", encoding="utf-8") as file:
            print(next(read_lines(folder / f"data/test.{language}")).upper(), file=file)
    aiayn("reproduce", *SMALLER, cwd=folder)
    return folder


@pytest.fixture
def copy(done, tmp_path):
    return shutil.copytree(done, tmp_path / "moved")


def test_the_report_has_each_mean_and_spread_and_none_of_the_papers_rows(done):
    metrics = json.loads((done / "results/own/metrics.json").read_text())
    table = pd.read_csv(done / "results/own/report/experiments.csv").set_index(["run", "set"])
    assert set(metrics) == {"base", "base-seed2", "slow", "slow-seed2"}
    for (name, split), row in table.iterrows():
        scores = [metrics[each][split]["sacrebleu"] for each in (name, f"{name}-seed2")]
        assert (row["mean"], row.sd) == pytest.approx((statistics.mean(scores), statistics.stdev(scores)), abs=1e-4)
    base, slow = table.loc["base", "dev"], table.loc["slow", "dev"]
    assert base.sd > 0
    assert slow.change == pytest.approx(slow["mean"] - base["mean"], abs=1e-3)
    assert slow.change_low < slow.change < min(slow.change_high, 0)
    assert slow.finding == ("worse" if slow.p_seeds < 0.05 else "unclear")
    text = (done / "results/own/report/README.md").read_text()
    opening = re.search(r"\*\*(.*slow .* base on the dev set: -\d+\.\d\d sacreBLEU\.)\*\*", text.partition("##")[0])[1]
    assert opening in aiayn("reproduce", *SMALLER, cwd=done).stdout
    assert json.loads((done / "results/own/report/claims.json").read_text()) == []
    assert "**slow** is base with train.lr_scale=0.001" in text
    assert "en-de-big" not in text
    assert str(done) not in text


def test_a_sentence_added_later_is_still_kept_out_of_training(done):
    [row] = pd.read_csv(done / "results/own/report/funnel.csv").to_dict("records")
    assert (row["dropped_held_out"], row["train"], row["dev"], row["test"]) == (1, 320, 40, 40)


def test_the_texts_content_decides_what_is_stale(copy):
    def planned():
        return jobs(aiayn("reproduce", "-n", *SMALLER, cwd=copy))

    assert not planned()
    data = (copy / "data").rename(copy / "elsewhere")
    assert not planned()
    data.rename(copy / "data")
    (copy / "data/dev.en").write_text("Another " + (copy / "data/dev.en").read_text())
    assert {"clean", "score"} <= planned()
    (copy / "data/dev.en").unlink()
    assert "corpora.de-en.dev: there is no file data/dev.en" in aiayn("reproduce", cwd=copy, ok=False).text
    (copy / "data/train.en").write_text("Another " + (copy / "data/train.en").read_text())
    assert "there is no file data/dev.en" in snakemake("-c1", cwd=copy, ok=False).text
    assert (copy / "results/own/data/de-en/clean/dev.en").exists()


def test_no_mean_is_given_until_every_seed_is_there(copy):
    shutil.rmtree(copy / "results/own/runs/base-seed2")
    aiayn("reproduce", "own", "report", *SMALLER, cwd=copy)
    table = pd.read_csv(copy / "results/own/report/experiments.csv").set_index(["run", "set"])
    assert table.loc["base", "dev"].state == "missing: not trained, 1 of 2"
    assert list(table["mean"].isna()) == [True, False] * 2
    assert "change" not in table
    assert re.search("base-seed2 +needs no training", aiayn("reproduce", "own", "base", "-n", *SMALLER, cwd=copy).text)


@pytest.mark.slow
def test_a_treebank_is_a_config_entry(tmp_path):
    folder, trees = start(tmp_path), sentence_pairs(1, "tree")
    (folder / "my trees").mkdir()
    for name, count in (("train-1", 300), ("dev", 9), ("test", 9)):
        write_lines(folder / f"my trees/{name}.mrg", (tree for _, tree in islice(trees, count)))
    with (folder / "config.yaml").open("a") as file:
        file.write(documented("own-data.md", "treebanks:"))
    aiayn("reproduce", "own", "parser", *SMALLER, cwd=folder)
    assert json.loads((folder / "results/own/metrics.json").read_text())["parser"]["test"]["f1"] > 20
    assert "## Parsing" in (folder / "results/own/report/README.md").read_text()


@pytest.mark.slow
def test_dvc_versions_the_text_and_the_results(tmp_path):
    folder = start(tmp_path)
    config = (folder / "config.yaml").read_text()
    (folder / "config.yaml").write_text(config.replace("steps: 1000", "steps: 60"))
    (tmp_path / "dvc").mkdir()
    (tmp_path / "dvc/config").write_text("[core]\nanalytics = false\ncheck_update = false\n")
    env = os.environ | {"PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}", "DVC_NO_ANALYTICS": "1"}
    env |= {"DVC_GLOBAL_CONFIG_DIR": str(tmp_path / "dvc"), "DVC_SITE_CACHE_DIR": str(tmp_path / "cache")}
    env |= {f"GIT_{who}_{what}": "test" for who in ("AUTHOR", "COMMITTER") for what in ("NAME", "EMAIL")}
    script = documented("own-data.md", "dvc init") + f"dvc remote add -d store '{tmp_path}/store'\n"
    run("sh", "-ec", script + "git commit -am Remote; dvc push; git clone . ../clone", cwd=folder, env=env)
    tracked = run("git", "ls-files", cwd=folder).stdout
    assert "dvc.lock" in tracked and "train.de" not in tracked and "results/" not in tracked
    again = run("sh", "-ec", "dvc pull; dvc repro --force; dvc metrics show", cwd=tmp_path / "clone", env=env)
    assert not jobs(again) and "base.test.sacrebleu" in again.text
    for path in ("data/train.de", "results/own/runs/base/model/model.safetensors", "results/own/report/index.html"):
        assert (tmp_path / "clone" / path).read_bytes() == (folder / path).read_bytes()


@pytest.mark.slow
def test_the_documented_code_change(tmp_path):
    folder = start(tmp_path)
    _, env = copy_of_the_code(tmp_path / "checkout")
    run("git", "apply", cwd=tmp_path / "checkout", stdin=documented("experiments.md", "+++").encode())
    with (folder / "config.yaml").open("a") as file:
        file.write(documented("experiments.md", "relu_dropout: 0.1"))
    aiayn_apart("reproduce", *SMALLER, cwd=folder, env=env)
    metrics = json.loads((folder / "results/own/metrics.json").read_text())
    assert metrics["relu-dropout"]["dev"]["perplexity"] != metrics["base"]["dev"]["perplexity"]
    assert (
        "**relu-dropout** is base with model.relu_dropout=0.1" in (folder / "results/own/report/README.md").read_text()
    )
    refused = aiayn_apart("export", "results/own/runs/relu-dropout/model", "out", cwd=folder, env=env, ok=False)
    assert "model.relu_dropout is 0.1, and this export supports only 0.0" in refused.text
