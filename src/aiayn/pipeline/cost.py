"""What stages need, worked out from their settings before any has run: GPUs, memory, disk and time."""

from typing import Any

from aiayn import gpus
from aiayn.config import Run, Suite
from aiayn.pipeline.graph import Graph, Stage
from aiayn.pipeline.speed import Speed
from aiayn.progress import kept_steps
from aiayn.settings import LEARNED_POSITIONS, MachineSettings, ModelSettings, TrainSettings

_TEXT_BYTES, _ID_BYTES = 350, 140  # For a pair of WMT's sentences: as text, and as ids.
_TREE_BYTES = 450  # For a tree on one line.
_UNPACKED = 4  # Text is at most about this many times the size of its archive.


def parameters(c: ModelSettings, vocab_size: int) -> int:
    attention = (c.d_model + 1) * c.h * (2 * c.d_k + c.d_v) + (c.h * c.d_v + 1) * c.d_model
    feed_forward = 2 * c.d_model * c.d_ff + c.d_ff + c.d_model
    tables = vocab_size + LEARNED_POSITIONS * (c.positions == "learned")
    return c.N * (3 * attention + 2 * feed_forward + 5 * 2 * c.d_model) + tables * c.d_model


def _run(graph: Graph, stage: Stage) -> Run:
    return graph.runs[stage.name.split("/")[0]]


def _parameters(graph: Graph, stage: Stage) -> int:
    run = _run(graph, stage)
    return parameters(run.model, graph.suite.data[run.corpus].vocab_size)


def _trees(graph: Graph, name: str) -> int:
    """At most, since not every sentence that is parsed will be kept."""
    bank = graph.suite.treebanks[name]
    own = bank.synthetic.train if bank.synthetic else bank.trees.get("train", 0)
    if supplied := graph.suite.supplied.get(name):
        own = supplied.bytes // _TREE_BYTES
    elif bank.agreement:
        own = bank.agreement.sentences or _pairs(graph, bank.agreement.corpus)
    return own + (_trees(graph, bank.adds_to) if bank.adds_to else 0)


def _pairs(graph: Graph, corpus_name: str) -> int:
    if corpus_name not in graph.suite.corpora:
        return _trees(graph, corpus_name)
    corpus = graph.suite.corpora[corpus_name]
    if corpus.synthetic:
        return corpus.synthetic.train
    if supplied := graph.suite.supplied.get(corpus_name):
        is_packed = any(part.archive or part.source.endswith(".gz") for part in corpus.train)
        return (_UNPACKED if is_packed else 1) * supplied.bytes // _TEXT_BYTES
    packed = sum(graph.suite.downloads[name].bytes for part in corpus.train for name in part.files)
    most = _UNPACKED * packed // _TEXT_BYTES
    return min(most, corpus.lines.get("train", most))


def flops(parameters: int, target_tokens: int) -> float:
    """Forward and backward take six operations for each parameter and token."""
    return 6.0 * parameters * target_tokens


def hours(graph: Graph, training: Stage, steps: int, speed: Speed) -> float:
    return speed.hours(_parameters(graph, training), steps * TrainSettings(**training.settings["train"]).batch_tokens)


def whole_runs(suite: Suite, speed: Speed) -> dict[str, float]:
    """The hours that each run trains for, on one device."""
    sizes = {name: parameters(run.model, suite.data[run.corpus].vocab_size) for name, run in suite.runs.items()}
    return {
        name: speed.hours(sizes[name], run.train.steps * run.train.batch_tokens) for name, run in suite.runs.items()
    }


def disk_bytes(graph: Graph, stage: Stage) -> int:
    """The size of what the stage leaves."""
    if stage.rule == "download":
        return int(stage.options["bytes"])
    if stage.rule == "agree_on_trees":
        return _pairs(graph, stage.inputs["tokens-0"].name) * _TEXT_BYTES // int(stage.settings["share"][1])
    if stage.rule == "add_trees":
        return _pairs(graph, _run(graph, stage).corpus) * _ID_BYTES
    if stage.rule in ("generate", "clean", "read_trees", "encode"):
        return _pairs(graph, stage.name) * (_ID_BYTES if stage.rule == "encode" else _TEXT_BYTES)
    if stage.rule == "tokenize" and "train" in stage.settings["shares"]:
        return _pairs(graph, stage.name.split("/")[0]) * _TEXT_BYTES // int(stage.settings["shares"]["train"][1])
    if stage.rule == "train":  # The state is the weights and Adam's two moments.
        settings = TrainSettings(**stage.settings["train"])
        return 4 * _parameters(graph, stage) * (len(kept_steps(settings, settings.steps)) + 3)
    return 4 * _parameters(graph, stage) if stage.rule == "average" else 0


def resources(graph: Graph, stage: Stage, cluster: bool, cores: int) -> dict[str, Any]:
    """Snakemake's resources for a stage that holds a model. None leaves one unset."""
    size = _parameters(graph, stage)
    if stage.rule == "average":
        return {"mem_mb": 1500 + 40 * size // 10**6}
    machine, trains = MachineSettings(**stage.options), stage.rule == "train"
    wanted = 0 if machine.device == "cpu" else machine.gpus if trains else 1
    if cluster:
        count, nodes = wanted, machine.nodes if trains else 1
        threads = 4 * count or 8
    else:  # Leave cores for a job on each of the other GPUs.
        count, nodes = min(wanted, len(gpus.visible())), 1
        threads = count * max(1, min(4, cores // len(gpus.visible()))) if count else 16
    memory = 4000 + 16 * size // 10**6
    if trains:  # Saving copies the state twice, and each process holds the order of all the pairs.
        pairs = _pairs(graph, _run(graph, stage).corpus)
        memory = (count or machine.cpu_processes) * (5000 + (48 * size + 64 * pairs) // 10**6)
        memory += _ID_BYTES * pairs // 10**6  # The processes share the ids.
    spans = nodes > 1
    return {
        "threads": machine.threads or threads,
        "cpus_per_task": machine.threads or threads,  # Snakemake caps threads at the login node's cores.
        "mem_mb": memory,
        "local_gpus": 0 if cluster else count,
        "gres": f"gpu:{count}" if cluster and count else None,
        "nodes": nodes,
        # Without these three, the Slurm plugin runs a job of several nodes on the first alone.
        "mpi": "srun" if spans else None,
        "tasks": nodes if spans else None,
        "tasks_per_gpu": 0 if spans else None,
    }
