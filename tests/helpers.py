import atexit
import importlib
import io
import os
import platform
import random
import re
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from contextlib import chdir, contextmanager, redirect_stderr, redirect_stdout, suppress
from functools import cache
from pathlib import Path
from unittest import mock

import pytest
import torch

from aiayn.config.settings import ModelSettings
from aiayn.data.encoded import Pairs, Sentences
from aiayn.models import architectures
from aiayn.models.tensor_files import load_tensors

ROOT = Path(__file__).parents[1]
PUBLISHED = ROOT / "results/published"
FAULTS = ROOT / "tests/faults"
RUN = "results/demo/runs/en-de-base"
CHECKPOINTS = "results/demo/kept/checkpoints"
DATA_RULES = {"clean", "tokenize", "learn_bpe", "encode"}
STUDY_RULES = {"time_layers", "run_experiment"}
EVALUATE = {"decode", "detokenize", "score"}
TRAIN = {"train", "average"} | EVALUATE
TINY = dict(N=2, d_model=16, d_ff=24, h=2, d_k=8, d_v=8, dropout=0.0)
x86 = pytest.mark.skipif(platform.machine() != "x86_64", reason="int8 needs an x86 CPU")

BRIEF_STUDIES = {
    "table1": {"d": 64, "longest": 64},
    "distance": {"seeds": 2, "steps": 1, "distances": [2]},
    "length": {"seeds": 1, "steps": 1, "lengths": [3, 30]},
    "scaling": {"seeds": 1, "steps": 1, "d_k": [4, 64]},
}
QUICK = """\
model: {N: 1, d_model: 32, d_ff: 32, h: 2, d_k: 16, d_v: 16, dropout: 0.1}
train: {batch_tokens: 256, steps: 120, warmup_steps: 40, lr_scale: 0.4, checkpoint_every: 20, average_last: 3}
search: {beam: 2, max_extra_length: 50}
corpora:
  demo-en-de:
    synthetic: {train: 600, dev: 12, test: 20, seed: 1}
"""


def run(*command, cwd=None, stdin=b"", ok=True, env=None):
    """Run a program. Its output comes back as text, with both streams in `.text`."""
    done = subprocess.run(list(map(str, command)), cwd=cwd, input=stdin, capture_output=True, env=env, timeout=1800)
    done.stdout, done.stderr = done.stdout.decode(), done.stderr.decode()
    return checked(done, ok)


def checked(done, ok):
    done.text = done.stdout + done.stderr
    assert "Traceback" not in done.text, done.text
    assert ok is None or (done.returncode == 0) == ok, done.text
    return done


@cache
def quick_python():
    """An interpreter that starts the workflow's jobs at once. See job_server.py."""
    folder, pipe = tempfile.mkdtemp(prefix="aiayn-jobs-"), subprocess.PIPE
    server = subprocess.Popen([sys.executable, ROOT / "tests/job_server.py", folder], stdin=pipe, stdout=pipe)
    atexit.register(shutil.rmtree, folder)
    atexit.register(server.communicate)
    assert server.stdout.readline() == b"ready\n"
    return f"{folder}/python"


def aiayn(*arguments, cwd=None, stdin=b"", ok=True):
    """Run the command in this process, which has its libraries loaded already."""
    from aiayn import cli  # The `gpu` tests run where its libraries may be missing.

    arguments = list(map(str, arguments))
    if arguments[0] == "reproduce":
        importlib.import_module("snakemake.shell")  # It keeps the stdout of this moment, which must be a real file.
    out, err = (io.TextIOWrapper(io.BytesIO(), encoding="utf-8", write_through=True) for _ in range(2))
    python = quick_python() if arguments[0] == "reproduce" and "-n" not in arguments else sys.executable
    with (
        chdir(cwd or "."),
        redirect_stdout(out),
        redirect_stderr(err),
        mock.patch.multiple(sys, stdin=io.TextIOWrapper(io.BytesIO(stdin)), executable=python),
        pytest.raises(SystemExit) as end,
    ):
        cli.main(arguments)
    status, stdout, stderr = end.value.code, out.buffer.getvalue().decode(), err.buffer.getvalue().decode()
    if isinstance(status, str):
        status, stderr = 1, f"{stderr}{status}\n"
    return checked(subprocess.CompletedProcess(arguments, status or 0, stdout, stderr), ok)


def aiayn_apart(*arguments, **options):
    """Run the command as a user does, in a process of its own."""
    return run(sys.executable, "-m", "aiayn", *arguments, **options)


def snakemake(*arguments, **options):
    return run(sys.executable, "-m", "snakemake", *arguments, **options)


def publish(*arguments, **options):
    return run(sys.executable, ROOT / "scripts/publish.py", *arguments, **options)


def published_results(name, **overrides):
    from aiayn.config.load import load_suite
    from aiayn.results import published
    from aiayn.results.frame import Results

    files = list((PUBLISHED / name).glob("config.yaml"))
    suite = load_suite(name, {"suites": {name: overrides}}, files, as_shipped=True)
    return Results(suite, *published.read(PUBLISHED / name))


def jobs(done):
    """The rules that ran, or would."""
    lines = re.findall(r"^Jobs +(.*)", done.text, re.M)
    return {job.split()[1] for line in lines for job in line.split(", ")}


def trained(done):
    """Whether any update was taken."""
    return bool(re.search("training from the start|resuming after", done.text))


def copy_of_the_code(folder):
    """A checkout to edit, and the environment in which it is the aiayn that runs."""
    for name in ("src", "workflow", "profiles"):
        shutil.copytree(ROOT / name, folder / name)
    for name in ("Snakefile", "config.yaml"):
        shutil.copy(ROOT / name, folder)
    return folder / "src/aiayn", os.environ | {"PYTHONPATH": str(folder / "src")}


def copy_of_the_published_model(folder):
    """What a clone has of it before `dvc pull`."""
    shutil.copytree(PUBLISHED / "remote", folder / "results/published/remote")
    in_git = [f"results/published/europarl/{name}" for name in ("model.dvc", ".gitignore")]
    for name in (*in_git, ".dvc/config", ".dvc/.gitignore", ".dvcignore", ".gitignore"):
        (folder / name).parent.mkdir(exist_ok=True)
        shutil.copy(ROOT / name, folder / name)


def segments_of(path):
    """The sentences of one of WMT's SGML files, found without our own reader."""
    return [text.strip() for text in re.findall(r'<seg id="\d+">(.*)</seg>', path.read_text("utf-8"))]


def replace_in(path, old, new):
    text = path.read_text()
    assert old in text
    path.write_text(text.replace(old, new))


@contextmanager
def background(command, folder, log="output.log"):
    """Start a command that can meet the faults of tests/faults. Nothing of it is left afterwards."""
    env = os.environ | {"PYTHONPATH": os.pathsep.join(filter(None, [str(FAULTS), os.environ.get("PYTHONPATH")]))}
    with (folder / log).open("w") as file:
        process = subprocess.Popen(command, cwd=folder, env=env, stdout=file, stderr=file, start_new_session=True)
    try:
        yield process
    finally:
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()
        print((folder / log).read_text())


def wait_for(condition, process=None, seconds=240):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline and (not process or process.poll() is None or condition())
        time.sleep(0.05)


def steady_project(folder, more="", data_from=None, dropout=0.0):
    """A few-step demo whose result depends on the number of ranks through rounding alone.

    The keys' biases have no gradient but rounding, which Adam would blow up under the paper's epsilon.
    """
    config = QUICK.replace("dropout: 0.1", f"dropout: {dropout}")
    folder.mkdir(exist_ok=True)
    (folder / "config.yaml").write_text(
        config.replace("steps: 120", "steps: 60, epsilon: 1e-5, precision: fp32") + more
    )
    if data_from:
        shutil.copytree(data_from / "results/demo/data", folder / "results/demo/data")
    return folder


def assert_same_state(folder, other, tolerance=1e-5):
    """Adam's moments too: its weights would not show a gradient of the wrong scale."""
    states = [load_tensors(next(f.glob(f"{CHECKPOINTS}/*/state.safetensors")))[0] for f in (folder, other)]
    torch.testing.assert_close(*states, rtol=0, atol=tolerance)


def random_sentences(count, vocab_size, longest, seed):
    generator = random.Random(seed)
    return [generator.choices(range(3, vocab_size), k=generator.randint(1, longest)) for _ in range(count)]


def pairs_of(sources, targets):
    return Pairs(Sentences.of(sources), Sentences.of(targets))


def random_model(vocab_size, seed=0, **settings):
    """No bias is zero and no gain is one, so that leaving one out shows."""
    torch.manual_seed(seed)
    model = architectures.build(ModelSettings(**TINY | settings), vocab_size)
    with torch.no_grad():
        for parameter in model.parameters():
            parameter += 0.1 * torch.randn_like(parameter)
    return model.eval()
