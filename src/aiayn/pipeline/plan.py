"""Before work starts: the state of each run, what the rest will take, and what would stop it."""

import shutil
import subprocess
import sys
from pathlib import Path

from aiayn import gpus, progress
from aiayn.errors import InputError
from aiayn.pipeline import cost, orders, outcomes, speed, stages, stamps, turns
from aiayn.pipeline.graph import ON_GPU, Graph, Stage
from aiayn.settings import MachineSettings, ModelSettings, TrainSettings


def size(count: float) -> str:
    return f"{count / 1e9:,.1f} GB" if count >= 1e9 else f"{count / 1e6:,.1f} MB"


def failure(stage: Stage) -> str | None:
    """Why the stage's last job failed, and where its log is."""
    path = orders.failure_path(stage.folder, stage.recipe)
    if not path.exists() or turns.is_taken(stage.folder):
        return None
    message = path.read_text(encoding="utf-8") or "It was killed, as by a limit on memory or time."
    return f"{message}\n  Log: {orders.SCRATCH / stage.folder / orders.LOG}"


def _saved(graph: Graph, training: Stage) -> tuple[Path | None, int]:
    """The folder and the step that training would go on from."""
    if graph.rehearsal or any(map(stamps.why_stale, training.inputs.values())):
        return None, 0
    origin = stages.origin({name: stage.folder for name, stage in training.inputs.items()})
    settings = ModelSettings(**training.settings["model"]), TrainSettings(**training.settings["train"])
    try:
        folder, found = progress.find(training.folder.parent / "checkpoints", origin, *settings)
    except InputError:  # The run's own job will say so, and the others need not suffer.
        return None, 0
    return folder, found.step


def _upstream(stage: Stage) -> list[Stage]:
    return list(dict.fromkeys([*(found for other in stage.inputs.values() for found in _upstream(other)), stage]))


def _bytes_in(*paths: Path) -> int:
    return sum(path.stat().st_size for path in paths if path.is_file())


class Plan:
    def __init__(self, graph: Graph, pending: list[Stage]) -> None:
        """`pending` are the stages that are about to run."""
        self._graph, self._pending, self._speed = graph, pending, speed.current()
        self._saved = {stage: _saved(graph, stage) for stage in pending if stage.rule == "train"}
        self.free = shutil.disk_usage(next(p for p in (graph.root, *graph.root.parents) if p.exists())).free
        # While a state is saved, the one before it is still there.
        self.disk = max((cost.disk_bytes(graph, graph.stages["average", s.name]) * 4 for s in self._saved), default=0)
        self.download = 0
        for stage in pending:
            if stage.rule == "train":
                folder = self._saved[stage][0]
                there = _bytes_in(*folder.glob("*")) if folder else 0
            else:
                there = _bytes_in(*stage.folder.glob("*"), *stage.folder.parent.glob(f"{stage.folder.name}.*.partial"))
            missing = max(0, cost.disk_bytes(graph, stage) - there)
            self.disk += missing
            if stage.rule == "download" and not self._mirrored(stage):
                self.download += missing

    def _mirrored(self, stage: Stage) -> bool:
        from aiayn.data.download import in_mirror

        mirror = Path(self._graph.mirror) if self._graph.mirror else None
        return bool(in_mirror(stage.name, self._graph.suite.downloads[stage.name], mirror))

    def _hours(self, training: Stage) -> float:
        steps = TrainSettings(**training.settings["train"]).steps
        return cost.hours(self._graph, training, steps - self._saved[training][1], self._speed)

    def _state(self, training: Stage) -> tuple[str, str]:
        step, steps = self._saved[training][1], TrainSettings(**training.settings["train"]).steps
        state = f"at step {step:,} of {steps:,}" if step else f"not started; {steps:,} steps"
        return state, f"{self._hours(training):.1f}"

    def text(self) -> str:
        graph, rows, other_code = self._graph, [], outcomes.by_other_code(self._graph)
        failures: dict[Stage, str] = {}
        for run in graph.runs:
            training, ends = graph.stages["train", run], (run, graph.table3.get(run, run))
            chain = dict.fromkeys(stage for name in ends for stage in _upstream(graph.stages["score", name]))
            pending = [stage for stage in chain if stage in self._pending]
            if not any(stage.folder.is_relative_to(training.folder.parent) for stage in pending):
                if not any(map(stamps.why_stale, graph.outputs(run))):
                    rows.append((run, "done, by other code" if run in other_code else "done", ""))
                continue
            seconds = [stage for stage in pending if stage.rule == "train" and stage.name not in graph.runs]
            rows += [(second.name, *self._state(second)) for second in seconds]
            state, hours = self._state(training) if training in self._saved else ("trained; to be scored", "")
            if failed := {stage: why for stage in pending if (why := failure(stage))}:
                state, failures = f"failed in {next(iter(failed)).rule}; {state}", failures | failed
            elif turns.is_taken(training.folder):
                state = f"running; {state}"
            rows.append((run, state, hours))

        rows += [(run, "waits for its treebank", "") for run in graph.waiting]
        lines = [f"\nPlan for {graph.results}\n"]
        if rows:
            rows.insert(0, ("run", "state", self._speed.unit))
            first, second = (max(len(row[column]) for row in rows) for column in (0, 1))
            lines += [*(f"{run:<{first}}  {state:<{second}}  {hours:>9}".rstrip() for run, state, hours in rows), ""]
        lines.append(f"Download   {size(self.download)}")
        lines.append(f"Disk       about {size(self.disk)} more; {size(self.free)} free, quotas aside")
        if self._saved:
            total = sum(map(self._hours, self._saved))
            lines.append(f"{self._speed.unit}  {total:,.1f}, a projection {self._speed.basis}")
        if other_code:
            lines += ["", *outcomes.other_code_notes(graph)]
        lines += [f"\nTable 4: {how}" for how in dict.fromkeys(graph.waiting.values())]
        lines += [f"\n{stage.folder} failed last time. {why}" for stage, why in failures.items()]
        return "\n".join(lines) + "\n"

    def obstacles(self, cluster: bool) -> list[str]:
        found = [
            f"{stage.folder} must be made again. {self._graph.how_to_supply(stage.name)}"
            for stage in self._pending
            if stage.options.get("files") == {}
        ]
        if self.disk > self.free and all(run.machine.check_disk for run in self._graph.suite.runs.values()):
            found.append(
                f"This work needs about {size(self.disk)} of disk, and {size(self.free)} is free. Free some, name a "
                "smaller target, or work in a folder on a larger disk. `--config machine.check_disk=false` goes ahead."
            )
        devices = {MachineSettings(**s.options).device for s in self._pending if s.rule in ON_GPU}
        if not cluster and ("cuda" in devices or ("auto" in devices and gpus.driver_has_one())):
            # In a process of its own, which leaves nothing on the GPU.
            check = "from aiayn import errors, hardware\nwith errors.plain_errors(): hardware.choose('cuda', 'auto')"
            done = subprocess.run([sys.executable, "-c", check], capture_output=True, text=True, check=False)
            if done.returncode and gpus.driver_has_one():
                found.append(done.stderr.strip().removeprefix("Error: "))
            elif done.returncode:
                found.append(
                    "This work needs a GPU, and there is none here. Submit it to a cluster with `--profile "
                    "profiles/slurm`, prepare only the `data` target, or try the `small` suite. To use the CPU on "
                    "purpose, pass `--config machine.device=cpu`."
                )
        return found
