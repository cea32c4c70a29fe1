"""Table 1 and the three experiments: their measurements, and their place in the workflow."""

import json
import math
import re
from functools import partial

import pandas as pd
import pytest
import torch
from helpers import BRIEF_STUDIES, STUDY_RULES, aiayn, jobs

from aiayn.config.load import load_suite
from aiayn.config.settings import ModelSettings
from aiayn.config.studies import Distance, Length, Scaling, Table1
from aiayn.errors import InputError
from aiayn.studies import experiments, layers, paths, table1, tasks


@pytest.mark.parametrize("n", [3, 16, 21])
def test_restricted_attention_equals_full_attention_under_a_band_mask(n):
    layer, x = layers.RestrictedAttention(128, r=8).double(), torch.randn(2, n, 128).double()
    band = (torch.arange(n)[:, None] - torch.arange(n)).abs() <= 4
    torch.testing.assert_close(layer(x), layer.attention(x, band), rtol=0, atol=1e-10)


@pytest.mark.parametrize(("n", "k", "r"), [(16, 3, 16), (100, 5, 4), (244, 3, 10)])
def test_the_measured_paths_are_those_of_the_formulas(n, k, r):
    found = [paths.longest_path(kind, Table1(k=k, r=r), n) for kind in layers.KINDS]
    assert found == [1, math.ceil((n - 1) / (r / 2)), n, n, math.ceil((n - 1) / (k - 1)), math.ceil(math.log(n, k))]


def test_the_exponent_and_the_crossover_of_known_curves():
    lengths = [16, 32, 64, 128, 256, 512]
    quadratic, linear = [n**2 for n in lengths], [100 * n for n in lengths]
    assert (table1.exponent(lengths, quadratic), table1.exponent(lengths, linear)) == (2, 1)
    assert table1.crossover(lengths, linear, quadratic) == 100
    assert table1.crossover(lengths, [1, *linear[1:]], quadratic) == 100, "an early lead that is lost does not count"
    assert table1.crossover(lengths, quadratic, linear) is None
    assert table1.crossover(lengths, lengths, linear) == 16


def test_bench_layers():
    measured = json.loads(aiayn("bench", "layers", "--width", 64, "--longest", 64, "--json").stdout)
    rows = {(row["layer"], row["n"]): row for row in measured["rows"]}
    assert rows.keys() == {(kind, n) for kind in layers.KINDS for n in (16, 32, 64)}
    assert all(row["forward_ms"] > 0 and row["backward_ms"] > 0 for row in rows.values())
    # A convolution keeps only its input, with two positions of padding.
    assert rows["convolutional", 64]["memory_mb"] == round(4 * 66 * 64 * 4 / 1e6, 3)
    assert measured["exponents"]["self-attention"]["memory_mb"] > measured["exponents"]["convolutional"]["memory_mb"]
    assert "--kernel is 4. Input should be an odd number" in aiayn("bench", "layers", "--kernel", 4, ok=False).stderr


def test_the_verb_agrees_with_the_subject_and_with_nothing_else():
    torch.manual_seed(0)
    rows = tasks.agreement(400, distance=5).rows
    assert rows.source.tolist() == [[2]] * 400 and rows.target_input[:, 1:].equal(rows.target[:, :-1])
    verbs_after = [len({(int(row[place]), int(row[5])) for row in rows.target}) for place in range(5)]
    assert verbs_after[0] == 8 and min(verbs_after[1:]) > 55


@pytest.mark.parametrize(("architecture", "reach"), [("convs2s", 11), ("bytenet", 63)])
def test_how_far_back_the_convolutions_see(architecture, reach):
    """The report gives these two figures."""
    model = tasks.new_model(ModelSettings(architecture=architecture, N=5, d_model=32), seed=1).double().eval()
    for distance in (reach, reach + 1):
        rows = tasks.agreement(1, distance).rows
        before = model.features(rows)[0, -1]
        rows.target_input[0, 1] += 1
        assert model.features(rows)[0, -1].equal(before) == (distance > reach)


def test_a_model_learns_a_task_from_chance():
    model, draw = tasks.new_model(experiments._SMALL, seed=1), partial(tasks.agreement, distance=6)
    assert tasks.accuracy(model, draw) < 25
    tasks.train(model, draw, steps=60, peak_rate=0.01)
    assert tasks.accuracy(model, draw) > 95


def test_the_unscaled_softmax_passes_less_gradient_as_d_k_grows():
    rows = experiments.scaling(Scaling(seeds=1, steps=1, d_k=(1, 256)))
    found = {(row["variant"], row["d_k"]): row["softmax_gradient"] for row in rows}
    assert found["scaled", 1] == found["unscaled", 1]
    assert found["scaled", 256] > found["unscaled", 256] + 0.1


@pytest.mark.slow
def test_the_experiments_tell_their_variants_apart():
    near, far = ({}, {})
    for row in experiments.distance(Distance(seeds=1, distances=(3, 24))):
        (near if row["distance"] == 3 else far)[row["variant"]] = row["accuracy"]
    assert min(near.values()) > 95 and min(far["Transformer"], far["LSTM"]) > 95
    assert max(far["ConvS2S"], far["LSTM, plain biases"]) < 30
    rows = experiments.length(Length(seeds=1, lengths=(10, 30, 60)))  # The last positions are seldom trained.
    found = {(row["variant"], row["length"]): row["accuracy"] for row in rows}
    assert min(found["sinusoidal", 10], found["learned", 10]) > 95 and found["learned", 30] < 5
    assert found["sinusoidal, shifted", 30] > 50


def test_a_study_can_be_switched_off_and_a_mistake_in_one_is_named():
    def load(studies):
        return load_suite("demo", {"suites": {"demo": {"studies": studies}}}).studies

    assert list(load({"table1": False, "length": False}).by_target()) == ["study-distance", "study-scaling"]
    assert load({"distance": True}).distance == Distance()
    with pytest.raises(InputError, match=r"distance\.step: unknown key; did you mean steps"):
        load({"distance": {"step": 5}})
    with pytest.raises(InputError, match=r"table1: should be a valid boolean"):
        load({"table1": "maybe"})


def test_the_studies_are_targets_and_are_reported_while_they_are_current(tmp_path):
    (tmp_path / "config.yaml").write_text(json.dumps({"suites": {"demo": {"studies": BRIEF_STUDIES}}}))
    targets = ["table1", "study-distance", "study-length", "study-scaling"]
    done = aiayn("reproduce", "demo", *targets, cwd=tmp_path)
    assert jobs(done) == STUDY_RULES and "with d = 64" in done.stdout
    report = tmp_path / "results/demo/report"
    assert all(f"figures/{target}.svg" in (report / "README.md").read_text() for target in targets)
    rows = pd.read_csv(report / "study-distance.csv")
    assert len(rows) == 5 * 2 and set(rows.seed) == {1, 2}
    assert re.search(rf"LSTM +{rows[rows.variant == 'LSTM'].accuracy.mean():.0f}%", done.stdout)

    change = ["--config", "suites.demo.studies.length.steps=2"]
    assert jobs(aiayn("reproduce", "demo", *targets, "-n", *change, cwd=tmp_path)) == {"run_experiment"}
    states = json.loads(aiayn("status", "demo", "--json", *change, cwd=tmp_path).stdout)["studies"]
    assert states == dict.fromkeys(targets, "done") | {"study-length": "stale: settings changed"}
    aiayn("reproduce", "demo", "report", *change, cwd=tmp_path)
    assert "study-length.svg" not in (report / "README.md").read_text() and not (report / "study-length.csv").exists()
    verdicts = {claim["verdict"] for claim in json.loads((report / "claims.json").read_text())}
    assert verdicts == {"not run"}, "the demo passes no verdict on the paper"
