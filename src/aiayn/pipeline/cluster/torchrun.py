"""Training in several processes: torchrun runs on each node, and starts one process for each rank."""

import logging
import os
import signal
import sys
import threading
import time
from collections.abc import Callable, Sequence

from aiayn import progress
from aiayn.config.settings import MachineSettings
from aiayn.errors import InputError, plain_errors
from aiayn.pipeline.job_files import Failure


def node_rank(port: int | None) -> int:
    """This node's rank. `port` is set only when training runs on several nodes."""
    return int(os.environ["SLURM_NODEID"]) if port else 0


def is_a_rank(arguments: Sequence[str]) -> bool:
    return any(word.startswith("--rank-of=") for word in arguments)


def _why_all_stopped(rank: int, status: int, several_nodes: bool) -> str:
    """Describe the end of the first rank that torchrun saw fail. A negative status is the signal that ended it."""
    if status < 0 and -status != signal.SIGALRM:  # The alarm is the rank's own: see `run_rank`.
        name = signal.Signals(-status).name
        return f"Training process {rank} was killed by {name}, so all have stopped. Repeat the command."
    message = f"Training process {rank} failed or lost touch with another, so all have stopped. Repeat the command."
    if several_nodes:
        message += " If the nodes never connected, set GLOO_SOCKET_IFNAME to the network interface between them."
    return message


def start(arguments: Sequence[str], machine: MachineSettings, processes: int, threads: int, port: int | None) -> None:
    """Run the step's `arguments` under torchrun. It ends all of the node's ranks as soon as one fails."""
    from torch.distributed import DistError, run
    from torch.distributed.elastic.multiprocessing import SignalException
    from torch.distributed.elastic.multiprocessing.errors import ChildFailedError

    flags = [f"--nproc-per-node={processes}", "--max-restarts=0"]
    if port:
        flags += [f"--nnodes={os.environ['SLURM_STEP_NUM_NODES']}", f"--node-rank={node_rank(port)}"]
        flags += [f"--rdzv-conf=timeout={round(60 * machine.timeout_minutes)}"]
        flags += [f"--master-addr={os.environ['SLURM_LAUNCH_NODE_IPADDR']}", f"--master-port={port}"]
    else:
        flags += ["--nnodes=1", "--rdzv-backend=c10d", "--rdzv-endpoint=127.0.0.1:0", "--rdzv-conf=is_host=1"]
        flags += ["--local-addr=127.0.0.1"]
        # Otherwise gloo listens on the address of the host's name, which may be public, or may not exist.
        os.environ.setdefault("GLOO_SOCKET_IFNAME", "lo0" if sys.platform == "darwin" else "lo")
    if signal.getsignal(signal.SIGHUP) == signal.SIG_IGN:  # Otherwise torchrun would undo `nohup`.
        flags += ["--signals-to-handle=SIGTERM,SIGINT,SIGQUIT"]
    threads = max(1, threads // processes)
    rank = ["aiayn", "step", *arguments, f"--threads={threads}", f"--rank-of={os.getpid()}"]
    os.environ["OMP_NUM_THREADS"] = str(threads)
    logging.disable(logging.ERROR)  # torchrun's own error report would bury the real cause.
    try:
        run.run(run.parse_args([*flags, "--module", "--", *rank]))
    except SignalException:
        raise KeyboardInterrupt from None
    except ChildFailedError as error:
        number, failure = error.get_first_failure()
        raise InputError(_why_all_stopped(number, failure.exitcode, several_nodes=bool(port))) from None
    except DistError as error:
        raise InputError(f"The nodes could not connect: {str(error).splitlines()[0]}") from None


def _end_with(parent: int) -> None:
    """Kill this process when its parent dies. Each rank has its own session, so `kill -9` on the job would miss it."""
    while os.getppid() == parent:
        time.sleep(0.2)
    signal.raise_signal(signal.SIGKILL)


def run_rank(failure: Failure, machine: MachineSettings, parent: int, train: Callable[[], object]) -> None:
    """Run one of the ranks that `start` has launched."""
    threading.Thread(target=_end_with, args=(parent,), daemon=True).start()
    from torch.distributed import DistError

    from aiayn.training import distributed

    try:
        with plain_errors(), distributed.join(machine):
            train()
        # Everything is saved. In an orderly exit, gloo's threads can abort the process when another rank has gone.
        sys.stdout.flush()
        sys.stderr.flush()
        os._exit(0)
    except SystemExit as error:
        failure.record(str(error))  # The parent job prints it, once for all ranks.
    except KeyboardInterrupt as stop:
        if os.environ["RANK"] == "0" and str(stop):
            progress.say(str(stop))
    except RuntimeError as error:
        if not isinstance(error, DistError) and "gloo" not in str(error).lower():
            raise
        # This is only a consequence, so it is not recorded as the failure. The wait lets torchrun see the cause first.
        progress.log(f"Training process {os.environ['RANK']} lost touch with another: {str(error).splitlines()[0]}")
        time.sleep(1)
    signal.alarm(5)  # An orderly exit could wait for a process that is gone. The alarm ends that wait.
    sys.exit(1)
