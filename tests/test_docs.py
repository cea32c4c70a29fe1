"""The docs point at things that exist, and their commands work."""

import ast
import json
import os
import re
import runpy
import shlex
import shutil
import sys
from itertools import islice
from pathlib import Path

import nbclient
import nbformat
import pytest
import yaml
from helpers import QUICK, ROOT, aiayn, copy_of_the_code, copy_of_the_published_model, run, snakemake

from aiayn.data.lines import write_lines
from aiayn.data.synthetic.grammar import sentence_pairs
from aiayn.steps import STEPS

MANUAL = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.M)
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


def blocks(page, runnable):
    """A word after `sh` says what a block needs that a test has not: `gpu`, `network`, `hours` or `make`."""
    found = re.findall(r"^```sh( \w+)?\n(.*?)^```", page.read_text(), re.S | re.M)
    return [block for needs, block in found if runnable == (not needs)]


@pytest.mark.parametrize("page", [*MANUAL, ROOT / "CHANGELOG.md"], ids=lambda page: page.name)
def test_every_link_leads_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists(), path
        assert not anchor or anchor in anchors(target), f"{path}#{anchor}"


def test_each_section_of_the_paper_starts_at_a_name_that_its_file_defines():
    rows = re.findall(r"\]\((\S+\.py)\) \| `(\w+)` \|", (ROOT / "docs/paper.md").read_text())
    assert len(rows) > 20
    for path, name in rows:
        assert re.search(rf"(def|class) {name}\b|^{name} =", (ROOT / "docs" / path).read_text(), re.M), (path, name)


def test_each_step_has_a_rule_that_runs_it_and_a_row_in_the_manual():
    rules = "".join(path.read_text() for path in ROOT.glob("workflow/rules/*.smk"))
    listed = "".join(re.findall(r"^\|[^|]*", (ROOT / "docs/workflow.md").read_text(), re.M))
    for step in STEPS:
        assert f"rule {step}:" in rules and f"step {step} " in rules and f"`{step}`" in listed, step


def test_the_reference_is_what_the_code_gives():
    script = runpy.run_path(str(ROOT / "scripts/reference.py"))
    assert script["page"]() == script["PAGE"].read_text(), "run: python scripts/reference.py"


def test_the_readmes_graph_is_snakemakes(tmp_path):
    def edges(graph):
        names = dict(re.findall(r"(id\d+)\[(\w+)\]", graph))
        return {(names[first], names[second]) for first, second in re.findall(r"(id\d+) --> (id\d+)", graph)}

    flags = ["--rulegraph", "mermaid-js", "--config", "suite=paper", "--snakefile", ROOT / "Snakefile"]
    drawn = snakemake("results/paper/runs/en-de-base/scores/scores.json", *flags, cwd=tmp_path).stdout
    assert edges((ROOT / "README.md").read_text()) == edges(drawn) != set()


@pytest.fixture(scope="module")
def checkout(tmp_path_factory):
    """A repository of the code, in which a few-step demo has run."""
    folder = tmp_path_factory.mktemp("checkout") / "aiayn"
    copy_of_the_code(folder)
    for name in ("scripts", "docs"):
        shutil.copytree(ROOT / name, folder / name)
    copy_of_the_published_model(folder)
    shutil.copy(ROOT / "dvc.yaml", folder)
    config, quick = yaml.safe_load((ROOT / "config.yaml").read_text()), yaml.safe_load(QUICK)
    config["corpora"], demo = quick.pop("corpora"), config["suites"]["demo"]
    config["corpora"]["demo-en-fr"] = yaml.safe_load(QUICK)["corpora"]["demo-en-de"]
    demo |= {"model": quick["model"], "train": quick["train"]}
    demo["runs"] = {name: demo["runs"][name] for name in ("en-de-base", "en-de-lstm", "table3-c1", "parse-gold")}
    (folder / "config.yaml").write_text(yaml.safe_dump(config, sort_keys=False))
    shell(folder, "git init -q . && aiayn reproduce demo && git add --all && git commit -qm Start")
    return folder


def environment(folder):
    env = os.environ | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    env |= {"PYTHONPATH": str(folder / "src"), "DVC_NO_ANALYTICS": "1", "DVC_TEST": "1"}
    env |= {f"GIT_{who}_{what}": "tests@example.org" for who in ("AUTHOR", "COMMITTER") for what in ("NAME", "EMAIL")}
    return env


def shell(folder, script):
    return run("sh", "-ec", script, cwd=folder, env=environment(folder))


@pytest.mark.slow
@pytest.mark.parametrize("page", [page for page in MANUAL if blocks(page, True)], ids=lambda page: page.name)
def test_a_pages_commands_run_in_order_in_a_shell(checkout, tmp_path, page):
    folder = shutil.copytree(checkout, tmp_path / "aiayn")
    for language, lines in zip(("en", "de"), zip(*islice(sentence_pairs(5, "de"), 400), strict=True), strict=True):
        write_lines(folder / f"corpus.{language}", lines)
    shell(folder, "\n".join(blocks(page, True)))


@pytest.mark.slow
def test_the_commands_that_need_more_are_at_least_understood(tmp_path):
    lines = [line for page in MANUAL for block in blocks(page, False) for line in block.splitlines()]
    commands = [shlex.split(line, comments=True) for line in lines if line.startswith(("aiayn reproduce", "make "))]
    assert len(commands) > 8
    shutil.copytree(ROOT / "profiles", tmp_path / "profiles")
    for program, *arguments in commands:
        if program == "make":
            run("make", "--dry-run", *arguments, cwd=ROOT)
        else:
            aiayn(*arguments, "-n", cwd=tmp_path)


@pytest.mark.slow
def test_the_notebook_runs_and_shows_what_it_says(checkout, tmp_path):
    folder, notebook = shutil.copytree(checkout, tmp_path / "aiayn"), nbformat.read(ROOT / "tutorial.ipynb", 4)
    client = nbclient.NotebookClient(notebook, timeout=600, resources={"metadata": {"path": folder}})
    client.execute(env=environment(folder))
    shown = [output.data for cell in notebook.cells for output in cell.get("outputs", []) if "data" in output]
    model, translations, picture, layer, table = shown
    assert model["text/plain"].startswith("<Translator en to fr")
    assert "décision" in ast.literal_eval(translations["text/plain"])[1]
    assert "image/png" in picture and "W_QKV" in layer["text/plain"]
    scores = json.loads((folder / "results/demo/metrics.json").read_text())
    assert scores["one-head"]["dev"]["perplexity"] != scores["en-de-base"]["dev"]["perplexity"]
    assert str(scores["one-head"]["dev"]["perplexity"]) in table["text/plain"]
