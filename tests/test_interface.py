"""A second architecture, written here, needs nothing but the model interface and a line in the registry."""

import json

import pytest
import torch
from helpers import pairs_of, random_sentences
from torch import nn

from aiayn.config.settings import MachineSettings, ModelSettings, SearchSettings, TrainSettings
from aiayn.data.encoded import write_pairs
from aiayn.devices.hardware import choose
from aiayn.inference.search import search
from aiayn.models import architectures, averaging, onednn
from aiayn.models.interface import Flops, Model
from aiayn.training.loop import Training, train


class Recurrent(Model):
    """Its decoder reads the source token at its own position, which is enough to copy."""

    packs_rows = False

    def __init__(self, settings, vocab_size, outputs=None):
        super().__init__(settings, vocab_size, outputs)
        self.embedding = nn.Embedding(vocab_size, settings.d_model)
        self.cell = nn.GRU(2 * settings.d_model, settings.d_model, batch_first=True)

    def inputs(self, source, target):
        return torch.cat([self.embedding(source), self.embedding(target)], -1)

    def features(self, batch):
        assert batch.target_segments.max() == 1, "it must never be given a packed row"
        return self.cell(self.inputs(batch.source, batch.target_input))[0]

    @property
    def output_weights(self):
        return self.embedding.weight

    def start(self, sources, renumber=None):
        return RecurrentState(self, sources)

    def learning_rate(self, step, warmup_steps):
        return 0.02

    def flops_per_token(self):
        return Flops(source=0, target=7)


class RecurrentState:
    def __init__(self, model, sources):
        self.model, self.sources = model, sources
        self.hidden = torch.zeros(len(sources), 1, model.settings.d_model)

    def log_probs(self, tokens):
        source = self.sources[:, min(tokens.size(2), self.sources.size(1)) - 1, None].expand_as(tokens[..., -1])
        x = self.model.inputs(source, tokens[..., -1]).flatten(0, 1)[:, None]
        self.hidden = self.model.cell(x, self.hidden.flatten(0, 1)[None])[1].view_as(self.hidden)
        return self.model.logits(self.hidden).log_softmax(-1)

    def advance(self, rows, parent, token):
        self.sources, self.hidden = self.sources[rows], self.hidden[rows[:, None], parent]


def test_it_trains_is_averaged_and_decodes(tmp_path, monkeypatch):
    monkeypatch.setitem(architectures.ARCHITECTURES, "recurrent", f"{__name__}:Recurrent")
    model = ModelSettings(d_model=16).model_copy(update={"architecture": "recurrent"})
    for split, count in (("train", 200), ("dev", 20)):
        sentences = random_sentences(count, 12, 5, seed=count)
        write_pairs(tmp_path, split, [pairs_of(sentences, sentences)])
    (tmp_path / "training").mkdir()
    settings = TrainSettings(batch_tokens=100, steps=40, checkpoint_every=20, average_last=2, precision="fp32")
    train(Training(tmp_path, tmp_path, ["key"], "dev", "code", 12, model, settings, MachineSettings(device="cpu")))
    summary = json.loads((tmp_path / "training/training.json").read_text())
    assert summary["flops"] == 3 * 7 * summary["tokens"] == pytest.approx(21 * 40 * 100, rel=0.1)

    trained = architectures.build(model, 12)
    trained.load_state_dict(averaging.average([tmp_path / name for name in summary["checkpoints"]]))
    sources = random_sentences(30, 12, 5, seed=7)
    assert search(onednn.freeze(trained, choose("cpu", "fp32")), sources, SearchSettings()) == sources
