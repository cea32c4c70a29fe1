"""BLEU on the dev set while a model trains, for a learning curve."""

from itertools import islice

import torch
from torch.nn.utils import parametrize

from aiayn.config.settings import SearchSettings
from aiayn.data.encoded import Pairs, Sentences
from aiayn.data.tokenizers import detokenize
from aiayn.inference.search import best_outputs
from aiayn.metrics import scoring
from aiayn.metrics.bleu import SacreBleu
from aiayn.training import distributed
from aiayn.training.job import Training
from aiayn.training.step import Trainer

_GREEDY = SearchSettings(beam=1)


def _own_share(sentences: Sentences) -> list[list[int]]:
    """This process's sentences, without their EOS."""
    spans = zip(sentences.starts.tolist(), sentences.lengths.tolist(), strict=True)
    own = islice(spans, distributed.rank(), None, distributed.size())
    return [sentences.ids[start : start + length - 1].tolist() for start, length in own]


def dev_bleu(trainer: Trainer, dev: Pairs, training: Training) -> float:
    """The `sacrebleu` of a greedy search with the current weights, on detokenized text, as the report scores it.

    The processes share the work.
    """
    vocabulary, languages, tokenizer = training.vocabulary, training.languages, training.tokenizer
    assert vocabulary and languages and tokenizer, "dev BLEU needs a translator's vocabulary, languages and tokenizer"
    sources = _own_share(dev.source)
    with trainer.hardware.autocast(), torch.no_grad(), parametrize.cached():
        found = best_outputs(trainer.model_to_search(), sources, _GREEDY, show_progress=False)
    lines = []
    for source_ids, output, target_ids in zip(sources, found, _own_share(dev.target), strict=True):
        source = detokenize(vocabulary.decode(source_ids), tokenizer, (languages[1], languages[0]), "")
        tokens = vocabulary.decode(output.ids), vocabulary.decode(target_ids)
        lines.append(tuple(detokenize(each, tokenizer, languages, source) for each in tokens))
    scored = scoring.score(lines, languages[1], tokenized=tokenizer == "none", keys=["sacrebleu"], keep_statistics=True)
    rows = torch.tensor(scored.statistics["sacrebleu"], dtype=torch.int64).view(-1, 10)  # A process may have no lines.
    return SacreBleu.from_statistics([float(distributed.total(count)) for count in rows.sum(0)])
