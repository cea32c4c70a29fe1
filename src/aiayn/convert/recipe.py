"""Builds an exported model's README. It holds a "recipe": a program that translates without needing aiayn."""

import inspect
from string import Template
from types import ModuleType
from typing import NamedTuple

from aiayn.config.settings import Tokenizer
from aiayn.data import bpe, lossless, moses_spacing
from aiayn.data.language_codes import base_language
from aiayn.models.folder import StoredModel


class _Tokenizing(NamedTuple):
    package: str
    module: ModuleType  # This module's source is copied into the recipe, so that the two cannot drift apart.
    before: str  # The Python expression that turns the recipe's `sentence` into tokens.
    after: str  # The Python expression that turns the recipe's `output` tokens into text.
    input: str = "one sentence of plain text"
    setup: str = ""


_TOKENIZING: dict[Tokenizer, _Tokenizing] = {
    "lossless": _Tokenizing("regex", lossless, "tokenize(sentence)", "detokenize(output)"),
    "moses": _Tokenizing(
        "sacremoses==0.2.0",
        moses_spacing,
        '" ".join(tokenizer.tokenize(sentence, escape=False))',
        'join(output.split(), "$target_rules", sentence, tokens.split())',
        setup='import sacremoses\n\ntokenizer = sacremoses.MosesTokenizer("$source_rules")',
    ),
    "none": _Tokenizing(
        "regex", lossless, "escape(sentence)", "unescape(output)", "one sentence, tokenized as the training text was"
    ),
}
_README = Template("""\
# $source to $target, for CTranslate2

Exported from aiayn, with $precision weights. It needs `pip install ctranslate2 $package sentencepiece`.
In this folder:

```python
$code

import unicodedata

import ctranslate2
import sentencepiece
$setup
model = ctranslate2.Translator(".")
pieces = sentencepiece.SentencePieceProcessor(model_file="vocabulary.model")
# What to read in place of some characters that the model never saw.
TWINS = str.maketrans($twins)


def clean(text):
    return " ".join(unicodedata.normalize("NFC", text.replace("\\ufeff", "")).split())


def translate(sentence, beam=4):
    sentence = clean(clean(sentence).translate(TWINS))
    tokens = $before
    source = pieces.encode(tokens, out_type=str)
    if not source:
        return ""
    [result] = model.translate_batch(
        [source], beam_size=beam, length_penalty=0.6, max_input_length=0, max_decoding_length=len(source) + $limit
    )
    output = clean(pieces.decode(result.hypotheses[0]))
    return clean($after)
```

`translate` takes $input, of up to $max_pieces pieces. Split a paragraph into sentences first.
For speed, give `translate_batch` many sentences at once.

With fp32 weights and `beam=1`, the output is that of `aiayn translate --beam 1 --no-split`, unless rounding breaks a
near tie. With a wider beam it differs more often, because CTranslate2's length penalty and stopping rule are not the
paper's.
""")


def readme(stored: StoredModel, precision: str) -> str:
    tokenizing = _TOKENIZING[stored.tokenizer]
    rules = {
        "source_rules": base_language(stored.source_language),
        "target_rules": base_language(stored.target_language),
    }
    return _README.substitute(
        source=stored.source_language,
        target=stored.target_language,
        precision=precision,
        package=tokenizing.package,
        code=inspect.getsource(tokenizing.module),
        twins=repr(stored.twins),
        setup=Template(tokenizing.setup).substitute(rules),
        before=tokenizing.before,
        after=Template(tokenizing.after).substitute(rules),
        input=tokenizing.input,
        limit=stored.search.max_extra_length,
        max_pieces=f"{bpe.MAX_PIECES:,}",
    )
