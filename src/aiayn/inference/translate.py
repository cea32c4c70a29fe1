"""Translates raw text with a stored model: splits it into sentences, tokenizes, searches and detokenizes."""

import heapq
import re
import unicodedata
import warnings
from collections.abc import Callable, Iterable
from functools import partial, reduce
from itertools import product
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from aiayn.config.settings import Device, SearchPrecision, SearchSettings
from aiayn.data import bpe, moses, paragraphs
from aiayn.data.lines import normalize
from aiayn.data.trees.vocabulary import TreeVocabulary
from aiayn.errors import InputError
from aiayn.inference import forced
from aiayn.inference.loaded import Attention, Candidate, Loaded, check_unicode, numbered
from aiayn.inference.search import Output, length_penalty
from aiayn.models.folder import StoredModel

_BETWEEN_SENTENCES = re.compile(r"(?:[.!?।] |[。！？] ?)(?=[^\W\d])")


class Sentence(NamedTuple):
    text: str
    ids: list[int]
    where: str  # The sentence's place in the input, for warnings and errors.


class Scores(NamedTuple):
    """What the model makes of given translations. Each field has an entry for each pair."""

    score: NDArray[np.float64]  # The log-probability divided by the length penalty, as in a search.
    log_probability: NDArray[np.float64]
    pieces: list[list[str]]  # These end in the end symbol.
    piece_log_probabilities: list[NDArray[np.float32]]


class Translator(Loaded):
    """A trained translation model or ensemble, ready to translate text. `aiayn.load` returns one."""

    def __init__(self, stored: StoredModel, device: Device, precision: SearchPrecision) -> None:
        if isinstance(stored.vocabulary, TreeVocabulary):
            raise InputError("This model is a parser. Use it with `aiayn parse`.")
        super().__init__(stored, device, precision)
        self._tokenizer = stored.tokenizer
        self._ids = {piece: number for number, piece in enumerate(self._piece_names)}

    def translate(
        self,
        sentences: Iterable[str],
        *,
        beam: int | None = None,
        alpha: float | None = None,
        batch_tokens: int | None = None,
        max_extra_length: int | None = None,
        split: bool = True,
    ) -> list[str]:
        """Return one translation for each string, in order. A blank string gives an empty translation.

        A string may be a paragraph. Its sentences are translated one by one and joined, unless `split` is false. An
        output has at most `max_extra_length` pieces more than its source sentence. That limit, the beam and alpha are
        by default those that the model was scored with.
        """
        settings = self.settings(beam, alpha, max_extra_length)
        lines = [self.read(line, where, split) for line, where in numbered(sentences)]
        found = self.answer(lines, settings, batch_tokens, partial(warnings.warn, stacklevel=3))
        return [candidates[0].text for candidates in found]

    def n_best(
        self,
        sentences: Iterable[str],
        n: int,
        *,
        beam: int | None = None,
        alpha: float | None = None,
        batch_tokens: int | None = None,
        max_extra_length: int | None = None,
        split: bool = True,
    ) -> list[list[Candidate]]:
        """Return up to `n` translations for each string, with their scores. The beam is at least `n`."""
        settings = self.settings(beam, alpha, max_extra_length, n)
        lines = [self.read(line, where, split) for line, where in numbered(sentences)]
        return self.answer(lines, settings, batch_tokens, partial(warnings.warn, stacklevel=3))

    def score(
        self, sources: Iterable[str], targets: Iterable[str | list[str]], *, alpha: float | None = None
    ) -> Scores:
        """Score given translations. A target is a string, or the pieces of a candidate or of an earlier score."""
        if isinstance(targets, str):
            raise TypeError("this takes a list of translations, not one string")
        source_ids = [self.read_whole(line, where) for line, where in numbered(sources, "source")]
        target_ids = [self.read_target(line, f"target {number}") for number, line in enumerate(targets, 1)]
        if len(source_ids) != len(target_ids):
            raise InputError(f"There are {len(source_ids):,} sources but {len(target_ids):,} targets.")
        return self.score_ids(source_ids, target_ids, self.settings(alpha=alpha).alpha)

    def attention(self, sentence: str, translation: str | None = None) -> Attention:
        """The attention weights between the sentence and a translation of it: by default, the model's own."""
        source = self.read_whole(sentence, "The sentence")
        if translation is not None:
            return self._attention(source, self.read_target(translation, "The translation"))
        [output] = self._search([source], self.settings(), None)
        return self._attention(source, output.ids)

    def encode_sources(self, lines: Iterable[str], name: str) -> list[list[int]]:
        """Encode a test set's plain text as `translate --no-split` does. `name` is the file's, for errors."""
        return [self.read_whole(line, f"{name}, line {number}") for number, line in enumerate(lines, 1)]

    def as_read(self, sentence: str) -> str:
        """A source sentence in the form that is tokenized, with substitutes for characters that the model lacks."""
        return self._tokenizer.source_text(sentence)

    def translate_ids(
        self, sources: list[list[int]], texts: list[str], settings: SearchSettings
    ) -> tuple[list[list[Candidate]], list[int]]:
        """The candidates for each line of a test set, and the numbers of the lines whose search was cut."""
        outputs = self._search(sources, settings, None)
        cut = [number for number, output in enumerate(outputs, 1) if output.was_cut]
        return [self._candidates(output, text) for output, text in zip(outputs, texts, strict=True)], cut

    def tokens_of(self, candidate: Candidate) -> str:
        return self._stored.vocabulary.decode([self._ids[piece] for piece in candidate.pieces])

    def text_of(self, pieces: list[str], source: str) -> str:
        return self._tokenizer.text(self._stored.vocabulary.decode([self._ids[piece] for piece in pieces]), source)

    def read(self, line: str, where: str, split: bool = True) -> list[Sentence]:
        """Split a line into sentences, and encode each as ids. `where` is the line's location, for messages."""
        check_unicode(line, where)
        line = normalize(line)
        texts = paragraphs.split(line, self._tokenizer.languages[0]) if split else [line]
        sentences = []
        for number, text in enumerate(texts, 1):
            place = f"{where}, part {number} of {len(texts)}" if len(texts) > 1 else where
            moses.check_length(text, place)
            if not _looks_blank(text):
                sentences.append(Sentence(text, self._encode(self._tokenizer.source_tokens(text), place), place))
        return sentences

    def read_whole(self, line: str, where: str) -> list[int]:
        return [number for sentence in self.read(line, where, split=False) for number in sentence.ids]

    def read_target(self, target: str | list[str], where: str) -> list[int]:
        if isinstance(target, str):
            check_unicode(target, where)
            moses.check_length(target, where)
            return self._encode(self._tokenizer.target_tokens(target), where)
        for piece in set(target) - self._ids.keys():
            raise InputError(f"{where}: the vocabulary has no piece {piece!r}.")
        ids = [self._ids[piece] for piece in target]
        if ids[-1:] == [bpe.EOS]:  # Scoring adds the end symbol itself.
            ids.pop()
        if bpe.EOS in ids or bpe.PAD in ids:
            raise InputError(f"{where}: the end symbol can only come last, and padding cannot be scored.")
        bpe.check_length(ids, where)
        return ids

    def _encode(self, tokens: str, where: str) -> list[int]:
        [ids] = self._stored.vocabulary.encode([tokens])
        bpe.check_length(ids, where)
        return ids

    def score_ids(self, sources: list[list[int]], targets: list[list[int]], alpha: float) -> Scores:
        with self._hardware.autocast():
            by_piece = forced.log_probs(self._model, sources, targets)
        totals = np.array([each.sum(dtype=np.float64) for each in by_piece])
        penalties = np.array([length_penalty(len(each), alpha) for each in by_piece])
        return Scores(totals / penalties, totals, [self._pieces([*ids, bpe.EOS]) for ids in targets], by_piece)

    def _candidates(self, output: Output, source: str) -> list[Candidate]:
        candidates = []
        for ids, log_probability, score in output.hypotheses:
            text = self._tokenizer.text(self._stored.vocabulary.decode(ids), source)
            candidates.append(Candidate(text, score, log_probability, self._pieces(ids)))
        return candidates

    def answer(
        self,
        lines: list[list[Sentence]],
        settings: SearchSettings,
        batch_tokens: int | None,
        warn: Callable[[str], None],
    ) -> list[list[Candidate]]:
        """Translate lines that `read` has prepared, and return the best candidates for each.

        `warn` is called for each sentence whose translation may be incomplete.
        """
        outputs = iter(self._search([sentence.ids for line in lines for sentence in line], settings, batch_tokens))
        answers = []
        for line in lines:
            by_sentence = []
            for sentence in line:
                output = next(outputs)
                by_sentence.append(self._candidates(output, sentence.text))
                if warning := _warning(sentence, output, by_sentence[-1][0].text, settings):
                    warn(f"{sentence.where}: {warning}")
            blank = [Candidate("", 0.0, 0.0, [])]
            answers.append(reduce(partial(_best_joins, n=settings.n_best), by_sentence or [blank]))
        return answers


def _best_joins(first: list[Candidate], second: list[Candidate], n: int) -> list[Candidate]:
    """The best candidates for a paragraph and one more sentence. Their scores are sums over the sentences."""
    pairs = heapq.nlargest(n, product(first, second), key=lambda pair: pair[0].score + pair[1].score)
    return [
        Candidate(
            paragraphs.join([a.text, b.text]),
            a.score + b.score,
            a.log_probability + b.log_probability,
            a.pieces + b.pieces,
        )
        for a, b in pairs
    ]


def _looks_blank(text: str) -> bool:
    return all(unicodedata.category(character) in ("Cf", "Zs") for character in text)


def _warning(sentence: Sentence, output: Output, text: str, settings: SearchSettings) -> str | None:
    """Return a warning if the translation may be incomplete, or else None.

    The check is stricter if the output has fewer sentences than its source, because a model that is given several
    sentences at once tends to stop after the first.
    """
    source = sentence.ids
    if output.was_cut:
        limit = len(source) + settings.max_extra_length
        what = "the translation" if len(output.ids) == limit else "a longer translation that might have been better"
        return f"{what} was cut at its limit of {limit:,} pieces."
    lost_a_sentence = len(_BETWEEN_SENTENCES.findall(text)) < len(_BETWEEN_SENTENCES.findall(sentence.text))
    fewest_pieces = 0.75 * len(source) if lost_a_sentence else 0.5 * len(source) - 10
    if (source and not text) or len(output.ids) < fewest_pieces:
        return f"{len(source):,} pieces became {len(output.ids):,}, so the model may have left some out."
    return None
