"""Our scores beside those that others have published, and the settings and data that those runs need."""

import json
import shutil
import unicodedata

import own_project
import pytest
import sacrebleu
import yaml
from helpers import ROOT, jobs, published_results, segments_of

import aiayn
from aiayn.config.load import load_suite
from aiayn.data import moses, prepare
from aiayn.data.lines import read_lines
from aiayn.metrics import scoring
from aiayn.pipeline import cost
from aiayn.pipeline.layout import Layout
from aiayn.report.tables import paper
from aiayn.results import benchmarks


def split_again(line):
    """The rule of t2t-bleu: a symbol stands alone, and so does punctuation unless it has only digits beside it."""

    def stands_alone(index):
        kind, beside = (
            unicodedata.category(line[index])[0],
            line[max(index - 1, 0) : index] + line[index + 1 : index + 2],
        )
        return kind == "S" or (kind == "P" and not beside.isdigit())

    return " ".join("".join(f" {each} " if stands_alone(n) else each for n, each in enumerate(line)).split())


def test_t2t_bleu_splits_punctuation_again_and_the_other_bleu_does_not():
    reference = "it &apos;s a well-known dog , and it costs $ 1,200.50 or 3+4 here ."
    output = "it &apos;s a well-known cat , and it costs $ 1,200.75 or 3+4 here ."
    scores = scoring.score([(output, reference)], "vi", tokenized=True).scores
    expected = sacrebleu.corpus_bleu([split_again(output)], [[split_again(reference)]], tokenize="none")
    assert scores["t2t_bleu"] == pytest.approx(expected.score, abs=1e-3)
    assert [scores["details"][kind]["reference_tokens"] for kind in ("sacrebleu", "t2t_bleu")] == [15, 22]
    assert "t2t_bleu" not in scoring.score([(output, reference)], "vi").scores


def test_the_references_have_their_published_lengths(public_data, tmp_path):
    vietnamese = list(read_lines(public_data / "mirror/iwslt15/tst2013.vi"))
    assert sum(len(line.split()) for line in vietnamese) == 33_682
    files = [tuple(public_data / f"mirror/multi30k/test_2016_flickr.{language}.gz" for language in ("en", "de"))]
    prepare.clean(dict.fromkeys(prepare.SPLITS, files), ("en", "de"), tmp_path, lowercase_and_tokenize=True)
    german = (tmp_path / "test.de").read_text("utf-8")
    assert len(german.split()) == 12_103 and german == german.lower()


def test_moses_bleu_is_bleu_on_moses_tokens():
    output, reference = "L'homme n'a pas vu l'hôtel, dit-il.", "L'homme n'a pas vu l'école, dit-il."
    tokens = ["L' homme n' a pas vu l' hôtel , dit-il .", "L' homme n' a pas vu l' école , dit-il ."]
    expected = sacrebleu.corpus_bleu(tokens[:1], [tokens[1:]], tokenize="none", smooth_method="none")
    assert scoring.score([(output, reference)], "fr").scores["moses_bleu"] == pytest.approx(expected.score, abs=1e-3)


def test_newstest2014s_french_has_the_length_that_the_report_expects(public_data):
    references = segments_of(public_data / "wmt/newstest2014-fren-ref.fr.sgm")
    details = scoring.score([("", reference) for reference in references], "fr").scores["details"]
    assert details["moses_bleu"]["reference_tokens"] == benchmarks.BENCHMARKS["europarl-en-fr"].reference_tokens


def test_only_the_training_texts_punctuation_is_normalized(tmp_path):
    files = {}
    for split, words in zip(prepare.SPLITS, ("Union", "école", "hôtel"), strict=True):
        files[split] = [(tmp_path / f"raw-{split}.en", tmp_path / f"raw-{split}.fr")]
        files[split][0][0].write_text(f"Parliament\u2019 s {split}.\n", "utf-8")
        files[split][0][1].write_text(f"C\u2019est l' {words}.\n", "utf-8")
    prepare.clean(files, ("en", "fr"), tmp_path, normalize_punctuation=True)
    assert (tmp_path / "train.en").read_text("utf-8") == "Parliament's train.\n"
    assert (tmp_path / "train.fr").read_text("utf-8") == "C'est l'Union.\n"
    assert (tmp_path / "test.fr").read_text("utf-8") == "C\u2019est l' hôtel.\n"


def test_text_that_is_lowercased_and_tokenized_already_stays_as_it_is(public_data):
    for language in ("en", "de"):
        done = list(read_lines(public_data / f"expected/multi30k-val.moses.{language}"))
        assert [moses.lowercase_and_tokenize_once(line, language) for line in done] == done


@pytest.mark.slow
def test_all_that_meets_a_lowercased_corpus_is_lowercased_too(own):
    plain, done = "The Dog's ball, it seems.", "the dog &apos;s ball , it seems ."
    (own / "data/news.en").write_text(f"{plain}\n")
    (own / "data/news.de").write_text("Der Ball des Hundes, wie es scheint.\n")
    config = yaml.safe_load((own / "config.yaml").read_text())
    [(name, corpus)] = config["corpora"].items()
    corpus["lowercase_and_tokenize"] = True
    corpus["tests"] = {"news": {"source": "news.en", "references": "news.de"}}
    corpus["systems"] = {"perfect": {"news": "news.de"}}
    config["suites"]["own"]["data"]["tokenizer"] = "none"
    (own / "config.yaml").write_text(yaml.safe_dump(config))
    own_project.reproduce(own, flags=["base", "systems"])

    news = own / "results/own/data" / name / "tests/news/text"
    assert (news / "test.en").read_text() == f"{done}\n"
    assert (news / "test.de").read_text() == "der ball des hundes , wie es scheint .\n"
    [scores] = (own / "results/own").glob("**/perfect/**/scores.json")
    assert json.loads(scores.read_text())["test"]["sacrebleu"] == pytest.approx(100)
    model = aiayn.load(own / own_project.RUN / "model")
    assert model.attention(plain).source_pieces == model.attention(done).source_pieces
    assert "".join(model.attention(plain).source_pieces).startswith("▁the▁dog▁")

    shutil.rmtree(own / own_project.RUN / "model")  # The changelog's step for a model that lacks the setting.
    assert "train" not in jobs(own_project.reproduce(own, flags=["base"]))
    assert json.loads((own / own_project.RUN / "model/config.json").read_text())["lowercase_and_tokenize"]


def test_an_optional_run_is_built_only_when_it_is_named():
    layout = Layout(load_suite("medium", as_shipped=True))
    assert [name for name, runs in layout.targets().items() if "en-vi-big" in runs] == ["en-vi-big"]
    assert "en-vi-base" in layout.targets()["all"]


@pytest.mark.parametrize(("published", "words"), [(40.0, "below"), (28.0, "within noise of"), (20.0, "above")])
def test_a_run_is_set_beside_the_system_of_its_architecture_by_its_interval(published, words, monkeypatch):
    theirs = [benchmarks.Published("their LSTM", "lstm", published, "sacrebleu")]
    changed = benchmarks.BENCHMARKS["iwslt15-en-vi"]._replace(published=theirs)
    monkeypatch.setitem(benchmarks.BENCHMARKS, "iwslt15-en-vi", changed)
    expected = f"en-vi-lstm scores 28.16 BLEU split at spaces, {words} the {published} of their LSTM."
    assert benchmarks.sentences(published_results("medium")) == [expected]


def test_the_published_medium_suite_says_which_text_it_used():
    results, docs = published_results("medium"), (ROOT / "docs/results.md").read_text()
    assert "133,166 pairs" in benchmarks.caveats(results)[0]
    ours = {row["system"]: row for row in paper.beside_published(results).rows if row["ours"]}
    assert all(
        f"{ours[run][kind]:.2f}" in docs for run in ("en-vi-base", "en-vi-lstm") for kind in ("sacrebleu", "t2t_bleu")
    )
    for size in ("parameters", "tokens"):
        assert ours["en-vi-lstm"][size] == pytest.approx(ours["en-vi-base"][size], rel=0.03)


def test_the_rivals_on_europarl_have_the_transformers_tokens_and_about_its_flops():
    layout = Layout(load_suite("europarl", as_shipped=True))
    runs = [layout.runs[name] for name in layout.targets()["rivals"]]
    assert layout.targets()["all"] == ["en-fr-base"]
    assert sorted((run.model.architecture, run.train.seed) for run in runs) == [
        (architecture, seed) for architecture in ("convs2s", "lstm", "transformer") for seed in (2, 3, 4)
    ]
    assert len({(run.train.model_copy(update={"seed": 0, "lr_scale": 1}), run.search) for run in runs}) == 1
    flops = [cost.size_of(layout.suite, run).flops_per_token for run in runs]
    assert max(flops) < 1.02 * min(flops)


def test_parsers_stand_beside_the_published_ones_only_on_their_test_set(monkeypatch):
    results = published_results("small")
    monkeypatch.setattr(benchmarks, "GENIA", "craft")
    assert not paper.beside_published_parsers(results)
    monkeypatch.setattr(benchmarks, "GENIA_TEST_TREES", 9099)
    gold, semi, *theirs = paper.beside_published_parsers(results).rows
    scores = json.loads((ROOT / "results/published/small/metrics.json").read_text())
    assert [row["f1"] for row in (gold, semi)] == [scores[run]["test"]["f1"] for run in ("parse-gold", "parse-semi")]
    assert "machine-parsed" in semi["training"] and "machine-parsed" not in gold["training"]
    assert [row["f1"] for row in theirs] == [74.9, 83.6, 85.7, 87.6]


def test_the_suites_first_run_is_the_first_to_stand_beside_a_published_score():
    runs = [sentence.split()[0] for sentence in benchmarks.sentences(published_results("europarl"))]
    assert runs == ["en-fr-base", "en-fr-lstm"]
