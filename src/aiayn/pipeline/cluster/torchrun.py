"""Training in several processes: torchrun on each node, and a job of its own as each rank."""

import logging
import os
import signal
import sys
import threading
import time
from collections.abc import Callable
from typing import Any

from aiayn import progress
from aiayn.config.settings import MachineSettings
from aiayn.errors import InputError, plain_errors
from aiayn.pipeline.job_files import JobFile
from aiayn.pipeline.stage import STAMP, Job


def node_rank(port: int | None) -> int:
    """Only a training that spans nodes is given a port."""
    return int(os.environ["SLURM_NODEID"]) if port else 0


def start(job: Job[Any], machine: MachineSettings, processes: int) -> None:
    """Run torchrun in this process. It ends all of the node's ranks as soon as one fails."""
    from torch.distributed import DistError, run
    from torch.distributed.elastic.multiprocessing import SignalException
    from torch.distributed.elastic.multiprocessing.errors import ChildFailedError

    flags = [f"--nproc-per-node={processes}", "--max-restarts=0"]
    if job.port:
        flags += [f"--nnodes={os.environ['SLURM_STEP_NUM_NODES']}", f"--node-rank={node_rank(job.port)}"]
        flags += [f"--rdzv-conf=timeout={round(60 * machine.timeout_minutes)}"]
        flags += [f"--master-addr={os.environ['SLURM_LAUNCH_NODE_IPADDR']}", f"--master-port={job.port}"]
    else:
        flags += ["--nnodes=1", "--rdzv-backend=c10d", "--rdzv-endpoint=127.0.0.1:0", "--rdzv-conf=is_host=1"]
        flags += ["--local-addr=127.0.0.1"]
    if signal.getsignal(signal.SIGHUP) == signal.SIG_IGN:  # Or torchrun would undo `nohup`.
        flags += ["--signals-to-handle=SIGTERM,SIGINT,SIGQUIT"]
    threads = max(1, job.threads // processes)
    rank = ["aiayn.pipeline.jobs", str(job.folder / STAMP), str(threads)]
    rank += [f"--pause-at={job.pause_at}", f"--rank-of={os.getpid()}"]
    os.environ["OMP_NUM_THREADS"] = str(threads)
    logging.disable(logging.ERROR)  # torchrun's own account of a failure buries the cause.
    try:
        run.run(run.parse_args([*flags, "--module", *rank]))
    except SignalException:
        raise KeyboardInterrupt from None
    except ChildFailedError as error:
        number, failure = error.get_first_failure()
        how = f"was killed by {failure.signal_name()}" if failure.exitcode < 0 else "failed or lost touch with another"
        raise InputError(f"Training process {number} {how}, so all have stopped. Repeat the command.") from None
    except DistError as error:
        raise InputError(f"The nodes could not connect: {str(error).splitlines()[0]}") from None


def _end_with(parent: int) -> None:
    """torchrun gives each rank a session of its own, which `kill -9` on the job would otherwise miss."""
    while os.getppid() == parent:
        time.sleep(0.2)
    signal.raise_signal(signal.SIGKILL)


def run_rank(file: JobFile, machine: MachineSettings, parent: int, train: Callable[[], None]) -> None:
    """Be one of the processes that `start` has started."""
    threading.Thread(target=_end_with, args=(parent,), daemon=True).start()
    from torch.distributed import DistError

    from aiayn.training import distributed

    try:
        with plain_errors(), distributed.join(machine):
            train()
        return
    except SystemExit as error:
        file.record_failure(str(error))  # The job says it, once.
    except KeyboardInterrupt as stop:
        if os.environ["RANK"] == "0" and str(stop):
            progress.say(str(stop))
    except RuntimeError as error:
        if not isinstance(error, DistError) and "gloo" not in str(error).lower():
            raise
        message = f"Training process {os.environ['RANK']} lost touch with another: {str(error).splitlines()[0]}"
        progress.log(message)
        time.sleep(1)  # If the other was killed, torchrun ends this one meanwhile, and reports the real cause.
        file.record_failure(f"Error: {message}")
    signal.alarm(5)  # An orderly exit could wait for a process that is gone. The alarm ends that wait.
    sys.exit(1)
