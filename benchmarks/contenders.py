"""The processes that peers.py times. Each runs its toolkit's own loop, and calls `done` after each update."""

import json
import os
import random
import sys
import tempfile
import time
from itertools import count
from pathlib import Path

import torch

from aiayn.bench import stock_transformer, timing
from aiayn.config.load import load_suite
from aiayn.config.settings import ModelSettings, TrainSettings
from aiayn.data.bpe import EOS
from aiayn.data.encoded import open_pairs
from aiayn.devices import hardware
from aiayn.training.step import Trainer

ENCODED = Path("results/small/data/multi30k-en-de/encoded")
RIVALS = {name: load_suite("small", as_shipped=True).runs[f"en-de-{name}"] for name in ("lstm", "convs2s")}
MODELS = timing.MODELS | {name: run.model for name, run in RIVALS.items()}
reports = os.fdopen(os.dup(1), "w")
os.dup2(2, 1)  # What the toolkits print goes to the log.
started = time.perf_counter()


def done(work: int) -> None:
    """Report the time that this update took, including loading the batch.

    Then wait to be told to continue.
    """
    global started
    seconds, peak = time.perf_counter() - started, hardware.choose("cpu", "fp32").peak_bytes() / 2**30
    print(json.dumps({"work": work, "seconds": seconds, "peak_gib": peak}), file=reports, flush=True)
    if not sys.stdin.readline():
        os._exit(0)
    started = time.perf_counter()


def aiayn(model: str, vocab: int, tokens: int) -> None:
    hardware.keep_freed_memory()
    settings = TrainSettings(batch_tokens=tokens, clip_norm=RIVALS[model].train.clip_norm if model in RIVALS else None)
    trainer = Trainer(MODELS[model], vocab, settings, hardware.choose("cpu", "auto"))
    for step, (share, _) in enumerate(trainer.prefetched(trainer.updates(open_pairs(ENCODED, "train"))), 1):
        trainer.update(step, share)
        done(share.tokens)


def stock(model: str, vocab: int, tokens: int, precision: str) -> None:
    """Train PyTorch's nn.Transformer on batches sorted by length, as a careful user would."""
    update = stock_transformer.updater(MODELS[model], vocab, hardware.choose("cpu", precision))
    pairs, batches = open_pairs(ENCODED, "train"), [[]]
    for n in sorted(range(len(pairs.target)), key=lambda n: (pairs.target.lengths[n], pairs.source.lengths[n])):
        if (len(batches[-1]) + 1) * int(pairs.target.lengths[n]) > tokens:
            batches.append([])
        batches[-1].append(n)
    while True:
        numbers = random.choice(batches)
        sides = ([torch.tensor(s.ids[s.starts[n] :][: s.lengths[n]].tolist()) for n in numbers] for s in pairs)
        update(*(torch.nn.utils.rnn.pad_sequence(side, batch_first=True) for side in sides))
        done(int(pairs.target.lengths[numbers].sum()))


def eole_shape(c: ModelSettings) -> dict:
    """The nearest model that eole has. Its LSTM has no input feeding here, so that each stack is one fused call."""
    size = {"layers": c.N, "hidden_size": c.d_model}
    positions = {"transformer": "SinusoidalInterleaved", "lstm": None, "convs2s": "Learned"}[c.architecture]
    size["embeddings"] = {"word_vec_size": c.d_model, "position_encoding_type": positions, "n_positions": 1024}
    if c.architecture == "transformer":
        return size | {"architecture": "transformer", "heads": c.h, "transformer_ff": c.d_ff}
    if c.architecture == "convs2s":
        return size | {"architecture": "cnn", "cnn_kernel_width": c.kernel}
    sides = {"encoder": {"encoder_type": "brnn"}, "decoder": {"decoder_type": "rnn", "global_attention": "mlp"}}
    return size | sides | {"architecture": "rnn", "input_feed": 0}


def eole(model: str, vocab: int, tokens: int, dtype: str, amp: bool, parts: int) -> None:
    from eole.bin.run.train import train
    from eole.config.run import TrainConfig
    from eole.trainer import Trainer

    def step(self, batches, *arguments, original=Trainer._train_step, **options):
        original(self, batches, *arguments, **options)
        done(sum(int(batch["tgt"][:, 1:].ne(self.train_loss.padding_idx).sum()) for batch in batches))

    Trainer._train_step = step
    c = MODELS[model]
    Path("eole.vocab").write_text("".join(f"p{n}\t1\n" for n in range(EOS + 1, vocab - 1)))
    training = {
        **{"compute_dtype": dtype, "use_amp": amp, "self_attn_backend": "pytorch"},
        **{"batch_type": "tokens", "batch_size": tokens // parts, "accum_count": [parts], "normalization": "tokens"},
        **{"optim": "adam", "learning_rate": 2.0, "decay_method": "noam", "adam_beta2": 0.98, "max_grad_norm": 0},
        **{"dropout": [c.dropout], "attention_dropout": [0.0], "label_smoothing": 0.1},
        **{"param_init_method": "xavier_uniform", "log_attention_entropy": False},
        **{"num_workers": 0, "bucket_size": 29_000, "model_path": tempfile.mkdtemp(dir=".")},
    }
    train(
        TrainConfig(
            src_vocab="eole.vocab",
            share_vocab=True,
            seed=1,
            data={"corpus": {"path_src": "train.source", "path_tgt": "train.target"}},
            model={"share_embeddings": True, "share_decoder_embeddings": True, **eole_shape(c)},
            training=training,
        )
    )


def sockeye(model: str, vocab: int, tokens: int, parts: int) -> None:
    from sockeye import train, training

    targets = []

    def step(self, batch, original=training.EarlyStoppingTrainer._step):
        targets.append(int(batch.target_length.sum()))
        if updated := original(self, batch):
            done(sum(targets[-parts:]))
        return updated

    training.EarlyStoppingTrainer._step = step
    c = MODELS[model]
    words = ["<pad>", "<unk>", "<s>", "</s>", *(f"p{n}" for n in range(EOS + 1, vocab - 1))]
    Path("sockeye.vocab").write_text(json.dumps(dict(zip(words, count()))))
    flags = f"""
        -s train.source -t train.target -vs dev.source -vt dev.target -o sockeye --overwrite-output --use-cpu
        --shared-vocab --source-vocab sockeye.vocab --target-vocab sockeye.vocab --weight-tying-type src_trg_softmax
        --num-layers {c.N} --transformer-model-size {c.d_model} --transformer-attention-heads {c.h}
        --transformer-feed-forward-num-hidden {c.d_ff} --transformer-dropout-prepost {c.dropout}
        --transformer-dropout-attention 0 --transformer-dropout-act 0 --label-smoothing 0.1
        --batch-type word --batch-size {tokens // parts} --update-interval {parts} --bucket-width 2
        --max-updates 100000 --decode-and-evaluate 0"""
    sys.argv[1:] = flags.split()
    train.main()


if __name__ == "__main__":
    random.seed(1)
    globals()[sys.argv[1]](**json.loads(sys.argv[2]))
