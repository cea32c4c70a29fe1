"""The training loop (section 5): update, report, save, and go on after a stop.

Every process of a team runs it, and takes every decision with the others. Rank 0 alone writes.
"""

import math
import signal
import time
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path
from threading import Event
from typing import Any

import torch

from aiayn import hardware, locks, provenance, resume, team
from aiayn.data.batches import Updates
from aiayn.data.encoded import open_pairs
from aiayn.data.symbols import TreeVocabulary
from aiayn.errors import InputError
from aiayn.files import write_json
from aiayn.log import Log
from aiayn.progress import DIVERGED, STATE, Progress, checkpoint_path, find, kept_steps, risen_since
from aiayn.settings import MachineSettings, ModelSettings, TrainSettings
from aiayn.step import Trainer

_SUMMARY_FORMAT = 1
_REPORT_SECONDS = 15


def train(
    run: Path,
    data: Path,
    origin: str,
    vocab_size: int,
    model: ModelSettings,
    settings: TrainSettings,
    machine: MachineSettings,
    pause_at: float = math.inf,
    trees: TreeVocabulary | None = None,
) -> None:
    """Train on the encoded pairs in `data`. Fills `run`/checkpoints and `run`/training, with training.json last.

    Only state that was saved under the same `origin`, which stands for the data, is resumed. Once
    the clock reads `pause_at`, the run is saved and left unfinished. A parser's vocabulary comes as `trees`.
    """
    leads = team.rank() == 0
    where = hardware.choose(machine.device, settings.precision)
    hardware.keep_freed_memory()
    trainer = Trainer(model, vocab_size, settings, where, machine.micro_batch_tokens, trees, machine.compile)
    with locks.wait_for_lock(run / "checkpoints" / ".lock", run) if leads else nullcontext():
        team.wait_for_all()
        folder, progress = find(run / "checkpoints", origin, model, settings)
        if team.largest(progress.step, -progress.step) != [progress.step, -progress.step]:
            raise InputError(f"The nodes see different files in {folder}. They must share one file system.")
        log = Log(run / "training" / "log.csv" if leads else None, run.name, settings.steps, progress.log)
        if progress.step == settings.steps:
            log.say(f"already trained to step {progress.step}. To train from the start, delete {run}.")
        else:
            if progress.step:
                resume.restore(folder, trainer)
            _begin_sitting(trainer, folder, progress, log)
            most = min(trainer.micro_batch_tokens, settings.batch_tokens // team.size())
            advice = f"Set machine.micro_batch_tokens below {most}; the update keeps its size."
            uncompiled = hardware.compiler_advice("Set machine.compile to false.")
            with _stop_on_signal() as stop, hardware.memory_advice(advice), uncompiled:
                _loop(trainer, data, folder, progress, log, 60 * machine.save_minutes, stop, pause_at)
        if leads and progress.step == settings.steps:
            checkpoints = [checkpoint_path(folder, step) for step in kept_steps(settings, settings.steps)]
            summary = {
                "format": _SUMMARY_FORMAT,
                "parameters": trainer.parameters,
                **{key: progress.log[-1][key] for key in ("step", "tokens", "seconds", "dev_perplexity")},
                "checkpoints": [path.relative_to(run).as_posix() for path in checkpoints],
                "sittings": progress.sittings,
            }
            write_json(run / "training" / "training.json", summary)


def _begin_sitting(trainer: Trainer, folder: Path, progress: Progress, log: Log) -> None:
    where, settings = trainer.hardware, trainer.settings
    start = f"resuming after step {progress.step}" if progress.step else "training from the start"
    many = f", in each of {team.size()} processes" if team.size() > 1 else ""
    log.say(f"{start}; {trainer.parameters:,} parameters, {where.precision} on {where.name}{many}")
    if trainer.compiled:
        log.say("compiling first, which can take minutes")
    elif where.is_gpu:
        log.say("not compiled; machine.compile: true insists, and says why if it cannot")
    if not progress.step and (others := len(list(folder.parent.glob(f"*/{STATE}")))):
        log.say(f"{others} saved run(s) in {folder.parent} have other settings or lack checkpoints to be averaged")
    if progress.sittings and provenance.is_other_code(progress.sittings[-1]["code"]):
        log.say(f"warning: other code took the steps so far. To train from the start, delete {folder.parents[1]}.")
    if settings.warmup_steps >= settings.steps:
        log.say(f"warning: the run ends before its {settings.warmup_steps} warm-up steps do")
    sitting = {"processes": team.size(), "first_step": progress.step + 1}
    progress.sittings.append(provenance.surroundings() | where.record() | sitting)


def _loop(
    trainer: Trainer,
    data: Path,
    folder: Path,
    progress: Progress,
    log: Log,
    save_seconds: float,
    stop: Event,
    pause_at: float,
) -> None:
    settings, dev = trainer.settings, open_pairs(data, "dev")
    updates = Updates(open_pairs(data, "train"), settings.batch_tokens, settings.seed, progress.cursor)
    first_step = progress.step + 1
    saved_at = reported_at = time.monotonic()
    loss_sum, tokens = torch.zeros((), device=trainer.hardware.device), 0

    for step, (share, cursor) in zip(range(first_step, settings.steps + 1), trainer.prefetched(updates), strict=False):
        loss_sum += trainer.update(step, share) * share.tokens
        tokens += share.tokens

        now = time.monotonic()
        stopping, pausing, save_due, report_due = team.largest(
            stop.is_set(), time.time() >= pause_at, now - saved_at >= save_seconds, now - reported_at >= _REPORT_SECONDS
        )
        checkpoint_due = step % settings.checkpoint_every == 0 or step == settings.steps
        save_due = save_due or checkpoint_due or stopping or pausing
        if not (save_due or report_due or step == first_step):
            continue

        loss = team.total(loss_sum) / tokens  # The only wait for the device, so the clock is read after it.
        seconds = time.monotonic() - reported_at
        if not math.isfinite(loss) or (save_due and not all(p.isfinite().all() for p in trainer.model.parameters())):
            kept = f" The state of step {progress.step} is kept in {folder}." if progress.step else ""
            raise InputError(
                f"{DIVERGED} by step {step}: the loss is no longer finite. Lower train.lr_scale or raise "
                f"train.warmup_steps.{kept}"
            )
        last: dict[str, Any] = progress.log[-1] if progress.log else {"step": 0, "tokens": 0, "seconds": 0}
        log.add(
            step=step,
            loss=round(loss, 4),
            learning_rate=trainer.learning_rate(step),
            tokens=last["tokens"] + tokens,
            tokens_per_second=round(tokens / seconds),
            seconds=round(last["seconds"] + seconds, 2),
            seconds_left=round(seconds / (step - last["step"]) * (settings.steps - step)),
            dev_perplexity=round(trainer.perplexity(dev), 4) if checkpoint_due else None,
        )
        if step < settings.steps and (since := risen_since(progress.log, first_step)):
            raise InputError(
                f"{DIVERGED} after step {since}: the loss rose, and is still {loss:.2f}. Lower train.lr_scale or raise "
                "train.warmup_steps. If it may yet recover, the same command goes on."
            )
        if save_due:
            progress.step, progress.cursor = step, cursor
            if team.rank() == 0:
                resume.save(folder, trainer, progress)
            team.wait_for_all()  # One process that left now would end the others, and the save with them.
            saved_at = time.monotonic()
        if stopping and step < settings.steps:
            raise KeyboardInterrupt(f"Training stopped and saved at step {step}. The same command goes on from there.")
        if pausing and step < settings.steps:
            log.say(f"saved at step {step}, ahead of the time limit")
            return
        loss_sum, tokens, reported_at = torch.zeros_like(loss_sum), 0, time.monotonic()


@contextmanager
def _stop_on_signal() -> Iterator[Event]:
    """Let Ctrl-C or a scheduler's SIGTERM wait for the update in hand."""
    stop = Event()
    before = {number: signal.signal(number, lambda *_: stop.set()) for number in (signal.SIGINT, signal.SIGTERM)}
    try:
        yield stop
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)
