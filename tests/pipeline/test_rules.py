"""The rules are the graph: their commands stand alone, users' rules join in, and no history leaves a stale result."""

import json
import os
import random
import re
import shlex
import shutil
import sys
import time
from collections import Counter
from pathlib import Path

import pytest
import yaml
from helpers import ROOT, aiayn, jobs, replace_in, run, snakemake, trained
from own_project import RUN, change_first_line, configure, fresh_copy, metrics, reproduce, weights

BLOCKS = re.findall(r"(?s)```\w+\n(.*?)```", (ROOT / "docs/workflow.md").read_text())
[BACK_TRANSLATION] = [block for block in BLOCKS if "rule back_translate" in block]
[ITS_CONFIG] = [block for block in BLOCKS if "back-translated" in block and "corpora:" in block]


def scramble(folder, seed):
    """As after a clone and `dvc pull`: Snakemake's records are gone, and the dates are in any order."""
    shutil.rmtree(folder / ".snakemake")
    dates = random.Random(seed)
    for path in sorted([*(folder / "results").rglob("*"), *(folder / "data").glob("*")]):
        os.utime(path, (time.time() + dates.uniform(-1e5, 1e5),) * 2)


@pytest.mark.slow
def test_the_printed_commands_give_the_same_model_and_scores_in_a_shell(finished_own, tmp_path):
    project = fresh_copy(finished_own, tmp_path / "by hand")
    commands = re.findall(r"^Shell command: (aiayn step .*)", snakemake("-n", "-p", cwd=project).text, re.M)
    assert [re.search(r" step (\w+)", command)[1] for command in commands[-3:]] == ["decode", "detokenize", "score"]
    activated = os.environ | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    run("sh", "-e", cwd=project, stdin="\n".join(commands).encode(), env=activated)
    assert "Nothing to be done" in reproduce(project).stdout
    assert (weights(project), metrics(project)) == (weights(finished_own), metrics(finished_own))


def test_a_failure_names_a_command_that_works_once_its_cause_is_mended(own):
    whole = (own / "data/dev.de").read_text()
    (own / "data/dev.de").write_text(whole + "Eine Zeile zu viel.\n")
    command = re.search("To run it by hand: aiayn (.*)", reproduce(own, ok=False).stderr)[1]
    (own / "data/dev.de").write_text(whole)
    aiayn(*command.split(), cwd=own)
    assert "clean" not in jobs(reproduce(own, flags=["-n"]))


@pytest.mark.parametrize("output", ["data", "data/tokens.txt", f"{RUN}/model"])
def test_a_step_never_empties_a_folder_that_is_not_its_own(own, output):
    [settings] = own.glob(".snakemake/aiayn/results/own/data/en-de/tokens/settings-*")
    flags = ["--text", "results/own/data/en-de/clean", "--settings", settings, "--output", output]
    aiayn("step", "tokenize", *flags, cwd=own, ok=False)
    assert (own / "data/train.en").exists() and (own / RUN / "model/model.safetensors").exists()


def test_text_that_is_edited_while_its_job_waits_is_stamped_as_it_was_read(own):
    change_first_line(own / "data/test.de", "Der erste Satz.")
    planned = (own / "data/test.de").read_text()
    [command] = re.findall(r"^Shell command: aiayn (step clean .*?) >", snakemake("-n", "-p", cwd=own).text, re.M)
    change_first_line(own / "data/test.de", "Der zweite Satz.")
    aiayn(*shlex.split(command), cwd=own)
    (own / "data/test.de").write_text(planned)
    assert "clean" in jobs(reproduce(own, flags=["-n"]))


def test_a_copy_with_scrambled_dates_and_no_store_has_nothing_to_do(own, finished_own):
    shutil.rmtree(own / "results/own/kept")
    scramble(own, 0)
    assert "Nothing to be done" in reproduce(own).stdout
    change_first_line(own / "data/test.de", "Ein ganz anderer Satz.")
    assert not trained(reproduce(own)) and weights(own) == weights(finished_own)
    assert trained(reproduce(own, "train.lr_scale=0.3", flags=["--until", "train"]))


def test_a_trained_run_is_scored_before_the_next_starts(own):
    configure(own, runs={name: {"like": "base", "train": {"steps": steps}} for name, steps in (("a", 2), ("b", 3))})
    order = re.findall(r"^(train|score) \w: done", reproduce(own, flags=["--cores", "1"]).stdout, re.M)
    assert order == ["train", "score"] * 2


def test_table_2s_target_makes_every_run_that_the_table_lists(tmp_path):
    plan = aiayn("reproduce", "small", "table2", "-n", cwd=tmp_path).stdout
    listed = (ROOT / "results/published/small/report/table2.csv").read_text().splitlines()[1:]
    assert {row.split(",")[0] for row in listed} <= set(re.findall(r"^(en-\S+) ", plan, re.M))


@pytest.mark.slow
def test_an_imported_workflow_follows_a_change_of_settings(own):
    (own / "Snakefile").write_text(
        "import aiayn\nmodule paper:\n    snakefile: aiayn.WORKFLOW\n    config: config\nuse rule * from paper as p_*\n"
    )
    shutil.rmtree(own / "profiles")
    assert "Nothing to be done" in snakemake("-c1", "p_base", cwd=own).text
    snakemake("-c1", "p_base", "--config", "search={beam: 1}", cwd=own)
    assert '"beam": 1' in (own / RUN / "model/search.json").read_text()
    assert (
        "Nothing to be done"
        in snakemake("-c1", "p_base", "--config", "search={beam: 1}", "machine={threads: 2}", cwd=own).text
    )


@pytest.mark.slow
def test_a_job_reads_the_input_that_a_user_has_given_its_rule(own, finished_own):
    shutil.copytree(own / "results/own/data/en-de/clean", own / "other")
    change_first_line(own / "other/test.de", "Ein ganz anderer Satz.")
    (own / "other/stamp.json").unlink()
    rules = shutil.copytree(ROOT / "workflow", own / "workflow")
    replace_in(rules / "rules/evaluate.smk", "references=text_of_run,", 'references="other",')
    replace_in(own / "Snakefile", "aiayn.WORKFLOW", '"workflow/main.smk"')
    reproduce(own, flags=["--forcerun", "score"])
    assert metrics(own)["base"]["test"] != metrics(finished_own)["base"]["test"]


@pytest.fixture
def with_back_translation(own):
    """The project, with the manual's rule and config. German text is translated by a model of the other direction."""
    with (own / "Snakefile").open("a") as file:
        file.write(BACK_TRANSLATION)
    config, more = yaml.safe_load((own / "config.yaml").read_text()), yaml.safe_load(ITS_CONFIG)
    config["corpora"] |= more["corpora"]
    config["suites"]["own"]["runs"] |= more["suites"]["own"]["runs"]
    (own / "config.yaml").write_text(yaml.safe_dump(config))
    lines = (own / "data/train.de").read_text().splitlines()[:30]
    (own / "data/news.de").write_text("".join(f"Also: {line}\n" for line in lines))
    return own


@pytest.mark.slow
def test_a_users_rule_makes_training_text_from_another_runs_model(with_back_translation):
    own = with_back_translation
    assert re.search("more-data +missing: not trained", aiayn("status", cwd=own).stdout)
    assert "back_translate" in jobs(reproduce(own))
    made = (own / "data/back-translated.en").read_text().splitlines()
    assert (
        made
        == aiayn(
            "translate", "results/own/runs/reverse/model", stdin=(own / "data/news.de").read_bytes(), cwd=own
        ).stdout.splitlines()
    )
    added = [line for line, text in zip((own / "data/news.de").read_text().splitlines(), made, strict=True) if text]
    assert (
        added and (own / "results/own/data/with-news/clean/train.de").read_text().splitlines()[-len(added) :] == added
    )
    assert "more-data" in metrics(own) and not jobs(reproduce(own))


@pytest.mark.slow
def test_after_each_hard_case_the_scores_are_a_fresh_runs_and_no_more_has_run_than_had_to(
    with_back_translation, tmp_path
):
    own, fresh_results = with_back_translation, {}
    replace_in(
        own / "Snakefile",
        '    shell:\n        "aiayn translate',
        '    params:\n        beam=2,\n    shell:\n        "aiayn translate --beam {params.beam}',
    )
    shutil.rmtree(own / "results")

    def case(name, trains=0, at_most=None):
        """`at_most` counts the jobs of some rules. Those of any other rule are not limited, unless it is empty."""
        done = reproduce(own)
        ran = Counter(re.findall(r"^(\w+).*: done in", done.stdout, re.M))
        assert done.stdout.count("training from the start") == trains, name
        assert at_most is None or (all(ran[rule] <= most for rule, most in at_most.items()) if at_most else not ran), (
            name
        )
        files = [own / "config.yaml", own / "Snakefile", own / "data/train.de", own / "data/test.de"]
        inputs = tuple(path.read_text() for path in files)
        if inputs not in fresh_results:
            fresh = fresh_copy(own, tmp_path / f"fresh-{len(fresh_results)}")
            (fresh / "data/back-translated.en").unlink()
            reproduce(fresh)
            fresh_results[inputs] = metrics(fresh)
        assert metrics(own) == fresh_results[inputs], name

    def rate(run, value):
        config = yaml.safe_load((own / "config.yaml").read_text())
        config["suites"]["own"]["runs"][run]["train"] = {"lr_scale": value}
        (own / "config.yaml").write_text(yaml.safe_dump(config))

    def check_out_earlier():
        shutil.rmtree(own / "results/own/runs")
        shutil.copytree(tmp_path / "earlier", own / "results/own/runs", copy_function=shutil.copyfile)

    def edit_with_an_old_date(name):
        change_first_line(own / "data" / name, "Ein ganz anderer Satz.")
        os.utime(own / "data" / name, (1e9, 1e9))

    own_rule = {"clean": 1, "train": 1, "decode": 1}  # A rule with no stamp goes by dates. That trains nothing.
    for name in ("base", "reverse", "more-data"):
        rate(name, 0.5)
    case("from nothing", trains=3)
    case("again", at_most={})
    reproduce(own, "train.lr_scale=0.9", flags=["-n"])
    case("after a dry run with other settings", at_most={})
    configure(own, search={"alpha": 1.0})
    case("another search", at_most={"train": 0, "decode": 3})
    shutil.copytree(own / "results/own/runs", tmp_path / "earlier")
    rate("base", 0.4)
    case("another rate for one run", trains=1, at_most={"clean": 0, "train": 1, "decode": 1})
    check_out_earlier()
    case("older results checked out under the newer config", at_most={"clean": 1, "train": 2, "decode": 2})
    rate("base", 0.5)
    check_out_earlier()
    case("older results and their config checked out", at_most=own_rule)
    for seed in range(2):
        scramble(own, seed)
        case("scrambled dates", at_most=own_rule)
    scramble(own, 7)
    rate("base", 0.3)
    case("scrambled dates, and another rate", trains=1, at_most={"clean": 1, "train": 2, "decode": 2})
    edit_with_an_old_date("test.de")
    case("a test set edited, with an old date")
    (own / RUN / "decoded/test.de").write_text("damaged")
    case("a damaged output", at_most={"train": 0, "decode": 1})
    replace_in(own / "Snakefile", "beam=2", "beam=1")
    case("a parameter of the user's own rule", trains=1, at_most=own_rule)
    rate("reverse", 0.6)
    case("another model behind the user's own rule", trains=2, at_most={"clean": 1, "train": 2, "decode": 2})
    rate("reverse", 0.5)
    case("and back", at_most={"clean": 1, "train": 2, "decode": 2})
    shutil.rmtree(own / "results/own/data")
    case("data deleted", at_most={})
    configure(own, data={"vocab_size": 550})
    case("data deleted, and another vocabulary", trains=3)
    shutil.rmtree(own / "results/own/data")
    edit_with_an_old_date("train.de")
    case("data deleted, and the text edited with an old date", trains=3)
    config = yaml.safe_load((own / "config.yaml").read_text())
    del config["suites"]["own"]["runs"]["more-data"]
    (own / "config.yaml").write_text(yaml.safe_dump(config))
    for seed in range(4):
        scramble(own, seed)
        case("scrambled dates, with no rule of the user's", at_most={})


@pytest.mark.slow
def test_overlap_is_counted_against_all_that_a_model_has_seen(own):
    config = yaml.safe_load((own / "config.yaml").read_text())
    for language in ("en", "de"):
        seen = (own / RUN / f"../../data/en-de/clean/train.{language}").read_text().splitlines(keepends=True)[:3]
        (own / f"data/seen.{language}").write_text("".join(seen))
    files = {"train": "test", "dev": "dev", "test": "seen"}
    parts = {split: [{"source": f"{name}.en", "target": f"{name}.de"}] for split, name in files.items()}
    config["corpora"]["other"] = config["corpora"]["en-de"] | parts
    shutil.copytree(own / RUN / "model", own / "parent")
    config["suites"]["own"]["runs"] |= {
        "child": {"corpus": "other", "train": {"init_from": "base", "steps": 5}},
        "as-it-is": {"corpus": "other", "ensemble": ["base"]},
        "from-a-folder": {"corpus": "other", "train": {"init_from": "parent", "steps": 5}},
    }
    (own / "config.yaml").write_text(yaml.safe_dump(config))
    said = reproduce(own).stdout
    for name, expected in {"child": 3, "as-it-is": 3, "from-a-folder": None}.items():
        scores = json.loads((own / f"results/own/runs/{name}/scores/scores.json").read_text())
        assert scores["test"]["details"]["in_training"] == expected
    # The child was trained on its parent's test set, and is scored there too.
    assert "child is scored on sources that its model was trained on: 20 of the 20 in en-de, 3 of the 3 in test" in said


@pytest.mark.slow
@pytest.mark.parametrize("tokenizer", ["moses", "lossless", "none", "lower-cased"])
def test_translate_with_no_flags_gives_the_output_that_was_scored(own, tokenizer):
    config = yaml.safe_load((own / "config.yaml").read_text())
    config["corpora"]["en-de"]["lowercase_and_tokenize"] = tokenizer == "lower-cased"
    config["suites"]["own"]["data"]["tokenizer"] = tokenizer.replace("lower-cased", "none")
    config["suites"]["own"]["search"]["grid"] = {"alpha": [1.2, 2.0]}
    (own / "config.yaml").write_text(yaml.safe_dump(config))
    reproduce(own)
    done = aiayn("translate", f"{RUN}/model", "--no-split", stdin=(own / "data/test.en").read_bytes(), cwd=own)
    assert done.stdout == (own / RUN / "translations/test.de").read_text()
