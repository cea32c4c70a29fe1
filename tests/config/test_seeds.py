"""Variants and seeds: the config's `like` and `seeds`, and which runs count as seeds of one another."""

import pytest

from aiayn.config.load import load_suite
from aiayn.errors import InputError
from aiayn.pipeline.layout import Layout


@pytest.fixture
def load(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def load(*runs):
        (tmp_path / "config.yaml").write_text("suites:\n  small:\n    runs:\n" + "".join(f"      {r}\n" for r in runs))
        return load_suite("small")

    return load


def test_a_variant_is_its_baseline_but_for_what_it_sets(load):
    suite = load("deep: {like: en-de-big, model: {N: 5}, seeds: 2}", "deeper: {like: deep, train: {seed: 7}}")
    big = suite.runs["en-de-big"].model_dump()
    big["model"]["N"], big["train"]["seed"] = 5, 8
    assert suite.runs["deeper-seed8"].model_dump() == big | {"seed_of": "deeper", "group": "deeper"}
    assert (suite.seeds["deep"], suite.seeds["deeper"]) == (["deep", "deep-seed2"], ["deeper", "deeper-seed8"])


def test_more_seeds_leave_finished_runs_and_table_3_as_they_were(load):
    before, after = Layout(load()), Layout(load("en-de-base: {seeds: 3}", "table3-a2: {seeds: 2}"))
    assert all(after.outputs[folder].deciding == output.deciding for folder, output in before.outputs.items())
    assert after.table3 == before.table3
    assert len({str(after.trainings[run].deciding) for run in after.suite.seeds["en-de-base"]}) == 3


@pytest.mark.parametrize(
    ("runs", "message"),
    [
        (["a: {like: en-de-bas}"], "line 4: suites.small.runs.a.like: there is no run 'en-de-bas'"),
        (["a: {like: a}"], "line 4: .* leads back"),
        (["c: {like: a}", "a: {like: b}", "b: {like: a}"], "line [56]: .* leads back"),
        (["a: {model: {N: 1}}"], "line 4: suites.small.runs.a: give its `corpus`, or the run that it is `like`"),
        (["en-de-base: {seeds: [1, 2]}"], "line 4: .*seeds: should be how many"),
        (["en-de-base: {seeds: 2}", "en-de-base-seed2: {like: en-de-big}"], "line 5: .*a seed of en-de-base has"),
        (["a: {seed_of: en-de-bas}"], "line 4: suites.small.runs.a.seed_of: there is no run 'en-de-bas'"),
        (["a: {seed_of: en-de-seed2}"], "line 4: .*a run's first seed"),
        (["a: {seed_of: en-de-base, train: {seed: 5, steps: 9}}"], "line 4: .*in train.seed alone"),
    ],
)
def test_a_mistake_is_named_with_its_line(load, runs, message):
    with pytest.raises(InputError, match=message):
        load(*runs)


def test_a_run_is_a_seed_only_if_it_says_so_and_is_then_a_target_of_its_own(load):
    layout = Layout(load("other: {corpus: multi30k-en-de, train: {seed: 4}}", "en-de-base: {train: {steps: 7}}"))
    assert layout.suite.groups["en-de-base"] == ["en-de-base", "en-de-seed2", "en-de-seed3"]
    assert layout.runs["en-de-seed3"].train.steps == 7 and layout.targets()["en-de-base"] == ["en-de-base"]
    assert layout.last["en-de-seed2"] == "en-de-seed2/last" and "en-de-seed2" in layout.targets()["table3"]


def test_table_3_scores_the_last_checkpoint_of_every_seed(load):
    layout = Layout(load("en-de-base: {seeds: 2}"))
    assert {"en-de-base-seed2/last", "table3-a1-seed3"} < {layout.last[run] for run in layout.targets()["table3"]}


def test_each_seed_of_a_search_variant_shares_that_seeds_model_and_an_ensemble_takes_all_seeds(load):
    runs = [
        "en-de-base: {seeds: 3}",
        "wide: {like: en-de-base, search: {beam: 8}}",
        "all-three: {ensemble: en-de-base}",
    ]
    suite = load(*runs, "other: {like: wide, train: {seed: 3, steps: 5}}")
    names = ["en-de-base", "en-de-base-seed2", "en-de-base-seed3"]
    assert [suite.runs[name].model_of for name in suite.seeds["wide"]] == list(suite.runs["all-three"].members) == names
    assert {name for name in Layout(suite).trainings if name.startswith(("wide", "all", "other"))} == set(
        suite.seeds["other"]
    )


def test_an_ensemble_searches_as_its_first_member_does_unless_told_otherwise(load):
    runs = load("two: {ensemble: [parse-gold, parse-gold]}", "wide: {ensemble: two, search: {beam: 9}}").runs
    assert runs["two"].search == runs["parse-gold"].search
    assert (runs["wide"].search.beam, runs["wide"].search.max_extra_length) == (9, 300)
