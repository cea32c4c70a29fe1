"""The published model, as someone gets it who has cloned the repository."""

import json
import sys

import pandas as pd
import pytest
from helpers import PUBLISHED, ROOT, aiayn, copy_of_the_published_model, run, segments_of
from small_models import program_of

import aiayn as package
from aiayn.data.lines import write_lines
from aiayn.files import sha256

pytestmark = pytest.mark.slow
EUROPARL = PUBLISHED / "europarl"
SENTENCES = ["The committee has postponed its decision.", "We must protect the rights of children."]


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    folder = tmp_path_factory.mktemp("clone")
    copy_of_the_published_model(folder)
    run("git", "init", cwd=folder)
    run(sys.executable, "-m", "dvc", "pull", "--remote", "published", cwd=folder)
    return folder / EUROPARL.relative_to(ROOT) / "model"


def test_it_is_the_model_that_was_scored_and_comes_with_its_card(model):
    scored = json.loads((EUROPARL / "runs.json").read_text())["models"]["en-fr-base"]
    assert sha256(model / "model.safetensors") == scored["weights_sha256"]
    assert (model / "README.md").read_bytes() == (EUROPARL / "README.md").read_bytes()
    assert sum(path.stat().st_size for path in model.iterdir()) <= 20e6


def test_sacrebleus_own_command_gives_its_translations_the_published_score(model, public_data, tmp_path):
    for name in ("src.en", "ref.fr"):
        write_lines(tmp_path / name, segments_of(public_data / f"wmt/newstest2014-fren-{name}.sgm"))
    published = json.loads((EUROPARL / "metrics.json").read_text())["en-fr-base"]["test"]["sacrebleu"]

    def bleu(outputs):
        command = [sys.executable, "-m", "sacrebleu", tmp_path / "ref.fr", "--score-only", "--width", 2]
        return float(run(*command, stdin=outputs).stdout)

    assert bleu((EUROPARL / "translations/en-fr-base/test.fr").read_bytes()) == pytest.approx(published, abs=0.01)
    outputs = aiayn("translate", model, stdin=(tmp_path / "src.en").read_bytes()).stdout
    assert bleu(outputs.encode()) == pytest.approx(published, abs=0.1)


def test_it_translates_in_python_and_shows_its_attention(model):
    translator = package.load(model)
    decision, rights = translator.translate(SENTENCES)
    assert "décision" in decision and "droits" in rights
    assert translator.attention(SENTENCES[0]).source.sum(-1) == pytest.approx(1, abs=1e-4)


@pytest.mark.parametrize("library", ["ctranslate2", "transformers"])
def test_its_exports_give_its_greedy_output(model, tmp_path, monkeypatch, library):
    aiayn("export", model, tmp_path / "export", "--to", library)
    translate = program_of(tmp_path / "export", monkeypatch)["translate"]
    assert [translate(sentence, 1) for sentence in SENTENCES] == package.load(model).translate(SENTENCES, beam=1)


def test_fine_tuning_starts_from_it(model, tmp_path):
    corpus = {"synthetic": {"train": 600, "dev": 12, "test": 12, "seed": 1}}
    train = {"init_from": str(model), "steps": 30, "warmup_steps": 10, "lr_scale": 0.05, "batch_tokens": 256}
    tuned = {"corpus": "demo-en-fr", "train": train | {"checkpoint_every": 30, "average_last": 1}}
    config = {"corpora": {"demo-en-fr": corpus}, "suites": {"mine": {"runs": {"tuned": tuned}}}}
    (tmp_path / "config.yaml").write_text(json.dumps(config))
    aiayn("reproduce", "mine", cwd=tmp_path)
    scores = pd.read_csv(tmp_path / "results/mine/report/experiments.csv")
    [gain] = scores.query("baseline == 'tuned/parent'").change_low
    assert gain > 20, "thirty small updates can teach this grammar only to a model that knows French"
