"""Attention weights against torch's own layers, and the command that draws them."""

import re
from xml.etree import ElementTree

import numpy as np
import pytest
import torch
from helpers import aiayn, random_model

from aiayn.data.bpe import EOS, Vocabulary
from aiayn.errors import InputError
from aiayn.inference import attention_maps
from aiayn.inference.word_attention import WordAttention
from aiayn.models import folder as checkpoint
from aiayn.report.figures import attention as attention_figures

SENTENCE = "The old dog's $x$ <script> sees the Zyxwv and the cat."


@pytest.fixture(scope="module")
def stored(model_folder, tmp_path_factory):
    """Three layers of four heads."""
    folder, vocabulary = tmp_path_factory.mktemp("model"), model_folder / "vocabulary.model"
    model = random_model(len(Vocabulary(vocabulary)), N=3, h=4, d_k=4, d_v=4)
    checkpoint.save_model(folder, model.state_dict(), vocabulary, model.settings, ("en", "de"), "demo-en-de", "moses")
    return folder, model, Vocabulary(vocabulary)


@pytest.fixture(scope="module")
def found(stored):
    return attention_maps.of_sentence(stored[0], SENTENCE)


@torch.no_grad()
def test_the_weights_are_those_of_torchs_attention_summed_over_pieces(stored, found):
    (_, model, vocabulary), words, weights = stored, found.source_words, found.encoder
    assert words[2:4] == ["dog", "'s"] and words[-1] == "<EOS>"
    [ids] = vocabulary.encode([" ".join(words[:-1])])
    word_of = np.cumsum([vocabulary._pieces.id_to_piece(n).startswith("▁") for n in ids] + [True]) - 1
    assert len(word_of) > len(words)
    x = model.embed(torch.tensor([[*ids, EOS]]), torch.arange(len(ids) + 1)[None])
    for layer, ours in zip(model.encoder, weights, strict=True):
        stock = torch.nn.MultiheadAttention(16, 4, batch_first=True)
        stock.in_proj_weight, stock.in_proj_bias = layer.self_attention.W_QKV.parameters()
        pieces = stock(x, x, x, average_attn_weights=False)[1][0].numpy()
        for i, j in np.ndindex(len(words), len(words)):
            expected = pieces[:, word_of == i][:, :, word_of == j].sum(2).mean(1)
            np.testing.assert_allclose(ours[:, i, j], expected, atol=1e-5)
        x = layer(x, None)


def test_a_line_runs_from_the_word_that_attends_and_is_as_dark_as_its_weight():
    weights = np.zeros((2, 2, 3, 3), np.float32)
    weights[1, 1, 0] = 0, 0.2, 0.8
    [lines] = (
        attention_figures.draw(
            WordAttention("", "", ["a", "b", "c"], [], *[weights] * 3), 1, [attention_figures.Panel([1], word=0)]
        )
        .axes[0]
        .collections
    )
    assert [segment[:, 1].tolist() for segment in lines.get_segments()] == [[0, 1], [0, 2]]
    assert lines.get_colors()[:, 3].tolist() == pytest.approx([0.25, 1])


def test_the_command_draws_the_chosen_layer_and_heads_and_words_stay_text(stored, found, tmp_path):
    aiayn("attention", stored[0], SENTENCE, "--layer", "3", "--heads", "1,3-4", "-o", "my figure.svg", cwd=tmp_path)
    texts = [text.text for text in ElementTree.parse(tmp_path / "my figure.svg").iterfind(".//{*}text")]
    assert [text for text in texts if "Layer" in text] == [f"Layer 3, head {n}" for n in (1, 3, 4)]
    assert texts.count("<") == texts.count("Zyxwv") == texts.count("$") / 2 == 6
    for name, start in (("a.PNG", b"\x89PNG"), ("a.pdf", b"%PDF")):
        attention_figures.save(found, None, None, "cat", tmp_path / name)
        assert (tmp_path / name).read_bytes().startswith(start)


@pytest.mark.parametrize(
    ("layer", "chosen", "word", "name", "message"),
    [
        (0, None, None, "a.png", "has layers 1 to 3"),
        (4, None, None, "a.png", "has layers 1 to 3"),
        *((None, chosen, None, "a.png", "numbers from 1 to 4") for chosen in ("0", "5", "3-2", "one", "")),
        (None, None, "the", "a.png", "'the' is word 12 and 15"),
        (None, None, "cow", "a.png", "words are: The old dog"),
        (None, None, None, "a.docx", "must end in .png"),
    ],
)
def test_a_wrong_choice_is_named(found, tmp_path, layer, chosen, word, name, message):
    with pytest.raises(InputError, match=re.escape(message)):
        attention_figures.save(found, layer, chosen, word, tmp_path / name)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("sentence", [" ", "dog " * 101])
def test_a_sentence_must_fit_a_figure(stored, sentence):
    with pytest.raises(InputError, match="a figure takes 1 to 100"):
        attention_maps.of_sentence(stored[0], sentence)


@pytest.mark.filterwarnings("error")
def test_a_script_that_the_font_lacks_is_left_to_svg(stored, tmp_path):
    chinese = attention_maps.of_sentence(stored[0], "注意力")
    with pytest.raises(InputError, match=r"Write an \.svg"):
        attention_figures.save(chinese, None, None, None, tmp_path / "a.png")
    attention_figures.save(chinese, None, None, None, tmp_path / "a.svg")
    assert "意" in (tmp_path / "a.svg").read_text()
