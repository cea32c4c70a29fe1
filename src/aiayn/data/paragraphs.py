"""Splitting a paragraph into sentences, and joining their translations."""

import regex

from aiayn.data.language_codes import base_language

# Chinese and Japanese have no space between sentences. Closing quotation marks and brackets may follow the stop.
_WIDE_END = regex.compile(r"""(?:[。！？」』）]|\p{Han}[…”’])[\p{Pe}\p{Pf}"'…]*\Z""")


def split(paragraph: str, language: str) -> list[str]:
    import sentencex  # Only `translate` needs it, so a machine that runs the workflow's jobs can do without.

    sentences = (sentence.strip() for sentence in sentencex.segment(base_language(language), paragraph))
    return [sentence for sentence in sentences if sentence]


def join(sentences: list[str]) -> str:
    spaced = (sentence if _WIDE_END.search(sentence) else f"{sentence} " for sentence in sentences if sentence)
    return "".join(spaced).rstrip()
