"""What one training is given, and the choice of its device."""

import math
from dataclasses import dataclass
from pathlib import Path

from aiayn.config.settings import Device, MachineSettings, ModelSettings, Tokenizer, TrainSettings
from aiayn.data.bpe import Vocabulary
from aiayn.data.encoded import open_pairs
from aiayn.data.trees.vocabulary import TreeVocabulary
from aiayn.devices import hardware
from aiayn.errors import InputError
from aiayn.models import architectures
from aiayn.progress import say
from aiayn.training import distributed, fast_paths
from aiayn.training.step import Trainer


@dataclass(frozen=True)
class Training:
    """What is to be trained, on what, and where."""

    name: str
    folder: Path  # For log.csv and training.json.
    checkpoints: Path  # For the saved states, each in a folder named after its key.
    data: Path  # The encoded pairs.
    keys: list[str]  # Only states saved under one of these are resumed: see checkpoints.key_of.
    dev: str  # A hash of the dev set.
    revision: int  # Of the training code. It is recorded in training.json.
    vocab_size: int
    model: ModelSettings
    settings: TrainSettings
    machine: MachineSettings
    trees: TreeVocabulary | None = None  # A parser's vocabulary.
    vocabulary: Vocabulary | None = None  # A translator's vocabulary. Dev BLEU needs it, and the next two.
    languages: tuple[str, str] | None = None
    tokenizer: Tokenizer | None = None
    parent: Path | None = None  # For fine-tuning: the file with the weights to start from.
    pause_at: float = math.inf  # At this Unix time, training saves its state and returns unfinished.
    forced: bool = False  # The user has asked to start over, whatever earlier trainings have saved.

    @property
    def dev_bleu_every(self) -> int | None:
        if self.settings.best_by == "bleu":
            return self.settings.checkpoint_every
        return self.machine.dev_bleu_every if self.vocabulary else None

    def trainer(self) -> Trainer:
        hardware.keep_freed_memory()
        trainer = self._trainer_on(self.machine.device)
        if trainer.hardware.device.type != "mps":
            return trainer
        batch = trainer.share(next(trainer.updates(open_pairs(self.data, "train")))).micro_batches[0]
        fault = fast_paths.fault_of_device(trainer.model, batch, trainer.hardware)
        if not fault:
            return trainer
        say(f"{self.name}: training on the CPU, and not on the Apple GPU: {fault}")
        return self._trainer_on("cpu")

    def _trainer_on(self, device: Device) -> Trainer:
        # Apple's GPU cannot all-reduce, and is slow if the batches' shapes keep changing.
        if device == "mps" and distributed.size() > 1:
            raise InputError("Apple's GPU trains in one process. Set machine.cpu_processes to 1, or the device to cpu.")
        suits_apple = distributed.size() == 1 and architectures.model_class(self.model).packs_rows
        choose = hardware.choose if suits_apple else hardware.choose_for_many_shapes
        where = choose(device, self.settings.precision)
        return Trainer(self.model, self.vocab_size, self.settings, where, self.machine.micro_batch_tokens, self.trees)
