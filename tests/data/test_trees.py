"""Reading, linearizing, rebuilding and repairing trees."""

import gzip
import random
import re
import unicodedata
from itertools import chain

import penn
import pytest
from helpers import ROOT
from hypothesis import given, settings
from hypothesis import strategies as st

from aiayn.config.load import load_suite
from aiayn.config.settings import DataSettings
from aiayn.data.trees import vocabulary as symbols
from aiayn.data.trees.tree import Tree, read_trees, repair
from aiayn.errors import InputError
from aiayn.metrics.brackets import score_files

MRG = """
( (S
    (NP-SBJ-1 (NNP Zoë) )
    (VP (VBZ wants)
      (S (NP-SBJ (-NONE- *-1) )
        (VP (TO to) (VP=2 (VB go) (PRN (-LRB- -LRB-) (ADVP-TMP (RB now)) (-RRB- -RRB-))
          (SBAR (-NONE- 0) (S (-NONE- *T*-3)))))))
    (. .) ))
((FRAG (NN Tea)) (. !))
(ROOT (UH Yes)) (NP (NN tea)) (S1 (NP (NN tea)))
"""
TREES = [
    "(TOP (S (NP (NNP Zoë)) (VP (VBZ wants) (S (VP (TO to) (VP (VB go) "
    "(PRN (-LRB- -LRB-) (ADVP (RB now)) (-RRB- -RRB-)))))) (. .)))",
    "(TOP (FRAG (NN Tea)) (. !))",
    "(TOP (UH Yes))",
    *["(TOP (NP (NN tea)))"] * 2,
]


def read(tmp_path, content, name="bank.mrg"):
    (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
    return list(read_trees(tmp_path / name))


def test_traces_and_function_tags_go_and_every_root_is_top(tmp_path):
    found = read(tmp_path, MRG)
    assert [(line, str(tree)) for line, tree in found] == list(zip((2, 9, 10, 10, 10), TREES, strict=True))
    assert found[1][1] == (["Tea", "!"], ["(FRAG", "NN", ")FRAG", "."])


@pytest.mark.parametrize(
    "save",
    [
        lambda text: "\ufeff" + text.replace("\n", "\r\n"),
        lambda text: text.replace(" ", "\t").rstrip(),
        lambda text: text.replace(" ", "\u00a0"),
        lambda text: text.replace("\n", " \u2028 \n\n"),
        lambda text: unicodedata.normalize("NFD", text),
    ],
)
def test_a_saved_file_reads_like_a_clean_one(tmp_path, save):
    assert [str(tree) for _, tree in read(tmp_path, save(MRG))] == TREES


def test_gzip_a_thin_space_and_great_depth(tmp_path):
    assert [str(tree) for _, tree in read(tmp_path, gzip.compress(MRG.encode()), "bank.gz")] == TREES
    assert str(read(tmp_path, "(NP (CD 10\u2009000))")[0][1]) == "(TOP (NP (CD 10) (CD 000)))"
    deep = f"(TOP {'(NP ' * 5000}(NN a){')' * 5001}"
    assert str(read(tmp_path, deep)[0][1]) == deep
    with pytest.raises(InputError, match=r"bank\.mrg, line 1: brackets are nested over 10,000 deep"):
        read(tmp_path, "(NP " * 1_000_000)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("( (S (NN a))\n( (S (NN b)))", "line 3: a new tree begins.* starts on line 2"),
        ("(TOP (S (NN a))\n(TOP (S (NN b))))", "line 3: a new tree begins.* starts on line 2"),
        ("(S (NN a)\n(S (NN b))", "line 2: the tree that starts here is never closed"),
        ("(S\n(NN a)))", "line 3: a closing bracket too many"),
        ("The dog barks .", "line 2: 'The' is outside any tree"),
        ("(S (NP the dog))", "line 2: the word 'dog' has no tag"),
        ("(S (NP the\ndog))", "line 3: the word 'dog' has no tag"),
        ("(S (NP (DT the) dog))", "line 2: the word 'dog' has no tag"),
        ("(S (NP the (NN dog)))", r"line 2: \(NP holds both a word and a bracket"),
        ("(S (NN a) (NP ))", r"line 2: \(NP\) is empty"),
        ("(S (-RRB- )))", "line 2: .* is written -LRB- or -RRB-"),
        ("(())", r"line 2: \(\) is empty"),
        ("(S (-NONE- *))", "line 2: there are only traces"),
        ("(S (NN f\udcfcr))", "line 2: not UTF-8"),
    ],
)
def test_a_broken_tree_is_refused_with_file_and_line(tmp_path, text, message):
    with pytest.raises(InputError, match=f"bank.mrg, {message}"):
        read(tmp_path, f"(NP (NN fine))\n{text}\n".encode(errors="surrogateescape"))


def test_no_lost_or_added_bracket_goes_unnoticed(tmp_path):
    for bracket in re.finditer(r"[()]", MRG):
        for replacement in ("", bracket[0] * 2):
            with pytest.raises(InputError, match=r"bank.mrg, line \d+: "):
                read(tmp_path, MRG[: bracket.start()] + replacement + MRG[bracket.end() :])


@pytest.mark.parametrize(
    ("output", "expected"),
    [
        ("(S (NP A )NP B )S", "(S (NP (A a)) (B b))"),
        ("(S (NP A )NP (VP B", "(S (NP (A a)) (VP (B b)))"),
        ("A )NP B )S", "(S (NP (A a)) (B b))"),
        ("(S (NP A )VP B )NP", "(S (NP (A a)) (B b))"),
        ("(S A B (VP (NP C )NP )VP )S", "(S (A a) (B b))"),
        ("(S (NP A )NP )S", "(S (NP (A a) (XX b)))"),
        (")NP (S )S", "(NP (XX a) (XX b))"),
        ("", "(XX a) (XX b)"),
    ],
)
def test_repairs(output, expected):
    assert str(repair(["a", "b"], output.split())) == f"(TOP {expected})"


def test_any_symbols_are_repaired_to_one_tree_over_the_words():
    generator = random.Random(0)
    for _ in range(2000):
        words = [f"w{number}" for number in range(generator.randint(1, 8))]
        output = generator.choices(["(S", ")S", "(NP", ")NP", "NN"], k=generator.randint(0, 20))
        tree = repair(words, output)
        assert penn.words(str(tree)) == words
        assert repair(words, tree.symbols) == tree


@pytest.mark.parametrize(("bank", "count"), [("wsj", 3914), pytest.param("craft", 30_830, marks=pytest.mark.slow)])
def test_every_real_tree_survives_linearizing_and_rebuilding(public_data, tmp_path, bank, count):
    """Through the parser's ids, and against a reader that is not ours."""
    craft = (path.read_text(encoding="utf-8") for path in sorted(public_data.glob("mirror/craft/*.tree")))
    text = "".join(penn.wsj_sample(public_data).values() if bank == "wsj" else craft)
    trees = [tree for _, tree in read(tmp_path, text)]
    pairs = [(" ".join(tree.words), " ".join(tree.symbols)) for tree in trees]
    (tmp_path / "model").write_bytes(symbols.learn(pairs.__iter__, count, DataSettings(vocab_size=1000)))
    vocabulary = symbols.TreeVocabulary(tmp_path / "model")
    ids = vocabulary.encode_targets([line for _, line in pairs])
    rebuilt = [str(Tree(tree.words, vocabulary.decode(row).split())) for tree, row in zip(trees, ids, strict=True)]

    expected = penn.read(unicodedata.normalize("NFC", text))
    assert rebuilt == [penn.write(penn.stripped(tree)[0]) for tree in expected]
    (tmp_path / "rebuilt").write_text("\n".join(rebuilt), encoding="utf-8")
    result = score_files(tmp_path / "rebuilt", tmp_path / "bank.mrg")
    assert (result["f1"], result["complete_match"], result["sentences"]) == (100, 100, count)


def test_crafts_split_is_the_official_one(public_data):
    craft = load_suite("small").treebanks["craft"]
    for split in ("train", "dev", "test"):
        official = (public_data / f"mirror/craft/craft-ids-{split}.txt").read_text().split()
        assert getattr(craft, split) == [f"craft/{number}.tree" for number in official]


WORD = st.text("abé0.'-=", min_size=1, max_size=4)
BRACKETED = st.recursive(
    st.tuples(st.sampled_from(["NN", "-LRB-", ".", "PRP$"]), WORD).map(lambda leaf: ["(", *leaf, ")"]),
    lambda inner: st.tuples(st.sampled_from(["S", "NP", "VP"]), st.lists(inner, min_size=1, max_size=3)).map(
        lambda node: ["(", node[0], *chain(*node[1]), ")"]
    ),
)
seeded = settings(derandomize=True, deadline=None, database=None)


@seeded
@given(st.lists(BRACKETED, max_size=4), st.randoms(use_true_random=False))
def test_any_trees_in_any_layout_are_read_as_written(tmp_path_factory, trees, generator):
    tokens = [token for tree in trees for token in ("(", *generator.choice([[], ["TOP"], ["ROOT"]]), *tree, ")")]
    text = "".join(token + generator.choice([" ", "\t", "\n", "\r\n", "\n\n  ", "\xa0"]) for token in tokens)
    expected = [" ".join(["(TOP", *tree, ")"]).replace("( ", "(").replace(" )", ")") for tree in trees]
    assert [str(tree) for _, tree in read(tmp_path_factory.getbasetemp(), text + "\n")] == expected


@seeded
@given(st.lists(st.sampled_from(["(", "(S", "(NN a)", ")", ")", " a", "\n", "(-NONE- *)", "(TOP"]), max_size=12))
def test_any_brackets_give_well_formed_trees_or_an_error_with_a_line(tmp_path_factory, parts):
    try:
        found = read(tmp_path_factory.getbasetemp(), "".join(parts))
    except InputError as error:
        assert re.search(r"bank\.mrg, line \d+: ", str(error))
    else:
        assert all(repair(*tree) == tree and tree.words for _, tree in found)
        assert sum(len(tree.words) for _, tree in found) >= parts.count("(NN a)")


@pytest.mark.parametrize("name", ["gold.psd", "gold.mrg"])
def test_a_penn_historical_treebanks_ids_notes_and_empty_elements_are_not_words(tmp_path, name):
    cases = ROOT / "tests/cases/reading"
    more = "( (CODE <P_2>))\n( (CP (WNP-1 0) (C 0) (IP (NP *T*-1) (NUM 0) (CODE {TEXT:o}))) (ID STORY,1.3))\n"
    (tmp_path / name).write_text((cases / "gold.psd").read_text() + more)
    expected = [*(cases / "pred.trees").read_text().splitlines(), "(TOP (CP (IP (NUM 0))))"]
    assert [str(tree) for _, tree in read_trees(tmp_path / name)] == expected
    (tmp_path / "wsj.mrg").write_text("(TOP (NP (CD 0) (SYM *)))")
    assert [tree.words for _, tree in read_trees(tmp_path / "wsj.mrg")] == [["0", "*"]]
