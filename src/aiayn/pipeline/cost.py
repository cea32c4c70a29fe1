"""Estimates of what jobs need, from their settings alone: GPUs, memory, disk and floating-point operations."""

from typing import NamedTuple

from aiayn.config.settings import ModelSettings
from aiayn.config.suite import Run, Suite
from aiayn.devices import gpus
from aiayn.models import architectures
from aiayn.pipeline import caches
from aiayn.pipeline.layout import Output
from aiayn.pipeline.settings import revision
from aiayn.training import selection

_TEXT_BYTES, _ID_BYTES = 350, 140  # The size of a WMT sentence pair, as text and as ids.
_TREE_BYTES = 450  # The size of a tree written on one line.
_PIECES_PER_SYMBOL = 0.4  # A sentence is much shorter than its tree, so a parser's encoder has less to do.
_UNPACKED = 4  # Text is at most about this many times the size of its archive.


class ModelSize(NamedTuple):
    parameters: int
    flops_per_token: int  # For training, per target token.


def model_size(settings: ModelSettings, vocab_size: int, source_per_target: float = 1) -> ModelSize:
    """Measure the size by building the model. That needs torch, which is slow to import, so the result is cached."""

    def measure() -> ModelSize:
        import torch

        with torch.device("meta"):  # No memory is taken for the weights.
            model = architectures.build(settings, vocab_size)
        flops = model.flops_per_token()
        flops = flops._replace(source=round(flops.source * source_per_target))
        return ModelSize(model.parameter_count, flops.training)

    key = ["model size", settings.changed(), vocab_size, source_per_target]
    return ModelSize(*caches.cached(key, revision("train"), measure))


def size_of(suite: Suite, run: Run) -> ModelSize:
    source_per_target = _PIECES_PER_SYMBOL if run.task == "parse" else 1
    return model_size(run.model, suite.data[run.corpus].vocab_size, source_per_target)


def _trees(suite: Suite, name: str) -> int:
    """An estimate of the number of training trees. It is an upper bound, since not every parsed sentence is kept."""
    bank = suite.treebanks[name]
    own = bank.synthetic.train if bank.synthetic else bank.trees.get("train", 0)
    if name in suite.local_files:
        own = suite.local_files[name].bytes // _TREE_BYTES
    elif bank.agreement:
        own = bank.agreement.sentences or _pairs(suite, bank.agreement.corpus)
    return own + (_trees(suite, bank.adds_to) if bank.adds_to else 0)


def _pairs(suite: Suite, name: str) -> int:
    if name not in suite.corpora:
        return _trees(suite, name)
    corpus = suite.corpora[name]
    if corpus.synthetic:
        return corpus.synthetic.train
    if name in suite.local_files:
        is_packed = any(part.archive or part.source.endswith((".gz", ".xz", ".bz2", ".zip")) for part in corpus.train)
        return (_UNPACKED if is_packed else 1) * suite.local_files[name].bytes // _TEXT_BYTES
    packed = sum(suite.downloads[file].bytes for part in corpus.train for file in part.files)
    most = _UNPACKED * packed // _TEXT_BYTES
    return min(most, corpus.lines.get("train", most))


def size_behind(suite: Suite, output: Output) -> ModelSize:
    """The size of the model of the run in whose folder an output lies. For an ensemble, that of its first member."""
    return size_of(suite, suite.runs[output.name.partition("/")[0]])


def disk_bytes(suite: Suite, output: Output) -> int:
    """The estimated size of an output, and of what its job stores."""
    settings = output.settings
    match output.step:
        case "download" if settings.download:
            return settings.download.bytes
        case "generate" | "clean" | "read_trees":
            return _pairs(suite, settings.corpus) * _TEXT_BYTES
        case "tokenize" | "agree_on_trees" if "train" in settings.shares:
            corpus = settings.agreement.corpus if settings.agreement else settings.corpus
            return _pairs(suite, corpus) * _TEXT_BYTES // settings.shares["train"][1]
        case "encode" | "add_trees":
            return _pairs(suite, settings.corpus) * _ID_BYTES
        case "train":  # The saved state is the weights and Adam's two moments.
            copies = len(selection.averaged_steps(settings.train, [])) * (2 if settings.train.follows_dev else 1) + 3
        case "share_model" | "join_models":
            copies = len(settings.uses)
        case "average":  # The model, and its stored copy.
            copies = 1 if settings.last else 2
        case _:
            return 0
    return 4 * size_behind(suite, output).parameters * copies


class Allocation(NamedTuple):
    """The resources that a job which runs a model requests from Snakemake."""

    gpus: int  # On each node.
    nodes: int
    threads: int


def allocation(output: Output, cluster: bool, cores: int) -> Allocation:
    machine, trains = output.settings.machine, output.step == "train"
    wanted = machine.gpus if trains else 1
    if machine.device == "cpu":
        wanted = 0
    if cluster:
        return Allocation(wanted, machine.nodes if trains else 1, machine.threads or 4 * wanted or 8)
    count = min(wanted, len(gpus.visible()))
    if not count:
        return Allocation(0, 1, machine.threads or 16)
    each = max(1, min(4, cores // len(gpus.visible())))  # This leaves cores for a job on each of the other GPUs.
    return Allocation(count, 1, machine.threads or count * each)


def memory_mb(suite: Suite, output: Output, cluster: bool) -> int:
    """The memory to request for a job that loads a model."""
    run = suite.runs[output.name.partition("/")[0]]
    parameters = size_of(suite, run).parameters * (len(run.members) or 1)
    if output.folder.name == "model":
        return 1500 + 40 * parameters // 10**6
    if output.step != "train":
        return 4000 + 16 * parameters // 10**6
    pairs = _pairs(suite, run.corpus)
    processes = allocation(output, cluster, cores=1).gpus or run.machine.cpu_processes
    # Each process holds its own shuffled order of the pairs, and they share the ids. Saving copies the state,
    # and holds up to 2 GiB of checkpoints.
    shared = _ID_BYTES * pairs + min(2**31, 4 * parameters * run.train.average_last)
    return processes * (5000 + (48 * parameters + 64 * pairs) // 10**6) + shared // 10**6
