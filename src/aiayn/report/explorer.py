"""The attention explorer: one page, which needs no network, with all the attention in a sentence and its output."""

import numpy as np

from aiayn.data.lines import normalize
from aiayn.inference.word_attention import KINDS, WordAttention
from aiayn.report import markup
from aiayn.report.figures import attention, style

PAGE = "attention.html"  # Its name in a report's folder.


def page(maps: WordAttention, layer: int | None = None, heads: str | None = None, word: str | None = None) -> bytes:
    """The page. It opens on the encoder's attention, with the layer, heads and word of `aiayn attention`'s flags."""
    start: dict[str, object] = {
        "kind": "encoder",
        "layer": attention.layer_index(layer, maps.encoder),
        "heads": attention.head_indices(heads, maps.encoder),
        "hovered": None,
        "kept": None,
    }
    if word is not None:
        start["kept"] = {"side": "queries", "index": attention.word_index(normalize(word), maps.source_words)}
    in_thousandths = {kind: np.rint(1000 * getattr(maps, kind)).astype(int).tolist() for kind in KINDS}
    template = markup.template("explorer.html.j2", autoescape=True)
    template.environment.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    return template.render(maps=maps._asdict() | in_thousandths, start=start, colours=style.COLOURS).encode()
