"""Installs that have no checkout beside them."""

import os
import sys
import zipfile

import pytest
import yaml
from helpers import QUICK, ROOT, RUN, aiayn_apart, run

pytestmark = pytest.mark.slow
WEIGHTS = f"{RUN}/model/model.safetensors"


def test_the_wheel_needs_no_checkout(finished, tmp_path):
    run(sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path, cwd=ROOT)
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        wheel.extractall(tmp_path / "site")
    (tmp_path / "config.yaml").write_text(QUICK)
    env = os.environ | {"PYTHONPATH": str(tmp_path / "site")}
    workflow = run(sys.executable, "-c", "import aiayn; print(aiayn.WORKFLOW)", cwd=tmp_path, env=env).stdout
    assert workflow.startswith(str(tmp_path / "site/aiayn/_packaged"))
    aiayn_apart("reproduce", "demo", "en-de-base", cwd=tmp_path, env=env)
    assert (tmp_path / WEIGHTS).read_bytes() == (finished[0] / WEIGHTS).read_bytes()

    aiayn_apart("init", "empty", "--suite", "paper", cwd=tmp_path, env=env)
    plan = aiayn_apart("reproduce", "-n", "--profile", "profiles/slurm", cwd=tmp_path / "empty", env=env).stdout
    assert "Plan for results/paper" in plan and "en-fr-big" in plan
    assert yaml.safe_load((tmp_path / "empty/dvc.yaml").read_text())["stages"].keys() == {"begin", "reproduce"}


def test_pip_installs_the_last_commit_from_a_git_address(tmp_path):
    if not (ROOT / ".git").exists():
        pytest.skip("this copy is no git repository")
    offline = ["--no-index", "--no-deps", "--no-build-isolation"]
    run(sys.executable, "-m", "pip", "install", *offline, "--target", tmp_path / "site", f"git+{ROOT.as_uri()}")
    (tmp_path / "config.yaml").write_text(QUICK)
    env = os.environ | {"PYTHONPATH": str(tmp_path / "site")}
    workflow = run(sys.executable, "-c", "import aiayn; print(aiayn.WORKFLOW)", cwd=tmp_path, env=env).stdout
    assert workflow.startswith(str(tmp_path / "site"))
    run(tmp_path / "site/bin/aiayn", "reproduce", "demo", "en-de-base", cwd=tmp_path, env=env)
    assert "en-de-base" in (tmp_path / "results/demo/report/index.html").read_text()
