"""Starts the workflow's jobs from a process that has imported torch already, which saves seconds on each.

    python job_server.py FOLDER     writes FOLDER/python, prints "ready", and ends with its standard input

FOLDER/python stands in for the interpreter. It hands `-m aiayn step` to the server, which forks and runs
the job with the caller's folder, environment and output. Anything else goes to the real interpreter.
"""

import json
import os
import select
import signal
import socket
import sys
import traceback
from pathlib import Path

CLIENT = """\
#!{python} -IS
import json, os, socket, sys

if sys.argv[1:4] != ["-m", "aiayn", "step"]:
    os.execv({python!r}, [{python!r}, *sys.argv[1:]])
with socket.socket(socket.AF_UNIX) as server:
    server.connect({address!r})
    request = json.dumps([os.getcwd(), dict(os.environ), sys.argv[3:]]).encode()
    socket.send_fds(server, [request], [1, 2])
    sys.exit(int(server.recv(16) or 137))
"""


def die_as_asked(step):
    """./kill.json names a step and a file. Its job is killed as it is about to replace that file, or to do so again."""
    asked = json.loads(Path("kill.json").read_text()) if Path("kill.json").exists() else {}
    if step != asked.get("step"):
        return
    replace, left = Path.replace, [asked.get("after", 0)]

    def dying(path, target):
        if Path(target).match(asked["file"]):
            if not left[0]:
                signal.raise_signal(signal.SIGKILL)
            left[0] -= 1
        return replace(path, target)

    Path.replace = dying


def run_job(connection):
    from aiayn import cli

    request, outputs, _, _ = socket.recv_fds(connection, 1 << 20, 2)
    folder, environment, arguments = json.loads(request)
    os.chdir(folder)
    os.environ.clear()
    os.environ.update(environment)
    for number, output in enumerate(outputs, 1):
        os.dup2(output, number)
    die_as_asked(arguments[1])
    try:
        cli.main(arguments)
    except SystemExit as end:
        status = int(bool(end.code))
        if isinstance(end.code, str):
            print(end.code, file=sys.stderr)
    except Exception:
        traceback.print_exc()
        status = 1
    sys.stderr.flush()
    connection.sendall(str(status).encode())


def serve(folder):
    import torch._dynamo
    import torch.utils.tensorboard  # noqa: F401

    import aiayn.cli
    import aiayn.inference.parse
    import aiayn.inference.translate
    import aiayn.metrics.bleu
    import aiayn.metrics.scoring
    import aiayn.steps.command
    import aiayn.training.loop  # noqa: F401

    address = str(folder / "socket")
    (folder / "python").write_text(CLIENT.format(python=sys.executable, address=address))
    (folder / "python").chmod(0o755)
    with socket.create_server(address, family=socket.AF_UNIX) as server:
        signal.signal(signal.SIGCHLD, signal.SIG_IGN)
        print("ready", flush=True)
        while sys.stdin not in select.select([server, sys.stdin], [], [])[0]:
            with server.accept()[0] as connection:
                if os.fork() == 0:
                    signal.signal(signal.SIGCHLD, signal.SIG_DFL)
                    run_job(connection)
                    return


if __name__ == "__main__":
    serve(Path(sys.argv[1]))
    os._exit(0)  # Unloading torch takes longer than most of the jobs.
