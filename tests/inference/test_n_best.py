"""n-best lists, forced scores and ensembles."""

import itertools
import json
import math

import numpy as np
import plain
import pytest
import torch
from helpers import aiayn, random_model, random_sentences
from test_search import next_log_p, score, sharp_model

import aiayn as package
from aiayn.config.settings import DataSettings, SearchSettings
from aiayn.data.bpe import EOS, Vocabulary
from aiayn.data.lines import read_lines
from aiayn.data.trees import vocabulary as symbols
from aiayn.inference import forced
from aiayn.inference.search import best_outputs
from aiayn.models.ensemble import Ensemble
from aiayn.models.folder import save_ensemble, save_model

ARCHITECTURES = ["transformer", "lstm", "convs2s", "bytenet"]


@pytest.mark.parametrize("alpha", [0.0, 2.0])
def test_with_a_wide_beam_the_list_is_the_top_of_all_possible_outputs(alpha):
    for seed in range(3):
        model, source = sharp_model(6, seed), [5, 4]
        [found] = best_outputs(model, [source], SearchSettings(beam=100, alpha=alpha, max_extra_length=2, n_best=7))
        log_p = next_log_p(model, source)
        every = [output for n in range(1, 5) for output in itertools.product((3, 4, 5), repeat=n)]
        expected = sorted(((score(log_p, output, alpha), list(output)) for output in every), reverse=True)[:7]
        assert [each.ids for each in found.hypotheses] == [output for _, output in expected]
        assert [each.score for each in found.hypotheses] == pytest.approx([value for value, _ in expected])


@pytest.mark.parametrize("beam", [1, 4, 8])
def test_the_top_of_the_list_is_the_output_of_a_plain_search_whose_beam_is_no_narrower(beam):
    model, sources = sharp_model(12, 1), random_sentences(24, 12, 9, seed=3)
    one = best_outputs(model, sources, SearchSettings(beam=max(beam, 6), alpha=1.5, max_extra_length=5))
    many = best_outputs(model, sources, SearchSettings(beam=beam, alpha=1.5, max_extra_length=5, n_best=6))
    assert [(each.ids, each.was_cut) for each in many] == [(each.ids, each.was_cut) for each in one]
    assert max(len(each.hypotheses) for each in many) == 6


@pytest.mark.parametrize("members", [*([name] for name in ARCHITECTURES), ARCHITECTURES], ids=str)
def test_forced_scores_are_the_searchs_own_and_the_plain_formulas(members):
    models = [random_model(12, seed, architecture=name) for seed, name in enumerate(members)]
    model, sources = Ensemble(models) if len(models) > 1 else models[0], random_sentences(5, 12, 7, seed=3)
    outputs = best_outputs(model, sources, SearchSettings(max_extra_length=3, n_best=3))
    pairs = [(source, each) for source, output in zip(sources, outputs, strict=True) for each in output.hypotheses]
    found = forced.log_probs(model, [source for source, _ in pairs], [each.ids for _, each in pairs])
    assert [by_piece.sum() for by_piece in found] == pytest.approx(
        [each.log_probability for _, each in pairs], abs=1e-4
    )
    source, (ids, _, _) = pairs[-1]
    p = [plain.logits(plain.weights_of(each), each.settings, source, ids).softmax(1) for each in models]
    expected = torch.stack(p).mean(0).log()[range(len(ids) + 1), [*ids, EOS]]
    assert found[-1] == pytest.approx(expected.tolist(), abs=1e-4)


@pytest.fixture(scope="module")
def sentences(finished):
    return list(read_lines(finished[0] / "results/demo/data/demo-en-de/clean/test.en"))


@pytest.mark.parametrize("copies", [2, 3])
def test_a_model_ensembled_with_itself_is_the_model(model_folder, sentences, copies):
    assert package.load([model_folder] * copies).n_best(sentences, 3) == package.load(model_folder).n_best(sentences, 3)


def test_the_commands_list_starts_with_plain_translate_and_score_pairs_agrees(model_folder, sentences, tmp_path):
    sentences = [*sentences[:6], "", " ".join(sentences[:2])]
    stdin = "\n".join(sentences).encode()
    expected = aiayn("translate", model_folder, "--beam", 3, stdin=stdin).stdout.splitlines()
    rows = [
        line.split("\t") for line in aiayn("translate", model_folder, "--n-best", 3, stdin=stdin).stdout.splitlines()
    ]
    lists = [list(group) for _, group in itertools.groupby(rows, key=lambda row: row[0])]
    assert [(rows[0][0], rows[0][2]) for rows in lists] == [(str(n), text) for n, text in enumerate(expected, 1)]
    assert list(map(len, lists)) == [3] * 6 + [1, 3]
    assert all(float(a[1]) >= float(b[1]) for rows in lists for a, b in itertools.pairwise(rows))
    lines = aiayn("translate", model_folder, "--beam", 3, "--json", stdin=stdin).stdout.splitlines()
    records = list(map(json.loads, lines))
    assert [record["text"] for record in records] == expected
    assert records[7]["score"] == pytest.approx(records[0]["score"] + records[1]["score"], abs=1e-4)

    (tmp_path / "a").write_text("\n".join(sentences[:7]) + "\n")
    (tmp_path / "b").write_text("\n".join(expected[:7]) + "\n")
    done = aiayn("score-pairs", model_folder, "--source", "a", "--target", "b", "--json", cwd=tmp_path)
    pairs = zip(map(json.loads, done.stdout.splitlines()), records[:6], strict=False)
    alike = [(ours, record) for ours, record in pairs if ours["pieces"][:-1] == record["pieces"]]
    assert alike and all(ours["score"] == pytest.approx(record["score"], abs=1e-4) for ours, record in alike)


def test_python_gives_the_scores_of_a_lists_pieces_as_arrays(model_folder, sentences):
    model = package.load(model_folder)
    [candidates] = model.n_best(sentences[:1], 4, alpha=1.0)
    scores = model.score(sentences[:1] * 4, [candidate.pieces for candidate in candidates], alpha=1.0)
    np.testing.assert_allclose(scores.score, [candidate.score for candidate in candidates], atol=1e-4)
    assert scores.log_probability[0] == pytest.approx(scores.piece_log_probabilities[0].sum(), abs=1e-4)
    with pytest.raises(package.InputError, match="2 sources but 1 targets"):
        model.score(["a", "b"], ["c"])
    assert model.score([], []).score.shape == (0,)


def stored(folder, vocabulary, languages, seed=0, **settings):
    model = random_model(len(Vocabulary(vocabulary)), seed, **settings)
    folder.mkdir()
    save_model(folder, model.state_dict(), vocabulary, model.settings, languages, "mine", "moses")
    return folder


def test_load_opens_a_parser_and_an_ensemble_of_parsers_but_no_mixture(model_folder, tmp_path):
    (tmp_path / "pieces").write_bytes(symbols.learn([("a b", "(S A B )S")].__iter__, 1, DataSettings(vocab_size=300)))
    folders = [
        stored(tmp_path / str(n), tmp_path / "pieces", ("words", "symbols"), n, positions="words") for n in (0, 1)
    ]
    (tmp_path / "both").mkdir()
    save_ensemble(tmp_path / "both", folders, "mine")
    expected = aiayn("parse", *folders, stdin=b"a b a\n\n").stdout.splitlines()
    assert expected[0].startswith("(TOP") and package.load(tmp_path / "both").parse(["a b a", ""]) == expected
    [trees] = package.load(folders[0]).n_best(["a b"], 3)
    assert len({tree.text for tree in trees}) == 3 and all(math.isfinite(tree.score) for tree in trees)
    assert package.load(folders[0]).attention("a b").target_pieces[:-1] == trees[0].pieces
    assert "different vocabularies" in aiayn("translate", model_folder, folders[0], ok=False).stderr
    with pytest.raises(package.InputError, match="ensemble of 2 models"):
        package.load(folders).attention("a b")
