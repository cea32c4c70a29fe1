"""With this folder on PYTHONPATH, a training job meets the fault that ./fault.json names, for as long as it is there.

    {"run": "en-de-base", "step": 50, "rank": 0, "do": "freeze" | "freeze_save" | "crawl" | "nan" | "raise"}

On meeting it, a process adds its id to ./met. A crawling one takes "seconds" over each step.
"""

import json
import os
import sys
import time
from pathlib import Path

FAULT = Path("fault.json")


def install(step, do, rank=0, seconds=1, **_):
    from aiayn.training import distributed
    from aiayn.training.step import Trainer

    learning_rate, fsync, now = Trainer.learning_rate, os.fsync, {"step": 0}

    def meet():
        with Path("met").open("a") as file:
            print(os.getpid(), file=file)
        while do.startswith("freeze") and FAULT.exists():
            time.sleep(0.05)

    def between_backward_and_adam(trainer, at):
        now["step"] = at
        if distributed.rank() == rank and at >= step and FAULT.exists() and do != "freeze_save":
            meet()
            if do == "crawl":
                time.sleep(seconds)
            elif do == "nan":
                trainer.model.embedding.data.fill_(float("nan"))
            elif do == "raise":
                raise OSError(5, "Input/output error")
        return learning_rate(trainer, at)

    def half_written(descriptor):
        state = next(Path().glob("results/*/kept/checkpoints/*/.state.*"), None)
        if do == "freeze_save" and now["step"] >= step and state and FAULT.exists():
            os.truncate(state, 1000)
            meet()
        fsync(descriptor)

    Trainer.learning_rate, os.fsync = between_backward_and_adam, half_written


if FAULT.exists() and "aiayn step train" in " ".join(sys.orig_argv):
    fault = json.loads(FAULT.read_text())
    if any(f"{fault.get('run', 'en-de-base')}/training" in argument for argument in sys.orig_argv):
        install(**fault)
