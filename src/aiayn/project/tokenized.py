"""Detects whether text is already tokenized."""

import re
from collections.abc import Iterable

# Matches a comma or a full stop, and captures any space before it. Untokenized text has no space there. The marks ? and
# ! are not used, because French puts a space before them.
_STOP = re.compile(r"(\s?)(?:[,.](?=\s|$)|[，。、])")
_MOSES_ESCAPE = re.compile(r"&(?:apos|quot|#91|#93|#124);|(?<= )@-@(?= )")
_FEWEST_STOPS = 10


def is_tokenized(sentences: Iterable[str]) -> bool:
    """Whether the text looks tokenized, which means that most commas and full stops have a space before them."""
    gaps = [gap for sentence in sentences for gap in _STOP.findall(sentence)]
    return len(gaps) >= _FEWEST_STOPS and sum(map(bool, gaps)) > 0.7 * len(gaps)


def first_escape(sentences: Iterable[str]) -> str | None:
    """The first Moses escape in the sentences, such as &apos; or @-@, or None if there is none."""
    match = _MOSES_ESCAPE.search("\n".join(sentences))
    return match[0] if match else None
