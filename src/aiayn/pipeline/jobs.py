"""Makes one stage's folder: `python -m aiayn.pipeline.jobs FOLDER/stamp.json THREADS`."""

import shutil
import sys
from pathlib import Path
from typing import Any

from aiayn import gpus, locks
from aiayn.errors import plain_errors
from aiayn.files import write_json
from aiayn.pipeline import orders, ranks, stages, stamps
from aiayn.pipeline.graph import ON_GPU
from aiayn.settings import MachineSettings


def _work(order: dict[str, Any], threads: int) -> None:
    """A rule's work is the function of its name in `stages`. For a parser, one in `tree_stages` comes first."""
    job, rule = stages.Job.of(order, threads), order["rule"]
    fill = getattr(stages, rule, None)
    if job.parses:
        from aiayn.pipeline import tree_stages

        fill = getattr(tree_stages, rule, fill)
    assert fill
    if rule not in ON_GPU:
        fill(job)
        return
    machine = MachineSettings(**job.options)
    with gpus.claim(0 if machine.device == "cpu" else machine.gpus if rule == "train" else 1) as claimed:
        if claimed:
            print(f"{job.folder}: has GPU {', '.join(claimed)}", file=sys.stderr, flush=True)
        processes = len(claimed) or machine.cpu_processes
        if rule == "train" and (processes > 1 or ranks.nodes() > 1):
            ranks.start(order, processes, threads)
        else:
            fill(job)


def _make(order: dict[str, Any], threads: int) -> None:
    job = stages.Job.of(order, threads)
    # A model may have outlived its checkpoints. It is never deleted, and is remade only from other inputs.
    is_model, stamp = order["rule"] == "average", order["current_stamp"]
    used = stamp["made_from"].items() if is_model and stamp else None
    if used and all(stamps.digest(job.inputs[name]) in (None, digest) for name, digest in used):
        write_json(job.folder / stamps.STAMP, stamp)
        return
    if not is_model:
        shutil.rmtree(job.folder, ignore_errors=True)
    job.folder.mkdir(parents=True, exist_ok=True)
    _work(order, threads)
    if order["rule"] != "train" or (job.folder / "training.json").exists():  # Else it paused for the time limit.
        stamps.write(job.folder, order["rule"], order["recipe"], job.settings, job.inputs)


def main() -> None:
    with plain_errors():
        order, threads = orders.read_order(sys.argv[1]), int(sys.argv[2])
    folder, failure = Path(order["folder"]), orders.failure_path(order["folder"], order["recipe"])
    try:
        with plain_errors():
            if ranks.node_rank() > 0:  # The first node keeps the books.
                _work(order, threads)
                return
            with locks.wait_for_lock(orders.lock_path(folder), folder):
                failure.write_bytes(b"")
                _make(order, threads)
                failure.unlink(missing_ok=True)
    except KeyboardInterrupt as stop:
        failure.unlink(missing_ok=True)
        sys.exit(str(stop) or "Stopped. The same command goes on from here.")
    except SystemExit as error:
        sys.exit(orders.record_failure(order, str(error)))
    except Exception as error:
        orders.record_failure(order, f"Error: {error!r}")
        raise


if __name__ == "__main__":
    main()
