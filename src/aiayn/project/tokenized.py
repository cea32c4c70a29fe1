"""Telling text that is tokenized already from text as people write it."""

import re
from collections.abc import Iterable

# French sets a space before ? and !, but no language that is written plainly sets one before these.
_STOP = re.compile(r"(\s?)(?:[,.](?=\s|$)|[，。、])")
_MOSES_ESCAPE = re.compile(r"&(?:apos|quot|#91|#93|#124);|(?<= )@-@(?= )")
_FEWEST_STOPS = 10


def is_tokenized(sentences: Iterable[str]) -> bool:
    """Whether most commas and full stops stand apart from their words."""
    gaps = [gap for sentence in sentences for gap in _STOP.findall(sentence)]
    return len(gaps) >= _FEWEST_STOPS and sum(map(bool, gaps)) > 0.7 * len(gaps)


def first_escape(sentences: Iterable[str]) -> str | None:
    """Something that Moses's tokenizer writes in place of a character, such as &apos; or @-@."""
    match = _MOSES_ESCAPE.search("\n".join(sentences))
    return match[0] if match else None
