"""Training in several processes: torchrun on each node, and this module as each of its ranks."""

import json
import logging
import os
import signal
import sys
import threading
import time
from typing import Any

from aiayn.errors import InputError, plain_errors
from aiayn.pipeline import orders, stages
from aiayn.settings import MachineSettings

PORT = "_AIAYN_PORT"  # In the environment of a job that spans nodes: where its first node listens.


def nodes() -> int:
    return int(os.environ["SLURM_STEP_NUM_NODES"]) if PORT in os.environ else 1


def node_rank() -> int:
    return int(os.environ["SLURM_NODEID"]) if PORT in os.environ else 0


def start(order: dict[str, Any], processes: int, threads: int) -> None:
    """Run torchrun in this process. It ends all of the node's ranks as soon as one fails."""
    from torch.distributed import DistError, run
    from torch.distributed.elastic.multiprocessing import SignalException
    from torch.distributed.elastic.multiprocessing.errors import ChildFailedError

    flags = [f"--nproc-per-node={processes}", f"--nnodes={nodes()}", "--max-restarts=0"]
    if nodes() > 1:
        seconds = round(60 * MachineSettings(**order["options"]).timeout_minutes)
        flags += [f"--node-rank={node_rank()}", f"--rdzv-conf=timeout={seconds}"]
        flags += [f"--master-addr={os.environ['SLURM_LAUNCH_NODE_IPADDR']}", f"--master-port={os.environ[PORT]}"]
    else:
        flags += ["--rdzv-backend=c10d", "--rdzv-endpoint=127.0.0.1:0", "--rdzv-conf=is_host=1"]
        flags += ["--local-addr=127.0.0.1"]
    if signal.getsignal(signal.SIGHUP) == signal.SIG_IGN:  # Or torchrun would undo `nohup`.
        flags += ["--signals-to-handle=SIGTERM,SIGINT,SIGQUIT"]
    threads = max(1, threads // processes)
    os.environ["OMP_NUM_THREADS"] = str(threads)
    logging.disable(logging.ERROR)  # torchrun's own account of a failure buries the cause.
    try:
        run.run(run.parse_args([*flags, "--module", __name__, json.dumps(order), str(threads), str(os.getpid())]))
    except SignalException:
        raise KeyboardInterrupt from None
    except ChildFailedError as error:
        rank, failure = error.get_first_failure()
        how = f"was killed by {failure.signal_name()}" if failure.exitcode < 0 else "failed or lost touch with another"
        raise InputError(f"Training process {rank} {how}, so all have stopped. The same command goes on.") from None
    except DistError as error:
        raise InputError(f"The nodes could not meet: {str(error).splitlines()[0]}") from None


def _end_with(parent: int) -> None:
    """torchrun gives each rank a session of its own, which `kill -9` on the job would otherwise miss."""
    while os.getppid() == parent:
        time.sleep(0.2)
    os._exit(1)


def main() -> None:
    order, threads, parent = json.loads(sys.argv[1]), int(sys.argv[2]), int(sys.argv[3])
    threading.Thread(target=_end_with, args=(parent,), daemon=True).start()
    from torch.distributed import DistError

    from aiayn import team

    try:
        with plain_errors(), team.join(MachineSettings(**order["options"])):
            stages.train(stages.Job.of(order, threads))
        return
    except SystemExit as error:
        orders.record_failure(order, str(error))  # The job says it, once.
    except KeyboardInterrupt as stop:
        if os.environ["RANK"] == "0":
            print(stop, file=sys.stderr)
    except RuntimeError as error:
        if not isinstance(error, DistError) and "gloo" not in str(error).lower():
            raise
        print(f"Process {os.environ['RANK']} lost touch with another: {str(error).splitlines()[0]}", file=sys.stderr)
        time.sleep(1)  # So that torchrun sees the other's end first, and the cause is what gets reported.
    os._exit(1)  # An orderly exit could wait for a process that is gone.


if __name__ == "__main__":
    main()
