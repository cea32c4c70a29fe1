"""Training's dev BLEU is the score that the report would give the same translations."""

from contextlib import nullcontext
from types import SimpleNamespace

import pytest
import sacrebleu
import torch

from aiayn.config.settings import DataSettings
from aiayn.data import bpe, tokenizers
from aiayn.data.encoded import Pairs, Sentences
from aiayn.training import dev_bleu

TEXTS = {
    ("zh", "lossless", "zh"): ("厨师在家里买了一盏灯。", "厨师在家里买了一张桌子。"),
    ("th", "lossless", "char"): ("เสือกินปลาที่บ้าน", "เสือกินข้าวที่บ้าน"),
    ("de", "moses", "13a"): ("Er sagt „ja“ zum Koch, der 3,5 kg kauft.", "Er sagt „ja“ zum Koch, der 3,5 kg holt."),
    ("de", "none", "none"): ("Er sagt &apos;s dem Koch , ja.", "Er sagt &apos;s dem Koch , ja ."),
}


@pytest.mark.parametrize(("language", "tokenizer", "theirs"), TEXTS)
def test_it_is_sacrebleus_score_of_the_text(tmp_path, monkeypatch, language, tokenizer, theirs):
    texts = TEXTS[language, tokenizer, theirs]
    tokens = [tokenizers.tokenize(text, tokenizer, language) for text in texts]
    (tmp_path / "model").write_bytes(bpe.learn([tuple(tokens)], 1, DataSettings(vocab_size=400)))
    vocabulary = bpe.Vocabulary(tmp_path / "model")
    source, output, reference = vocabulary.encode(["A sentence", *tokens])
    monkeypatch.setattr(dev_bleu, "best_outputs", lambda *_, **__: [SimpleNamespace(ids=output)])
    trainer = SimpleNamespace(model_to_search=torch.nn.Identity, hardware=SimpleNamespace(autocast=nullcontext))
    training = SimpleNamespace(vocabulary=vocabulary, languages=("en", language), tokenizer=tokenizer)
    found = dev_bleu.dev_bleu(trainer, Pairs(Sentences.of([source]), Sentences.of([reference])), training)
    assert found == pytest.approx(sacrebleu.corpus_bleu([texts[0]], [[texts[1]]], tokenize=theirs).score)
    assert 30 < found < 100
