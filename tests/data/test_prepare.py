import json

import pytest

from aiayn.config.settings import DataSettings
from aiayn.data import bpe, prepare
from aiayn.data.encoded import open_pairs
from aiayn.data.lines import read_pairs, write_lines
from aiayn.errors import InputError

LANGUAGES = ("en", "de")
PAIRS = [
    ("a dog,\rtoo", "ein Hund, auch"),
    ("", "nur deutsch"),
    ("x" * 10_001, "zu lang"),
    ("\x01", "Steuerzeichen"),
    ("only English", " "),
    ("a " * 21, "ein " * 21),
    ("a", "ein " * 9),
    ("a cat", "eine Katze"),
]


def prepared(folder, **settings):
    raw = prepare.side_files(folder, "raw", LANGUAGES)
    for path, lines in zip(raw, zip(*PAIRS, strict=True), strict=True):
        write_lines(path, lines)
        write_lines(path.with_stem("held"), [line[:50] for line in lines])
    held = [prepare.side_files(folder, "held", LANGUAGES)]
    for name in ("clean", "tokens", "ids"):
        (folder / name).mkdir()
    prepare.clean({"train": [raw, raw], "dev": held, "test": held}, LANGUAGES, folder / "clean")
    prepare.tokenize(folder / "clean", "moses", LANGUAGES, dict.fromkeys(prepare.SPLITS, (1, 1)), folder / "tokens", 1)
    learned = bpe.learn(prepare.read_tokens([folder / "tokens"], "train", LANGUAGES), 10, DataSettings())
    (folder / "model").write_bytes(learned)
    vocabulary = bpe.Vocabulary(folder / "model")
    prepare.encode([folder / "tokens"], vocabulary, LANGUAGES, DataSettings(**settings), folder / "ids", 1)
    return vocabulary


def test_training_pairs_are_dropped_together_and_counted_and_no_others_are(tmp_path):
    vocabulary = prepared(tmp_path, max_pieces=20, max_ratio=3)
    cleaned, encoded = (json.loads((tmp_path / name / "counts.json").read_text()) for name in ("clean", "ids"))
    assert cleaned["train"] == {"kept": 10, "empty": 4, "too_long": 2}
    assert encoded["train"] == {"kept": 4, "empty": 2, "too_long": 2, "ratio": 2}
    assert encoded["dev"] == encoded["test"] == {"kept": 8}
    assert len(list(read_pairs(*prepare.side_files(tmp_path / "tokens", "test", LANGUAGES)))) == 8
    found = [
        [
            vocabulary.decode(side.ids[start : start + n].tolist())
            for start, n in zip(side.starts, side.lengths, strict=True)
        ]
        for side in open_pairs(tmp_path / "ids", "train")
    ]
    assert found == [["a dog , too", "a cat"] * 2, ["ein Hund , auch", "eine Katze"] * 2]


def test_a_test_line_too_long_to_decode_is_refused_before_training(tmp_path):
    vocabulary = prepared(tmp_path)
    write_lines(tmp_path / "tokens/test.en", ["a", "a " * 2049, *"aaaaaa"])
    with pytest.raises(InputError, match=r"test.en, line 2: 2,049 pieces"):
        prepare.encode([tmp_path / "tokens"], vocabulary, LANGUAGES, DataSettings(), tmp_path, 1)


@pytest.mark.parametrize("shards", [1, 3, 7, 40])
def test_shards_hold_every_pair_once_and_in_order(tmp_path, monkeypatch, shards):
    monkeypatch.setattr(prepare, "_STRIDE", 4)
    pairs = [(f"é {number}" * (number % 5), f"ü {number}") for number in range(31)]  # Every fifth is dropped.
    raw = prepare.side_files(tmp_path, "raw", LANGUAGES)
    for path, lines in zip(raw, zip(*pairs, strict=True), strict=True):
        write_lines(path, lines)
    prepare.clean({split: [raw] for split in prepare.SPLITS}, LANGUAGES, tmp_path)
    folders = [tmp_path / str(k) for k in range(shards)]
    for k, folder in enumerate(folders, 1):
        folder.mkdir()
        prepare.tokenize(tmp_path, "moses", LANGUAGES, {"train": (k, shards)}, folder, 1)
    assert list(prepare.read_tokens(folders, "train", LANGUAGES)) == [pair for pair in pairs if pair[0]]


def test_a_line_lost_between_stages_is_noticed(tmp_path):
    prepared(tmp_path)
    for folder in ("clean", "tokens"):
        for path in prepare.side_files(tmp_path / folder, "train", LANGUAGES):
            write_lines(path, ["a"] * 9)
    with pytest.raises(InputError, match=r"train\.en has 9 lines, and should have 10"):
        prepare.tokenize(tmp_path / "clean", "moses", LANGUAGES, {"train": (1, 1)}, tmp_path / "ids", 1)
    with pytest.raises(InputError, match=r"train\.en has 9 lines, and should have 10"):
        list(prepare.read_tokens([tmp_path / "tokens"], "train", LANGUAGES))


def test_a_stage_that_keeps_nothing_fails_with_its_counts(tmp_path):
    with pytest.raises(InputError, match=r"No train pairs are left.*8 too_long, 2 empty"):
        prepared(tmp_path, max_pieces=1)
