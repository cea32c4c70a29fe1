"""Checks that training and decoding are right on this GPU, measures their speed, and writes one report.

Each step takes under ten minutes, in a process of its own; training takes several such parts. Steps that are run later
join the same report.
"""

import argparse
import multiprocessing
import os
import signal
import sys
import time
import traceback
from concurrent.futures import ProcessPoolExecutor
from contextlib import suppress
from pathlib import Path

from aiayn.config.settings import MachineSettings
from aiayn.devices import hardware
from aiayn.errors import InputError
from aiayn.files import read_json, write_json
from aiayn.gpu_check import report
from aiayn.gpu_check.steps import STEPS, Check, Failed, Figures, Paused

_STEP_SECONDS = 590
_PAUSED = "It has saved its state, and needs more time."


def _parse_arguments() -> tuple[list[str], Check]:
    parser = argparse.ArgumentParser(prog="python -m aiayn.gpu_check", description=__doc__)
    parser.add_argument("steps", nargs="*", metavar="STEP", help=f"By default, all: {', '.join(STEPS)}.")
    parser.add_argument(
        "--corpus", type=Path, metavar="DIR", help="Train on DIR's train.en, dev.de and so on, not IWSLT15."
    )
    parser.add_argument("--languages", nargs=2, default=["en", "de"], metavar="CODE", help="Those of --corpus.")
    parser.add_argument(
        "--mirror", type=Path, default=os.environ.get("AIAYN_MIRROR") or None, help="A folder of downloads."
    )
    parser.add_argument("--configfile", type=Path, metavar="FILE", help="Settings that override the training's.")
    parser.add_argument("--output", type=Path, metavar="DIR", help="By default, results/gpu-check.")
    parser.add_argument("--rehearse", action="store_true", help="Run every step on the CPU, with tiny models.")
    parser.add_argument("--no-compile", action="store_true", help="Leave torch.compile out.")
    given = parser.parse_args()
    for step in set(given.steps) - STEPS.keys():
        parser.error(f"there is no step {step!r}; the steps are {', '.join(STEPS)}")
    check = Check(
        folder=(given.output or Path("results/gpu-check", "rehearsal" if given.rehearse else "")).resolve(),
        machine=MachineSettings(device="cpu" if given.rehearse else "auto", compile=not given.no_compile),
        rehearse=given.rehearse,
        corpus=given.corpus and given.corpus.expanduser().resolve(),
        languages=tuple(given.languages),
        mirror=given.mirror and given.mirror.expanduser().resolve(),
        config_files=(given.configfile.expanduser().resolve(),) if given.configfile else (),
    )
    return given.steps or list(STEPS), check


def _run(step: str, check: Check) -> None:
    """Run one step, and write its figures and its fault, if it has one."""
    os.setpgid(0, 0)  # So that the compilers and tests that it starts can be ended with it.
    hardware.keep_freed_memory()
    figures: Figures = {}
    fault = None
    try:
        figures = STEPS[step](check)
    except Failed as failure:
        figures, fault = failure.figures, str(failure)
    except Paused:
        fault = _PAUSED
    except (InputError, SystemExit) as error:
        fault = str(error)
    except Exception as error:
        traceback.print_exc()
        fault = f"{type(error).__name__}: {str(error).strip()}".partition("\n")[0]
    write_json(report.result_path(check.folder, step), {"figures": figures, "fault": fault})


def _run_apart(step: str, check: Check, machine: dict[str, str]) -> str | None:
    """Run a step in a process that may crash or hang. Returns its fault, if it has one."""
    path, start = report.result_path(check.folder, step), time.monotonic()
    path.parent.mkdir(parents=True, exist_ok=True)
    path.unlink(missing_ok=True)
    process = multiprocessing.get_context("forkserver").Process(target=_run, args=(step, check))
    process.start()
    assert process.pid
    try:
        process.join(_STEP_SECONDS)
        fault = "It took too long." if process.is_alive() else f"It crashed, with exit status {process.exitcode}."
    finally:
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
    result = read_json(path) if path.exists() else {"figures": {}, "fault": fault}
    write_json(path, result | {"machine": machine, "seconds": round(time.monotonic() - start)})
    print(f"{step}: {result['fault'] or 'passed'}", flush=True)
    return str(result["fault"]) if result["fault"] else None


def _describe_machine(check: Check) -> dict[str, str]:
    where = check.hardware()
    if not where.is_cuda and not check.rehearse:
        raise InputError("There is no NVIDIA GPU here. To try the check itself on the CPU, pass --rehearse.")
    return where.record()


def main() -> None:
    steps, check = _parse_arguments()
    multiprocessing.set_forkserver_preload(["torch._dynamo", "aiayn.gpu_check.steps"])
    # This process never opens the GPU, because a card in exclusive-process mode would then refuse the steps.
    with ProcessPoolExecutor(1, multiprocessing.get_context("forkserver")) as apart:
        machine = apart.submit(_describe_machine, check).result()
    passed = []
    for step in steps:
        print(f"{step}: running on {machine['device']}", flush=True)
        fault = _run_apart(step, check, machine)
        while fault == _PAUSED:
            fault = _run_apart(step, check, machine)
        passed.append(not fault)
        verdict = report.write(check.folder, list(STEPS), machine, check.rehearse)
    print(f"{verdict} The report is {check.folder / 'report.md'}")
    sys.exit(not all(passed))
