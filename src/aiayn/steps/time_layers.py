"""Table 1: the time, memory and longest path of each kind of layer."""

import torch

from aiayn.devices import hardware
from aiayn.files import write_json
from aiayn.steps.common import STUDY, Job
from aiayn.studies import table1

_MOST_THREADS = 16  # As in training.


def run(job: Job) -> None:
    assert job.settings.studies.table1
    torch.set_num_threads(min(job.threads, _MOST_THREADS))
    hardware.keep_freed_memory()
    where = hardware.choose_for_many_shapes(job.settings.machine.device, "fp32")
    with hardware.memory_advice("Lower the suite's studies.table1.sequences."):
        write_json(job.folder / STUDY, {"format": 1, **table1.measure(job.settings.studies.table1, where)})
