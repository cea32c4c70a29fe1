"""Time and memory of the `paper` suite's data stages, and the loader's speed, on a corpus of any size.

    python benchmarks/data_stages.py ENGLISH GERMAN PAIRS FOLDER

It makes PAIRS distinct pairs from two files of real sentences, packs them as WMT does, and runs the stages' jobs one
after another on all cores. FOLDER needs about 1 GB for each million pairs. The script writes a config.yaml there, so
that `aiayn reproduce paper en-de-base` in that folder trains on this corpus instead of WMT14.
"""

import argparse
import json
import os
import random
import subprocess
import sys
import tarfile
import time
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path

import psutil

from aiayn.data.batches import Updates
from aiayn.data.encoded import open_pairs
from aiayn.data.lines import read_pairs
from aiayn.files import sha256

NAME, CORPUS = "wmt/spliced.tgz", "wmt14-en-de"
# The chance that a sentence gets an invented word. 4.5 million pairs then hold over two million different words.
NEW_WORDS = 0.25


def spliced(real: list[tuple[str, str]]) -> Iterator[tuple[str, str]]:
    """Yield new pairs, each of which joins the first half of one real pair to the second half of another.

    Some sentences also get an invented word, made by joining two real ones.
    """
    generator, seen = random.Random(1), set()
    pairs = [(source.split(), target.split()) for source, target in real if source and target]
    words = [sorted({word for pair in pairs for word in pair[side] if word.isalpha()}) for side in (0, 1)]
    while True:
        sides = []
        for first, second, known in zip(*generator.choices(pairs, k=2), words, strict=True):
            side = first[: len(first) // 2] + second[len(second) // 2 :]
            if generator.random() < NEW_WORDS:
                side[generator.randrange(len(side))] = generator.choice(known) + generator.choice(known).lower()
            sides.append(" ".join(side))
        if (key := hash(tuple(sides))) not in seen:
            seen.add(key)
            yield sides[0], sides[1]


def make_project(real: list[tuple[str, str]], count: int) -> None:
    archive, sizes, pairs = Path("mirror", NAME), {"dev": 16, "test": 16, "train": count}, spliced(real)
    archive.parent.mkdir(parents=True, exist_ok=True)
    with tarfile.open(archive, "w:gz", compresslevel=1) as tar:
        for split, size in sizes.items():
            paths = Path(f"{split}.en"), Path(f"{split}.de")
            with paths[0].open("w", encoding="utf-8") as english, paths[1].open("w", encoding="utf-8") as german:
                for source, target in islice(pairs, size):
                    english.write(source + "\n")
                    german.write(target + "\n")
            for path in paths:
                tar.add(path)
                path.unlink()
    parts = {split: [{"archive": NAME, "source": f"{split}.en", "target": f"{split}.de"}] for split in sizes}
    download = {"url": "http://127.0.0.1/", "bytes": archive.stat().st_size, "sha256": sha256(archive)}
    overrides = {"corpora": {CORPUS: parts | {"lines": sizes}}, "downloads": {NAME: download}}
    Path("config.yaml").write_text(json.dumps(overrides, indent=2))


def measure(rule: str) -> tuple[float, int]:
    """Run the workflow up to a rule. Return the seconds, and the peak memory in bytes of all its processes together."""
    target = f"results/paper/data/{CORPUS}/encoded/counts.json"
    command = [sys.executable, "-m", "aiayn", "reproduce", "paper", target, "--mirror", "mirror", "--until", rule]
    start, peak, job = time.monotonic(), 0, psutil.Popen(command, stdout=sys.stderr)
    while job.poll() is None:
        with suppress(psutil.Error):
            peak = max(peak, sum(process.memory_info().rss for process in (job, *job.children(recursive=True))))
        time.sleep(0.2)
    if job.returncode:
        raise subprocess.CalledProcessError(job.returncode, command)
    return time.monotonic() - start, peak


def loader_rate(folder: Path) -> int:
    """Pairs loaded per second over 500 updates of the paper's size, including opening the files and shuffling."""
    start, updates = time.monotonic(), Updates(open_pairs(folder, "train"), 25_000, seed=1)
    pairs = sum(int(next(updates).target_segments.max(1).sum()) for _ in range(500))
    return round(pairs / (time.monotonic() - start))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    for name, kind in (("english", Path), ("german", Path), ("pairs", int), ("folder", Path)):
        parser.add_argument(name, type=kind)
    given = parser.parse_args()
    real = list(read_pairs(given.english, given.german))
    given.folder.mkdir(parents=True, exist_ok=True)
    os.chdir(given.folder)
    make_project(real, given.pairs)
    seconds, peaks = {}, {}
    for rule in ("download", "clean", "tokenize", "learn_bpe", "encode"):
        took, peak = measure(rule)
        seconds[rule], peaks[rule] = round(took, 1), round(peak / 1e9, 2)
    result = {"pairs": given.pairs, "seconds": seconds, "total_seconds": round(sum(seconds.values()), 1)}
    rate = loader_rate(Path("results/paper/data", CORPUS, "encoded"))
    print(json.dumps(result | {"peak_gb": peaks, "loader_pairs_per_second": rate}, indent=2))


if __name__ == "__main__":
    main()
