"""Computes the encoder's self-attention between the words of one sentence, as in the paper's Figures 3 to 5."""

from pathlib import Path

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from aiayn.data import bpe, lossless, moses, tokenizers
from aiayn.data.lines import normalize
from aiayn.data.trees.tree import words_of
from aiayn.data.trees.vocabulary import TreeVocabulary
from aiayn.errors import InputError
from aiayn.models.folder import StoredModel, load_model

_MAX_WORDS = 100  # A figure with more words would not be legible.


@torch.no_grad()
def of_sentence(folder: Path, sentence: str) -> tuple[list[str], NDArray[np.float32]]:
    """Return the sentence's words, and the attention weights indexed by [layer, head, from word, to word].

    The end symbol counts as the last word. The model attends between pieces of words. The attention paid to a word is
    the sum over its pieces, and the attention paid by a word is the mean over its pieces. So each row still sums to
    one.
    """
    stored = load_model(folder)
    pieces = _read(stored, sentence)
    ids = torch.tensor([[number for _, numbers in pieces for number in numbers]])
    lengths = torch.tensor([len(numbers) for _, numbers in pieces])
    word_of = torch.eye(len(pieces)).repeat_interleave(lengths, 0)  # [piece, word]
    weights = (word_of / lengths).T @ _between_pieces(stored, ids) @ word_of
    return [word for word, _ in pieces], weights.numpy()


def _read(stored: StoredModel, sentence: str) -> list[tuple[str, list[int]]]:
    vocabulary, sentence = stored.vocabulary, normalize(sentence)
    moses.check_length(sentence, "The sentence")
    if isinstance(vocabulary, TreeVocabulary):
        words = words_of(sentence)
    else:
        sentence = normalize(sentence.translate(str.maketrans(stored.twins)))
        words = tokenizers.tokenize(sentence, stored.tokenizer, stored.source_language).split()
    if not 0 < len(words) <= _MAX_WORDS:
        raise InputError(f"The sentence has {len(words):,} words, and a figure takes 1 to {_MAX_WORDS}.")
    labels = words if stored.tokenizer == "moses" else map(lossless.detokenize, words)
    pieces = [(label, ids) for label, ids in zip(labels, vocabulary.encode(words), strict=True) if ids]
    bpe.check_length([number for _, ids in pieces for number in ids], "The sentence")
    return [*pieces, ("<EOS>", [bpe.EOS])]


def _between_pieces(stored: StoredModel, ids: Tensor) -> Tensor:
    model, vocabulary, length = stored.model, stored.vocabulary, ids.size(1)
    positions = np.arange(length)[None]
    if isinstance(vocabulary, TreeVocabulary) and model.settings.positions == "words":
        positions = vocabulary.word_positions(ids.numpy(), positions)
    return model.encoder_attention(ids, torch.from_numpy(positions))
