"""Before work starts: what Snakemake's jobs mean for each run, what they will take, and what would stop them."""

import shutil
import subprocess
import sys
from collections.abc import Collection
from pathlib import Path
from typing import NamedTuple

from aiayn.devices import gpus
from aiayn.errors import InputError
from aiayn.files import size_text
from aiayn.pipeline import changes, cost, speed
from aiayn.pipeline.cluster import job_locks
from aiayn.pipeline.layout import Output
from aiayn.pipeline.outcomes import Outcomes, failure
from aiayn.pipeline.runner import Job
from aiayn.pipeline.settings import RUN_A_MODEL
from aiayn.pipeline.store import WEIGHTS, Finished, Identity, Resumable


class Start(NamedTuple):
    """Where a training will start."""

    step: int = 0
    # False if its data has yet to be made again. It then starts there only if the training pairs stay the same.
    certain: bool = True
    saved_in: Path | None = None


class RunPlan(NamedTuple):
    name: str
    action: str
    causes: list[str]
    seconds: float = 0  # The projected training time,
    seconds_at_worst: float = 0  # and what that becomes if the training pairs change.


def start_of(outcomes: Outcomes, training: Output, forced: bool = False, remade: Collection[Output] = ()) -> Start:
    """Ask the store, as the job will. `remade` are the outputs whose jobs come first."""
    settings, store, steps = training.settings.but(forced=forced), outcomes.store, training.settings.train.steps
    inputs = [output for output in outcomes.layout.data[training.name] if output]
    certain = all(outcomes.is_current(output) and output not in remade for output in inputs)
    if outcomes.layout.suite.rehearse:
        return Start()
    on_disk = [(outcomes.stamps.of(output.folder), output) for output in inputs]
    if all(stamp and changes.may_train_alike(stamp.settings, output.deciding) for stamp, output in on_disk):
        try:
            found = store.look_up(Identity.of(settings, *(each.folder for each in inputs)), settings, training.name)
        except InputError:  # The run's own job will report a damaged state. It must not stop the other runs.
            return Start()
        if isinstance(found, Finished | Resumable):
            return Start(steps, certain) if isinstance(found, Finished) else Start(found.step, certain, found.folder)
    if not certain and not forced:
        for entry in (*store.entries(), *store.in_runs.values()):
            if entry.record.identity and changes.may_train_alike(entry.record.settings, training.deciding):
                return Start(steps, certain=False)
    return Start()


class Plan:
    def __init__(
        self, outcomes: Outcomes, jobs: list[Job], cluster: bool = False, gpu_limit: int | None = None
    ) -> None:
        """`gpu_limit` is the most GPUs that Snakemake lets the jobs use at once."""
        self.outcomes, self.layout, self.jobs = outcomes, outcomes.layout, jobs
        self.cluster, self._gpu_limit = cluster, gpu_limit
        self._jobs = {job.output: job for job in jobs if job.output}
        self.pending = [output for output in self.layout.outputs.values() if output in self._jobs]
        self.starts: dict[Output, Start] = {}
        for training in (output for output in self.pending if output.step == "train"):
            equal = (
                any(other.deciding == training.deciding for other in self.starts) and not self._jobs[training].forced
            )
            own = start_of(outcomes, training, self._jobs[training].forced, self._jobs)
            self.starts[training] = Start(training.settings.train.steps) if equal else own
        self._devices = {output.settings.machine.device for output in self.pending if output.step in RUN_A_MODEL}
        on_gpu = "cuda" in self._devices or ("auto" in self._devices and (cluster or bool(gpus.visible())))
        self.speed = speed.current(on_gpu, cluster)
        self.failures = {output: why for output in self.pending if (why := failure(output))}

    def steps_left(self, output: Output, at_worst: bool = False) -> int:
        start = self.starts.get(output)
        return output.settings.train.steps - (start.step if start.certain or not at_worst else 0) if start else 0

    def seconds(self, output: Output, at_worst: bool = False) -> float:
        """The projected time of a training. Other jobs count as zero."""
        tokens = self.steps_left(output, at_worst) * output.settings.train.batch_tokens
        return self.speed.seconds(cost.size_behind(self.layout.suite, output), tokens) if tokens else 0

    def elapsed(self) -> tuple[float, int]:
        """The least time in which the trainings can finish side by side, and the number of GPUs that it is for."""
        shares = {}
        for training in filter(self.seconds, self.starts):
            asked = cost.allocation(training, self.cluster, cores=1)
            if share := asked.gpus * asked.nodes:
                shares[training] = min(share, self._gpu_limit or share)
        if not shares:
            return 0, 0
        count = min(sum(shares.values()), self._gpu_limit or sys.maxsize)
        longest = max(self.seconds(training) / share for training, share in shares.items())
        return max(longest, sum(map(self.seconds, shares)) / count), count

    def runs(self) -> list[RunPlan]:
        """The plans of the runs that have work to do."""
        found = (self._run(name) for name in dict.fromkeys([*self.layout.trainings, *self.layout.runs]))
        return [run for run in found if run]

    def _run(self, name: str) -> RunPlan | None:
        training, model = self.layout.trainings.get(name), self.layout.results / "runs" / name / "model"
        own = [output for output in self.layout.of_run(name) if output in self._jobs]
        own = [output for output in own if output.name == name or not output.name.endswith("/second-seed")]
        if not own:
            return None
        why = self.outcomes.stamps.causes(own)
        if not why and own[0].folder.exists():  # Snakemake has a reason that no stamp shows.
            why = [self._jobs[own[0]].reason]
        if not training:
            action = f"needs no training; uses {', '.join(self.layout.runs[name].takes_model_from)}"
        elif training in self.starts:
            start, steps = self.starts[training], training.settings.train.steps
            if start.step:
                action = f"at step {start.step:,} of {steps:,}" if start.step < steps else "needs no training"
            else:
                is_again = (model / WEIGHTS).exists() and not self.layout.suite.rehearse
                action = f"{'will be trained again' if is_again else 'not started'}; {steps:,} steps"
            action += "" if start.certain else ", unless the training pairs change"
        else:
            action = f"trained; to be {dict(model='averaged', decoded='decoded').get(own[0].folder.name, 'scored')}"
            why = why or [f"{own[0].folder} is missing"]
        if failed := [output for output in own if output in self.failures]:
            action = f"failed in {failed[0].step}; {action}"
        elif training and job_locks.is_taken(training.folder):
            action = f"running; {action}"
        seconds = (self.seconds(training), self.seconds(training, at_worst=True)) if training else ()
        return RunPlan(name, action, why, *seconds)

    def download_bytes(self) -> int:
        from aiayn.data.download import in_mirror

        wanted = [(output, output.settings.download) for output in self.pending if output.settings.download]
        to_fetch = [output for output, entry in wanted if not in_mirror(output.name, entry, output.settings.mirror)]
        return sum(map(self._bytes_to_come, to_fetch))

    def disk_bytes(self) -> int:
        # While a new state is being saved, the previous one is still on disk.
        sizes = [cost.size_behind(self.layout.suite, each).parameters for each in self.starts if self.steps_left(each)]
        return 16 * max(sizes, default=0) + sum(map(self._bytes_to_come, self.pending))

    def free_bytes(self) -> int:
        nearest = next(folder for folder in (self.layout.root, *self.layout.root.parents) if folder.exists())
        return shutil.disk_usage(nearest).free

    def _bytes_to_come(self, output: Output) -> int:
        folder = self.starts[output].saved_in if output in self.starts else output.folder
        there = [*folder.glob("*"), *folder.parent.glob(f"{folder.name}.*.partial")] if folder else []
        needed = (
            cost.disk_bytes(self.layout.suite, output) if output not in self.starts or self.steps_left(output) else 0
        )
        return max(0, needed - sum(path.stat().st_size for path in there if path.is_file()))

    def obstacles(self) -> list[str]:
        found = []
        for output in self.pending:
            own = output.settings.uses.get("system") or output.settings.uses.get("set") or output.settings
            if own.sha256 and not own.files and output.step in ("clean", "read_trees"):
                found.append(f"{output.folder} must be made again. {self.layout.how_to_supply(output.name)}")
            elif own.sha256 and not own.files and output.step in ("copy_parent", "read_test_set", "score_system"):
                found.append(f"{output.folder} must be made again. Put back the files that it was made from.")
        needed, free = self.disk_bytes(), self.free_bytes()
        if needed > free and all(run.machine.check_disk for run in self.layout.suite.runs.values()):
            found.append(
                f"This work needs about {size_text(needed)} of disk, and {size_text(free)} is free. Free some, name a "
                "smaller target, or work in a folder on a larger disk. `--config machine.check_disk=false` goes ahead."
            )
        wants_gpu = "cuda" in self._devices or ("auto" in self._devices and gpus.driver_has_one())
        if wants_gpu and not self.cluster and (problem := _gpu_problem()):
            found.append(problem)
        return found


def _gpu_problem() -> str | None:
    """Why the GPU cannot be used, or None."""
    if not gpus.driver_has_one():
        import torch

        if not torch.cuda.is_available():
            return (
                "This work needs a GPU, and there is none here. Submit it to a cluster with `--profile "
                "profiles/slurm`, prepare only the `data` target, or try the `small` suite. To use the CPU on purpose, "
                "pass `--config machine.device=cpu`."
            )
    # This check runs in a subprocess, so that it leaves nothing in GPU memory.
    check = "from aiayn import errors\nfrom aiayn.devices import hardware\n"
    check += "with errors.plain_errors(): hardware.choose('cuda', 'auto')"
    done = subprocess.run([sys.executable, "-c", check], capture_output=True, text=True, check=False)
    return done.stderr.strip().removeprefix("Error: ") if done.returncode else None
