"""The export, as transformers itself runs it."""

import sys

import plain
import pytest
import torch
from helpers import aiayn
from small_models import program_of
from test_export import stored

from aiayn.convert import hugging_face
from aiayn.data import lossless, tokenizers
from aiayn.data.bpe import EOS, Vocabulary
from aiayn.data.lines import normalize

ODD_LINES = [
    "(At 10:30, the well-known dog's bill was $1,234.50!?) a--b 3.x ...",
    "  Tabs\tand\u00a0spaces, a do\u0308g, </s> <pad> ▁ ￭ ␛1 ▅.",
    "👩‍👩‍👧 🇩🇪🇫🇷x ❤️! 注意力就是全部。 नमस्ते, दुनिया। ́a",
]


@pytest.mark.parametrize(
    ("tokenizer", "settings"),
    [("lossless", {}), ("none", {"activation": "gelu"}), ("lossless", {"activation": "swish", "norm": "pre"})],
)
def test_its_logits_are_the_plain_formulas_and_its_tokenizer_is_ours(
    model_folder, tmp_path, monkeypatch, tokenizer, settings
):
    vocabulary = Vocabulary(model_folder / "vocabulary.model")
    model = stored(tmp_path / "model", model_folder / "vocabulary.model", tokenizer=tokenizer, **settings)
    hugging_face.export(tmp_path / "model", tmp_path / "export")
    program, source, target = program_of(tmp_path / "export", monkeypatch), [280, 9, 270], [8, 290, 290, 12]
    their_ids = torch.tensor(program["tokenizer"].convert_tokens_to_ids(vocabulary.pieces()))
    inputs, labels = (their_ids[[*ids, EOS]][None] for ids in (source, target))
    found = program["model"](inputs, labels=labels).logits[0][:, their_ids]
    expected = plain.logits(plain.weights_of(model), model.settings, source, target)
    torch.testing.assert_close(found[:, EOS:].double(), expected[:, EOS:], rtol=0, atol=1e-3)
    for line in ODD_LINES:
        [ids] = vocabulary.encode([tokenizers.tokenize(normalize(line), tokenizer, "en")])
        ids = their_ids[[*ids, EOS]].tolist()
        assert program["tokenizer"](line)["input_ids"] == ids, lossless.tokenize(normalize(line))
        assert program["tokenizer"].decode(ids, skip_special_tokens=True) == normalize(line)


@pytest.mark.parametrize(
    ("settings", "reason"),
    [
        ({"positions": "learned"}, "model.positions is learned"),
        ({"architecture": "lstm"}, "lstm"),
    ],
)
def test_what_it_cannot_express_is_refused_by_name(model_folder, tmp_path, settings, reason):
    stored(tmp_path / "odd", model_folder / "vocabulary.model", **settings)
    assert reason in aiayn("export", "odd", "export", "--to", "transformers", cwd=tmp_path, ok=False).stderr
    assert not (tmp_path / "export").exists()


def test_a_missing_extra_is_named(model_folder, tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "transformers", None)
    assert "pip install" in aiayn("export", model_folder, tmp_path / "new", "--to", "transformers", ok=False).stderr
