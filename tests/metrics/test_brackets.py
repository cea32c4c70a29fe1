"""`aiayn score-trees`."""

import json

import pytest
from helpers import aiayn

from aiayn.errors import InputError
from aiayn.metrics.brackets import score_files

GOLD = "(TOP (S (NP (DT The) (NN dog)) (, ,) (VP (VBD gave) (PRT (RP up))) (. .)))"


def score(tmp_path, predicted, gold=GOLD):
    (tmp_path / "predicted").write_text(predicted)
    (tmp_path / "gold").write_text(gold)
    return score_files(tmp_path / "predicted", tmp_path / "gold")


def test_evalbs_own_figures(public_data):
    files = [public_data / f"expected/trees.{name}" for name in ("predicted", "gold")]
    found = json.loads(aiayn("score-trees", *files, "--json").stdout)
    assert [found[key] for key in ("matched", "gold", "predicted", "sentences")] == [6630, 8243, 7938, 400]
    rounded = [f"{found[key]:.2f}" for key in ("recall", "precision", "f1", "complete_match")]
    assert rounded == ["80.43", "83.52", "81.95", "7.25"]
    short = found["by_length"]["1-40"]
    assert (short["sentences"], f"{short['f1']:.2f}") == (323, "81.70")
    first_row = aiayn("score-trees", *files).stdout.splitlines()[1]
    assert first_row.split() == ["all", "81.95", "83.52", "80.43", "6630", "8243", "7938", "400", "7.25"]


@pytest.mark.parametrize(
    ("predicted", "matched", "count"),
    [
        # The gold tags say what is punctuation, and where it is attached does not matter.
        ("(TOP (S (NP (XX The) (. dog) (XX ,)) (VP (XX gave) (PRT (XX up) (XX .)))))", 4, 4),
        # A constituent of punctuation alone is no bracket. ADVP is PRT, and function tags do not count.
        ("( (S (NP-SBJ (DT The) (NN dog)) (X (, ,)) (VP=1 (VBD gave) (ADVP (RP up))) (. .)))", 4, 4),
        # A gold bracket is matched once.
        ("(TOP (S (NP (NP (DT The) (NN dog))) (, ,) (VP (VBD gave)) (RP up) (. .)))", 2, 4),
        # A root is no free match.
        ("(ROOT (DT The) (NN dog) (, ,) (VBD gave) (RP up) (. .))", 0, 0),
    ],
)
def test_what_counts_as_a_match(tmp_path, predicted, matched, count):
    found = score(tmp_path, predicted)
    assert (found["matched"], found["predicted"], found["gold"]) == (matched, count, 4)
    assert found["f1"] == pytest.approx(200 * matched / (4 + count), abs=1e-4)
    assert list(found["by_length"]) == ["1-20", "1-40", "1-10"]


@pytest.mark.parametrize(
    ("second", "message"),
    [
        ("", "predicted has 1 trees but .*gold has 2"),
        (f"{GOLD} {GOLD}", "predicted has 3 trees but .*gold has 2"),
        ("(TOP (NN dog))", r"predicted, line 2: the tree has 1 words and the gold one has 6 \(.*gold, line 2\)"),
        (GOLD.replace("dog", "cat"), "predicted, line 2: word 2 is 'cat' and the gold one is 'dog'"),
        (GOLD[:-1], "predicted, line 2: the tree that starts here is never closed"),
    ],
)
def test_no_sentence_is_left_out_in_silence(tmp_path, second, message):
    with pytest.raises(InputError, match=message):
        score(tmp_path, f"{GOLD}\n{second}\n", f"{GOLD}\n{GOLD}\n")


def test_empty_files_have_no_score(tmp_path):
    with pytest.raises(InputError, match="gold holds no trees"):
        score(tmp_path, "", "\n")
