"""The published suites: a few files, which still describe the shipped config."""

import json

import numpy as np
import pytest
from helpers import PUBLISHED, published_results

from aiayn.results import published


@pytest.mark.parametrize(("suite", "not_run"), [("small", []), ("medium", ["en-vi-big"]), ("europarl", [])])
def test_the_published_runs_have_todays_settings_and_scores_that_their_sentences_give(suite, not_run):
    results, metrics = published_results(suite), json.loads((PUBLISHED / suite / "metrics.json").read_text())
    assert results.finished == [name for name in results.suite.runs if name not in not_run]
    assert all(results.suite.runs[name].optional for name in not_run)
    for run in results.finished:
        assert results.model(run).settings.items() <= results.suite.settings_of(run).items()
    scores = results.scores.query("set == 'test' and checkpoint == 'averaged' and metric in ('sacrebleu', 'f1')")
    for (_, row), estimate in zip(scores.iterrows(), results.system(scores).scores, strict=True):
        assert estimate.value == pytest.approx(metrics[row.run]["test"][row.metric], abs=1e-4)


def test_writing_what_was_read_gives_the_same_files(tmp_path):
    published.write(published_results("medium"), tmp_path)
    for name in (published.FACTS, published.SCORES, published.CURVES):
        assert (tmp_path / name).read_bytes() == (PUBLISHED / "medium" / name).read_bytes(), name


def test_the_statistics_come_back_as_they_were_and_only_those_that_no_table_uses_are_left_out(tmp_path):
    results = published_results("medium")
    counts = np.array([[0, 255, 256], [70_000, 3, 1]])
    results.scores["statistics"] = [counts / 2 if metric == "ter" else counts for metric in results.scores.metric]
    published.write(results, tmp_path)
    _, scores, _ = published.read(tmp_path)
    for before, after in zip(results.scores.statistics, scores.itertuples(), strict=True):
        if (after.metric, after.set, after.checkpoint) == ("chrf", "dev", "averaged"):
            assert after.statistics is None
        else:
            np.testing.assert_array_equal(after.statistics, before, strict=True)
