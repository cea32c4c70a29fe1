import pytest
import yaml
from helpers import ROOT

from aiayn.config.load import load_suite
from aiayn.config.settings import DataSettings, MachineSettings, ModelSettings, SearchSettings, TrainSettings
from aiayn.errors import InputError


@pytest.fixture
def load(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def load(text, overrides=None):
        (tmp_path / "config.yaml").write_bytes(text if isinstance(text, bytes) else text.encode())
        return load_suite("demo", overrides)

    return load


def test_the_top_of_config_yaml_is_the_papers_base_model_and_lists_every_setting():
    top = yaml.safe_load((ROOT / "config.yaml").read_text())
    kinds = (DataSettings, ModelSettings, TrainSettings, SearchSettings, MachineSettings)
    for section, kind in zip(("data", "model", "train", "search", "machine"), kinds, strict=True):
        assert top[section] == kind().model_dump()
    paper = dict(N=6, d_model=512, d_ff=2048, h=8, d_k=64, d_v=64, dropout=0.1, label_smoothing=0.1, steps=100_000)
    paper |= dict(batch_tokens=25_000, warmup_steps=4000, average_last=5, beam=4, alpha=0.6, max_extra_length=50)
    assert paper.items() <= (top["model"] | top["train"] | top["search"]).items()


def test_the_more_specific_and_the_later_win(load):
    text = """
train: {seed: 1, steps: 1, warmup_steps: 1, batch_tokens: 1}
suites:
  demo:
    train: {steps: 2, warmup_steps: 2, batch_tokens: 2}
    runs:
      en-de-base:
        train: {warmup_steps: 3, batch_tokens: 3}
"""
    train = load(text, {"train": {"batch_tokens": "4"}}).runs["en-de-base"].train
    assert (train.seed, train.steps, train.warmup_steps, train.batch_tokens) == (1, 2, 3, 4)


def test_an_edit_that_the_suite_overrides_is_pointed_out(load):
    shipped = (ROOT / "config.yaml").read_text()
    assert load(shipped).notes == load(shipped.replace("beam: 4", "beam: 2")).notes == []
    [note] = load(shipped.replace("lr_scale: 1.0", "lr_scale: 3.0")).notes
    line = shipped.splitlines().index("  lr_scale: 1.0") + 1
    assert note == f"config.yaml, line {line}: train.lr_scale: has no effect here, because suites.demo sets its own."


@pytest.mark.parametrize(
    "text",
    [
        "train: {epsilon: 1e-8, seed: 010, steps: 2_000}",
        "\ufefftrain:\r\n  epsilon: '0.00000001'\r\n  seed: 10  \r\n  steps: 2000.0\r\n",
        "# Pasted\u2028from a page\ntrain:\n\xa0\xa0epsilon:\xa01e-8\n\ufeff  seed: 10\n \n  steps: 2000",
        "model:\n  # N: 3\nmachine:\ntrain: {epsilon: 1.0e-8, seed: 10, steps: 2000}\nsuites:\n  demo:\n    search:\n",
    ],
)
def test_values_as_people_type_them(load, text):
    train = load(text).runs["en-de-base"].train
    assert (train.epsilon, train.seed, train.steps) == (1e-8, 10, 2000)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("train:\n  warmup: 5", "line 2: train.warmup: unknown key; did you mean warmup_steps?"),
        ("\nzzz: 1", "line 2: zzz: unknown key; the keys here are data, model"),
        ("suites:\n  small:\n    model: {dmodel: 8}", "line 3: suites.small.model.dmodel: unknown key; did you mean"),
        ("treebanks:\n  wsj: {foldr: x}", "line 2: treebanks.wsj.foldr: unknown key; did you mean folder"),
        ("treebanks:\n  mine: {folder: x, train: [a]}", "line 2: treebanks.mine.dev: a treebank has either"),
        ("treebanks:\n  mine: {train: [a], dev: [b], test: [c]}", "line 2: treebanks.mine.train: a is not listed"),
        ("treebanks:\n  mine: {folder: x, adds_to: wjs}", "line 2: treebanks.mine.adds_to: there is no gold treebank"),
        ("treebanks:\n  demo-trees-semi: {agreement: {run: x}}", "line 2: treebanks.demo-trees-semi.agreement.run"),
        ("model: {positions: words}", "line 1: model.positions: words is for parsers, and en-de-base translates"),
        ("corpora:\n  demo-en-de:\n    synthetic: {sed: 1}", "line 3: corpora.demo-en-de.synthetic.sed: unknown key"),
        ("search:\n  beam: 0", "line 2: search.beam: should be greater than 0"),
        ("search:\n  beam:", "line 2: search.beam: should be a valid integer"),
        ("search:\n  alpha: 0,6", "line 2: search.alpha: should be a valid number"),
        ("search:\n  alpha: nan", "line 2: search.alpha: should be a finite number"),
        ("model:\n  dropout: 10", "line 2: model.dropout: should be less than 1"),
        ("model: big", "line 1: model: expected indented `key: value` lines"),
        ("machine:\n  device: gpu", "line 2: machine.device: should be 'auto', 'cpu', 'cuda' or 'mps', not 'gpu'"),
        ("search:\n  beam: 2\n  beam: 3", "line 3: beam is already set on line 2"),
        ("search:\n\tbeam: 2", "line 2: not valid YAML"),
        ("- a", "line 1: expected `key: value` lines"),
        ("suite: dmeo", "line 1: suite: there is no suite 'dmeo'"),
        ("suites:\n  demo:\n    runs:\n      a: {corpus: b}", "line 4: suites.demo.runs.a.corpus: there is no corpus"),
        ("suites:\n  demo:\n    runs:\n      ../a: {corpus: b}", "line 4: suites.demo.runs.../a"),
        ("\n# für\n".encode("latin-1"), "line 2: not UTF-8"),
    ],
)
def test_a_wrong_key_or_value_is_named_with_its_line(load, text, message):
    with pytest.raises(InputError) as error:
        load(text)
    assert str(error.value).startswith(f"config.yaml, {message}")


def test_a_mistake_on_the_command_line_is_not_blamed_on_the_file(load):
    with pytest.raises(InputError, match=r"^--config or --configfile: search.beam: should be a valid integer"):
        load("search: {beam: 2}", {"search": {"beam": "wide"}})


def test_null_turns_off_a_suites_grid():
    assert load_suite("medium").runs["en-vi-base"].search.grid
    assert load_suite("medium", {"search": {"grid": None}}).runs["en-vi-base"].search.grid is None
