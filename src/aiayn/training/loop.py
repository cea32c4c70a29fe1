"""The training loop (section 5): it updates, logs and saves, and resumes after a stop.

Every process runs it, and all of them log, save and stop at the same steps. Only rank 0 writes the log and the
checkpoints.
"""

import math
import signal
import time
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass
from pathlib import Path
from threading import Event
from typing import Any

import torch

from aiayn import locks, provenance
from aiayn.config.settings import MachineSettings, ModelSettings, TrainSettings
from aiayn.data.bpe import Vocabulary
from aiayn.data.encoded import open_pairs
from aiayn.data.trees.vocabulary import TreeVocabulary
from aiayn.devices import hardware
from aiayn.errors import InputError
from aiayn.files import write_json
from aiayn.models.tensor_files import load_tensors
from aiayn.training import checkpoints, distributed, resume
from aiayn.training.checkpoints import DIVERGED, Progress, averaged_steps, checkpoint_path, risen_since
from aiayn.training.dev_bleu import dev_bleu
from aiayn.training.log import Log
from aiayn.training.step import Trainer

_SUMMARY_FORMAT = 1
_REPORT_SECONDS = 15


@dataclass(frozen=True)
class Training:
    """What is to be trained, on what, and where."""

    run: Path  # The run's folder. Training writes to its checkpoints/ and training/.
    data: Path  # The encoded pairs.
    keys: list[str]  # Only states saved under one of these are resumed: see checkpoints.key_of.
    dev: str  # A hash of the dev set.
    code: str  # The version of the code, which is recorded in training.json.
    vocab_size: int
    model: ModelSettings
    settings: TrainSettings
    machine: MachineSettings
    trees: TreeVocabulary | None = None  # A parser's vocabulary.
    words: Vocabulary | None = None  # A translator's vocabulary, which dev BLEU needs.
    pause_at: float = math.inf  # At this Unix time, training saves its state and returns unfinished.
    forced: bool = False  # The user has asked to start over, whatever earlier trainings have saved.

    def trainer(self) -> Trainer:
        machine = self.machine
        where = hardware.choose(machine.device, self.settings.precision)
        hardware.keep_freed_memory()
        return Trainer(
            self.model, self.vocab_size, self.settings, where, machine.micro_batch_tokens, self.trees, machine.compile
        )


def train(training: Training) -> None:
    """Train as far as is needed. training/training.json is written last, and only if the last step is reached."""
    run, settings, writes = training.run, training.settings, distributed.rank() == 0
    trainer = training.trainer()
    with locks.wait_for_lock(run / "checkpoints" / ".lock", run) if writes else nullcontext():
        distributed.wait_for_all()
        forced_by = training.code if training.forced else None
        folder, progress = checkpoints.find(run / "checkpoints", training.keys, settings, forced_by)
        if distributed.largest(progress.step, -progress.step) != [progress.step, -progress.step]:
            raise InputError(f"The nodes see different files in {folder}. They must share one file system.")
        if writes and training.forced:
            checkpoints.mark_forced(folder, training.code)
        if progress.step > settings.steps:
            progress = progress.until(settings.steps)
        elif progress.step:
            resume.restore(folder, trainer)
            if writes and progress.step in averaged_steps(settings):  # It may have stopped between checkpoints.
                resume.save_checkpoint(folder, trainer, progress.step)
        distributed.wait_for_all()
        progress.forget_other_dev_sets(training.dev)
        with_bleu = bool(training.machine.dev_bleu_every and training.words)
        log = Log(run / "training" / "log.csv" if writes else None, run.name, settings.steps, progress.log, with_bleu)

        if progress.step == settings.steps:
            log.say(f"already trained to step {progress.step}, so its checkpoints are used")
            last = checkpoint_path(folder, progress.step)
            progress.log[-1]["dev_perplexity"] = dev_perplexity(trainer, last, training.data)
            log.rewrite()
        else:
            _announce(training, trainer, progress, log)
            most = min(trainer.micro_batch_tokens, settings.batch_tokens // distributed.size())
            advice = f"Set machine.micro_batch_tokens below {most}; the update keeps its size."
            uncompiled = hardware.compiler_advice("Set machine.compile to false.")
            with _stop_on_signal() as stop, hardware.memory_advice(advice), uncompiled:
                _loop(training, trainer, folder, progress, log, stop)
        if writes and progress.step == settings.steps:
            _write_summary(run, trainer, folder, progress)


def dev_perplexity(trainer: Trainer, checkpoint: Path, data: Path) -> float:
    trainer.model.load_state_dict(load_tensors(checkpoint)[0])
    return round(trainer.perplexity(open_pairs(data, "dev")), 4)


def _write_summary(run: Path, trainer: Trainer, folder: Path, progress: Progress) -> None:
    last = progress.log[-1]
    averaged = [checkpoint_path(folder, step) for step in averaged_steps(trainer.settings)]
    summary = {
        "format": _SUMMARY_FORMAT,
        "parameters": trainer.parameters,
        **{key: last[key] for key in ("step", "tokens", "seconds", "dev_perplexity")},
        "flops": trainer.model.flops_per_token().training * last["tokens"],
        "checkpoints": [path.relative_to(run).as_posix() for path in averaged],
        "sittings": progress.sittings,
    }
    write_json(run / "training" / "training.json", summary)


def _announce(training: Training, trainer: Trainer, progress: Progress, log: Log) -> None:
    """Tell the user how training starts or resumes, and record the code version and the hardware."""
    where, settings = trainer.hardware, trainer.settings
    start = f"resuming after step {progress.step}" if progress.step else "training from the start"
    many = f", in each of {distributed.size()} processes" if distributed.size() > 1 else ""
    log.say(f"{start}; {trainer.parameters:,} parameters, {where.precision} on {where.name}{many}")
    if trainer.compiled:
        log.say("compiling first, which can take minutes")
    elif where.is_gpu and trainer.model.packs_rows:
        log.say("not compiled. With machine.compile: true it is compiled, or you are told why it cannot be")
    if progress.sittings and progress.sittings[-1]["code"] != training.code:
        log.say("warning: the steps so far were taken by a different version of the code")
    if settings.warmup_steps >= settings.steps:
        log.say(f"warning: the run ends before its {settings.warmup_steps} warm-up steps do")
    record = {"code": training.code, "dev": training.dev} | provenance.surroundings() | where.record()
    progress.sittings.append(record | {"processes": distributed.size(), "first_step": progress.step + 1})


def _loop(training: Training, trainer: Trainer, folder: Path, progress: Progress, log: Log, stop: Event) -> None:
    settings, save_seconds, pause_at = training.settings, 60 * training.machine.save_minutes, training.pause_at
    pairs, dev = open_pairs(training.data, "train"), open_pairs(training.data, "dev")
    updates = trainer.updates(pairs, progress.cursor)
    first_step = progress.step + 1
    saved_at = reported_at = time.monotonic()
    loss_sum, tokens = torch.zeros((), device=trainer.hardware.device), 0

    for step, (share, cursor) in zip(range(first_step, settings.steps + 1), trainer.prefetched(updates), strict=False):
        loss_sum += trainer.update(step, share) * share.tokens
        tokens += share.tokens
        log.show_step(step)

        now = time.monotonic()
        stopping, pausing, save_due, report_due = distributed.largest(
            stop.is_set(), time.time() >= pause_at, now - saved_at >= save_seconds, now - reported_at >= _REPORT_SECONDS
        )
        checkpoint_due = step % settings.checkpoint_every == 0 or step == settings.steps
        save_due = save_due or checkpoint_due or stopping or pausing
        bleu_every = training.machine.dev_bleu_every
        bleu_due = bleu_every is not None and (step % bleu_every == 0 or step == settings.steps)
        if not (save_due or report_due or bleu_due or step == first_step):
            continue

        # This is the only synchronization with the GPU, so the clock is read after it.
        loss = distributed.total(loss_sum) / tokens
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
            dev_bleu=round(dev_bleu(trainer, dev, training.words), 2) if bleu_due and training.words else None,
        )
        since = risen_since(progress.log, first_step)
        if since and step < settings.steps:
            raise InputError(
                f"{DIVERGED} after step {since}: the loss rose, and is still {loss:.2f}. Lower train.lr_scale or raise "
                "train.warmup_steps. To give it more time to recover, repeat the command."
            )
        if save_due:
            progress.step, progress.cursor = step, cursor
            if distributed.rank() == 0:
                resume.save(folder, trainer, progress)
            distributed.wait_for_all()  # If a process exited now, rank 0 would be killed in the middle of saving.
            saved_at = time.monotonic()
        if stopping and step < settings.steps:
            raise KeyboardInterrupt(f"Training stopped and saved at step {step}. Repeat the command to resume.")
        if pausing and step < settings.steps:
            log.say(f"saved at step {step}, ahead of the time limit")
            return
        loss_sum, tokens, reported_at = torch.zeros_like(loss_sum), 0, time.monotonic()


@contextmanager
def _stop_on_signal() -> Iterator[Event]:
    """Defer Ctrl-C and a scheduler's SIGTERM until the current update is finished."""
    stop = Event()
    before = {number: signal.signal(number, lambda *_: stop.set()) for number in (signal.SIGINT, signal.SIGTERM)}
    try:
        yield stop
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)
