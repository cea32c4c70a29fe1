"""Converts text to space-separated tokens and back, for each value of `data.tokenizer`."""

import multiprocessing
from collections.abc import Iterable, Iterator
from functools import partial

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
