"""Attention figures.

The sentence is printed in two columns, and a line joins each word on the left to the words that it attends to. A darker
line means stronger attention.
"""

import math
import re
from pathlib import Path
from typing import NamedTuple

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.colors import to_rgba
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle
from numpy.typing import NDArray

from aiayn.data.lines import normalize
from aiayn.errors import InputError
from aiayn.inference.word_attention import POSSESSIVES, WordAttention
from aiayn.report.figures import style

# In inches: the height of a word's row, the gap between the columns, the width of a head's box, and the title's height.
_LINE, _SPAN, _BOX, _TOP = 0.2, 1.3, 0.17, 0.55
_LONGEST = 24  # Longer words are truncated to this many characters.


class Panel(NamedTuple):
    """Layers, heads and words count from 0 here, and from 1 wherever a user sees them."""

    heads: list[int]
    word: int | None = None  # Draw only the attention from this word.


def _default_layer(weights: NDArray[np.float32]) -> int:
    """The last layer but one, since the paper shows the fifth of six."""
    return max(len(weights) - 2, 0)


def _colour(head: int, heads: int) -> tuple[float, float, float, float]:
    if heads <= len(style.COLOURS):
        return to_rgba(style.COLOURS[head])
    return matplotlib.colormaps["turbo"](0.05 + 0.9 * head / (heads - 1))


def _panel(axes: Axes, words: list[str], weights: NDArray[np.float32], panel: Panel) -> None:
    """Draw one panel. The x axis is in inches, and the y axis counts words from the top."""
    boxes = 0 if panel.word is None else len(panel.heads)
    darkest = float(weights[panel.heads][:, slice(None) if panel.word is None else panel.word].max())
    weights = np.minimum(weights / darkest, 1)
    axes.text(
        _SPAN / 2, len(words) + 0.2, f"darkest: {darkest:.2f}", ha="center", va="center", color=style.GREY, size=8
    )
    for column, head in enumerate(panel.heads):
        colour, shown = _colour(head, len(weights))[:3], weights[head] > 0.02
        pairs = [(i, j) for i, j in zip(*shown.nonzero(), strict=True) if panel.word in (None, i)]
        colours = [(*colour, float(weights[head][pair])) for pair in pairs]
        axes.add_collection(LineCollection([[(0, i), (_SPAN, j)] for i, j in pairs], colors=colours, linewidths=1.6))
        if panel.word is not None:
            x = _SPAN + 0.04 + column * _BOX
            axes.text(x + _BOX / 2, -0.65, str(head + 1), ha="center", color=colour, size=7.5, weight="bold")
            for j, weight in enumerate(weights[head, panel.word]):
                face = (*colour, float(weight))
                axes.add_patch(Rectangle((x, j - 0.5), _BOX, 1, facecolor=face, edgecolor=style.RULE, linewidth=0.5))
    for i, word in enumerate(words):
        ink = style.INK if panel.word in (None, i) else style.GREY
        axes.text(-0.06, i, word, ha="right", va="center", color=ink, weight="bold" if i == panel.word else "normal")
        axes.text(_SPAN + 0.1 + boxes * _BOX, i, word, va="center")


def draw(attention: WordAttention, layer: int, panels: list[Panel]) -> Figure:
    words = [word if len(word) <= _LONGEST else word[: _LONGEST - 1] + "…" for word in attention.source_words]
    margin = 0.3 + 0.085 * max(map(len, words))
    boxes = max(0 if panel.word is None else len(panel.heads) for panel in panels)
    width, height = 2 * margin + _SPAN + boxes * _BOX, _TOP + _LINE * (len(words) + 1.5)
    columns = 2 if len(panels) == 4 else min(len(panels), 4)
    lines = math.ceil(len(panels) / columns)
    figure = Figure((width * columns, height * lines))
    for index, panel in enumerate(panels):
        line, column = divmod(index, columns)
        axes = figure.add_axes((column / columns, 1 - (line + 1) / lines, 1 / columns, 1 / lines))
        axes.set(xlim=(-margin, width - margin), ylim=(len(words) + 1, -0.5 - _TOP / _LINE))
        axes.set_axis_off()
        _panel(axes, words, attention.encoder[layer], panel)
        numbers = " and ".join(str(head + 1) for head in panel.heads)
        which = {1: f"head {numbers}", 2: f"heads {numbers}"}.get(len(panel.heads), f"{len(panel.heads)} heads")
        axes.text(_SPAN / 2, -1.8, f"Layer {layer + 1}, {which}", ha="center", size=10, weight="bold")
    return figure


def like_the_paper(attention: WordAttention) -> dict[int, tuple[Figure, str]]:
    """Figures like the paper's 3 to 5, with captions. Heads are chosen by rules, as their numbering is arbitrary."""
    words, layer = attention.source_words, _default_layer(attention.encoder)
    real = range(max(len(words) - 1, 1))  # Leave out EOS. Many heads attend mostly to it, which is uninformative.
    weights = attention.encoder[layer][:, : len(real), : len(real)]
    heads, where = list(range(len(weights))), f"layer {layer + 1} of {len(attention.encoder)}"
    reach = (weights * np.abs(np.subtract.outer(real, real))).sum((0, 2))
    far = max(real, key=lambda i: (len(words[i]) > 3, reach[i]))
    pronoun = max(
        real, key=lambda i: (words[i].lower() in POSSESSIVES, words[i].isalpha(), i != far, weights[:, i].max())
    )
    sharp = sorted(heads, key=lambda head: -weights[head, pronoun].max())[:2]
    unlike = max(
        ((a, b) for a in heads for b in heads[a:]), key=lambda ab: np.abs(weights[ab[0]] - weights[ab[1]]).sum()
    )
    return {
        3: (
            draw(attention, layer, [Panel(heads, far)]),
            f"Every head of {where}, from “{words[far]}”: of the longer words, the one that looks furthest.",
        ),
        4: (
            draw(attention, layer, [Panel(sharp[:1]), Panel(sorted(sharp), pronoun)]),
            f"The heads of {where} that are sharpest at “{words[pronoun]}”. "
            "Left: the sharpest, from every word. Right: from that word alone.",
        ),
        5: (
            draw(attention, layer, [Panel([head]) for head in dict.fromkeys(unlike)]),
            f"The heads of {where} that differ most from each other.",
        ),
    }


def layer_index(number: int | None, weights: NDArray[np.float32]) -> int:
    """The layer that `--layer` names, counted from 0."""
    if number is not None and not 1 <= number <= len(weights):
        raise InputError(f"--layer is {number}, and the model has layers 1 to {len(weights)}.")
    return _default_layer(weights) if number is None else number - 1


def head_indices(text: str | None, weights: NDArray[np.float32]) -> list[int]:
    """The heads that `--heads` names, counted from 0."""
    count, found = weights.shape[1], list[int]()
    if text is None:
        return list(range(count))
    for part in text.replace(",", " ").split() or [""]:
        match = re.fullmatch(r"([0-9]{1,4})(?:-([0-9]{1,4}))?", part)
        if not match or not 1 <= int(match[1]) <= int(match[2] or match[1]) <= count:
            raise InputError(f"--heads is {text!r}. Give numbers from 1 to {count}, as in 1,2 or 1-{count}.")
        found += range(int(match[1]) - 1, int(match[2] or match[1]))
    return list(dict.fromkeys(found))


def word_index(word: str, words: list[str]) -> int:
    places = [i for i, found in enumerate(words) if found == word]
    if len(places) > 1:
        numbers = " and ".join(str(place + 1) for place in places)
        raise InputError(f"{word!r} is word {numbers} of the sentence. Give --word one of these numbers.")
    numbered = {str(i + 1): i for i in range(len(words))}
    if not places and word not in numbered:
        raise InputError(f"--word is {word!r}, and the sentence's {len(words)} words are: {' '.join(words)}")
    return places[0] if places else numbered[word]


def save(attention: WordAttention, layer: int | None, heads: str | None, word: str | None, path: Path) -> None:
    """Draw and save the figure for `aiayn attention`, given its flags."""
    words, weights = attention.source_words, attention.encoder
    if path.suffix.lower() not in (".png", ".svg", ".pdf"):
        raise InputError(f"{path}: the figure's name must end in .png, .svg or .pdf, or in .html for a page.")
    index, chosen = layer_index(layer, weights), head_indices(heads, weights)
    panels = [Panel([head]) for head in chosen] if word is None else [Panel(chosen, word_index(normalize(word), words))]
    with style.applied():
        figure = draw(attention, index, panels)
        if path.suffix.lower() == ".svg":
            path.write_bytes(style.svg(figure))
        elif lacking := style.lacking_glyphs("".join(words)):
            raise InputError(
                f"The figure's font cannot draw {lacking!r}. Write an .svg, which uses the viewer's fonts."
            )
        else:
            figure.savefig(path)
