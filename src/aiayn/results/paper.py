"""The paper's published figures, and the settings and data that a run needs to be comparable with them.

The settings are repeated here, and not read from config.yaml, because users edit that file.
"""

import json
from collections.abc import Mapping
from typing import NamedTuple

from pydantic import JsonValue

from aiayn.config.settings import DataSettings, ModelSettings, SearchSettings, TrainSettings
from aiayn.config.suite import Suite
from aiayn.files import digest_of
from aiayn.pipeline import stamps
from aiayn.pipeline.layout import Layout
from aiayn.results import variants

BASE = "en-de-base"
# For each Transformer that has rivals, their runs and architectures.
RIVALS = {
    BASE: {"en-de-lstm": "lstm", "en-de-convs2s": "convs2s", "en-de-bytenet": "bytenet"},
    "en-fr-transformer": {"en-fr-lstm": "lstm", "en-fr-convs2s": "convs2s"},
}
AS_IN_THE_PAPER = "paper_bleu_quotes"  # The kind of BLEU that the paper's figures are compared with.
ANOTHER_SUITE = "not the paper suite"

# BLEU on newstest2014, and training FLOPs. The paper gives one cost for both languages.
TABLE_2: dict[str, tuple[float, float | None]] = {
    "en-de-base": (27.3, 3.3e18),
    "en-de-big": (28.4, 2.3e19),
    "en-fr-base": (38.1, 3.3e18),
    "en-fr-big": (41.8, 2.3e19),
    "en-de-lstm": (24.6, 2.3e19),  # GNMT + RL.
    "en-de-convs2s": (25.16, 9.6e18),
    "en-de-bytenet": (23.75, None),
}
# The earlier systems in Table 2: BLEU for German and for French, then FLOPs for each.
EARLIER_TRANSLATORS = [
    ("ByteNet", 23.75, None, None, None),
    ("Deep-Att + PosUnk", None, 39.2, None, 1.0e20),
    ("GNMT + RL", 24.6, 39.92, 2.3e19, 1.4e20),
    ("ConvS2S", 25.16, 40.46, 9.6e18, 1.5e20),
    ("MoE", 26.03, 40.56, 2.0e19, 1.2e20),
    ("Deep-Att + PosUnk, ensemble", None, 40.4, None, 8.0e20),
    ("GNMT + RL, ensemble", 26.30, 41.16, 1.8e20, 1.1e21),
    ("ConvS2S, ensemble", 26.36, 41.29, 7.7e19, 1.2e21),
]


class Variant(NamedTuple):
    changes: dict[str, JsonValue]  # The differences from the base model, whose settings are the defaults.
    perplexity: float
    bleu: float
    millions: int = 65  # Millions of parameters. The paper leaves the cell blank where it is the same as for base.


TABLE_3 = {
    "en-de-base": Variant({}, 4.92, 25.8),
    "table3-a1": Variant(dict(h=1, d_k=512, d_v=512), 5.29, 24.9),
    "table3-a2": Variant(dict(h=4, d_k=128, d_v=128), 5.00, 25.5),
    "table3-a3": Variant(dict(h=16, d_k=32, d_v=32), 4.91, 25.8),
    "table3-a4": Variant(dict(h=32, d_k=16, d_v=16), 5.01, 25.4),
    "table3-b1": Variant(dict(d_k=16), 5.16, 25.1, 58),
    "table3-b2": Variant(dict(d_k=32), 5.01, 25.4, 60),
    "table3-c1": Variant(dict(N=2), 6.11, 23.7, 36),
    "table3-c2": Variant(dict(N=4), 5.19, 25.3, 50),
    "table3-c3": Variant(dict(N=8), 4.88, 25.5, 80),
    "table3-c4": Variant(dict(d_model=256, d_k=32, d_v=32), 5.75, 24.5, 28),
    "table3-c5": Variant(dict(d_model=1024, d_k=128, d_v=128), 4.66, 26.0, 168),
    "table3-c6": Variant(dict(d_ff=1024), 5.12, 25.4, 53),
    "table3-c7": Variant(dict(d_ff=4096), 4.75, 26.2, 90),
    "table3-d1": Variant(dict(dropout=0.0), 5.77, 24.6),
    "table3-d2": Variant(dict(dropout=0.2), 4.95, 25.5),
    "table3-d3": Variant(dict(label_smoothing=0.0), 4.67, 25.3),
    "table3-d4": Variant(dict(label_smoothing=0.2), 5.47, 25.7),
    "table3-e1": Variant(dict(positions="learned"), 4.92, 25.7),
    "en-de-big": Variant(dict(d_model=1024, d_ff=4096, h=16, dropout=0.3, steps=300_000), 4.33, 26.4, 213),
}

TABLE_4 = {"parse-gold": 91.3, "parse-semi": 92.7}  # F1 on section 23 of the WSJ.
EARLIER_PARSERS = [
    ("Vinyals and Kaiser 2014", "WSJ only", 88.3),
    ("Petrov 2006", "WSJ only", 90.4),
    ("Zhu 2013", "WSJ only", 90.4),
    ("Dyer 2016", "WSJ only", 91.7),
    ("Zhu 2013", "semi-supervised", 91.3),
    ("Huang and Harper 2009", "semi-supervised", 91.3),
    ("McClosky 2006", "semi-supervised", 92.1),
    ("Vinyals and Kaiser 2014", "semi-supervised", 92.1),
    ("Luong 2015", "multi-task", 93.0),
    ("Dyer 2016", "generative", 93.3),
]

RUNS = {*TABLE_2, *TABLE_3, *TABLE_4}

_BIG: dict[str, JsonValue] = TABLE_3["en-de-big"].changes | dict(checkpoint_every=600, average_last=20)
_FRENCH: dict[str, JsonValue] = dict(vocab_size=32_000, max_ratio=1.5)
_PARSER: dict[str, JsonValue] = dict(N=4, d_model=1024, d_k=128, d_v=128, beam=21, alpha=0.3, max_extra_length=300)
_SETTINGS: dict[str, dict[str, JsonValue]] = {run: variant.changes for run, variant in TABLE_3.items()} | {
    "en-de-big": _BIG,
    "en-fr-base": _FRENCH,
    "en-fr-big": _BIG | _FRENCH | dict(dropout=0.1),
    "parse-gold": _PARSER | dict(vocab_size=16_000, max_pieces=512),
}
_FREE = {"seed", "precision"}
_AVERAGING = {"checkpoint_every", "average_last"}
# The paper tuned these on section 22, or does not say how long its parsers trained.
_FREE_FOR_PARSERS = {"dropout", "attention_dropout", "lr_scale", "warmup_steps", "steps", *_AVERAGING}
_WMT14 = {"de": "d239ac8d7485ce20", "fr": "ffeffbcb9ba21f21"}  # See _corpus_digest.
_LANGUAGES = {"en-fr-base": "fr", "en-fr-big": "fr"}  # All other translation runs are into German.
# Copies of the WSJ differ in their bytes, so it is recognized by its tree counts.
_WSJ = {"train": 39_832, "dev": 1700, "test": 2416}


def _corpus_digest(layout: Layout, corpus: str) -> str:
    """A hash of the archives' checksums, and of which archive members make up each split."""
    return digest_of(layout.clean(corpus).deciding | {"corpus": ""})[:16]


def _has_the_data(layout: Layout, run: str) -> bool:
    corpus = layout.runs[run].corpus
    if run not in TABLE_4:
        return corpus in layout.suite.corpora and _corpus_digest(layout, corpus) == _WMT14[_LANGUAGES.get(run, "de")]
    trees = layout.trees(corpus) if run in layout.runs else None
    stamp = stamps.read(trees.folder) if trees else None
    if not (trees and stamp and trees.settings.sha256 and stamp.settings == trees.deciding):
        return False
    if stamp.damaged_files(trees.folder, only={"counts.json"}):
        return False
    counts = json.loads((trees.folder / "counts.json").read_bytes())
    return {split: count["kept"] for split, count in counts.items()} == _WSJ


def departures(layout: Layout, run: str, *, averaged: bool = True) -> list[str]:
    """The ways in which a run differs from the paper's setup. If there are none, the two are comparable."""
    if layout.suite.name != "paper" or layout.suite.rehearse:
        return [ANOTHER_SUITE]
    if layout.runs[run].group != run:  # A further seed has all else in common with the first.
        return departures(layout, layout.runs[run].group, averaged=averaged)
    if run in TABLE_2 and run not in _SETTINGS:
        return ["not trained as in its own paper"]
    if run not in _SETTINGS:
        return ["the paper's data is not public" if run in TABLE_4 else "not in the paper"]
    sections = DataSettings(tokenizer="moses"), ModelSettings(), TrainSettings(), SearchSettings()
    wanted = {key: value for section in sections for key, value in section} | _SETTINGS[run]
    free = _FREE | (_FREE_FOR_PARSERS if run in TABLE_4 else set() if averaged else _AVERAGING)
    other = []
    for name, value in layout.suite.settings_of(run).items():
        key = name.partition(".")[2]
        if key not in free and value != wanted[key]:
            other.append(f"{name}={value}")
    return other if _has_the_data(layout, run) else ["other data", *other]


def _directions(variant: Mapping[str, JsonValue], base: Mapping[str, JsonValue]) -> dict[str, JsonValue]:
    """For each setting that differs from base's: whether it is larger, or its value if it is not a number."""
    directions: dict[str, JsonValue] = {}
    for key, value in variant.items():
        of_base = base[key]
        if key not in _FREE and value != of_base:
            are_numbers = isinstance(value, int | float) and isinstance(of_base, int | float)
            directions[key] = value > of_base if are_numbers else value  # type: ignore[operator]
    return directions


def makes_the_same_change(suite: Suite, run: str) -> bool:
    """Whether a row of Table 3 moves the same settings as the paper's row does, and in the same direction."""
    ours, base = suite.runs[run], suite.runs[BASE]
    theirs = _directions(TABLE_3[run].changes, dict(ModelSettings()) | dict(TrainSettings()))
    if ours.corpus != base.corpus or base.model.architecture != "transformer":
        return False
    settings = variants.settings(ours)
    # One head, or no dropout, means the same at any scale.
    if any(settings[key] != value for key, value in TABLE_3[run].changes.items() if value in (0, 1)):
        return False
    return _directions(settings, variants.settings(base)) == theirs


def place(low: float, high: float, published: float) -> str:
    """Whether our interval lies `below` or `above` a published figure, or has that figure `within` it."""
    if high < published:
        return "below"
    return "above" if low > published else "within"
