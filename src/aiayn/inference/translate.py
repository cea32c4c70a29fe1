"""Raw text to raw text with a stored model."""

import os
import re
import unicodedata
import warnings
from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path

from pydantic import ValidationError

from aiayn.config.settings import Device, SearchPrecision, SearchSettings
from aiayn.data import bpe, moses
from aiayn.data.lines import normalize
from aiayn.data.trees.vocabulary import TreeVocabulary
from aiayn.devices import hardware
from aiayn.errors import InputError
from aiayn.inference.search import BATCH_TOKENS, search
from aiayn.models.folder import load_model
from aiayn.models.onednn import freeze

_PAPER = SearchSettings()
_BETWEEN_SENTENCES = re.compile(r"(?: [.!?।]|[。！？])(?= ?[^\W\d])")  # In Moses tokens.


def search_settings(beam: int, alpha: float, max_extra_length: int = _PAPER.max_extra_length) -> SearchSettings:
    try:
        return SearchSettings(beam=beam, alpha=alpha, max_extra_length=max_extra_length)
    except ValidationError as error:
        problem = error.errors()[0]
        raise InputError(f"{problem['loc'][0]} is {problem['input']!r}. {problem['msg']}.") from None


class Translator:
    """What `aiayn.load` returns."""

    def __init__(self, folder: str | os.PathLike[str], device: Device, precision: SearchPrecision) -> None:
        self._hardware = hardware.choose(device, precision)
        self._stored = load_model(Path(folder))
        if isinstance(self._stored.vocabulary, TreeVocabulary):
            raise InputError(f"{folder} is a parser. Use it with `aiayn parse`.")
        freeze(self._stored.model, self._hardware)

    def translate(
        self,
        sentences: Iterable[str],
        *,
        beam: int = _PAPER.beam,
        alpha: float = _PAPER.alpha,
        batch_tokens: int = BATCH_TOKENS,
    ) -> list[str]:
        """One translation for each sentence, in order. A blank sentence gives an empty string."""
        if isinstance(sentences, str):
            raise TypeError("translate takes a list of sentences, not one string")
        settings = search_settings(beam, alpha)
        sources = [self.read(sentence, f"sentence {number}") for number, sentence in enumerate(sentences, 1)]
        return self.answer(sources, settings, batch_tokens, partial(warnings.warn, stacklevel=3))

    def translate_tokens(self, lines: Iterable[str], name: str, settings: SearchSettings) -> list[str]:
        """From Moses tokens to Moses tokens, for the workflow. `name` is the file that an error blames."""
        sources = [self._encode(line, f"{name}, line {number}") for number, line in enumerate(lines, 1)]
        return [self._tokens(output) for output in self._search(sources, settings, BATCH_TOKENS)]

    def read(self, sentence: str, where: str) -> tuple[list[int], str]:
        """A sentence's ids, and `where` it came from, for messages."""
        if not isinstance(sentence, str):
            raise TypeError(f"{where} is {sentence!r}, not a string")
        sentence = normalize(sentence)
        moses.check_length(sentence, where)
        if all(unicodedata.category(character) in ("Cf", "Zs") for character in sentence):  # It looks blank.
            return [], where
        return self._encode(moses.tokenize(sentence, self._stored.source_language), where), where

    def _encode(self, tokens: str, where: str) -> list[int]:
        [ids] = self._stored.vocabulary.encode([tokens])
        bpe.check_length(ids, where)
        return ids

    def _search(self, sources: list[list[int]], settings: SearchSettings, batch_tokens: int) -> list[list[int]]:
        with hardware.memory_advice("Lower the beam or, in `translate`, the batch tokens."), self._hardware.autocast():
            return search(self._stored.model, sources, settings, batch_tokens)

    def _tokens(self, output: list[int]) -> str:
        return self._stored.vocabulary.decode(output)

    def _seems_partial(self, source: list[int], output: list[int]) -> bool:
        """Given several sentences, a model trained on single ones tends to stop after the first."""
        before, after = (len(_BETWEEN_SENTENCES.findall(self._tokens(ids))) for ids in (source, output))
        return len(output) < (0.75 * len(source) if after < before else 0.5 * len(source) - 10)

    def answer(
        self,
        read: list[tuple[list[int], str]],
        settings: SearchSettings,
        batch_tokens: int,
        warn: Callable[[str], None],
    ) -> list[str]:
        """The text for each result of `read`."""
        outputs = self._search([source for source, _ in read], settings, batch_tokens)
        texts = [moses.detokenize(self._tokens(output), self._stored.target_language) for output in outputs]
        for (source, where), output, text in zip(read, outputs, texts, strict=True):
            if source and len(output) >= len(source) + settings.max_extra_length:
                warn(f"{where}: the translation was cut at its limit of {len(output):,} pieces.")
            elif (source and not text) or self._seems_partial(source, output):
                warn(f"{where}: {len(source):,} pieces became {len(output):,}, so the model may have left some out.")
        return texts
