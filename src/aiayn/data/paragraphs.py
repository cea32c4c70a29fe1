"""Splitting a paragraph into sentences, and joining their translations."""

from aiayn.data.language_codes import base_language

# Chinese and Japanese have no space between sentences, also when quotation marks or brackets close after the stop.
_WIDE_STOPS = tuple("。！？」』")
_CLOSERS = "”’\"'）)】》〉〕］]"


def split(paragraph: str, language: str) -> list[str]:
    import sentencex  # Only `translate` needs it, so a machine that runs the workflow's jobs can do without.

    sentences = (sentence.strip() for sentence in sentencex.segment(base_language(language), paragraph))
    return [sentence for sentence in sentences if sentence]


def join(sentences: list[str]) -> str:
    spaced = (each if each.rstrip(_CLOSERS).endswith(_WIDE_STOPS) else f"{each} " for each in sentences if each)
    return "".join(spaced).rstrip()
