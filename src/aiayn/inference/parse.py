"""Parsing sentences with a stored model (section 6.3)."""

from collections.abc import Iterable
from functools import partial
from typing import Literal

from aiayn.config.settings import Device, SearchPrecision, SearchSettings
from aiayn.data import bpe, moses
from aiayn.data.lines import normalize
from aiayn.data.trees.tree import repair, words_of
from aiayn.data.trees.vocabulary import TreeVocabulary
from aiayn.errors import InputError
from aiayn.inference.loaded import Attention, Candidate, Loaded, check_unicode, numbered
from aiayn.inference.search import Output
from aiayn.inference.tree_constraint import WellFormed
from aiayn.models.folder import StoredModel

Search = Literal["constrained", "free"]


class Parser(Loaded):
    """A trained parser or ensemble of parsers. `aiayn.load` returns one."""

    def __init__(self, stored: StoredModel, device: Device, precision: SearchPrecision) -> None:
        if not isinstance(stored.vocabulary, TreeVocabulary):
            raise InputError("This is a translation model. Use it with `aiayn translate`.")
        super().__init__(stored, device, precision)
        self._vocabulary = stored.vocabulary
        if stored.members[0].settings.positions == "words":
            self._renumber = stored.vocabulary.word_positions

    def parse(
        self,
        sentences: Iterable[str],
        *,
        beam: int | None = None,
        alpha: float | None = None,
        search: Search = "constrained",
    ) -> list[str]:
        """Return one tree for each string of space-separated tokens. A blank string gives an empty string.

        The beam and alpha are by default those that the model was scored with.
        """
        return [best[0].text for best in self.n_best(sentences, 1, beam=beam, alpha=alpha, search=search)]

    def n_best(
        self,
        sentences: Iterable[str],
        n: int,
        *,
        beam: int | None = None,
        alpha: float | None = None,
        search: Search = "constrained",
    ) -> list[list[Candidate]]:
        """Return up to `n` trees for each string, with their scores. The beam is at least `n`."""
        if search not in ("constrained", "free"):
            raise InputError(f"search is {search!r}. It should be constrained or free.")
        words = [self.read(normalize(sentence), where) for sentence, where in numbered(sentences)]
        return self.answer(words, self.settings(beam, alpha, n_best=n), search == "free", None)

    def attention(self, sentence: str) -> Attention:
        """The attention weights between the sentence and the symbols of its parse."""
        words = self.read(normalize(sentence), "The sentence")
        [output] = self._outputs([words], self.settings(), False, None)
        return self._attention(self._vocabulary.encode([" ".join(words)])[0], output.ids)

    def read(self, sentence: str, where: str) -> list[str]:
        """Split a tokenized sentence into words, and check that it is within the length limits."""
        check_unicode(sentence, where)
        moses.check_length(sentence, where)
        words = words_of(sentence)
        bpe.check_length(self._vocabulary.encode([" ".join(words)])[0], where)
        return words

    def _outputs(
        self, sentences: list[list[str]], settings: SearchSettings, free: bool, batch_tokens: int | None
    ) -> list[Output]:
        sources = self._vocabulary.encode([" ".join(words) for words in sentences])
        return self._search(sources, settings, batch_tokens, None if free else partial(WellFormed, self._vocabulary))

    def symbols(self, sentences: list[list[str]], settings: SearchSettings, free: bool) -> list[list[str]]:
        """The output symbols for each sentence. After a `free` search they may not form a tree."""
        return [self._pieces(output.ids) for output in self._outputs(sentences, settings, free, None)]

    def answer(
        self, sentences: list[list[str]], settings: SearchSettings, free: bool, batch_tokens: int | None
    ) -> list[list[Candidate]]:
        """The best trees for sentences that `read` has prepared."""
        answers = []
        for words, output in zip(sentences, self._outputs(sentences, settings, free, batch_tokens), strict=True):
            candidates = []
            for ids, log_probability, score in output.hypotheses:
                tree = str(repair(words, self._pieces(ids))) if words else ""
                candidates.append(Candidate(tree, score, log_probability, self._pieces(ids)))
            answers.append(candidates)
        return answers
