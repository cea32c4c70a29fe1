"""Model folders that take a second or two to make, without the workflow."""

import re
from itertools import islice

from helpers import pairs_of

from aiayn.config.settings import DataSettings, ModelSettings, SearchSettings, TrainSettings
from aiayn.data import bpe, moses, tokenizers
from aiayn.data.synthetic.grammar import sentence_pairs
from aiayn.devices.hardware import choose
from aiayn.models import stored_search
from aiayn.models.folder import save_model
from aiayn.training.step import Trainer

SEARCH = SearchSettings(beam=3, alpha=2.5, max_extra_length=7)
_PAIRS = list(islice(sentence_pairs(1), 308))
# The first pair has characters that the grammar lacks: a straight apostrophe, and a double prime.
TRAINING = [("The dog's 5″ cat - well-known.", "Des Hundes 5″ Katze - bekannt."), *_PAIRS[8:]]
ODD = ["The do\u0308g’s 😀.", 'The “Ｄo\xadg” — a "cat" & a cat\'s km/h…', "the dog &apos;s cat .", " "]
SENTENCES = [*(source for source, _ in _PAIRS[:8]), *ODD]


def training_tokens(line, language, tokenizer, lowercase):
    """What the workflow's steps make of a line of the corpus."""
    text = moses.lowercase_and_tokenize(line, language) if lowercase else line
    return tokenizers.tokenize(text, tokenizer, language)


def train(folder, tokenizer="lossless", lowercase=False, **shape):
    sources = [training_tokens(source, "en", tokenizer, lowercase) for source, _ in TRAINING]
    targets = [training_tokens(target, "de", tokenizer, lowercase) for _, target in TRAINING]
    path = folder / "vocabulary.model"
    path.write_bytes(bpe.learn(zip(sources, targets, strict=True), len(sources), DataSettings(vocab_size=700)))
    vocabulary = bpe.Vocabulary(path)
    settings = ModelSettings(N=1, d_model=32, d_ff=32, h=2, d_k=16, d_v=16, dropout=0, **shape)
    training = TrainSettings(batch_tokens=256, warmup_steps=30, lr_scale=0.5)
    trainer = Trainer(settings, len(vocabulary), training, choose("cpu", "fp32"))
    updates = trainer.updates(pairs_of(vocabulary.encode(sources), vocabulary.encode(targets)))
    for step in range(1, 121):
        trainer.update(step, next(updates))
    seen = "".join(sorted(set("".join(sources))))
    save_model(folder, trainer.model.state_dict(), path, settings, ("en", "de"), "mine", tokenizer, seen, lowercase)
    stored_search.save(folder, SEARCH)
    return folder


def program_of(export, monkeypatch):
    """The names that the program in an export's README defines."""
    monkeypatch.chdir(export)
    names = {}
    exec(re.search(r"(?s)```python\n(.*?)```", (export / "README.md").read_text())[1], names)
    return names
