"""Learns and applies a byte-pair encoding (BPE) vocabulary, which the source and target languages share."""

import io
import random
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

import sentencepiece

from aiayn.config.settings import DataSettings
from aiayn.data.lines import normalize
from aiayn.errors import InputError

PAD, UNK, EOS = 0, 1, 2  # There is no start symbol: the decoder's first input is PAD.
MAX_PIECES = 2048  # Attention's memory grows with the square of a sentence's length.


class Vocabulary:
    def __init__(self, path: Path) -> None:
        self._pieces = sentencepiece.SentencePieceProcessor(model_proto=path.read_bytes())

    def __len__(self) -> int:
        return int(self._pieces.get_piece_size())

    def pieces(self) -> list[str]:
        return list(self._pieces.id_to_piece(list(range(len(self)))))

    def encode(self, lines: list[str], threads: int = 1) -> list[list[int]]:
        if len(lines) == 1:  # For a list, sentencepiece starts a thread, which takes far longer than one line.
            return [self._pieces.encode(lines[0])]
        return list(self._pieces.encode(lines, num_threads=threads))

    def encode_targets(self, lines: list[str], threads: int = 1) -> list[list[int]]:
        return self.encode(lines, threads)

    def decode(self, ids: list[int]) -> str:
        # Byte pieces can decode to a line break, which `normalize` turns into a space.
        return normalize(self._pieces.decode(ids))


def check_length(ids: list[int], where: str) -> None:
    if len(ids) > MAX_PIECES:
        raise InputError(
            f"{where}: {len(ids):,} pieces, and the limit is {MAX_PIECES:,}. Put one sentence on each line."
        )


def learn(pairs: Iterable[tuple[str, str]], count: int, settings: DataSettings, reserved: Sequence[str] = ()) -> bytes:
    """Learn a BPE vocabulary from `pairs`, of which there are `count`. Returns the sentencepiece model's bytes.

    The vocabulary has `vocab_size` pieces, or fewer if the text runs out of merges. BPE needs only word frequencies, so
    the text is never held in memory. The pairs are sampled here because sentencepiece's own sampling ignores its seed.
    The `reserved` names get the ids after EOS, and no text is ever encoded as one of them.
    """
    generator, words = random.Random(1), Counter[str]()
    for pair in pairs:
        if generator.random() * count < settings.vocab_sample:
            words.update(" ".join(pair).split())
    if not words:
        raise InputError("The sample of the training text holds no words. Raise data.vocab_sample.")
    return _train((f"{word}\t{count}" for word, count in words.items()), settings.vocab_size, reserved)


def _train(counted_words: Iterator[str], size: int, reserved: Sequence[str]) -> bytes:
    model = io.BytesIO()
    reserving: dict[str, Any] = {"control_symbols": list(reserved)} if reserved else {}
    try:
        sentencepiece.SentencePieceTrainer.train(
            sentence_iterator=counted_words,
            input_format="tsv",
            model_writer=model,
            model_type="bpe",
            vocab_size=size,
            hard_vocab_limit=False,
            # Keep the encoding lossless: the text is not normalized, and an unseen character is encoded as bytes.
            normalization_rule_name="identity",
            character_coverage=1.0,
            byte_fallback=True,
            max_sentence_length=1 << 20,
            # As in the original BPE, only a space stops a merge.
            split_by_unicode_script=False,
            split_by_number=False,
            pad_id=PAD,
            unk_id=UNK,
            eos_id=EOS,
            bos_id=-1,
            **reserving,
            num_threads=1,  # The thread count is stored in the model file, which must be the same on every machine.
            minloglevel=2,
        )
    except RuntimeError as error:
        if needed := re.search(r"smaller than required_chars\. \d+ vs (\d+)", str(error)):
            raise InputError(
                f"data.vocab_size is {size}, but bytes and this corpus's characters alone take {needed[1]} pieces."
            ) from None
        raise
    return model.getvalue()
