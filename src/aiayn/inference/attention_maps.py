"""Attention between the words of one sentence and of its output, as in the paper's Figures 3 to 5.

The model attends between pieces of words. The attention paid to a word is the sum over its pieces, and the attention
paid by a word is the mean over its pieces. So each row still sums to one.
"""

import re
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from aiayn.data import lossless, moses
from aiayn.data.trees.vocabulary import TreeVocabulary
from aiayn.errors import InputError
from aiayn.inference.parse import Parser
from aiayn.inference.translate import Translator
from aiayn.inference.word_attention import WordAttention
from aiayn.models.folder import StoredModel, load_model

_MAX_WORDS, _MAX_TOKENS = 100, 200  # A figure with more would not be legible.
_BYTE = re.compile(r"<0x(..)>")


def of_sentence(folder: Path, sentence: str, translation: str | None = None) -> WordAttention:
    stored = load_model(folder)
    moses.check_length(sentence, "The sentence")
    is_parser = isinstance(stored.vocabulary, TreeVocabulary)
    tokens = sentence if is_parser else stored.tokenizer.source_tokens(sentence)
    if not 0 < len(sentence.split()) <= _MAX_WORDS:
        raise InputError(f"The sentence has {len(sentence.split()):,} words, and a figure takes 1 to {_MAX_WORDS}.")
    if not 0 < len(tokens.split()) <= _MAX_TOKENS:
        count = f"{len(tokens.split()):,} tokens, with its punctuation"
        raise InputError(f"The sentence has {count}, and a figure takes 1 to {_MAX_TOKENS}.")
    if is_parser and translation is not None:
        raise InputError(f"{folder} is a parser, and takes no translation.")
    if is_parser:
        found = Parser(stored, "cpu", "fp32").attention(sentence)
        output = " ".join(found.target_pieces[:-1])
    else:
        translator = Translator(stored, "cpu", "fp32")
        found = translator.attention(sentence, translation)
        output = translator.text_of(found.target_pieces[:-1], sentence) if translation is None else translation
    source_words, of_source = _words(stored, found.source_pieces)
    target_words, of_target = _words(stored, found.target_pieces, each_a_word=is_parser)
    of_inputs = np.eye(len(target_words), dtype=np.float32)[np.append(0, of_target.argmax(1)[:-1] + 1)]
    return WordAttention(
        source_text=sentence,
        target_text=output,
        source_words=source_words,
        target_words=target_words,
        encoder=_between(of_source, found.encoder, of_source),
        decoder=_between(of_target, found.decoder, of_inputs),
        source=_between(of_target, found.source, of_source),
    )


def _between(of_queries: NDArray[np.float32], weights: NDArray[np.float32], of_keys: NDArray[np.float32]) -> Any:
    return (of_queries / of_queries.sum(0)).T @ weights @ of_keys


def _words(stored: StoredModel, pieces: list[str], each_a_word: bool = False) -> tuple[list[str], NDArray[np.float32]]:
    """The words that the pieces spell, and a matrix of [piece, word] that says which word each piece is part of."""
    spelled: list[bytes] = []
    word_of = []
    for piece in pieces[:-1]:
        if each_a_word or piece.startswith("▁") or not spelled:
            spelled.append(b"")
        byte = _BYTE.fullmatch(piece)
        spelled[-1] += bytes.fromhex(byte[1]) if byte else piece.removeprefix("▁").encode()
        word_of.append(len(spelled) - 1)
    words = [word.decode(errors="replace") for word in spelled]
    if stored.tokenizer.kind != "moses":
        words = list(map(lossless.detokenize, words))
    return [*words, "<EOS>"], np.eye(len(words) + 1, dtype=np.float32)[[*word_of, len(words)]]
