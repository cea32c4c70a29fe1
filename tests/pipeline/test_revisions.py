"""Golden outputs. If one changes, users' stored results are no longer what the code makes: see docs/contributing.md."""

import json

import pytest
from helpers import RUN, aiayn

from aiayn.config.load import load_suite
from aiayn.files import digest_of, sha256
from aiayn.pipeline import stamps
from aiayn.pipeline.layout import Layout
from aiayn.pipeline.settings import Settings, revision


@pytest.mark.parametrize(
    ("step", "folder", "number", "digest"),
    [
        ("generate", "raw", 1, "bbc9e9171416"),
        ("clean", "clean", 1, "1da6bf3bb151"),
        ("tokenize", "tokens", 1, "df46b16de7ce"),
        ("learn_bpe", "vocabulary", 1, "360329c1d4d4"),
        ("encode", "encoded", 1, "90540e75146d"),
    ],
)
def test_the_data_changes_only_with_a_revision(finished, step, folder, number, digest):
    stamp = stamps.read(finished[0] / "results/demo/data/demo-en-de" / folder)
    assert (revision(step), stamp.digest[:12]) == (number, digest)


def test_training_changes_only_with_a_revision(steady):
    """CPUs round differently, so these are the figures and not the bytes."""
    summary = json.loads((steady / RUN / "training/training.json").read_text())
    assert (revision("train"), summary["tokens"]) == (1, 14_108)
    assert summary["dev_perplexity"] == pytest.approx(96.757, rel=0.002)


def test_detokenizing_and_scoring_change_only_with_a_revision(finished, tmp_path):
    """The outputs are the references' tokens, with each line's second word left out."""
    data = finished[0] / "results/demo/data/demo-en-de"
    (tmp_path / "settings.json").write_text(Settings(languages=("en", "de"), tokenizer="moses").model_dump_json())
    (decoded := tmp_path / "decoded").mkdir()
    for split in ("dev", "test"):
        (decoded / f"{split}.en").write_bytes((data / f"clean/{split}.en").read_bytes())
        lines = [line.split() for line in (data / f"tokens/{split}.de").read_text().splitlines()]
        (decoded / f"{split}.de").write_text("".join(" ".join([words[0], *words[2:]]) + "\n" for words in lines))
    (decoded / "cut.json").write_text('{"dev": [], "test": []}')
    stamps.Stamp(settings={}, files={}).save(decoded)
    flags = ["--decoded", "decoded", "--settings", "settings.json", "--output"]
    aiayn("step", "detokenize", *flags, "text", cwd=tmp_path)
    aiayn(
        "step",
        "score",
        "--translations",
        "text/test.de",
        "--references",
        data / "clean",
        *flags,
        "scores",
        cwd=tmp_path,
    )
    assert (revision("detokenize"), sha256(tmp_path / "text/test.de")[:12]) == (1, "b9347ff80fbd")
    statistics = json.loads((tmp_path / "scores/sentences.json").read_text())["test"]
    digests = {key: digest_of(statistics[key])[:6] for key in ("sacrebleu", "paper_bleu", "chrf", "ter")}
    assert (revision("score"), digests) == (
        1,
        {"sacrebleu": "5aff91", "paper_bleu": "5aff91", "chrf": "090a28", "ter": "98ebf1"},
    )


def test_the_settings_in_stamps_and_the_stores_keys_do_not_drift(finished):
    """If this fails, every user's finished runs have become stale, or can no longer be found."""
    decoded = Layout(load_suite("demo", as_shipped=True)).of_step("decode", "decode_trees")
    assert (
        digest_of([each.deciding for each in decoded if each.name in ("en-de-base", "parse-semi")])[:12]
        == "a602377dc21c"
    )
    assert stamps.read(finished[0] / RUN / "model").stored["key"] == "80c30ec88661"
