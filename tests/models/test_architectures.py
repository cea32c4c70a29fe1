"""What must hold for every architecture. The expected values come from the plain formulas in plain*.py."""

import itertools
import json
import math

import plain
import pytest
import torch
from helpers import TINY, pairs_of, random_model, random_sentences, x86
from torch.utils.flop_counter import FlopCounterMode

from aiayn.config.load import load_suite
from aiayn.config.settings import MachineSettings, ModelSettings, SearchSettings, TrainSettings
from aiayn.data.batches import lay_out
from aiayn.data.encoded import write_pairs
from aiayn.devices.hardware import choose
from aiayn.inference.search import search
from aiayn.models import architectures, averaging, onednn
from aiayn.models.interface import Rows
from aiayn.models.tensor_files import load_tensors
from aiayn.pipeline import cost
from aiayn.training.loop import Training, train
from aiayn.training.objective import summed_loss
from aiayn.training.step import Trainer

RIVALS = ["lstm", "convs2s", "bytenet"]
MODELS = {
    "transformer": {},
    "pre-norm, gelu": dict(norm="pre", activation="gelu"),
    "unscaled, swish": dict(scale_attention=False, activation="swish"),
    "lstm": dict(architecture="lstm", N=4),
    "convs2s": dict(architecture="convs2s"),
    "convs2s of several widths": dict(architecture="convs2s", blocks=[[2, 8, 5], [1, 12, 3], [1, 20, 1]]),
    "bytenet": dict(architecture="bytenet", N=6),
}
each_model = pytest.mark.parametrize("settings", MODELS.values(), ids=MODELS)
each_rival = pytest.mark.parametrize("architecture", RIVALS)
each_architecture = pytest.mark.parametrize("architecture", architectures.ARCHITECTURES)


def batch_of(sources, targets):
    pairs = pairs_of(sources, targets)
    return lay_out(pairs, [[n] for n in range(len(sources))], [int(side.lengths.max()) + 2 for side in pairs])


def features(model, sources, targets):
    return model.features(Rows(*map(torch.from_numpy, batch_of(sources, targets))))


@each_model
@pytest.mark.parametrize(("dtype", "tolerance"), [(torch.float64, 1e-10), (torch.float32, 2e-5)])
def test_the_loss_and_its_gradients_equal_the_plain_formulas(settings, dtype, tolerance):
    """Only fp32 reaches the fused kernels."""
    model = random_model(20, **settings).to(dtype)
    sources, targets = random_sentences(4, 20, 20, seed=1), random_sentences(4, 20, 36, seed=2)
    batch, w = batch_of(sources, targets), plain.weights_of(model)
    loss = summed_loss(model.train(), batch, 0.1)[0] / batch.tokens
    expected = plain.loss_per_token(w, model.settings, sources, targets, 0.1)
    loss.backward()
    expected.backward()
    assert loss.item() == pytest.approx(expected.item(), abs=tolerance)
    for name, parameter in model.named_parameters():
        torch.testing.assert_close(parameter.grad.double(), w[name].grad, rtol=0, atol=tolerance, msg=name)


@each_model
def test_decoding_step_by_step_equals_a_full_pass_while_hypotheses_are_reordered_and_dropped(settings):
    model = random_model(20, **settings).double()
    w, sources = plain.weights_of(model), [[5, 9, 4, 17, 8, 8, 3], [7], [11, 3, 6]]
    ids = torch.tensor([[*source, 2] + [0] * (7 - len(source)) for source in sources])
    with torch.no_grad():
        state, live = model.start(ids), torch.zeros(3, 1, 1, dtype=torch.int64)
        for step in range(36):  # Beyond the reach of ByteNet's widest convolution.
            found = state.log_probs(live)
            rows = torch.tensor([2, 1] if step == 3 else range(len(live)))
            parent, token = torch.randint(live.size(1), (len(rows), 2)), torch.randint(3, 20, (len(rows), 2))
            if step in (0, 2, 4, 35):
                for (n, source), j in itertools.product(enumerate(sources), range(live.size(1))):
                    with torch.enable_grad():
                        expected = plain.logits(w, model.settings, source, live[n, j, 1:].tolist())[-1]
                    torch.testing.assert_close(found[n, j], expected.log_softmax(0), rtol=0, atol=1e-10)
            state.advance(rows, parent, token)
            live = torch.cat([live[rows[:, None], parent], token[..., None]], 2)
            sources = [sources[row] for row in rows]


@each_architecture
def test_no_position_sees_a_later_target_or_another_sentence(architecture):
    model = random_model(20, architecture=architecture).double()
    before = features(model, [[5, 6, 7], [8, 9]], [[3, 4, 5, 6, 7], [9]])[0]
    after = features(model, [[5, 6, 7], [4] * 30], [[3, 4, 5, 19, 7], [12] * 25])[0]
    torch.testing.assert_close(after[:4], before[:4], rtol=0, atol=1e-12)
    assert not torch.allclose(after[4], before[4])


@each_architecture
def test_a_sentence_decodes_the_same_alone_and_in_any_batch(architecture):
    model, sources = random_model(20, architecture=architecture).double(), random_sentences(8, 20, 12, seed=3)
    settings = SearchSettings(beam=3, max_extra_length=4)
    alone = [search(model, [source], settings)[0] for source in sources]
    assert search(model, sources, settings) == search(model, sources, settings, batch_tokens=30) == alone


@each_rival
def test_a_row_of_padding_adds_nothing(architecture):
    """A process gets such a row when an update has fewer rows than there are processes."""
    model = random_model(20, architecture=architecture)
    summed_loss(model, batch_of([[5, 6]], [[7]]).share(1, 2), 0.1)[0].backward()
    assert all(parameter.grad.eq(0).all() for parameter in model.parameters())


@each_rival
def test_bf16_stays_close_to_fp32(architecture):
    model = random_model(20, architecture=architecture)
    batch = batch_of(random_sentences(4, 20, 9, seed=1), random_sentences(4, 20, 9, seed=2))
    between_blocks = set()
    for block in (*model.encoder, *model.decoder) if architecture != "lstm" else ():
        block.register_forward_hook(lambda block, inputs, output: between_blocks.add(output.dtype))
    with torch.autocast("cpu", torch.bfloat16):
        rounded = summed_loss(model, batch, 0.1)[0]
    rounded.backward()
    assert torch.bfloat16 not in between_blocks
    assert rounded.item() == pytest.approx(summed_loss(model, batch, 0.1)[0].item(), rel=0.02)


def copy_task(folder, architecture, steps):
    if not folder.exists():
        (folder / "training").mkdir(parents=True)
        for split, count in (("train", 1500), ("dev", 20)):
            sentences = random_sentences(count, 12, 5, seed=count)
            write_pairs(folder, split, [pairs_of(sentences, sentences)])
    model = ModelSettings(**TINY | dict(architecture=architecture, d_model=32, dropout=0.02))
    settings = TrainSettings(
        batch_tokens=300, steps=steps, warmup_steps=20, lr_scale=0.7, clip_norm=1, checkpoint_every=10, precision="fp32"
    )
    train(
        Training(
            "run",
            folder,
            folder / "checkpoints",
            folder,
            ["key"],
            "dev",
            1,
            12,
            model,
            settings,
            MachineSettings(device="cpu"),
        )
    )
    summary = json.loads((folder / "training.json").read_text())
    return model, [folder / name for name in summary["checkpoints"]]


@each_rival
def test_a_resumed_run_equals_an_unbroken_one(architecture, tmp_path):
    copy_task(tmp_path / "stopped", architecture, 13)
    ends = [copy_task(tmp_path / name, architecture, 30)[1][-1] for name in ("stopped", "unbroken")]
    assert len(json.loads((tmp_path / "stopped/training.json").read_text())["sittings"]) == 2
    torch.testing.assert_close(*(load_tensors(end)[0] for end in ends), rtol=0, atol=0)


@x86
@each_rival
def test_it_learns_to_copy_and_its_average_decodes_in_each_precision(architecture, tmp_path):
    settings, checkpoints = copy_task(tmp_path / "run", architecture, 160)
    sources = random_sentences(50, 12, 5, seed=7)
    for precision in ("fp32", "bf16", "int8"):
        model, where = architectures.build(settings, 12), choose("cpu", precision)
        model.load_state_dict(averaging.average(checkpoints))
        with where.autocast():
            outputs = search(onednn.freeze(model, where), sources, SearchSettings())
        assert sum(output == source for output, source in zip(outputs, sources, strict=True)) >= 45


@each_architecture
def test_flops_are_what_torch_counts(architecture):
    """In float64, an LSTM runs as plain matrix products, which torch can count."""
    model = random_model(500, architecture=architecture, d_model=128, d_ff=256, d_k=64, d_v=64).double()
    pairs = pairs_of([[5] * 4], [[6] * 4])
    with FlopCounterMode(display=False) as counter:
        model.logits(model.features(Rows(*map(torch.from_numpy, lay_out(pairs, [[0]], [5, 5])))))
    assert 5 * sum(model.flops_per_token()) == pytest.approx(counter.get_total_flops(), rel=0.03)


@pytest.mark.parametrize(("clip_norm", "is_clipped"), [(0.01, True), (1000, False)])
def test_clipping_scales_the_whole_updates_gradient_down(clip_norm, is_clipped):
    batch, gradients = batch_of(random_sentences(6, 20, 9, seed=1), random_sentences(6, 20, 9, seed=2)), []
    for limit in (None, clip_norm):
        trainer = Trainer(ModelSettings(**TINY), 20, TrainSettings(clip_norm=limit), choose("cpu", "fp32"), 24)
        trainer.update(1, batch)
        gradients.append(torch.cat([parameter.grad.flatten() for parameter in trainer.model.parameters()]))
    free, clipped = gradients
    torch.testing.assert_close(clipped, free * clip_norm / free.norm() if is_clipped else free, rtol=1e-4, atol=1e-9)


def test_convs2s_is_initialized_as_its_paper_says():
    torch.manual_seed(0)
    model = architectures.build(ModelSettings(architecture="convs2s", N=1, d_model=256, dropout=0.2), 2000)
    assert model.embedding.std().item() == pytest.approx(0.1, rel=0.01)
    assert model.encoder[0].convolution.weight.std().item() == pytest.approx(math.sqrt(4 * 0.8 / (3 * 256)), rel=0.01)
    assert model.decoder_input.weight.std().item() == pytest.approx(math.sqrt(0.8 / 256), rel=0.01)


@each_rival
def test_the_small_suites_contest_is_fair(architecture):
    suite = load_suite("small", as_shipped=True)
    base, rival = suite.runs["en-de-base"], suite.runs[f"en-de-{architecture}"]
    assert cost.size_of(suite, rival).parameters == pytest.approx(cost.size_of(suite, base).parameters, rel=0.1)
    assert (rival.model.architecture, rival.corpus, rival.search) == (architecture, base.corpus, base.search)
    assert rival.train.model_dump(exclude={"lr_scale", "clip_norm"}).items() <= base.train.model_dump().items()
