"""scripts/tune.py."""

import json
import math
import shutil
import sys

import pandas as pd
import pytest
import tune
from helpers import ROOT, run


@pytest.mark.parametrize(("best", "expected"), [(1, [0.5, 1, 2]), (4, [0.5, 1, 2, 4, 8]), (0.5, [0.25, 0.5, 1, 2])])
def test_the_search_ends_when_the_best_rate_is_inside_it(best, expected):
    tried = {}
    while rates := tune.rates_to_try(1, tried):
        tried |= {rate: abs(math.log(rate / best)) for rate in rates}
    assert sorted(tried) == expected


def test_if_every_rate_diverges_a_lower_one_is_tried():
    assert tune.rates_to_try(1, dict.fromkeys((1, 2, 0.5), math.inf)) == [0.25]


@pytest.mark.slow
def test_a_trial_is_the_run_at_another_rate(finished, tmp_path):
    project = shutil.copytree(finished[0], tmp_path / "copy")
    perplexity = json.loads((project / "results/demo/metrics.json").read_text())["en-de-base"]["dev"]["perplexity"]
    run(sys.executable, ROOT / "scripts/tune.py", "demo", "trials.csv", "en-de-base", cwd=project)
    trials = pd.read_csv(project / "trials.csv", index_col="lr_scale")
    assert trials.dev_perplexity[0.4] == perplexity and trials.dev_perplexity.is_unique
    assert trials.index.min() < trials.dev_perplexity.idxmin() < trials.index.max()
    assert trials.peak_rate[0.4] == pytest.approx(0.4 / math.sqrt(32 * 40), abs=1e-5)
