"""The attention between the words of a sentence and of its output. Unlike `attention_maps`, this needs no torch."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

KINDS = ("encoder", "decoder", "source")
POSSESSIVES = {"its", "his", "her", "their", "my", "our"}  # The paper's Figure 4 is about what "its" attends to.


class WordAttention(NamedTuple):
    """The weights are [layer, head, from word, to word], and the end symbol counts as the last word of each side.

    The decoder's keys are the start, and then every word but that last one.
    """

    source_text: str
    target_text: str
    source_words: list[str]
    target_words: list[str]
    encoder: NDArray[np.float32]
    decoder: NDArray[np.float32]
    source: NDArray[np.float32]
