"""The export, as CTranslate2 itself runs it."""

import re
import sys

import plain
import pytest
import sacrebleu
import torch
from helpers import aiayn, random_model

import aiayn as package
from aiayn.config.settings import DataSettings
from aiayn.convert.ctranslate2 import export
from aiayn.data.bpe import Vocabulary
from aiayn.data.lines import read_lines
from aiayn.data.trees import vocabulary as symbols
from aiayn.models.folder import save_model

ctranslate2 = pytest.importorskip("ctranslate2")


def stored(folder, vocabulary, languages=("en", "de"), tokenizer="moses", **settings):
    model = random_model(len(Vocabulary(vocabulary)), **settings)
    folder.mkdir()
    save_model(folder, model.state_dict(), vocabulary, model.settings, languages, "mine", tokenizer)
    return model


@pytest.mark.parametrize("precision", ["fp32", "int8"])
def test_the_recipe_gives_our_greedy_output(finished, model_folder, tmp_path, monkeypatch, precision):
    folder = tmp_path / "my export/de"
    aiayn("export", model_folder, folder, "--precision", precision)
    monkeypatch.chdir(folder)
    recipe = {}
    exec(re.search(r"(?s)```python\n(.*)```", (folder / "README.md").read_text())[1], recipe)
    assert recipe["model"].compute_type.startswith("int8" if precision == "int8" else "float32")
    sentences = [*read_lines(finished[0] / "results/demo/data/demo-en-de/clean/test.en"), " ", "The do\u0308g’s 😀."]
    ours = package.load(model_folder).translate(sentences, beam=1)
    assert len(set(ours)) > 5
    theirs = [recipe["translate"](sentence, 1) for sentence in sentences]
    if precision == "fp32":
        assert theirs == ours
    else:  # How many lines int8 changes depends on the CPU. They must stay far nearer their own than the next.
        own, next_one = (sacrebleu.corpus_chrf(theirs, [lines]).score for lines in (ours, [*ours[1:], ours[0]]))
        print(own, next_one)
        assert own > 2 * next_one


@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"positions": "learned", "activation": "swish"},
        {"h": 1, "d_k": 16, "d_v": 16},
        {"norm": "pre", "activation": "gelu"},
    ],
)
def test_its_scores_are_those_of_the_plain_formulas(model_folder, tmp_path, settings):
    model = stored(tmp_path / "model", model_folder / "vocabulary.model", **settings)
    export(tmp_path / "model", tmp_path / "export", "fp32")
    pieces, source, target = Vocabulary(model_folder / "vocabulary.model").pieces(), [280, 9, 270], [8, 290, 290, 12]
    logits = plain.logits(plain.weights_of(model), model.settings, source, target)
    logits[:, :2] = -torch.inf
    translator = ctranslate2.Translator(str(tmp_path / "export"))
    [found] = translator.score_batch([[pieces[n] for n in source]], [[pieces[n] for n in target]])
    assert found.log_probs == pytest.approx(logits.log_softmax(1)[range(5), [*target, 2]].tolist(), abs=1e-4)


@pytest.mark.parametrize(
    ("settings", "reason"),
    [
        ({"d_k": 4}, "d_k = 4 and d_v = 8"),
        ({"h": 4}, "d_model / h = 16 / 4"),
        ({"architecture": "lstm"}, "model.architecture is lstm"),
        ({"scale_attention": False}, "model.scale_attention is False"),
        ({}, "a parser"),
    ],
)
def test_what_it_cannot_express_is_refused_by_name(model_folder, tmp_path, settings, reason):
    if settings:
        stored(tmp_path / "odd", model_folder / "vocabulary.model", **settings)
    else:
        (tmp_path / "pieces").write_bytes(symbols.learn([("a", "(S A )S")].__iter__, 1, DataSettings(vocab_size=300)))
        stored(tmp_path / "odd", tmp_path / "pieces", ("words", "symbols"))
    with pytest.raises(package.InputError, match=f"cannot express .*odd: .*{reason}"):
        export(tmp_path / "odd", tmp_path / "export", "fp32")
    assert not (tmp_path / "export").exists()


def test_it_overwrites_nothing_and_names_a_missing_extra(model_folder, tmp_path, monkeypatch):
    (tmp_path / "README.md").write_text("mine")
    for taken in (tmp_path, tmp_path / "README.md"):
        with pytest.raises(package.InputError, match="exists already"):
            export(model_folder, taken, "fp32")
    monkeypatch.setitem(sys.modules, "ctranslate2.specs", None)
    with pytest.raises(package.InputError, match="pip install"):
        export(model_folder, tmp_path / "new", "fp32")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]
