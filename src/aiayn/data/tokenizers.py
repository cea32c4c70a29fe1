"""Converts text to space-separated tokens and back, for each value of `data.tokenizer`."""

import multiprocessing
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property, partial

from aiayn.config.settings import Tokenizer
from aiayn.data import lossless, moses
from aiayn.data.lines import blocks, normalize


def tokenize(line: str, tokenizer: Tokenizer, language: str) -> str:
    match tokenizer:
        case "lossless":
            return lossless.tokenize(line)
        case "moses":
            return moses.tokenize(line, language)
        case "none":
            return lossless.escape(line)


def detokenize(tokens: str, tokenizer: Tokenizer, languages: tuple[str, str], source: str) -> str:
    """Join a translation's tokens into text. `source` is the untokenized sentence that was translated."""
    match tokenizer:
        case "lossless":
            return normalize(lossless.detokenize(tokens))
        case "moses":
            return moses.detokenize(tokens, languages[1], source, languages[0])
        case "none":
            return lossless.unescape(tokens)


@dataclass(frozen=True)
class ModelTokenizer:
    """All that happens to a translator's text on its way to the vocabulary and back. It is stored with the model."""

    kind: Tokenizer
    languages: tuple[str, str]
    lowercase_and_tokenize: bool  # As its corpus was. This is never undone.
    substitutes: dict[str, str]  # Substitutes for characters that the model never saw in its source text.

    @property
    def needs_moses(self) -> bool:
        return self.kind == "moses" or self.lowercase_and_tokenize

    def source_tokens(self, sentence: str) -> str:
        return tokenize(self.source_text(sentence), self.kind, self.languages[0])

    def target_tokens(self, sentence: str) -> str:
        return tokenize(self._as_in_the_corpus(sentence, self.languages[1]), self.kind, self.languages[1])

    def text(self, tokens: str, source: str) -> str:
        """Join the tokens that the model wrote for the sentence `source`."""
        return detokenize(tokens, self.kind, self.languages, self.source_text(source))

    def source_text(self, sentence: str) -> str:
        # The substitutes come last, because they are chosen by the characters of the corpus, which may be lower-cased.
        text = self._as_in_the_corpus(sentence, self.languages[0])
        return normalize(text.translate(self._substitution))

    @cached_property
    def _substitution(self) -> dict[int, str]:
        return str.maketrans(self.substitutes)

    def _as_in_the_corpus(self, sentence: str, language: str) -> str:
        text = normalize(sentence)
        return moses.lowercase_and_tokenize_once(text, language) if self.lowercase_and_tokenize else text


def tokenize_all(lines: Iterable[str], tokenizer: Tokenizer, language: str, processes: int) -> Iterator[str]:
    """Tokenize in order on several cores, holding one block of lines at a time."""
    work = partial(tokenize, tokenizer=tokenizer, language=language)
    stream = iter(lines)
    # The first block is tokenized in this process, because a short file is done before a worker could start.
    yield from map(work, next(blocks(stream, 10_000), []))
    rest = blocks(stream, 20_000 * processes)
    if block := next(rest, None):
        with multiprocessing.get_context("spawn").Pool(processes) as pool:
            while block:
                result = pool.map_async(work, block, chunksize=500)
                block = next(rest, None)
                yield from result.get()
