"""Train and test the small models of one experiment on synthetic data."""

import torch

from aiayn.config.studies import Distance, Length, Scaling
from aiayn.files import write_json
from aiayn.steps.common import STUDY, Job
from aiayn.studies import experiments


def run(job: Job) -> None:
    torch.set_num_threads(1)  # The models are too small to gain from more.
    [settings] = job.settings.studies.by_target().values()
    match settings:
        case Distance():
            rows = experiments.distance(settings)
        case Length():
            rows = experiments.length(settings)
        case Scaling():
            rows = experiments.scaling(settings)
    write_json(job.folder / STUDY, {"format": 1, "settings": settings.model_dump(), "rows": list(rows)})
