"""The tour in docs/experiments.md, run as written on a few-step demo, and what it must have left."""

import json
import re
import shlex
import shutil
import subprocess
from contextlib import chdir

import pandas as pd
import pytest
import sacrebleu
from helpers import EVALUATE, ROOT, aiayn, jobs, trained

from aiayn import load
from aiayn.data.lines import read_lines
from aiayn.models.tensor_files import load_tensors

PAGE = (ROOT / "docs/experiments.md").read_text().partition("## A tour")[2].partition("\n## ")[0]
RUNS, CONFIG = "results/demo/runs", ["--configfile", "mine/loop.yaml"]
ON_SETS = {"translate_set", "score_set"}
EVALUATED = ["en-de-base", "wide-beam", "best-search", "together", "systems"]


def follow_the_page(folder):
    """Run each `aiayn` command in this process, which is quicker, and return what it printed. A shell runs the rest."""
    printed = []
    for language, block in re.findall(r"(?s)```(\w+)\n(.*?)```", PAGE):
        if language == "python":
            with chdir(folder):
                exec(block, {})
            continue
        lines = block.replace("$runs", RUNS).splitlines()
        subprocess.run(
            ["sh", "-e"], input="\n".join(x for x in lines if "aiayn " not in x), cwd=folder, text=True, check=True
        )
        for line in (line for line in lines if "aiayn " in line):
            before, _, command = line.partition("aiayn ")
            command, _, file = command.partition(" < ")
            stdin = (folder / file).read_bytes() if file else " ".join(shlex.split(before)[1:-1]).encode()
            printed.append(aiayn(*shlex.split(command), cwd=folder, stdin=stdin))
    return printed


@pytest.fixture(scope="module")
def followed(finished, tmp_path_factory):
    folder = shutil.copytree(finished[0], tmp_path_factory.mktemp("loop") / "copy")
    aiayn("reproduce", "demo", "en-de-lstm", "--until", "average", cwd=folder)
    return folder, follow_the_page(folder)


@pytest.fixture
def folder(followed):
    return followed[0]


@pytest.fixture
def copy(folder, tmp_path):
    return shutil.copytree(folder, tmp_path / "copy")


def metrics(folder):
    return json.loads((folder / "results/demo/metrics.json").read_text())


def lines(path):
    return list(read_lines(path))


def test_a_test_set_a_search_variant_and_an_ensemble_start_no_training(followed):
    folder, (first, *_) = followed
    assert jobs(first) == {
        "read_test_set",
        "share_model",
        "join_models",
        "search_grid",
        "score_system",
        *ON_SETS,
        *EVALUATE,
    } and not trained(first)
    assert re.search("together +needs no training; uses en-de-base, en-de-lstm", first.stdout)
    assert not jobs(aiayn("reproduce", "demo", *EVALUATED, "french", *CONFIG, "-n", cwd=folder))
    states = json.loads(aiayn("status", "demo", "--json", *CONFIG, cwd=folder).stdout)["runs"]
    assert {states[name]["state"] for name in ("en-de-base", "wide-beam", "together", "french")} == {"done"}


def test_a_named_set_has_sacrebleus_score_with_both_references_and_so_has_an_outside_system(folder):
    references = [lines(folder / "mine" / name) for name in ("pets.de", "pets-2.de")]
    table = pd.read_csv(folder / "results/demo/report/test-sets.csv").set_index("run")
    files = {"en-de-base": f"{RUNS}/en-de-base/tests/pets/decoded/test.de", "word-for-word": "mine/word-for-word.de"}
    for name, file in files.items():
        expected = sacrebleu.corpus_bleu(lines(folder / file), references)
        assert metrics(folder)[name]["pets"]["sacrebleu"] == pytest.approx(expected.score, abs=1e-4)
        assert table.length_ratio[name] == pytest.approx(expected.sys_len / expected.ref_len, abs=1e-4)
        assert metrics(folder)[name]["pets"]["chrf"] == pytest.approx(
            sacrebleu.corpus_chrf(lines(folder / file), references).score, abs=1e-4
        )
    assert table.change["word-for-word"] == pytest.approx(
        table.sacrebleu["word-for-word"] - table.sacrebleu.iloc[0], abs=1e-3
    )
    assert table.baseline["word-for-word"] == "en-de-base" and 0 < table.p_value["word-for-word"] <= 1
    model = load(folder / RUNS / "en-de-base/model")
    assert lines(folder / files["en-de-base"]) == model.translate(lines(folder / "mine/pets.en"), beam=2)


def test_a_search_variant_is_its_baselines_model_under_another_search(folder):
    sources = lines(folder / "results/demo/data/demo-en-de/clean/test.en")
    model = load(folder / RUNS / "en-de-base/model")
    assert lines(folder / RUNS / "wide-beam/translations/test.de") == model.translate(sources, beam=8, split=False)
    stored = [json.loads(line)["n_best"] for line in lines(folder / RUNS / "wide-beam/decoded/test.n-best.jsonl")]
    expected = model.n_best(sources, 3, beam=8, split=False)
    assert [[each["text"] for each in line] for line in stored] == [[each.text for each in line] for line in expected]
    assert not (folder / RUNS / "wide-beam/training").exists()


def test_the_grids_best_pair_on_dev_translates_the_test_set(folder):
    clean, model = folder / "results/demo/data/demo-en-de/clean", load(folder / RUNS / "en-de-base/model")
    grid = pd.read_csv(folder / "results/demo/report/grids.csv")
    for row in grid.itertuples():
        outputs = model.translate(lines(clean / "dev.en"), beam=row.beam, alpha=row.alpha, split=False)
        assert row.sacrebleu == pytest.approx(sacrebleu.corpus_bleu(outputs, [lines(clean / "dev.de")]).score, abs=1e-4)
    [best] = grid[grid.chosen].itertuples()
    assert len(grid) == 4 and best.sacrebleu == grid.sacrebleu.max() > grid.sacrebleu.min()
    expected = model.translate(lines(clean / "test.en"), beam=best.beam, alpha=best.alpha, split=False)
    assert lines(folder / RUNS / "best-search/translations/test.de") == expected
    assert f"**{best.sacrebleu:.2f}**" in (folder / "results/demo/report/README.md").read_text()


def test_an_ensembles_run_and_its_folder_translate_as_its_members_do_together(folder):
    sources = lines(folder / "results/demo/data/demo-en-de/clean/test.en")
    members = [folder / RUNS / name / "model" for name in ("en-de-base", "en-de-lstm")]
    expected = load(members).translate(sources, beam=2, split=False)
    assert expected != load(members[0]).translate(sources, beam=2, split=False)
    assert lines(folder / RUNS / "together/translations/test.de") == expected
    assert load(folder / RUNS / "together/model").translate(sources, beam=2, split=False) == expected
    rows = pd.read_csv(folder / "results/demo/report/experiments.csv").query("run == 'together'")
    assert set(rows.baseline) == {"en-de-base"} and rows.change.notna().all()


def test_a_fine_tuned_run_has_its_parents_vocabulary_and_learns_the_new_task(folder):
    models = [folder / RUNS / name / "model" for name in ("en-de-base", "french")]
    assert len({(model / "vocabulary.model").read_bytes() for model in models}) == 1
    pairs = [lines(folder / f"results/demo/data/demo-en-fr/clean/dev.{side}") for side in ("en", "fr")]
    before, after = (load(model).score(*pairs).log_probability.sum() for model in models)
    assert after > before / 2
    assert list((folder / RUNS / "french/training/tensorboard").glob("events.*"))


def test_the_parent_is_part_of_the_recipe_and_its_path_is_not(copy):
    def plan(*settings):
        return aiayn("reproduce", "demo", "french", *CONFIG, "-n", "--config", *settings, cwd=copy).stdout

    assert re.search("french +will be trained again.*lr_scale", plan("suites.demo.runs.en-de-base.train.lr_scale=0.1"))

    shutil.copytree(copy / RUNS / "en-de-base/model", copy / "given")
    gently = "suites.demo.runs.french.train={init_from: %s, steps: 1, lr_scale: 1e-9}"
    aiayn("reproduce", "demo", "french", *CONFIG, "--until", "average", "--config", gently % "given", cwd=copy)
    tuned, parent = (load_tensors(copy / name / "model.safetensors")[0] for name in (f"{RUNS}/french/model", "given"))
    assert all(tuned[name].allclose(parent[name], atol=1e-6) for name in parent)
    (copy / "given").rename(copy / "moved")
    assert "train" not in re.search("Jobs.*", plan(gently % "moved"))[0]
    mistyped = aiayn("reproduce", "demo", "french", *CONFIG, "-n", "--config", gently % "given", cwd=copy, ok=False)
    assert (
        "train" not in re.search("Jobs.*", plan(gently % re.search(r"name its copy: (\S+)\.", mistyped.stderr)[1]))[0]
    )
    shutil.copytree(copy / RUNS / "french/model", copy / "moved", dirs_exist_ok=True)
    assert re.search("french +will be trained again", plan(gently % "moved"))


def test_forcing_the_training_of_a_child_leaves_its_parent_alone(copy):
    plan = aiayn("reproduce", "demo", "french", *CONFIG, "-n", "--forcerun", "train", cwd=copy).stdout
    assert re.search("en-de-base +needs no training", plan) and re.search("french +will be trained again", plan)


def test_status_agrees_with_the_plan_on_named_sets_and_systems(copy):
    (copy / "mine/pets.de").write_text((copy / "mine/pets.de").read_text().upper())
    assert jobs(aiayn("reproduce", "demo", *EVALUATED, *CONFIG, "-n", cwd=copy)) > ON_SETS
    status = json.loads(aiayn("status", "demo", "--json", *CONFIG, cwd=copy).stdout)
    states = {status["runs"]["en-de-base"]["state"], *status["systems"].values()}
    assert states == {"stale: settings changed"}


@pytest.mark.slow
def test_a_run_can_change_between_training_itself_and_using_other_runs_models(copy):
    def go(run, *settings):
        until = ["--until", "average", "share_model"]
        return aiayn("reproduce", "demo", run, *CONFIG, *until, "--config", *settings, cwd=copy)

    own_training, weights = (
        "suites.demo.runs.wide-beam.train.steps=2",
        copy / RUNS / "wide-beam/model/model.safetensors",
    )
    assert trained(go("wide-beam", own_training))
    own = weights.read_bytes()
    shutil.rmtree(copy / "results/demo/kept")  # As after `dvc pull`.
    assert not trained(go("wide-beam", "search.beam=2")), (
        "a search that equals the baseline's is still a search variant"
    )
    assert weights.read_bytes() == (copy / RUNS / "en-de-base/model/model.safetensors").read_bytes()
    assert not trained(go("wide-beam", own_training)) and weights.read_bytes() == own


def test_an_edited_set_is_scored_again_and_a_file_of_the_wrong_length_is_named(copy):
    [seen] = lines(copy / "results/demo/data/demo-en-de/clean/train.en")[:1]
    (copy / "mine/pets.en").write_text(f"{seen}\r\nA cat.\r\n", encoding="utf-16")
    (copy / "mine/word-for-word.de").write_text("Eine Katze.\n")
    done = aiayn("reproduce", "demo", "en-de-base", "systems", *CONFIG, cwd=copy, ok=False)
    assert jobs(done) == {"read_test_set", "score_system", *ON_SETS}
    assert re.search("word-for-word.de has 1 lines but .*test.de has 2", done.stderr)
    assert "1 of its 2 sources are in the training text" in done.stdout
    assert "word-for-word" not in metrics(copy) and "pets" not in metrics(copy)["wide-beam"]
    assert "trained on: 1 of the 2 in pets" in (copy / "results/demo/report/README.md").read_text()


def test_the_card_has_the_models_own_scores_and_no_others(folder, copy):
    card = (folder / "mine/for-transformers/README.md").read_text()
    for name in ("dev", "test", "pets"):
        assert re.search(rf"\| {name} \| \d+ \| {metrics(folder)['en-de-base'][name]['sacrebleu']:.2f} \|", card)
    assert "`demo-en-de`" in card and "steps: 120" in card and "a beam of 2" in card
    shutil.copytree(copy / RUNS / "french/model", copy / RUNS / "en-de-base/model", dirs_exist_ok=True)
    aiayn("export", f"{RUNS}/en-de-base/model", "again", "--to", "transformers", cwd=copy)
    assert "No scores of this model" in (copy / "again/README.md").read_text()


@pytest.mark.parametrize(
    ("config", "message"),
    [
        ("runs: {a: {ensemble: [en-de-base, nothing]}}", "line 1: .*'nothing' cannot be a member"),
        ("runs: {a: {ensemble: [a]}}", "'a' cannot be a member"),
        ("runs: {a: {ensemble: [en-de-base, b]}, b: {ensemble: [en-de-base, a]}}", "leads back"),
        ("runs: {a: {ensemble: [en-de-base, parse-gold]}}", "parse-gold cannot be scored on demo-en-de"),
        ("runs: {a: {ensemble: [en-de-base], corpus: demo-en-fr}}", "en-de-base cannot be scored on demo-en-fr"),
        ("runs: {a: {ensemble: [en-de-base, b]}, b: {corpus: multi30k-en-de}}", "different vocabularies"),
        ("runs: {a: {ensemble: [en-de-base], train: {steps: 5}}}", "is not trained"),
        ("runs: {a: {like: en-de-base, train: {init_from: a}}}", "init_from: this leads back"),
        ("runs: {a: {like: en-de-base, train: {init_from: nowhere}}}", "nowhere is not a run, nor a model folder"),
        ("runs: {a: {like: en-de-base, model: {N: 7}, train: {init_from: en-de-base}}}", "N: .*keeps its parent's, 2"),
        ("runs: {a: {like: parse-gold, train: {init_from: parse-gold}}}", "only a translator"),
        ("runs: {parse-gold: {train: {best_by: bleu}}}", "bleu is for translators"),
        ("tests: {dev: {source: a, references: b}}", "has a split of this name"),
        ("tests: {news: {source: a, references: b}}", "tests.news: there is no file a"),
        ("systems: {theirs: {news: a}}", "there is no such set; the sets are dev, test"),
        ("systems: {en-de-base: {test: a}}", "has a run of this name"),
    ],
)
def test_a_mistake_in_the_config_is_named_before_any_work(tmp_path, config, message):
    place = "suites: {demo: {%s}}" if config.startswith("runs") else "corpora: {demo-en-de: {%s}}"
    (tmp_path / "config.yaml").write_text(place % config)
    assert re.search(message, aiayn("reproduce", "demo", "-n", cwd=tmp_path, ok=False).stderr)
