"""A published suite: its results in a few files, from which the whole report can be made again."""

import hashlib
import io
import lzma
from pathlib import Path

import numpy as np
import pandas as pd

from aiayn.files import check_format, write_atomically
from aiayn.results.facts import Facts
from aiayn.results.frame import AVERAGED, Results

FACTS, SCORES, STATISTICS, CURVES = "runs.json", "scores.csv", "sentences.npz.xz", "curves.csv"


def _csv(frame: pd.DataFrame) -> bytes:
    return str(frame.to_csv(index=False, lineterminator="\n", float_format="%.15g")).encode()


def _narrowed(rows: np.ndarray) -> np.ndarray:
    """Counts compress best in the smallest type that holds them."""
    return rows.astype(np.min_scalar_type(rows.max()), order="C") if rows.dtype.kind == "i" else rows


def _widened(rows: np.ndarray) -> np.ndarray:
    return rows.astype(np.int64) if rows.dtype.kind == "u" else rows


def write(results: Results, folder: Path) -> None:
    """In scores.csv, the column `statistics` names an array of sentences.npz.xz."""
    arrays = {}

    def stored(rows: np.ndarray) -> str:
        name = hashlib.sha256(rows.tobytes()).hexdigest()[:12]
        arrays[name] = _narrowed(rows)
        return name

    # chrF has the largest statistics. On dev, only Table 3 gives it an interval, and that is of last checkpoints.
    scores = results.scores
    is_unused = (scores.metric == "chrf") & (scores.set == "dev") & (scores.checkpoint == AVERAGED)
    scores = scores.assign(statistics=scores.statistics[~is_unused].map(stored, na_action="ignore"))
    archive = io.BytesIO()
    np.savez(archive, allow_pickle=False, **arrays)
    folder.mkdir(parents=True, exist_ok=True)
    # The runs have many numbers in common, so the arrays are compressed together and not one by one.
    write_atomically(folder / STATISTICS, lzma.compress(archive.getvalue()))
    write_atomically(folder / SCORES, _csv(scores))
    write_atomically(folder / CURVES, _csv(results.curves))
    write_atomically(folder / FACTS, (results.facts.model_dump_json(indent=1, exclude_none=True) + "\n").encode())


def read(folder: Path) -> tuple[Facts, pd.DataFrame, pd.DataFrame]:
    """With its suite, these three make `Results`."""
    facts = Facts.model_validate_json((folder / FACTS).read_bytes())
    check_format(folder / FACTS, facts.format, 1)
    texts = dict.fromkeys(["run", "corpus", "set", "references", "statistics"], str)
    scores = pd.read_csv(folder / SCORES, dtype=texts, keep_default_na=False, na_values=[""])
    with np.load(io.BytesIO(lzma.decompress((folder / STATISTICS).read_bytes()))) as arrays:
        statistics = [_widened(arrays[name]) if isinstance(name, str) else None for name in scores.statistics]
    scores["statistics"] = pd.Series(statistics, dtype=object)
    return facts, scores, pd.read_csv(folder / CURVES, dtype={"run": str})
