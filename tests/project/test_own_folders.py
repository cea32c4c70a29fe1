"""Text and trees in a `folder` of the config: tables are read as `init` reads them, and dev and test stay unseen."""

import json
from itertools import islice

import pytest
from helpers import ROOT, aiayn, jobs

from aiayn.data.lines import read_lines, write_lines
from aiayn.data.own_corpus import read_part
from aiayn.data.synthetic.grammar import sentence_pairs
from aiayn.errors import InputError
from aiayn.pipeline.settings import Reading, Settings
from aiayn.steps import clean, read_trees
from aiayn.steps.common import Job

CASES = ROOT / "tests/cases/tables"
TREES = list(dict.fromkeys(tree for _, tree in islice(sentence_pairs(1, "tree"), 120)))
CONFIG = """\
suite: own
data: {vocab_size: 600}
treebanks:
  mine: {folder: trees, train: [train.mrg], dev: [dev.mrg], test: [test.mrg]}
suites:
  own: {about: Trees., runs: {parser: {corpus: mine}}}
"""


@pytest.mark.parametrize(
    "part",
    [
        {"source": "text.de.jsonl", "target": "text.en.jsonl"},
        {"source": "packed.de.xz", "target": "packed.en.xz"},
        {"source": "locale-heading.tsv", "target": "locale-heading.tsv"},
        {"source": "windows-1252.csv", "target": "windows-1252.csv"},
        {"archive": "opus.zip", "source": "Corpus.de-en.de", "target": "Corpus.de-en.en"},
    ],
    ids=lambda part: part["source"],
)
def test_a_corpus_may_be_any_file_that_init_takes(tmp_path, part):
    write_lines(tmp_path / "other.de", ["Guten Tag."])
    write_lines(tmp_path / "other.en", ["Good day."])
    other = [{"source": str(tmp_path / "other.de"), "target": str(tmp_path / "other.en")}]
    reading = Reading(train=[part], dev=other, test=other)
    files = {split: [CASES / name for name in getattr(reading, split)[0].files] for split in ("train", "dev", "test")}
    settings = Settings(languages=("de", "en"), reading=reading, files={"train": [str(files["train"][0])]})
    clean.run(Job(tmp_path, settings), generated=None, **files)
    for language in ("de", "en"):
        assert (tmp_path / f"train.{language}").read_bytes() == (CASES / f"clean.{language}").read_bytes()


def test_an_ambiguous_table_points_to_init():
    with pytest.raises(InputError, match=r"no column is headed fr.*Give them to `aiayn init`"):
        list(read_part(CASES / "comma.csv", CASES / "comma.csv", languages=("de", "fr")))


def save_trees(folder, train):
    (folder / "trees").mkdir(exist_ok=True)
    for split, trees in (("train", train), ("dev", TREES[:5]), ("test", TREES[5:10])):
        write_lines(folder / f"trees/{split}.mrg", trees)


def test_a_users_dev_and_test_trees_are_left_out_of_training_and_counted(tmp_path):
    (tmp_path / "config.yaml").write_text(CONFIG)
    save_trees(tmp_path, TREES)
    assert "10 held_out" in aiayn("reproduce", "own", "data", cwd=tmp_path).text
    stored = tmp_path / "results/own/data/mine/trees"
    assert json.loads((stored / "counts.json").read_text())["train"] == {"kept": len(TREES) - 10, "held_out": 10}
    train, dev, test = (set(read_lines(stored / f"{split}.words")) for split in ("train", "dev", "test"))
    assert len(dev | test) == 10
    assert not train & (dev | test)
    (tmp_path / "trees").rename(tmp_path / "elsewhere")
    assert not jobs(aiayn("reproduce", "own", "data", "-n", cwd=tmp_path))


@pytest.mark.slow
def test_crafts_published_split_is_kept_whole_and_its_overlap_reported(public_data, tmp_path, capsys):
    craft = public_data / "mirror/craft"
    ids = {split: (craft / f"craft-ids-{split}.txt").read_text().split() for split in ("train", "dev", "test")}
    files = {split: [craft / f"{name}.tree" for name in names] for split, names in ids.items()}
    read_trees.run(Job(tmp_path, Settings(task="parse")), generated=None, gold=None, **files)
    assert "723 of 9,099 test trees have the words of a training tree" in capsys.readouterr().err
    counts = json.loads((tmp_path / "counts.json").read_text())
    assert counts == {"train": {"kept": 18_951}, "dev": {"kept": 2780}, "test": {"kept": 9099}}
