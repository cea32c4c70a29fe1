"""Proof that the other tests can fail."""

import os
import shutil
import sys

import pytest
from helpers import ROOT, run

pytestmark = pytest.mark.slow


@pytest.mark.parametrize(
    ("file", "right", "wrong"),
    [
        ("models/transformer.py", ".tril()", ""),
        ("models/kernels.py", "(Q / divisor)", "Q"),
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
