"""What a translator and a parser share: a stored model or ensemble on a device, its search, and its attention."""

import json
from collections.abc import Iterable
from dataclasses import replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from pydantic import ValidationError

from aiayn.config.settings import Device, ModelSettings, SearchPrecision, SearchSettings
from aiayn.data.batches import Renumber
from aiayn.data.bpe import EOS
from aiayn.data.encoded import Pairs, Sentences
from aiayn.devices import hardware
from aiayn.errors import InputError
from aiayn.inference import forced
from aiayn.inference.search import Constraint, Output, best_outputs
from aiayn.models import architectures, ensemble
from aiayn.models.folder import StoredModel
from aiayn.models.interface import Model
from aiayn.models.onednn import freeze
from aiayn.models.tensor_files import Tensors

MAX_ATTENTION_PIECES = 512  # The weights of the big model then take 300 MB.
_Original = tuple[ModelSettings, int | None, Tensors]  # A model's settings, number of outputs and weights.


class Candidate(NamedTuple):
    """One entry of an n-best list."""

    text: str
    score: float  # The log-probability divided by the length penalty. The search ranks by this.
    log_probability: float
    pieces: list[str]


class Attention(NamedTuple):
    """The attention weights in one sentence pair. Each array is [layer, head, query, key], and its rows sum to one."""

    source_pieces: list[str]  # Both lists end in the end symbol.
    target_pieces: list[str]
    encoder: NDArray[np.float32]
    # The decoder's query number i predicts target piece i. Its key number 0 is the start, and key i + 1 is piece i.
    decoder: NDArray[np.float32]
    source: NDArray[np.float32]  # From the decoder's queries to the source pieces.


def json_line(number: int, candidates: list[Candidate]) -> str:
    """An n-best list as one line of JSON."""
    record = {"line": number, **candidates[0]._asdict(), "n_best": [candidate._asdict() for candidate in candidates]}
    return json.dumps(record, ensure_ascii=False)


def check_unicode(text: str, where: str) -> None:
    """Python keeps the bytes of an argument that is not UTF-8 as lone surrogates, which no vocabulary can encode."""
    try:
        text.encode()
    except UnicodeEncodeError:
        raise InputError(f"{where}: not UTF-8. Give the text in UTF-8.") from None


def numbered(sentences: Iterable[str], what: str = "sentence") -> Iterable[tuple[str, str]]:
    """Each string, and its name for messages."""
    if isinstance(sentences, str):
        raise TypeError("this takes a list of sentences, not one string")
    for number, sentence in enumerate(sentences, 1):
        if not isinstance(sentence, str):
            raise TypeError(f"{what} {number} is {sentence!r}, not a string")
        yield sentence, f"{what} {number}"


class Loaded:
    def __init__(self, stored: StoredModel, device: Device, precision: SearchPrecision) -> None:
        self._stored, self._hardware = stored, hardware.choose_for_many_shapes(device, precision)
        # `freeze` converts the weights to a form that only this process can use, so a pickle holds the original ones.
        self._originals = [(each.settings, each.outputs, each.state_dict()) for each in stored.members]
        self._device, self._precision = device, precision
        self._model = ensemble.of([freeze(member, self._hardware) for member in stored.members])
        self._piece_names = stored.vocabulary.pieces()
        self._renumber: Renumber | None = None

    def __reduce__(self) -> tuple[Any, ...]:
        without_members = replace(self._stored, members=[])
        return _unpickle, (type(self), without_members, self._originals, self._device, self._precision)

    def __repr__(self) -> str:
        members = [
            f"{architectures.ARCHITECTURES[settings.architecture].title} (N={settings.N}, d_model={settings.d_model})"
            for settings, _, _ in self._originals
        ]
        parameters = sum(tensor.numel() for _, _, weights in self._originals for tensor in weights.values())
        where = f"{self._hardware.device.type}, {self._hardware.precision}"
        languages = " to ".join(self.languages)
        return f"<{type(self).__name__} {languages}: {' + '.join(members)}, {parameters:,} parameters, on {where}>"

    @property
    def languages(self) -> tuple[str, str]:
        """The codes of the source and target languages. A parser's are `words` and `symbols`."""
        return self._stored.tokenizer.languages

    @cached_property
    def module(self) -> torch.nn.Module:
        """The model as a plain torch module, on the CPU. It is a copy, so changing it does not change any output."""
        return ensemble.of(_rebuilt(self._originals, len(self._stored.vocabulary))).eval()

    def settings(
        self, beam: int | None = None, alpha: float | None = None, max_extra_length: int | None = None, n_best: int = 1
    ) -> SearchSettings:
        """The search that is stored with the model, with the given values in place of its own."""
        asked = {"beam": beam, "alpha": alpha, "max_extra_length": max_extra_length, "n_best": n_best}
        given = {name: value for name, value in asked.items() if value is not None}
        try:
            return SearchSettings.model_validate(self._stored.search.model_dump() | given)
        except ValidationError as error:
            problem = error.errors()[0]
            raise InputError(f"{problem['loc'][0]} is {problem['input']!r}. {problem['msg']}.") from None

    def _pieces(self, ids: list[int]) -> list[str]:
        return [self._piece_names[number].strip(" ") for number in ids]

    def _search(
        self,
        sources: list[list[int]],
        settings: SearchSettings,
        batch_tokens: int | None,
        constraint: Constraint | None = None,
    ) -> list[Output]:
        with hardware.memory_advice("Lower the beam, or the batch tokens of a command."), self._hardware.autocast():
            return best_outputs(self._model, sources, settings, batch_tokens, constraint, self._renumber)

    @torch.no_grad()
    def _attention(self, source: list[int], target: list[int]) -> Attention:
        longest = max(len(source), len(target))
        if not source or longest > MAX_ATTENTION_PIECES:
            count = longest if source else 0
            raise InputError(f"The sentence has {count:,} pieces, and attention takes 1 to {MAX_ATTENTION_PIECES}.")
        model, pair = self._stored.single("attention"), Pairs(Sentences.of([source]), Sentences.of([target]))
        with self._hardware.autocast():
            weights = model.attention_weights(forced.rows_of(pair, [0], model.device, self._renumber))
        arrays = (each.float().cpu().numpy() for each in weights)
        return Attention(self._pieces([*source, EOS]), self._pieces([*target, EOS]), *arrays)


def _rebuilt(originals: list[_Original], vocab_size: int) -> list[Model]:
    members = []
    for settings, outputs, weights in originals:
        with torch.random.fork_rng(devices=[]):  # Leave the caller's random numbers as they were.
            member = architectures.build(settings, vocab_size, outputs)
        member.load_state_dict(weights)
        members.append(member)
    return members


def _unpickle(
    kind: type[Loaded], stored: StoredModel, originals: list[_Original], device: Device, precision: SearchPrecision
) -> Loaded:
    return kind(replace(stored, members=_rebuilt(originals, len(stored.vocabulary))), device, precision)
