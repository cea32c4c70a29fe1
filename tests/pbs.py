"""A stand-in for PBS. `install` writes qsub, qstat and qdel into a folder, where they keep a file for each job.

A job starts at once, in another folder than the one that it was submitted from. It is killed if it outlasts its limit.
"""

import argparse
import json
import os
import re
import shlex
import signal
import subprocess
import sys
from pathlib import Path

GRACE = 20  # Seconds past the limit. On a busy machine, the job's own Snakemake may take that long to start.


def install(folder):
    folder.mkdir()
    command = shlex.join([sys.executable, "-IS", __file__, str(folder)])
    programs = {name: f'exec {command} {name} "$@"' for name in ("qsub", "qstat", "qdel")}
    for name, line in (programs | {"squeue": "exit 1"}).items():  # A Slurm on this machine must not be asked.
        (folder / name).write_text(f"#!/bin/sh\n{line}\n")
        (folder / name).chmod(0o755)


def jobs(folder):
    return [json.loads(path.read_text()) for path in sorted(folder.glob("*.job"), key=lambda path: int(path.stem))]


def save(path, job):
    path.with_suffix(".new").write_text(json.dumps(job))
    path.with_suffix(".new").replace(path)


def qsub(folder, *words):
    parser = argparse.ArgumentParser("qsub")
    parser.add_argument("-V", action="store_true", required=True)
    for flag in ("-N", "-j", "-o", "script"):
        parser.add_argument(flag)
    parser.add_argument("-l", action="append")
    given = parser.parse_args(words)
    form = r"select=1:ncpus=(\d+):mem=(\d+)mb:ngpus=(\d+) walltime=0:(\d+):00"
    asked = map(int, re.fullmatch(form, " ".join(given.l)).groups())
    job = {"name": given.N, "status": None} | dict(zip(("cpus", "mb", "gpus", "minutes"), asked, strict=True))
    path = folder / f"{len(jobs(folder)) + 1}.job"
    save(path, job)
    print(path.stem, flush=True)
    if os.fork():
        return
    log = os.open(Path(given.o, f"{path.stem}.OU"), os.O_WRONLY | os.O_CREAT)
    for stream in (1, 2):
        os.dup2(log, stream)
    process = subprocess.Popen(["sh", given.script], cwd=folder, start_new_session=True)
    save(path, job | {"pid": process.pid})
    try:
        process.wait(60 * job["minutes"] + GRACE)
    except subprocess.TimeoutExpired:
        os.killpg(process.pid, signal.SIGKILL)
    save(path, job | {"status": process.wait()})


def qstat(folder, *words):
    status = json.loads((folder / f"{words[-1]}.job").read_text())["status"]
    print(f"Job Id: {words[-1]}")
    print("    job_state = R" if status is None else f"    job_state = F\n    Exit_status = {status}")


def qdel(folder, *numbers):
    for number in numbers:
        if pid := json.loads((folder / f"{number}.job").read_text()).get("pid"):
            os.killpg(pid, signal.SIGKILL)


if __name__ == "__main__":
    globals()[sys.argv[2]](Path(sys.argv[1]), *sys.argv[3:])
