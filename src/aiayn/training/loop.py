"""The training loop (section 5): it updates, logs and saves, and resumes after a stop.

Every process runs it, and all of them log, save and stop at the same steps. Only rank 0 writes the log and the
checkpoints.
"""

import math
import signal
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from threading import Event

import torch

from aiayn import provenance
from aiayn.data.encoded import open_pairs
from aiayn.devices import hardware
from aiayn.errors import InputError
from aiayn.models.tensor_files import load_tensors
from aiayn.training import checkpoints, distributed, fast_paths, saving, selection
from aiayn.training.checkpoints import DIVERGED, Progress, checkpoint_path, risen_since
from aiayn.training.dev_bleu import dev_bleu
from aiayn.training.job import Training
from aiayn.training.log import Log
from aiayn.training.saving import Saver
from aiayn.training.step import Trainer
from aiayn.training.summary import write_summary

_REPORT_SECONDS = 15


def train(training: Training) -> None:
    """Train as far as is needed. training.json is written last, and only if the last step is reached."""
    settings, writes = training.settings, distributed.rank() == 0
    trainer = training.trainer()
    distributed.wait_for_all()
    folder, progress = checkpoints.find(training.checkpoints, training.keys, settings, training.forced)
    if distributed.largest(progress.step, -progress.step) != [progress.step, -progress.step]:
        raise InputError(f"The nodes see different files in {folder}. They must share one file system.")
    if writes and training.forced:
        checkpoints.mark_forced(folder)
    end = selection.last_step(settings, progress.log)
    _move_to_this_dev_set(training, trainer, folder, progress)
    if progress.step > end:
        progress = progress.until(end)
    elif progress.step:
        saving.restore(folder, trainer)
        with Saver(folder, trainer) as saver:  # It may have stopped between checkpoints, and now be meant to end.
            saver.checkpoint(progress)
    elif training.parent:
        trainer.model.load_state_dict(load_tensors(training.parent)[0])
    distributed.wait_for_all()
    with_bleu = bool(training.dev_bleu_every)
    log = Log(training.folder / "log.csv" if writes else None, training.name, settings.steps, progress.log, with_bleu)

    if progress.step == end:
        log.say(f"already trained to step {end}, so its checkpoints are used")
        if settings.average_around == "last" or end % settings.checkpoint_every:
            progress.log[-1]["dev_perplexity"] = dev_perplexity(trainer, checkpoint_path(folder, end), training.data)
        log.rewrite()
    else:
        started = time.monotonic()
        _announce(training, trainer, progress, log)
        most = min(trainer.micro_batch_tokens, settings.batch_tokens // distributed.size())
        advice = f"Set machine.micro_batch_tokens below {most}; the update keeps its size."
        with hardware.memory_advice(advice):
            _choose_path(training, trainer, progress, log)
            with _stop_on_signal() as stop, Saver(folder, trainer) as saver:
                _loop(training, trainer, saver, progress, log, stop, started)
        distributed.wait_for_all()
    log.close()
    if writes and progress.step in (end, selection.last_step(settings, progress.log)):
        write_summary(training, trainer, folder, progress, log)


def _move_to_this_dev_set(training: Training, trainer: Trainer, folder: Path, progress: Progress) -> None:
    """Blank the figures from an earlier dev set. The best checkpoint is measured again, to stay in the running."""
    best = selection.best_row(training.settings, progress.log) if training.settings.follows_dev else None
    progress.forget_other_dev_sets(training.dev)
    if not best or best["dev_perplexity"] is not None or not checkpoint_path(folder, best["step"]).exists():
        return
    best["dev_perplexity"] = dev_perplexity(trainer, checkpoint_path(folder, best["step"]), training.data)
    if training.settings.best_by == "bleu" and training.vocabulary:
        best["dev_bleu"] = round(dev_bleu(trainer, open_pairs(training.data, "dev"), training), 2)


def dev_perplexity(trainer: Trainer, checkpoint: Path, data: Path) -> float:
    trainer.model.load_state_dict(load_tensors(checkpoint)[0])
    return round(trainer.perplexity(open_pairs(data, "dev")), 4)


def _announce(training: Training, trainer: Trainer, progress: Progress, log: Log) -> None:
    """Tell the user how training starts or resumes, and record the revision and the hardware."""
    where, settings = trainer.hardware, trainer.settings
    start = f"resuming after step {progress.step}" if progress.step else "training from the start"
    if training.parent and not progress.step:
        start += ", with its parent's weights"
    many = f", in each of {distributed.size()} processes" if distributed.size() > 1 else ""
    log.say(f"{start}; {trainer.parameters:,} parameters, {where.precision} on {where.name}{many}")
    if progress.sittings and progress.sittings[-1].get("revision", 1) != training.revision:
        log.say("warning: the steps so far were taken by a different version of the code")
    if settings.warmup_steps >= settings.steps:
        log.say(f"warning: the run ends before its {settings.warmup_steps} warm-up steps do")
    record = {"revision": training.revision, "dev": training.dev} | provenance.surroundings() | where.record()
    progress.sittings.append(record | {"processes": distributed.size(), "first_step": progress.step + 1})


def _choose_path(training: Training, trainer: Trainer, progress: Progress, log: Log) -> None:
    candidates = fast_paths.candidates(trainer.model, trainer.hardware, training.machine)
    if not candidates:
        return
    log.say(f"checking {candidates[0]} against plain code first, which can take minutes")
    batch = next(trainer.updates(open_pairs(training.data, "train"), progress.cursor))
    for path, fault in trainer.choose_path(candidates, batch).items():
        log.say(f"warning: not using {path}: {fault}")
    log.say(f"using {trainer.path}")
    progress.sittings[-1]["path"] = str(trainer.path)


def _loop(
    training: Training, trainer: Trainer, saver: Saver, progress: Progress, log: Log, stop: Event, started: float
) -> None:
    settings, pause_at = training.settings, training.pause_at
    save_seconds = saving.seconds_between_states(trainer.parameters, training.machine.save_minutes)
    pairs, dev = open_pairs(training.data, "train"), open_pairs(training.data, "dev")
    updates = trainer.updates(pairs, progress.cursor)
    first_step, bleu_every = progress.step + 1, training.dev_bleu_every
    saved_at, reported_at = time.monotonic(), started
    loss_sum, tokens = torch.zeros((), device=trainer.hardware.device), 0

    for step, (share, cursor) in zip(range(first_step, settings.steps + 1), trainer.prefetched(updates), strict=False):
        loss_sum += trainer.update(step, share) * share.tokens
        tokens += share.tokens
        log.show_step(step)
        saver.check()

        now, is_last = time.monotonic(), step == settings.steps
        stopping, pausing, save_due, report_due = distributed.largest(
            stop.is_set(), time.time() >= pause_at, now - saved_at >= save_seconds, now - reported_at >= _REPORT_SECONDS
        )
        checkpoint_due = is_last or step % settings.checkpoint_every == 0
        save_due = save_due or is_last or stopping or pausing
        bleu_due = bleu_every is not None and (is_last or step % bleu_every == 0)
        if not (checkpoint_due or save_due or report_due or bleu_due or step == first_step):
            continue

        # This is the only synchronization with the GPU, so the clock is read after it.
        loss = distributed.total(loss_sum) / tokens
        weights_are_kept = checkpoint_due or save_due
        if not math.isfinite(loss) or (weights_are_kept and not _weights_are_finite(trainer)):
            raise _not_finite(trainer, step, progress.step)
        perplexity = round(trainer.perplexity(dev), 4) if checkpoint_due else None
        bleu = round(dev_bleu(trainer, dev, training), 2) if bleu_due and training.vocabulary else None
        now = time.monotonic()
        log.add(step, loss, trainer.learning_rate(step), tokens, now - reported_at, perplexity, bleu)
        loss_sum, tokens, reported_at = torch.zeros_like(loss_sum), 0, now

        if not is_last and step == selection.last_step(settings, progress.log):
            log.say(f"stopping at step {step}: {settings.patience} checkpoints have brought no new best on dev")
            is_last = save_due = True
        risen = None if is_last else risen_since(progress.log, first_step)
        leaving = not is_last and bool(stopping or pausing or risen)
        if checkpoint_due:
            saver.checkpoint(progress)
        if save_due or leaving:
            progress.step, progress.cursor = step, cursor
            saver.state(progress, stopping=leaving)
            saved_at = time.monotonic()
        if is_last:
            return
        if not leaving:
            continue
        saver.wait()
        distributed.wait_for_all()  # If a process exited sooner, rank 0 would be killed in the middle of saving.
        if risen:
            raise InputError(
                f"{DIVERGED} after step {risen}: the loss rose, and is still {loss:.2f}. Lower train.lr_scale or raise "
                "train.warmup_steps. To give it more time to recover, repeat the command."
            )
        if stopping:
            raise KeyboardInterrupt(f"Training stopped and saved at step {step}. Repeat the command to resume.")
        log.say(f"saved at step {step}, ahead of the time limit")
        return


def _weights_are_finite(trainer: Trainer) -> bool:
    return bool(torch.stack([parameter.isfinite().all() for parameter in trainer.model.parameters()]).all())


def _not_finite(trainer: Trainer, step: int, saved_step: int) -> InputError:
    advice = "Lower train.lr_scale or raise train.warmup_steps."
    if trainer.hardware.precision == "fp16":
        advice += " Or set train.precision to fp32, since fp16 may have overflowed."
    kept = f" The state of step {saved_step} is kept." if saved_step else ""
    return InputError(f"{DIVERGED} by step {step}: the loss is no longer finite. {advice}{kept}")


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
