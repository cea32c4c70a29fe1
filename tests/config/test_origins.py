"""What a run takes from the model that it fine-tunes or scores."""

import json

import pytest

from aiayn.config.load import load_suite
from aiayn.data import tokenizers
from aiayn.errors import InputError

LOWERCASED = "multi30k-en-de-lowercased"


def suite_of(runs, target="de", **corpus):
    files = {split: [{"source": "a", "target": "b"}] for split in ("train", "dev", "test")}
    mine = {"languages": {"source": "en", "target": target}, "folder": "data", **files, **corpus}
    return load_suite("own", {"corpora": {"mine": mine}, "suites": {"own": {"runs": runs}}}, as_shipped=True)


@pytest.fixture(params=["run", "folder"])
def tokenizer_of_child(request, tmp_path):
    """The tokenizer of a run on the corpus `mine`, whose parent has Moses tokens or is lower-cased."""

    def tokenizer(parent_is_lowercased, target, **corpus):
        config = {"target_language": "de", "model": {}}
        if parent_is_lowercased:
            config |= {"tokenizer": "none", "lowercase_and_tokenize": True}
        (tmp_path / "config.json").write_text(json.dumps(config))
        parent = {"corpus": LOWERCASED if parent_is_lowercased else "demo-en-de"}
        child = {"corpus": "mine", "train": {"init_from": "base" if request.param == "run" else str(tmp_path)}}
        suite = suite_of({"base": parent, "child": child}, target, **corpus)
        return suite.tokenizer_of(suite.runs["child"])

    return tokenizer


def test_turkish_comes_back_as_written_from_a_child_of_a_moses_model(tokenizer_of_child):
    line, tokenizer = "Annem bu gece Ankara'ya gidiyor.", tokenizer_of_child(False, "tr")
    tokens = tokenizers.tokenize(line, tokenizer, "tr")
    assert tokenizers.detokenize(tokens, tokenizer, ("en", "tr"), "My mother goes to Ankara tonight.") == line


def test_a_child_keeps_its_parents_tokenizer_where_that_suits_its_corpus(tokenizer_of_child):
    assert tokenizer_of_child(False, "fr-CA") == "moses"
    assert tokenizer_of_child(True, "de", lowercase_and_tokenize=True) == "none"


def test_otherwise_it_has_that_of_its_corpus(tokenizer_of_child):
    assert tokenizer_of_child(False, "vi", tokenizer="none") == "none"
    assert tokenizer_of_child(False, "de", tokenizer="none", lowercase_and_tokenize=True) == "none"
    assert tokenizer_of_child(True, "de") == "lossless"


def test_a_lowercased_model_stays_so_on_a_cased_corpus_and_the_reverse_is_refused():
    suite = suite_of({"base": {"corpus": LOWERCASED}, "other": {"ensemble": ["base"], "corpus": "mine"}})
    assert suite.runs["other"].lowercase_and_tokenize and suite.tokenizer_of(suite.runs["other"]) == "none"
    with pytest.raises(InputError, match="base reads and writes cased text"):
        suite_of({"base": {"corpus": "mine"}, "other": {"ensemble": ["base"], "corpus": LOWERCASED}})


def test_a_bytenet_parser_unfolds_to_a_trees_length_unless_told_otherwise():
    bytenet = {"architecture": "bytenet"}
    runs = {
        "translator": {"corpus": "demo-en-de", "model": bytenet},
        "parser": {"corpus": "demo-trees", "model": bytenet},
        "chosen": {"like": "parser", "model": {"unfolding": 1.2}},
        "transformer": {"corpus": "demo-trees"},
    }
    found = {name: run.model.unfolding for name, run in suite_of(runs).runs.items()}
    assert found == {"translator": 1.2, "parser": 3, "chosen": 1.2, "transformer": 1.2}


def test_each_seed_of_a_fine_tuned_run_starts_from_the_same_seed_of_its_parent():
    child = {"corpus": "mine", "seeds": 3, "train": {"init_from": "base"}}
    runs = suite_of({"base": {"corpus": "mine", "seeds": 3}, "child": child}).runs
    parents = [runs[name].parent_run for name in ("child", "child-seed2", "child-seed3")]
    assert parents == ["base", "base-seed2", "base-seed3"]
