import math

import numpy as np
import plain
import pytest
import torch
from helpers import TINY, pairs_of, random_model, random_sentences

from aiayn.config.settings import ModelSettings, TrainSettings
from aiayn.data.batches import Packer
from aiayn.devices.hardware import choose
from aiayn.training import checkpoints
from aiayn.training.cross_entropy import cross_entropy
from aiayn.training.objective import summed_loss
from aiayn.training.step import Trainer

VOCAB = 50
SOURCES, TARGETS = random_sentences(70, VOCAB, 12, seed=1), random_sentences(70, VOCAB, 17, seed=2)
PAIRS = pairs_of(SOURCES, TARGETS)
BATCH = Packer(PAIRS).batch(Packer(PAIRS).pack(np.arange(70)))


def make_trainer(precision="fp32", micro_batch_tokens=None, **settings):
    shape = ModelSettings(**TINY | settings)
    trainer = Trainer(shape, VOCAB, TrainSettings(warmup_steps=10), choose("cpu", precision), micro_batch_tokens)
    trainer.model.load_state_dict(random_model(VOCAB, **settings).state_dict())
    return trainer


def gradient(named):
    return torch.cat([parameter.grad.flatten().double() for _, parameter in named])


@pytest.mark.parametrize("settings", [{}, {"d_k": 3, "d_v": 5}, {"h": 1}, {"positions": "learned"}])
def test_packed_loss_and_gradients_equal_the_plain_formulas(settings):
    assert BATCH.target.size > 512, "the loss must take more than one chunk"
    assert BATCH.tokens < BATCH.target.size and BATCH.target_segments.max() > 1, "there must be padding and packing"
    model = random_model(VOCAB, **settings).double()
    w = plain.weights_of(model)
    expected = plain.loss_per_token(w, model.settings, SOURCES, TARGETS, 0.1)
    expected.backward()
    loss = summed_loss(model, BATCH, 0.1)[0] / BATCH.tokens
    loss.backward()
    assert loss.item() == pytest.approx(expected.item(), abs=1e-12)
    torch.testing.assert_close(gradient(model.named_parameters()), gradient(w.items()), rtol=0, atol=1e-12)


@pytest.mark.parametrize(("precision", "tolerance"), [("fp32", 1e-5), ("bf16", 0.06)])
def test_the_update_that_training_runs_is_close_to_float64(precision, tolerance):
    trainer = make_trainer(precision)
    w = plain.weights_of(trainer.model)
    expected = plain.loss_per_token(w, trainer.model.settings, SOURCES, TARGETS, 0.1)
    expected.backward()
    assert trainer.update(1, BATCH).item() == pytest.approx(expected.item(), rel=tolerance / 10)
    error = (gradient(trainer.model.named_parameters()) - gradient(w.items())).norm() / gradient(w.items()).norm()
    assert error < tolerance
    assert (error > 1e-4) == (precision == "bf16")


def test_micro_batches_of_unequal_size_equal_one_batch():
    whole, split = make_trainer(), make_trainer(micro_batch_tokens=200)
    assert len(BATCH.split(whole.micro_batch_tokens)) == 1
    assert len({part.tokens for part in BATCH.split(200)}) > 1
    assert whole.update(1, BATCH).item() == pytest.approx(split.update(1, BATCH).item(), rel=1e-6)
    torch.testing.assert_close(*(gradient(t.model.named_parameters()) for t in (whole, split)), rtol=0, atol=1e-6)


def test_updates_are_adam_with_the_papers_constants():
    trainer = make_trainer()
    weight = trainer.model.decoder[0].feed_forward.W_1.weight
    expected, m, v = weight.detach().double(), 0, 0
    for step in (1, 2, 3):
        trainer.update(step, BATCH)
        m, v = 0.9 * m + 0.1 * weight.grad.double(), 0.98 * v + 0.02 * weight.grad.double() ** 2
        rate = 16**-0.5 * step * 10**-1.5
        expected = expected - rate * (m / (1 - 0.9**step)) / ((v / (1 - 0.98**step)).sqrt() + 1e-9)
    torch.testing.assert_close(weight.double(), expected, rtol=0, atol=1e-6)


def test_a_linear_decay_falls_from_the_same_peak_and_weight_decay_is_adamws():
    settings = TrainSettings(warmup_steps=2, steps=5, lr_decay="linear", weight_decay=0.5, lr_scale=0.1)
    trainer = Trainer(ModelSettings(**TINY), VOCAB, settings, choose("cpu", "fp32"))
    weight, peak = trainer.model.decoder[0].feed_forward.W_1.weight, 0.1 * (16 * 2) ** -0.5
    expected, m, v = weight.detach().double(), 0, 0
    for step, share_of_peak in enumerate([0.5, 1, 0.75, 0.5, 0.25], 1):
        trainer.update(step, BATCH)
        m, v = 0.9 * m + 0.1 * weight.grad.double(), 0.98 * v + 0.02 * weight.grad.double() ** 2
        direction = (m / (1 - 0.9**step)) / ((v / (1 - 0.98**step)).sqrt() + 1e-9)
        expected = expected - share_of_peak * peak * (direction + 0.5 * expected)
    torch.testing.assert_close(weight.double(), expected, rtol=0, atol=1e-6)


@pytest.mark.parametrize(("lr_decay", "trainings"), [("inverse_sqrt", 1), ("linear", 2)])
def test_a_longer_run_resumes_a_shorter_one_only_if_their_rates_agree(lr_decay, trainings):
    lengths = [TrainSettings(steps=steps, lr_decay=lr_decay) for steps in (100_000, 200_000)]
    assert len({checkpoints.key_of("pairs", ModelSettings(), settings) for settings in lengths}) == trainings


def test_learning_rate_rises_to_the_papers_peak_then_falls():
    def learning_rate(step, d_model, warmup_steps):
        return random_model(VOCAB, d_model=d_model).learning_rate(step, warmup_steps)

    assert learning_rate(4000, 512, 4000) == pytest.approx(6.988e-4, rel=1e-4)
    assert learning_rate(4000, 1024, 4000) == pytest.approx(4.941e-4, rel=1e-4)
    assert learning_rate(1, 512, 4000) == pytest.approx(6.988e-4 / 4000, rel=1e-4)
    assert learning_rate(16_000, 512, 4000) == pytest.approx(6.988e-4 / 2, rel=1e-4)


def test_perplexity_has_no_smoothing_and_no_dropout():
    trainer = make_trainer(dropout=0.5, attention_dropout=0.5, micro_batch_tokens=300)
    nll = plain.loss_per_token(plain.weights_of(trainer.model), trainer.model.settings, SOURCES, TARGETS, 0.0)
    assert trainer.perplexity(PAIRS) == pytest.approx(math.exp(nll.item()), rel=1e-5)


@pytest.mark.parametrize("settings", [{"dropout": 0.3}, {"attention_dropout": 0.3}])
def test_dropout_follows_the_step(settings):
    first, again, other = (make_trainer(**settings).update(step, BATCH).item() for step in (1, 1, 2))
    assert first == again != other


def test_the_loss_never_holds_all_the_logits():
    x, W = torch.randn(4096, 8, requires_grad=True), torch.randn(1000, 8, requires_grad=True)
    with torch.profiler.profile(profile_memory=True) as profile:
        cross_entropy(x, W, torch.randint(1000, (4096,)), torch.ones(4096).bool(), 0.1)[0].backward()
    assert 0 < max(event.self_cpu_memory_usage for event in profile.events()) <= 4096 * 1000 * 4 / 4


def test_in_fp16_an_unlikely_gold_token_keeps_its_true_loss():
    x, W = torch.full((1, 1), 30.0), torch.tensor([[1.0], [0.0]])
    with torch.autocast("cpu", torch.float16):
        assert cross_entropy(x, W, torch.tensor([1]), torch.tensor([True]), 0.0)[1].item() == pytest.approx(30)


def test_in_fp16_an_update_that_overflows_is_skipped_and_the_next_ones_are_right():
    trainer, exact = make_trainer("fp16"), make_trainer()
    before = trainer.model.embedding.detach().clone()
    trainer.scaler.load_state_dict(trainer.scaler.state_dict() | {"scale": 2.0**26})
    for skipped in range(20):  # noqa: B007
        assert trainer.update(1, BATCH).isfinite()
        if not trainer.model.embedding.equal(before):
            break
    assert 0 < skipped < 19 and trainer.scaler.get_scale() == 2.0 ** (26 - skipped)
    exact.update(1, BATCH)
    moments = [each.optimizer.state[each.model.embedding]["exp_avg"] for each in (trainer, exact)]
    assert 0 < (moments[0] - moments[1]).norm() / moments[1].norm() < 0.02
