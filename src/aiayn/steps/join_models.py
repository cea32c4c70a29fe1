"""Write an ensemble's model folder. Its training.json has the totals of its members'."""

from pathlib import Path

from aiayn.files import read_json, write_json
from aiayn.models.folder import save_ensemble
from aiayn.pipeline.store import SUMMARY
from aiayn.steps.common import Job


def run(job: Job, models: list[Path]) -> None:
    save_ensemble(job.folder, [model.parent for model in models], job.settings.corpus)
    summaries = [read_json(model.with_name(SUMMARY)) for model in models]
    total = {"format": 1, "step": max(summary["step"] for summary in summaries)}
    for key in ("parameters", "tokens", "seconds", "flops"):
        if all(key in summary for summary in summaries):
            total[key] = round(sum(summary[key] for summary in summaries), 2)
    starts = [start for summary in summaries for start in summary["sittings"]]
    write_json(job.folder / SUMMARY, total | {"dev_perplexity": None, "checkpoints": [], "sittings": starts})
