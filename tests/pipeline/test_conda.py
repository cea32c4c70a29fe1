"""The declared environment, which `--sdm conda` and `--containerize` use."""

import json
import shutil
import tomllib
from importlib import metadata

import own_project
import pytest
import yaml
from helpers import ROOT, snakemake
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name


def libraries():
    """aiayn's dependencies and theirs, without those that only Snakemake and DVC need."""
    own = map(Requirement, tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["dependencies"])
    found, to_read = set(), [each for each in own if not each.name.startswith(("snakemake", "dvc"))]
    while to_read:
        library = to_read.pop()
        if (name := canonicalize_name(library.name)) not in found:
            found.add(name)
            for each in map(Requirement, metadata.requires(name) or []):
                if not each.marker or any(each.marker.evaluate({"extra": extra}) for extra in ("", *library.extras)):
                    to_read.append(each)
    return found


def test_the_environment_has_every_library_at_its_pinned_version():
    pins = {line for line in (ROOT / "constraints.txt").read_text().splitlines() if "==" in line}
    needed = libraries()
    declared = yaml.safe_load((ROOT / "workflow/envs/steps.yaml").read_text())["dependencies"][-1]["pip"]
    assert {pin for pin in pins if canonicalize_name(pin.partition("==")[0]) in needed} <= set(declared) <= pins


@pytest.mark.slow
@pytest.mark.skipif(not shutil.which("conda"), reason="conda is not on the PATH")
def test_a_project_runs_with_the_environments_python(tmp_path, monkeypatch):
    for name in ("http_proxy", "https_proxy"):  # conda and pip must reach their packages.
        monkeypatch.delenv(name)
    project = own_project.create(tmp_path)
    with (project / "Snakefile").open("a") as file:
        file.write('\nrule mine:\n    output: "version.txt"\n    shell: "aiayn --version > {output}"\n')
    snakemake("--sdm", "conda", "--conda-create-envs-only", cwd=project)
    [installed] = project.glob(".snakemake/conda/*/lib/python3.11/site-packages")
    (installed / "sitecustomize.py").write_text("import sys\nprint(*sys.orig_argv[1:5], file=open('ran.txt', 'a'))\n")

    snakemake("all", "mine", "--sdm", "conda", cwd=project)
    ran = (project / "ran.txt").read_text()
    for step in ("clean", "tokenize", "learn_bpe", "encode", "train", "average", "decode", "detokenize", "score"):
        assert f"-m aiayn step {step}\n" in ran
    assert "--version" not in ran and "aiayn" in (project / "version.txt").read_text(), "a rule with no environment"
    training = json.loads((project / own_project.RUN / "model/training.json").read_text())
    assert training["step"] > 0 and "sacrebleu" in own_project.metrics(project)["base"]["test"]
    assert "Nothing to be done" in own_project.reproduce(project).stdout

    recipe = snakemake("--containerize", cwd=project).stdout
    assert recipe.count("conda env create") == 1 and "torch==" in recipe
