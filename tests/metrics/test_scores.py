import json
import random
import re
import sys
import tracemalloc
from itertools import islice, zip_longest

import pytest
from helpers import aiayn, run, segments_of
from hypothesis import given, settings
from hypothesis import strategies as st
from sacrebleu import BLEU, CHRF
from sacrebleu.significance import PairedTest

from aiayn.data import moses
from aiayn.data.synthetic.grammar import sentence_pairs
from aiayn.metrics import METRICS, scoring
from aiayn.metrics.chrf import Chrf


def score(outputs, references, language):
    keys = METRICS.keys() - {"ter"}
    return scoring.score(zip(outputs, references, strict=True), language, keys=keys).scores


def test_a_released_systems_scores_equal_sacrebleus_and_the_authors_scripts(public_data):
    files = [public_data / "expected" / name for name in ("newstest2017.sockeye.de", "newstest2017.de")]
    found = json.loads(aiayn("score", *files, "--lang", "de", "--json").stdout)
    assert (round(found["sacrebleu"], 2), round(found["paper_bleu"], 2)) == (27.50, 27.72)
    details = found["details"]["paper_bleu"]
    assert (details["output_tokens"], details["reference_tokens"]) == (64_045, 62_141)
    theirs = run(sys.executable, "-m", "sacrebleu", files[1], "-i", files[0], "-m", "bleu", "chrf", "-w", "4")
    for name, expected in zip(("sacrebleu", "chrf"), json.loads(theirs.stdout), strict=True):
        assert (found[name], found["details"][name]["signature"]) == (expected["score"], expected["signature"])


def newstest2014(public_data, language):
    return segments_of(public_data / f"wmt/newstest2014-{language}en-ref.{language}.sgm")


def test_newstest2014_has_its_published_lengths(public_data):
    german, french = newstest2014(public_data, "de"), newstest2014(public_data, "fr")
    details = score([""] * 3003, german, "de")["details"]
    assert details["sacrebleu"]["reference_tokens"] == 62_688
    assert sum(len(moses.tokenize(line, "de").split()) for line in german) == 63_078
    assert details["paper_bleu"]["reference_tokens"] == 64_496
    assert score([""] * 3003, french, "fr")["details"]["sacrebleu"]["reference_tokens"] == 77_306


def test_only_paper_bleu_quotes_forgives_the_style_of_quotes():
    found = score(['Er sagte "guten Tag" und ging.'], ["Er sagte „guten Tag“ und ging."], "de")
    assert found["paper_bleu_quotes"] == 100
    assert found["paper_bleu"] == 0  # No 4-gram matches, and multi-bleu.perl does not smooth.
    assert 0 < found["sacrebleu"] < 50


def test_paper_bleu_splits_compounds_as_the_authors_did():
    details = score(["Science-Fiction a-b-c"], ["x"], "de")["details"]
    assert (details["sacrebleu"]["output_tokens"], details["paper_bleu"]["output_tokens"]) == (2, 3 + 3)


@pytest.mark.parametrize(
    ("output", "reference", "language", "message"),
    [
        ("a\n", "a\nb\n", "de", "out has 1 lines but .*ref has 2"),
        ("", "", "de", "ref holds no text"),
        ("a\n", '<seg id="1">a</seg>\n', "de", "ref, line 1: this is SGML"),
        ("a" * 10_001, "a\n", "de", "out, line 1: 10,001 characters"),
    ],
    ids=["counts", "empty", "sgml", "long"],
)
def test_what_cannot_be_scored_is_refused(tmp_path, output, reference, language, message):
    (tmp_path / "out").write_text(output)
    (tmp_path / "ref").write_text(reference)
    assert re.search(message, aiayn("score", "out", "ref", "--lang", language, cwd=tmp_path, ok=False).stderr)


def test_the_command_names_every_figure_and_a_missing_file(tmp_path):
    (tmp_path / "a").write_text("Der Hund sieht die Katze.\n\n")
    printed = aiayn("score", "a", "a", "--lang", "de", cwd=tmp_path).stdout
    assert re.findall(r"^(\w+) +100.00", printed, re.M) == ["sacrebleu", "paper_bleu", "paper_bleu_quotes", "chrf"]
    assert "1 of the 2 outputs are empty" in printed
    assert aiayn("score", "a", "b", "--lang", "de", cwd=tmp_path, ok=False).stderr.startswith(
        "Error: There is no file b"
    )


def test_chinese_is_scored_by_character_as_sacrebleus_command_does(tmp_path):
    (tmp_path / "out").write_text("我今天看见了一只老狗。\n", "utf-8")
    (tmp_path / "ref").write_text("我今天看见了一只小狗。\n", "utf-8")
    theirs = run(sys.executable, "-m", "sacrebleu", "ref", "-i", "out", "-l", "en-zh", "-b", "-w", "4", cwd=tmp_path)
    ours = aiayn("score", "out", "ref", "--lang", "zh", "--json", cwd=tmp_path)
    assert json.loads(ours.stdout)["sacrebleu"] == float(theirs.stdout) > 50


def test_french_is_split_at_its_own_apostrophes_and_once_at_each_hyphen():
    details = score(["Peut-être qu'il l'a vu."], ["Peut-être qu'il l'a vu."], "fr")["details"]
    assert details["paper_bleu"]["reference_tokens"] == len(["Peut", "-", "être", "qu'", "il", "l'", "a", "vu", "."])


def test_memory_does_not_grow_with_the_number_of_lines(monkeypatch):
    def peak(lines):
        tracemalloc.start()
        scoring.score(((f"Zeile {n % 50} von vielen", "Eine Zeile von vielen") for n in range(lines)), "de")
        most = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return most

    monkeypatch.setattr(scoring, "_CHUNK", 25)
    peak(2000)  # This fills the caches, and the lists of free tuples that Python keeps.
    assert peak(750) < 1.5 * peak(75)


def damaged_files(folder):
    """A reference, a second one, and three systems that lack more and more words."""
    generator, lines = random.Random(1), [german for _, german in islice(sentence_pairs(5, "de"), 80)]
    for name, rate in (("ref", 0), ("ref2", 0.1), ("base", 0.2), ("alike", 0.21), ("poor", 0.5)):
        damaged = (" ".join(word for word in line.split() if generator.random() >= rate) or "x" for line in lines)
        (folder / name).write_text("".join(f"{line}\n" for line in damaged))


def test_ter_is_that_of_sacrebleus_command(tmp_path):
    damaged_files(tmp_path)
    theirs = json.loads(
        run(sys.executable, "-m", "sacrebleu", "ref", "ref2", "-i", "base", "-m", "ter", "-w", "4", cwd=tmp_path).stdout
    )
    ours = json.loads(
        aiayn("score", "base", "ref", "ref2", "--lang", "de", "--metric", "ter", "--json", cwd=tmp_path).stdout
    )
    assert (ours["ter"], ours["details"]["ter"]["signature"]) == (theirs["score"], theirs["signature"])
    for flags, message in (
        (["--metric", "blue"], "The metrics are: sacrebleu"),
        (["--metric", "t2t_bleu"], "does not apply"),
    ):
        assert message in aiayn("score", "base", "ref", "--lang", "de", *flags, cwd=tmp_path, ok=False).stderr


def test_several_outputs_are_compared_as_sacrebleus_paired_test_does(tmp_path):
    damaged_files(tmp_path)
    texts = {name: (tmp_path / name).read_text().splitlines() for name in ("base", "alike", "poor", "ref")}
    metrics = {"sacrebleu": BLEU(references=[texts["ref"]]), "chrf": CHRF(references=[texts["ref"]])}
    _, theirs = PairedTest(list(texts.items())[:3], metrics, references=None, test_type="bs")()
    ours = ["score", "base", "ref", "--lang", "de", "--compare", "alike", "--compare", "poor"]
    rows = json.loads(aiayn(*ours, "--json", cwd=tmp_path).stdout)
    for key, name in (("sacrebleu", "BLEU"), ("chrf", "chrF2")):
        assert [row[key] for row in rows] == pytest.approx([each.score for each in theirs[name]], abs=1e-4)
        assert [row[f"{key} p_value"] for row in rows[1:]] == pytest.approx([each.p_value for each in theirs[name][1:]])
    printed, latex = (aiayn(*ours, *flags, cwd=tmp_path).stdout for flags in ([], ["--latex"]))
    assert re.findall(r"^(\w+) +[\d.]+\* +[\d.]+\*$", printed, re.M) == ["poor"]
    assert rf"\textbf{{{max(each.score for each in theirs['BLEU']):.2f}}}" in latex and latex.count("$^{*}$") == 2


TEXT = st.text("ab é😀\u00a0中", max_size=12)


@settings(derandomize=True, deadline=None)
@given(st.lists(st.lists(TEXT, min_size=2, max_size=4).map(tuple), min_size=1, max_size=5))
def test_chrfs_counts_are_sacrebleus(lines):
    outputs, *references = zip_longest(*lines)
    assert Chrf("de", False).statistics(lines) == CHRF()._extract_corpus_statistics(outputs, references)


def test_several_processes_give_the_statistics_of_one_in_order(monkeypatch):
    monkeypatch.setattr(scoring, "_CHUNK", 7)
    monkeypatch.setattr(scoring, "_CHUNKS_FOR_A_PROCESS", 3)
    lines = [(" ".join(german.split()[1:]), german) for _, german in islice(sentence_pairs(4), 100)]
    alone, shared = (scoring.score(lines, "de", keep_statistics=True, processes=count) for count in (1, 2))
    assert shared == alone and len(alone.statistics["ter"]) == 100
