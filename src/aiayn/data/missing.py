"""Lets a reader say why a row has no sentence, so that the row can be counted with that reason."""

from collections.abc import Iterable
from typing import Self


class Missing(str):
    """An empty string that stands for a sentence which a row does not have.

    It keeps the row's place, so that files which go together line for line still do.
    """

    reason: str  # It follows a count, as in "20 with an error value such as #N/A".

    def __new__(cls, reason: str) -> Self:
        missing = super().__new__(cls)
        missing.reason = reason
        return missing


def why_missing(sentences: Iterable[str]) -> str | None:
    """The reason of the first sentence that is `Missing`, if there is one."""
    for sentence in sentences:
        if isinstance(sentence, Missing):
            return sentence.reason
    return None
