"""The workflow as Snakemake's own users meet it: file targets, their own rules, the linter and the schema."""

import json
import os
import random
import re
import shutil

import jsonschema
import pytest
import yaml
from helpers import ROOT, aiayn, jobs, snakemake
from own_project import RUN, contents, reproduce

from aiayn.config.schema import json_schema
from aiayn.pipeline.runner import Snakemake

TRANSLATIONS = f"{RUN}/translations/test.de"


def test_bare_snakemake_builds_a_file_and_nothing_after_it(own, finished_own):
    for name in ("translations", "scores"):
        shutil.rmtree(own / RUN / name)
    done = snakemake(TRANSLATIONS, cwd=own)
    assert jobs(done) == {"detokenize"} and "localrule detokenize" in done.stderr
    assert (own / TRANSLATIONS).read_bytes() == (finished_own / TRANSLATIONS).read_bytes()
    benchmark = (own / ".snakemake/aiayn" / RUN / "translations/benchmark.de.tsv").read_text()
    assert benchmark.startswith("s\th:m:s")


@pytest.mark.parametrize(
    ("target", "message"),
    [
        ("results/own/runs/bsae/translations/test.de", "The suite own has no run 'bsae'. Did you mean base?"),
        ("results/own/runs/other/notes.txt", "The suite own has no run 'other'. It has: base."),
        (f"{RUN}/translations/test.fr", "base translates into de, not fr."),
        (f"{RUN}/trees/test.free.trees", "No rule makes"),
        ("results/small/runs/en-de-base/scores/scores.json", "is not in the suite own."),
        ("detokenize", "wildcards"),
    ],
)
def test_a_wrong_path_gets_a_message(finished_own, target, message):
    assert message in aiayn("reproduce", "own", target, cwd=finished_own, ok=False).stderr


def test_a_rule_of_the_users_is_a_target_and_follows_the_translations(own):
    """The rule is the one that the project's Snakefile offers."""
    head, rule = (own / "Snakefile").read_text().split("#\n")
    (own / "Snakefile").write_text(head + re.sub("^# ", "", rule, flags=re.M))

    def words(*settings):
        done = reproduce(own, *settings, flags=["count_words"])
        assert int((own / "results/words.txt").read_text()) == len((own / TRANSLATIONS).read_text().split())
        return jobs(done)

    assert words() == {"count_words"}
    assert words() == set()
    assert words("search.max_extra_length=0") == {"decode", "detokenize", "count_words"}
    reproduce(own)  # The translations change without the rule being asked for.
    assert words() == {"count_words"}


def test_the_failure_of_a_users_rule_is_shown(own):
    with (own / "Snakefile").open("a") as file:
        file.write('rule broken:\n    output: "x"\n    shell: "exit 3"\n')
    assert re.search("(?s)broken failed.*exit status 3", reproduce(own, flags=["broken"], ok=False).stderr)


@pytest.mark.slow
def test_a_users_python_rule_runs_under_bare_snakemake(own):
    """Snakemake starts itself again for such a rule, and that process must not take itself for a second command."""
    rule = f'rule copy:\n    input: "{TRANSLATIONS}"\n    output: "copy.txt"\n'
    rule += '    run:\n        shell("cp {input} {output}")\n'
    (own / "Snakefile").write_text((own / "Snakefile").read_text() + rule)
    done = snakemake("copy", "--config", "search={beam: 1}", cwd=own)
    assert (own / "copy.txt").read_bytes() == (own / TRANSLATIONS).read_bytes()
    assert jobs(done) == {"decode", "detokenize", "copy"}
    assert "Suite own" in snakemake("--config", "search={beam: 1}", cwd=own).stdout
    snakemake("--report", "report.html", cwd=own)
    assert "scores.json" in (own / "report.html").read_text()


def test_a_dry_run_changes_no_files_content(own):
    generator = random.Random(0)
    for path in sorted((own / "results").rglob("*")):
        os.utime(path, (generator.randrange(10**9, 3 * 10**9),) * 2)
    (own / "results/own/metrics.json").unlink()
    before = {path: content for path, (content, _) in contents(own / "results").items()}
    for flags in ([], ["--config", "train.steps=2"], ["--forcerun", "train"], ["--delete-all-output"]):
        reproduce(own, flags=["-n", *flags])
    aiayn("status", cwd=own)
    assert {path: content for path, (content, _) in contents(own / "results").items()} == before


def test_the_linter_passes(tmp_path):
    assert "good condition" in snakemake("--snakefile", ROOT / "Snakefile", "--lint", cwd=tmp_path).text


def test_the_published_schema_is_current_and_tells_good_configs_from_bad(finished_own):
    schema = json.loads((ROOT / "workflow/config.schema.json").read_text())
    assert schema == json_schema(), "run: python -m aiayn.config.schema > workflow/config.schema.json"
    for path in (ROOT / "config.yaml", *ROOT.glob("workflow/*.yaml"), finished_own / "config.yaml"):
        jsonschema.validate(yaml.safe_load(path.read_text()), schema)
    for wrong in ({"search": {"bean": 2}}, {"suites": {"demo": {"model": {"dropout": 2}}}}):
        with pytest.raises(jsonschema.ValidationError):
            jsonschema.validate(wrong, schema)


@pytest.mark.parametrize(
    ("line", "is_dry", "runs_no_job"),
    [("all -c4 -k", False, False), ("-Fn", True, False), ("--dryr", True, False), ("--delete-all", False, True)],
)
def test_what_a_command_line_asks_for(tmp_path, monkeypatch, line, is_dry, runs_no_job):
    monkeypatch.chdir(tmp_path)
    parsed = Snakemake(line.split())
    assert (parsed.is_dry, parsed.runs_no_job, parsed.flags.scheduler) == (is_dry, runs_no_job, "greedy")


def test_a_profile_says_where_jobs_run_and_may_give_settings(own, monkeypatch):
    monkeypatch.chdir(own)
    assert [Snakemake(words).submits_jobs for words in ([], ["--profile", "profiles/slurm"])] == [False, True]
    (own / "mine").mkdir()
    (own / "mine/config.yaml").write_text("config: ['search={beam: 1}']")
    assert "search.beam was 2 and is 1" in reproduce(own, flags=["-n", "--profile", "mine"]).stdout
