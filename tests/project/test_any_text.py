"""Projects in any language and with each tokenizer, from the config to `translate` and the export."""

import json
import random
import re
import shutil

import pytest
from helpers import ROOT, RUN, aiayn, jobs, replace_in, trained

import aiayn as package
from aiayn.config.load import load_suite
from aiayn.config.sources import parse_assignments
from aiayn.data import paragraphs
from aiayn.data.lines import read_lines, write_lines
from aiayn.inference import attention_maps
from aiayn.metrics import brackets, scoring
from aiayn.pipeline.layout import Layout

CASES = ROOT / "tests/cases"
OWN = "results/own/runs/base"
CONFIG = """\
suite: own
corpora:
  mine:
    languages: {source: SOURCE, target: TARGET}
    folder: data
    train: [{source: train.a, target: train.b}]
    dev: [{source: dev.a, target: dev.b}]
    test: [{source: test.a, target: test.b}]
suites:
  own:
    data: {vocab_size: 600}
    model: {N: 1, d_model: 32, d_ff: 64, h: 2, d_k: 16, d_v: 16, dropout: 0.0}
    train: {batch_tokens: 384, steps: 250, warmup_steps: 60, lr_scale: 0.5, average_last: 1}
    machine: {threads: 1}
    runs:
      base: {corpus: mine}
"""
# What each source word becomes.
PHRASES = {"noon": "at 10:30", "fine": "“fine”", "fast": "90 km/h", "Al's": "the boys’ ▁car", "yes": "👍🏽"}
FILLERS = ("Ann", "Bob", "Cy", "Di", "Ed", "Flo", "Gus", "Hal", "Ian", "Jo", "Kim", "Lu")


def project(folder, languages, pair_of):
    """Each source is two fillers and a key of PHRASES, and `pair_of` makes the pair from those."""
    triples = [(a, b, word) for a in FILLERS for b in FILLERS for word in PHRASES]
    random.Random(1).shuffle(triples)
    (folder / "data").mkdir()
    for split, part in (("dev", triples[:10]), ("test", triples[10:30]), ("train", triples[30:])):
        for side, lines in zip("ab", zip(*(pair_of(*triple) for triple in part), strict=True), strict=True):
            write_lines(folder / f"data/{split}.{side}", lines)
    (folder / "config.yaml").write_text(CONFIG.replace("SOURCE", languages[0]).replace("TARGET", languages[1]))
    return folder


def plain_pair(a, b, word):
    return f"{a} {b} {word}.", f"{a} {b} {PHRASES[word]}."


def exported(model, folder, monkeypatch):
    """The function that the export's README defines."""
    aiayn("export", model, folder)
    monkeypatch.chdir(folder)
    recipe = {}
    exec(re.search(r"(?s)```python\n(.*)```", (folder / "README.md").read_text("utf-8"))[1], recipe)
    return recipe["translate"]


@pytest.fixture(scope="module")
def english(tmp_path_factory):
    """An English-to-English project with the default tokenizer, which has learned its task."""
    folder = project(tmp_path_factory.mktemp("english"), ("en", "en"), plain_pair)
    aiayn("reproduce", cwd=folder)
    return folder


def test_by_default_text_comes_back_as_it_was_written(english):
    assert (english / OWN / "translations/test.target").read_bytes() == (english / "data/test.b").read_bytes()
    assert json.loads((english / "results/own/metrics.json").read_bytes())["base"]["test"]["sacrebleu"] == 100
    first_reference = next(read_lines(english / "data/test.b"))
    assert (english / "results/own/report/index.html").read_text("utf-8").count(first_reference) == 2


def test_a_paragraph_is_translated_sentence_by_sentence_onto_one_line(english):
    text = b"Ann Bob noon. Cy Di fast. Ed Jo yes.\n\nHal Lu fine.\n"
    lines = aiayn("translate", english / OWN / "model", stdin=text).stdout.splitlines()
    assert lines == ["Ann Bob at 10:30. Cy Di 90 km/h. Ed Jo 👍🏽.", "", "Hal Lu “fine”."]
    assert aiayn("translate", english / OWN / "model", "--no-split", stdin=text).stdout.splitlines()[0] != lines[0]


@pytest.mark.parametrize(
    ("language", "sentences", "space"),
    [
        ("en-GB", ["Dr. Ala pays $3.50 at https://example.org/a?x=1 today.", "Why?"], " "),
        ("deu", ["Am 3. Mai kam z. B. ein Hund.", "Gut."], " "),
        ("ja", ["今日は晴れです。", "明日は雨です。"], ""),
        ("simple", ["One.", "Two."], " "),
    ],
)
def test_sentences_end_where_their_language_ends_them(language, sentences, space):
    assert paragraphs.split(space.join(sentences), language) == sentences
    assert paragraphs.join(sentences) == space.join(sentences)


def test_a_character_that_no_source_had_is_read_as_its_twin(english, model_folder):
    """The targets of `english` have the curly apostrophe, so its vocabulary does."""
    translator = package.load(english / OWN / "model")
    assert translator.read_whole("Ann Bob Al’s.", "") == translator.read_whole("Ann Bob Al's.", "")
    assert translator.translate(["Ann Bob Al’s."]) == ["Ann Bob the boys’ ▁car."]
    by_moses = package.load(model_folder)
    assert by_moses.read_whole("The ｄo\xadg sees a cat.", "") == by_moses.read_whole("The dog sees a cat.", "")


def test_the_export_and_the_attention_maps_use_the_models_tokenizer(english, tmp_path, monkeypatch):
    words = attention_maps.of_sentence(english / OWN / "model", "Ann (Bob) noon.").source_words
    assert words == ["Ann", "(", "Bob", ")", "noon", ".", "<EOS>"]
    pytest.importorskip("ctranslate2")
    translate = exported(english / OWN / "model", tmp_path / "export", monkeypatch)
    assert list(map(translate, read_lines(english / "data/test.a"))) == list(read_lines(english / "data/test.b"))
    assert translate("Ann Bob Al’s.") == "Ann Bob the boys’ ▁car."


def test_only_a_moses_model_has_the_format_that_knows_no_tokenizers(english, model_folder, tmp_path):
    moses, other = (
        json.loads((model / "config.json").read_bytes()) for model in (model_folder, english / OWN / "model")
    )
    assert (moses["format"], "tokenizer" in moses) == (1, False)
    assert (other["format"], other["tokenizer"]) == (3, "lossless")
    shutil.copytree(english / OWN / "model", tmp_path / "model")
    replace_in(tmp_path / "model/config.json", '"lossless"', '"none"')
    with pytest.raises(package.InputError, match="does not describe the weights"):
        package.load(tmp_path / "model")


def test_cut_outputs_are_counted_and_translate_has_the_runs_limit(english, tmp_path):
    folder = shutil.copytree(english, tmp_path / "copy")
    done = aiayn("reproduce", "--config", "search.max_extra_length=0", cwd=folder)
    outputs, references = (read_lines(folder / name) for name in (f"{OWN}/translations/test.target", "data/test.b"))
    shortened = sum(output != reference for output, reference in zip(outputs, references, strict=True))
    cut = json.loads((folder / OWN / "scores/scores.json").read_bytes())["test"]["details"]["cut_outputs"]
    assert 0 < shortened <= cut <= 20
    assert f"base ({cut} in test)" in done.text
    assert "Cut outputs" in (folder / "results/own/report/README.md").read_text("utf-8")

    model = shutil.copytree(folder / OWN / "model", tmp_path / "model")
    assert "was cut at its limit of 4 pieces" in aiayn("translate", model, stdin=b"Ann Bob fast.").stderr
    done = aiayn("translate", model, "--max-extra-length", 9, stdin=b"Ann Bob fast.")
    assert (done.stdout, done.stderr) == ("Ann Bob 90 km/h.\n", "")


@pytest.mark.slow
def test_tokenized_text_in_a_language_that_moses_lacks(tmp_path, monkeypatch):
    project(tmp_path, ("en", "vi"), lambda a, b, word: (f"{a} {b} {word} .", f"{a} &apos;s {b} @-@ {word} ."))
    refused = aiayn("reproduce", "--config", "data.tokenizer=moses", cwd=tmp_path, ok=False)
    assert "no rules for the language 'vi'. Set data.tokenizer to lossless" in refused.stderr
    as_german = ["data.tokenizer=moses", "corpora.mine.languages.target=de"]
    warned = aiayn("reproduce", "own", "data", "--config", *as_german, cwd=tmp_path)
    assert re.findall(r"dev\.(\w+) is tokenized already.*data.tokenizer to none", warned.text) == ["de"]
    done = aiayn("reproduce", "--config", "data.tokenizer=none", cwd=tmp_path)
    assert (tmp_path / OWN / "translations/test.vi").read_bytes() == (tmp_path / "data/test.b").read_bytes()
    assert re.search("on tokenized text as it stands: .*tok:none", done.text)
    report = (tmp_path / "results/own/report/README.md").read_text("utf-8")
    assert "the text was tokenized already" in report
    assert "Authors" not in report
    assert "paper_bleu" not in done.text + (tmp_path / "results/own/metrics.json").read_text()
    pytest.importorskip("ctranslate2")
    assert (
        exported(tmp_path / OWN / "model", tmp_path / "export", monkeypatch)("Jo Di yes .") == "Jo &apos;s Di @-@ yes ."
    )


@pytest.mark.slow
def test_the_plan_says_how_a_moses_project_keeps_its_model(tmp_path):
    project(tmp_path, ("en", "de"), lambda a, b, word: (f"{a}/{b} {word}.", f"{word} {a}/{b}."))
    aiayn("reproduce", "--config", "data.tokenizer=moses", cwd=tmp_path)
    assert (tmp_path / OWN / "translations/test.de").read_text().count("/") == 20
    assert " / " not in (tmp_path / OWN / "translations/test.de").read_text(), "a copy is spaced as its source is"
    plan = aiayn("reproduce", "-n", cwd=tmp_path).text
    assert "data.tokenizer was moses and is lossless" in plan
    assert "add `tokenizer: moses` under suites.own.data" in plan
    replace_in(tmp_path / "config.yaml", "data: {", "data: {tokenizer: moses, ")
    assert not jobs(aiayn("reproduce", "-n", cwd=tmp_path))


@pytest.mark.slow
def test_a_moses_model_comes_back_after_a_lossless_one(finished, tmp_path):
    folder = shutil.copytree(finished[0], tmp_path / "copy")
    weights = (folder / RUN / "model/model.safetensors").read_bytes()
    done = aiayn("reproduce", "demo", "en-de-base", "--config", "data.tokenizer=lossless", cwd=folder)
    assert trained(done)
    assert "tokenizer: moses" not in done.text, "the user has chosen"
    assert not trained(aiayn("reproduce", "demo", "en-de-base", cwd=folder))
    assert (folder / RUN / "model/model.safetensors").read_bytes() == weights


def test_a_parser_gets_moses_tokens_whatever_the_translators_read():
    by_moses, lossless = (
        Layout(load_suite("demo", parse_assignments([f"data.tokenizer={name}"]), as_shipped=True))
        for name in ("moses", "lossless")
    )
    assert by_moses.trainings["parse-semi"].deciding == lossless.trainings["parse-semi"].deciding
    assert by_moses.trainings["en-de-base"].deciding != lossless.trainings["en-de-base"].deciding


@pytest.mark.parametrize("code", ["ja", "jpn", "ja-JP"])
def test_japanese_is_scored_by_character_without_mecab(monkeypatch, code):
    monkeypatch.setattr("sacrebleu.tokenizers.tokenizer_ja_mecab.MeCab", None)
    result = scoring.score(
        zip(*(read_lines(CASES / f"japanese/{name}.ja") for name in ("output", "reference")), strict=True), code
    ).scores
    assert result["sacrebleu"] == pytest.approx(66.29, abs=0.005)
    assert "tok:char" in result["details"]["sacrebleu"]["signature"]


@pytest.mark.parametrize(
    ("code", "tokenizer", "has_authors"),
    [("de-CH", "13a", True), ("zh-Hant", "zh", False), ("th", "char", False)]
    + [(code, "13a", False) for code in ("tr", "vi", "ar", "uk", "da", "sw")],
)
def test_each_language_has_its_tokenizer_and_only_some_the_authors_bleu(code, tokenizer, has_authors):
    result = scoring.score([("a b c d", "a b c d")], code).scores
    assert f"tok:{tokenizer}|" in result["details"]["sacrebleu"]["signature"]
    assert ("paper_bleu" in result) == ("paper_bleu_quotes" in result) == has_authors


@pytest.mark.parametrize("wrapping", ["{}", "({})", "(TOP {})"])
def test_a_virtual_root_is_no_bracket(tmp_path, wrapping):
    (tmp_path / "gold").write_text(wrapping.format((CASES / "trees/vroot.gold").read_text()))
    result = brackets.score_files(CASES / "trees/vroot.predicted", tmp_path / "gold")
    assert (result["f1"], result["gold"], result["predicted"]) == (0, 2, 2)
