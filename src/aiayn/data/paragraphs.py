"""Splitting a paragraph into sentences, and joining their translations."""

from aiayn.data.language_codes import base_language

_WIDE_STOPS = tuple("。！？」』")  # Chinese and Japanese have no space between sentences.


def split(paragraph: str, language: str) -> list[str]:
    import sentencex  # Only `translate` needs it, so a machine that runs the workflow's jobs can do without.

    sentences = (sentence.strip() for sentence in sentencex.segment(base_language(language), paragraph))
    return [sentence for sentence in sentences if sentence]


def join(sentences: list[str]) -> str:
    spaced = (sentence if sentence.endswith(_WIDE_STOPS) else f"{sentence} " for sentence in sentences if sentence)
    return "".join(spaced).rstrip()
