"""BLEU on the dev set while a model trains, for a learning curve."""

from itertools import islice

import torch
from torch.nn.utils import parametrize

from aiayn.config.settings import SearchSettings
from aiayn.data.bpe import Vocabulary
from aiayn.data.encoded import Pairs, Sentences
from aiayn.inference.search import best_outputs
from aiayn.metrics import bleu
from aiayn.training import distributed
from aiayn.training.step import Trainer

_GREEDY = SearchSettings(beam=1)


def _own_share(sentences: Sentences) -> list[list[int]]:
    """This process's sentences, without their EOS."""
    spans = zip(sentences.starts.tolist(), sentences.lengths.tolist(), strict=True)
    own = islice(spans, distributed.rank(), None, distributed.size())
    return [sentences.ids[start : start + length - 1].tolist() for start, length in own]


def dev_bleu(trainer: Trainer, dev: Pairs, vocabulary: Vocabulary) -> float:
    """BLEU of a greedy search with the current weights, on the tokenized text. The processes share the work."""
    with trainer.hardware.autocast(), torch.no_grad(), parametrize.cached():
        found = best_outputs(trainer.model_to_search(), _own_share(dev.source), _GREEDY, show_progress=False)
    outputs = [vocabulary.decode(output.ids) for output in found]
    references = [vocabulary.decode(ids) for ids in _own_share(dev.target)]
    counts = torch.tensor(bleu.token_counts(outputs, references), dtype=torch.int64)
    return bleu.from_counts("sacrebleu")([int(distributed.total(count)) for count in counts])
