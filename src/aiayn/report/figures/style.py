"""The look that all figures share."""

import io
import warnings
from collections.abc import Iterator
from contextlib import contextmanager

import matplotlib.style
from matplotlib import font_manager
from matplotlib.figure import Figure
from matplotlib.rcsetup import cycler

INK, GREY, RULE = "#1f2328", "#6a737d", "#e3e6ea"
# Okabe and Ito's colours, which colour-blind readers can tell apart; a darker yellow for a white page.
COLOURS = ["#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#8c7b00", "#4d4d4d"]
_STYLE = {
    "font.size": 9,
    "font.sans-serif": ["DejaVu Sans", "Verdana", "Arial"],
    "text.parse_math": False,  # Do not treat $ in a sentence as the start of a formula.
    "text.color": INK,
    "axes.titlesize": 10,
    "axes.titlelocation": "left",
    "axes.edgecolor": GREY,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.axisbelow": True,
    "axes.prop_cycle": cycler(color=COLOURS),
    "figure.constrained_layout.h_pad": 0.08,
    "figure.constrained_layout.w_pad": 0.08,
    "grid.color": RULE,
    "lines.linewidth": 1.4,
    "legend.frameon": False,
    "legend.fontsize": 8,
    "savefig.dpi": 150,
    "svg.fonttype": "none",  # Keep text as text, so that the viewer's fonts can draw any script.
    "svg.hashsalt": "aiayn",  # The same figure gives the same bytes.
}


@contextmanager
def applied() -> Iterator[None]:
    """Apply our plot style, overriding the user's matplotlibrc. Both drawing and saving need it."""
    with matplotlib.style.context(["default", _STYLE]):
        yield


def svg(figure: Figure) -> bytes:
    file = io.BytesIO()
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        figure.savefig(file, format="svg", metadata=dict.fromkeys(("Date", "Creator", "Format", "Type")))
    return file.getvalue()


def lacking_glyphs(text: str) -> str:
    drawn = font_manager.get_font(font_manager.findfont("DejaVu Sans")).get_charmap()
    return "".join(dict.fromkeys(character for character in text if ord(character) not in drawn))
