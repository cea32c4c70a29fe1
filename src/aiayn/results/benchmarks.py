"""Our scores beside those that others have published for the same data. docs/results.md describes them."""

from typing import NamedTuple

from aiayn.results import paper
from aiayn.results.frame import Results, Selection

AT_SPACES, T2T = "sacrebleu", "t2t_bleu"  # On tokenized text, sacreBLEU splits at spaces and nowhere else.
MOSES = "moses_bleu"
KINDS = {AT_SPACES: "BLEU split at spaces", T2T: "t2t-bleu", MOSES: "BLEU on Moses tokens"}
_PHRASE_FOR_PLACE = {"below": "below", "above": "above", "within": "within noise of"}


class Published(NamedTuple):
    system: str
    architecture: str
    bleu: float
    scoring: str
    pairs: int | None = None  # The size of its training text, where the systems differ in that.
    parameters: int | None = None


class Benchmark(NamedTuple):
    name: str
    reference_tokens: int  # This shows that the test set was prepared as theirs was.
    published: list[Published]
    tokens_of: str = AT_SPACES  # The kind of BLEU whose tokens those are.
    caveat: str = ""


BENCHMARKS = {
    "europarl-en-fr": Benchmark(
        "WMT14 English-French, newstest2014, cased",
        81_194,
        [
            Published("RNNencdec-50, with no attention (Bahdanau et al. 2015)", "rnn", 17.82, MOSES, 12_000_000),
            Published("RNNsearch-30, with attention (the same)", "rnn", 21.50, MOSES, 12_000_000),
            Published("RNNsearch-50 (the same)", "rnn", 26.75, MOSES, 12_000_000),
            Published("one LSTM of Sutskever et al. (2014)", "lstm", 30.59, MOSES, 12_000_000),
            Published("the paper's base", "transformer", 38.1, MOSES, 36_000_000, 65_000_000),
        ],
        MOSES,
        "Ours is a smaller model than the paper's base, trained on an eighteenth of the paper's pairs, and on no news. "
        "The paper does not say how it scored French.",
    ),
    "iwslt15-en-vi": Benchmark(
        "IWSLT15 English-Vietnamese, tst2013, cased",
        33_682,
        [
            Published("tensorflow/nmt's LSTM", "lstm", 26.1, AT_SPACES),
            Published("tensor2tensor's Transformer base (stefan-it/nmt-en-vi)", "transformer", 28.54, T2T),
            Published("Texar's Transformer base", "transformer", 29.0, T2T),
        ],
    ),
    "multi30k-en-de-lowercased": Benchmark(
        "Multi30k English-German, test 2016, lower-cased",
        12_103,
        [Published("the Transformer of Wu et al. (2021)", "transformer", 41.02, AT_SPACES)],
    ),
}

# McClosky gives these for GENIA's dev.trees, on his page on biomedical parsing.
GENIA, GENIA_TEST_TREES = "genia", 1361
GENIA_PARSERS = [
    ("Charniak's parser", "The WSJ", 74.9),
    ("Charniak's parser", "GENIA", 83.6),
    ("Charniak's parser with a reranker", "GENIA", 85.7),
    ("The same, self-trained", "GENIA, and raw text from PubMed", 87.6),
]


def parsers_on_genia(results: Results) -> list[str]:
    """The finished runs that were scored on the published test set."""
    suite, found = results.suite, []
    for run in (run for run in results.groups if run in results.finished and suite.runs[run].task == "parse"):
        treebank = suite.runs[run].corpus
        is_genia = (suite.treebanks[treebank].adds_to or treebank) == GENIA
        if is_genia and results.of_run(run, Selection("test"))["sentences"] == GENIA_TEST_TREES:
            found.append(run)
    return found


def runs_on(results: Results, corpus: str) -> list[str]:
    """The finished runs that were scored on a benchmark's text, prepared as it was for the published scores."""
    benchmark, found = BENCHMARKS[corpus], []
    for group in results.groups:
        if results.suite.runs[group].corpus == corpus:
            # t2t-bleu is computed just where sacreBLEU has split at spaces alone.
            kinds = (benchmark.tokens_of, T2T if benchmark.tokens_of == AT_SPACES else benchmark.tokens_of)
            rows, sign = (results.seeds(group, Selection("test", kind)) for kind in kinds)
            if not sign.empty and rows.statistics.iloc[0][:, 1].sum() == benchmark.reference_tokens:
                found.append(group)
    return found


def sentences(results: Results) -> list[str]:
    """Set the first of our models of each architecture beside the first published one, scored in the same way."""
    found = []
    for corpus, benchmark in BENCHMARKS.items():
        # The list is reversed so that the first system of each architecture is the one that stays.
        to_compare = {each.architecture: each for each in reversed(benchmark.published)}
        for run in runs_on(results, corpus):
            settings = results.suite.runs[run]
            if settings.members or settings.model.architecture not in to_compare:
                continue
            theirs = to_compare.pop(settings.model.architecture)
            seeds = results.seeds(run, Selection("test", theirs.scoring))
            score = results.system(seeds[seeds.run == run]).mean
            standing = _PHRASE_FOR_PLACE[paper.place(*score.interval, theirs.bleu)]
            ours = f"{run} scores {score.value:.2f} {KINDS[theirs.scoring]}"
            found.append(f"{ours}, {standing} the {theirs.bleu} of {theirs.system}.")
    return found


def caveats(results: Results) -> list[str]:
    """They say where our training text is not the published one."""
    found = []
    for corpus, benchmark in BENCHMARKS.items():
        if not runs_on(results, corpus):
            continue
        found += [benchmark.caveat] if benchmark.caveat else []
        data, official = results.facts.data.get(corpus), results.suite.corpora[corpus].lines.get("train")
        if data and data.state == "done" and official and data.read != official:
            found.append(
                f"Our runs were trained on another copy of {corpus} than the official one: "
                f"it has {data.read:,} pairs, and that has {official:,}."
            )
    return found
