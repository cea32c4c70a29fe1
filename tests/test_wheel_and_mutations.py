"""Whole installs, and proof that the other tests can fail."""

import os
import shutil
import sys
import zipfile

import pytest
import yaml
from helpers import QUICK, ROOT, aiayn_apart, run

pytestmark = pytest.mark.slow
WEIGHTS = "results/demo/runs/en-de-base/model/model.safetensors"


@pytest.mark.parametrize(
    ("file", "right", "wrong"),
    [
        ("models/transformer.py", ".tril()", ""),
        ("models/kernels.py", "Q = Q / divisor", "pass"),
        ("models/transformer.py", " * math.sqrt(c.d_model)", ""),
        ("data/batches.py", "np.roll(target, 1, axis=1)", "target"),
        ("models/transformer.py", "angles.sin(), angles.cos()", "angles.cos(), angles.sin()"),
        ("training/step.py", "/ share.tokens", "/ on_device[5].count_nonzero()"),
        ("inference/search.py", "/ largest_penalty[numbers]", "/ length_penalty(length, settings.alpha)"),
        ("models/transformer.py", "own[rows[:, None], parent]", "own[rows[:, None], 0 * parent]"),
    ],
    ids=["causal mask", "attention scale", "embedding scale", "shift", "positions", "divisor", "stop", "cache order"],
)
def test_a_broken_model_fails_the_tests(tmp_path, file, right, wrong):
    path = shutil.copytree(ROOT / "src/aiayn", tmp_path / "aiayn") / file
    assert path.read_text().count(right) == 1
    path.write_text(path.read_text().replace(right, wrong))
    tests = ["tests/training/test_training_step.py", "tests/inference/test_search.py"]
    env = os.environ | {"PYTHONPATH": str(tmp_path)}
    done = run(sys.executable, "-m", "pytest", "-xq", "-p", "no:cacheprovider", *tests, cwd=ROOT, env=env, ok=False)
    assert "1 failed" in done.stdout
    assert "AssertionError" in done.stdout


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
