"""Measures the CPU time in which aiayn, eole and Sockeye each train a model to a fixed dev BLEU on Multi30k.

    python benchmarks/time_to_quality.py FOLDER [--mirror DIR] [--bleu 25]

All train the same shape on the same pieces, on one thread in fp32 or, where they can and it is native, in bf16. Each
gets the same search, on short trainings whose rate falls to zero. The peak rate is halved or doubled while that raises
BLEU, and then the batch size while that shortens the time. For a time, a recipe is trained for longer, or shorter,
until two lengths lie on either side of the BLEU. It counts the whole training command. FOLDER keeps the finished
trials, so a stopped search goes on where it was.
"""

import argparse
import json
import math
import os
import shutil
import subprocess
import sys
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import NamedTuple

import pandas as pd
import sacrebleu
from peers import CORES, FLOATS, install_peers, prepare_data

from aiayn.data import moses
from aiayn.data.bpe import EOS, Vocabulary
from aiayn.data.lines import read_lines

DATA = Path("results/small/data/multi30k-en-de")
VOCAB, LAYERS, WIDTH, FEED_FORWARD, HEADS = 4000, 2, 128, 256, 4
WORDS = [f"p{n}" for n in range(EOS + 1, VOCAB)]
LONGER, MOST_TOKENS = 1.5, 10_000_000


class Recipe(NamedTuple):
    """There is no dropout, which only slows a training of so few passes over the text."""

    peak_rate: float = 0.005
    batch: int = 1024
    tokens: int = 800_000

    @property
    def steps(self) -> int:
        return self.tokens // self.batch

    @property
    def warmup(self) -> int:
        return max(1, self.steps // 5)


class Result(NamedTuple):
    seconds: float
    bleu: float


def run(command: list[object], folder: Path) -> float:
    """Returns the CPU seconds of the command and of all that it starts."""
    env = os.environ | {"CUDA_VISIBLE_DEVICES": "", "OMP_NUM_THREADS": "1"}
    with (folder / "log").open("a") as log:
        process = subprocess.Popen(list(map(str, command)), cwd=folder, env=env, stdout=log, stderr=log)
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode:
        sys.exit(f"A toolkit failed: see {folder / 'log'}")
    return usage.ru_utime + usage.ru_stime


# Each toolkit trains in `folder`, translates the dev set greedily, and returns its time and its Moses tokens.


def aiayn(recipe: Recipe, folder: Path, root: Path) -> tuple[float, list[str]]:
    shutil.copytree(root / DATA.parents[1], folder / DATA.parents[1])
    model = {"N": LAYERS, "d_model": WIDTH, "d_ff": FEED_FORWARD, "h": HEADS, "dropout": 0.0, "norm": "pre"}
    train = {"batch_tokens": recipe.batch, "steps": recipe.steps, "warmup_steps": recipe.warmup}
    train |= {"lr_scale": recipe.peak_rate * math.sqrt(WIDTH * recipe.warmup), "lr_decay": "linear"}
    train |= {"weight_decay": 0.1, "checkpoint_every": recipe.steps, "average_last": 1}
    config = {"data": {"vocab_size": VOCAB}, "model": model, "train": train, "search": {"beam": 1}}
    (folder / "config.yaml").write_text(json.dumps(config | {"machine": {"threads": 1, "dev_bleu_every": None}}))
    command = [sys.executable, "-m", "aiayn", "reproduce", "small", "en-de-base", "--until"]
    seconds = run([*command, "train"], folder)
    run([*command, "decode"], folder)
    return seconds, list(read_lines(folder / "results/small/runs/en-de-base/decoded/dev.de"))


def eole(recipe: Recipe, folder: Path, root: Path) -> tuple[float, list[str]]:
    (folder / "vocab").write_text("".join(f"{word}\t1\n" for word in WORDS))
    model = {"architecture": "transformer", "layers": LAYERS, "hidden_size": WIDTH, "heads": HEADS}
    model |= {"transformer_ff": FEED_FORWARD, "share_embeddings": True, "share_decoder_embeddings": True}
    model["embeddings"] = {"word_vec_size": WIDTH, "position_encoding_type": "SinusoidalInterleaved"}
    training = {
        **{"compute_dtype": FLOATS[0], "use_amp": True, "self_attn_backend": "pytorch"},
        **{"batch_type": "tokens", "batch_size": recipe.batch, "normalization": "tokens", "batch_size_multiple": 1},
        **{"optim": "adamw", "learning_rate": recipe.peak_rate, "adam_beta2": 0.98, "weight_decay": 0.1},
        **{"decay_method": "cosine", "warmup_steps": recipe.warmup, "train_steps": recipe.steps},
        **{"dropout": [0.0], "attention_dropout": [0.0], "label_smoothing": 0.1, "max_grad_norm": 0},
        **{"param_init_method": "xavier_uniform", "log_attention_entropy": False},
        **{"num_workers": 0, "bucket_size": 29_000, "model_path": "model", "save_checkpoint_steps": recipe.steps},
    }
    data = {"corpus": {"path_src": str(root / "train.source"), "path_tgt": str(root / "train.target")}}
    config = {"src_vocab": "vocab", "share_vocab": True, "seed": 1, "data": data, "model": model, "training": training}
    (folder / "train.yaml").write_text(json.dumps(config))
    program = root / "peers/bin/eole"
    seconds = run([program, "train", "-config", "train.yaml"], folder)
    search = ["-beam_size", 1, "-max_length", 80, "-compute_dtype", "fp32", "-self_attn_backend", "pytorch"]
    run([program, "predict", "-model_path", "model", "-src", root / "dev.source", "-output", "output", *search], folder)
    return seconds, tokens_of(folder / "output", root)


def sockeye(recipe: Recipe, folder: Path, root: Path) -> tuple[float, list[str]]:
    (folder / "vocab").write_text(json.dumps({w: n for n, w in enumerate(["<pad>", "<unk>", "<s>", "</s>", *WORDS])}))
    files = ["-s", root / "train.source", "-t", root / "train.target"]
    files += ["-vs", root / "dev.source", "-vt", root / "dev.target"]
    flags = f"""
        -o model --use-cpu --shared-vocab --source-vocab vocab --target-vocab vocab --weight-tying-type src_trg_softmax
        --num-layers {LAYERS} --transformer-model-size {WIDTH} --transformer-attention-heads {HEADS}
        --transformer-feed-forward-num-hidden {FEED_FORWARD} --transformer-dropout-prepost 0
        --transformer-dropout-attention 0 --transformer-dropout-act 0 --label-smoothing 0.1 --optimizer-betas 0.9:0.98
        --batch-type word --batch-size {recipe.batch} --batch-sentences-multiple-of 1 --bucket-width 4
        --initial-learning-rate {recipe.peak_rate / (1 - recipe.warmup / recipe.steps)}
        --learning-rate-scheduler-type linear-decay --learning-rate-warmup {recipe.warmup}
        --max-updates {recipe.steps} --checkpoint-interval {recipe.steps} --decode-and-evaluate 0"""
    seconds = run([root / "peers/bin/sockeye-train", *files, *flags.split()], folder)
    search = ["--beam-size", 1, "--batch-size", 64, "--use-cpu"]
    run(
        [root / "peers/bin/sockeye-translate", "-m", "model", "-i", root / "dev.source", "-o", "output", *search],
        folder,
    )
    return seconds, tokens_of(folder / "output", root)


def tokens_of(output: Path, root: Path) -> list[str]:
    vocabulary, ids = Vocabulary(root / DATA / "vocabulary/vocabulary.model"), {word: int(word[1:]) for word in WORDS}
    return [vocabulary.decode([ids[word] for word in line.split() if word in ids]) for line in read_lines(output)]


TOOLKITS = {"aiayn": aiayn, "eole": eole, "Sockeye": sockeye}


def trial(root: Path, toolkit: str, recipe: Recipe) -> Result:
    folder = root / "trials" / "-".join(map(str, (toolkit, *recipe)))
    if not (folder / "result.json").exists():
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir(parents=True)
        seconds, tokens = TOOLKITS[toolkit](recipe, folder, root)
        references = list(read_lines(root / DATA / "clean/dev.de"))
        bleu = sacrebleu.corpus_bleu([moses.detokenize(line, "de") for line in tokens], [references]).score
        figures = {"toolkit": toolkit, **recipe._asdict(), "seconds": round(seconds, 1), "bleu": round(bleu, 2)}
        (folder / "result.json").write_text(json.dumps(figures))
        print(figures, file=sys.stderr)
    figures = json.loads((folder / "result.json").read_text())
    return Result(figures["seconds"], figures["bleu"])


def with_best(setting: str, recipe: Recipe, merit: Callable[[Recipe], float]) -> Recipe:
    """Halve this setting for as long as that helps or, if it does not help at all, double it."""
    start = recipe
    for factor in (0.5, 2):
        while True:
            value = getattr(recipe, setting)
            neighbour = recipe._replace(**{setting: type(value)(factor * value)})
            if merit(neighbour) <= merit(recipe):
                break
            recipe = neighbour
        if recipe != start:
            break
    return recipe


def seconds_to(bleu: float, recipe: Recipe, result_of: Callable[[Recipe], Result]) -> float:
    """The time is interpolated, on a logarithmic scale, between the two lengths around that BLEU."""
    is_short = result_of(recipe).bleu < bleu
    while recipe.tokens < MOST_TOKENS:
        first = result_of(recipe)
        recipe = recipe._replace(tokens=round(recipe.tokens * (LONGER if is_short else 1 / LONGER)))
        second = result_of(recipe)
        if (second.bleu < bleu) != is_short:
            share = (bleu - first.bleu) / (second.bleu - first.bleu)
            return first.seconds * (second.seconds / first.seconds) ** share
    return math.inf


def fastest(bleu: float, result_of: Callable[[Recipe], Result]) -> tuple[Recipe, float]:
    """A smaller batch learns more from each token, but takes longer over it. So batches are compared by their time."""
    recipe = with_best("peak_rate", Recipe(), lambda each: result_of(each).bleu)
    recipe = with_best("batch", recipe, lambda each: -seconds_to(bleu, each, result_of))
    return recipe, seconds_to(bleu, recipe, result_of)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--mirror", type=Path)
    parser.add_argument("--bleu", type=float, default=25)
    options = parser.parse_args()
    root = options.folder.resolve()
    root.mkdir(parents=True, exist_ok=True)
    install_peers(root)
    prepare_data(root, options.mirror, VOCAB)
    with ThreadPoolExecutor(CORES) as pool:
        searches = {name: pool.submit(fastest, options.bleu, partial(trial, root, name)) for name in TOOLKITS}
    best = {name: search.result() for name, search in searches.items()}
    trials = [json.loads(path.read_text()) for path in root.glob("trials/*/result.json")]
    pd.DataFrame(trials).sort_values(["toolkit", "tokens", "batch", "peak_rate"]).to_csv(
        root / "trials.csv", index=False
    )
    print(f"| Toolkit | Peak rate | Batch | CPU seconds to {options.bleu:g} BLEU | Times aiayn's |")
    print("|---|--:|--:|--:|--:|")
    for name, (recipe, seconds) in best.items():
        print(f"| {name} | {recipe.peak_rate} | {recipe.batch} | {seconds:.0f} | {seconds / best['aiayn'][1]:.2f} |")


if __name__ == "__main__":
    main()
