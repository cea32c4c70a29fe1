"""The parser's vocabulary, its positions and its two searches, on untrained models."""

import itertools
import random
from functools import partial

import numpy as np
import penn
import pytest
import torch
from helpers import TINY, aiayn, pairs_of

from aiayn import load
from aiayn.config.catalog import TREE_SIDES
from aiayn.config.settings import DataSettings, ModelSettings, SearchSettings, TrainSettings
from aiayn.data.batches import Packer
from aiayn.data.trees import vocabulary as symbols
from aiayn.data.trees.tree import trees_in
from aiayn.devices.hardware import choose
from aiayn.inference.search import search
from aiayn.inference.tree_constraint import WellFormed
from aiayn.models import folder as checkpoint
from aiayn.models.transformer import Transformer
from aiayn.training.step import Trainer

WORDS = ["dog", "a", "(", ")", "f(x)", "[", "▁", "a▁b", "ş😀", "</s>", "TOP", "NN", "-NONE-", "\\", "\x01", "''"]


@pytest.fixture(scope="module")
def vocabulary_file(tmp_path_factory):
    path = tmp_path_factory.mktemp("vocabulary") / "vocabulary.model"
    pairs = [("a dog , a dog", "(S (NP NN )NP , )S")]
    path.write_bytes(symbols.learn(pairs.__iter__, 1, DataSettings(vocab_size=300)))
    return path


@pytest.fixture(scope="module")
def vocabulary(vocabulary_file):
    return symbols.TreeVocabulary(vocabulary_file)


def untrained(vocabulary, seed, positions="words", favourite=None):
    torch.manual_seed(seed)
    model = Transformer(ModelSettings(**TINY | {"N": 1}, positions=positions), len(vocabulary), vocabulary.outputs)
    model.decoder[0].norm_3.weight.data *= torch.randn(16).sign() * 1.5  # Or tied weights repeat one token.
    if favourite:
        model.decoder[0].norm_3.bias.data = 20 * model.embedding.data[vocabulary.encode_targets([favourite])[0][0]]
    return model.eval()


def save(model, vocabulary_file, folder):
    checkpoint.save_model(folder, model.state_dict(), vocabulary_file, model.settings, TREE_SIDES, "none", "moses")
    return folder


def log_probability(model, vocabulary, source, output):
    """By the training's own path: one pass over the whole output."""
    trainer = Trainer(model.settings, len(vocabulary), TrainSettings(), choose("cpu", "fp32"), trees=vocabulary)
    trainer.model = model
    return -np.log(trainer.perplexity(pairs_of([source], [output]))) * (len(output) + 1)


def test_no_word_is_encoded_as_a_symbol(vocabulary):
    assert vocabulary.symbols == ["(NP", "(S", ")NP", ")S", ",", "NN"]
    [ids] = vocabulary.encode([" ".join([*WORDS, ","])])
    assert min(ids) >= vocabulary.outputs == 9
    assert vocabulary.count_words(ids) == len(WORDS) + 1


def test_a_tag_is_written_from_its_words_position(vocabulary):
    sources = vocabulary.encode(["a dogs", "dog"])
    assert list(map(len, sources)) == [3, 1]
    packer = Packer(pairs_of(sources, vocabulary.encode_targets(["(S NN (NP NN )NP )S", "NN"])))
    batch = packer.batch([[0, 1]]).renumbered(vocabulary.word_positions)
    assert batch.source_positions[0, :6].tolist() == [0, 100, 100, 200, 0, 100]  # a dog s EOS dog EOS
    assert batch.target_positions[0, :9].tolist() == [0, 0, 100, 100, 200, 200, 200, 0, 100]


@pytest.mark.parametrize("positions", ["sinusoidal", "words"])
def test_a_wide_constrained_beam_finds_the_best_of_all_trees(vocabulary, positions):
    def forests(words, room):
        """Every sequence of trees over this many words, in at most `room` symbols."""
        if not words:
            yield []
            return
        firsts = [(1, [tag]) for tag in ("NN", ",") if room > 0]
        for inside, label in itertools.product(range(1, words + 1), ("S", "NP")) if room > 2 else ():
            firsts += [(inside, [f"({label}", *forest, f"){label}"]) for forest in forests(inside, room - 2)]
        for used, first in firsts:
            yield from ([*first, *rest] for rest in forests(words - used, room - len(first)))

    sources, lengths = vocabulary.encode(["dog", "a dogs"]), set()
    renumber = vocabulary.word_positions if positions == "words" else None
    for seed, alpha in enumerate((0.3, 2.0, 5.0)):
        model = untrained(vocabulary, seed, positions)
        settings = SearchSettings(beam=200, alpha=alpha, max_extra_length=0)
        found = search(model, sources, settings, 100, partial(WellFormed, vocabulary), renumber)
        for words, (source, output) in enumerate(zip(sources, found, strict=True), 1):
            every = vocabulary.encode_targets([" ".join(forest) for forest in forests(words, 3 * words)])
            scores = [log_probability(model, vocabulary, source, o) / ((6 + len(o)) / 6) ** alpha for o in every]
            assert output == every[np.argmax(scores)]
            lengths.add(len(output))
    assert len(lengths) > 2


@pytest.mark.parametrize("favourite", [None, "(NP", ")S", "NN"])
def test_any_sentence_gets_one_balanced_tree_over_exactly_its_words(vocabulary, vocabulary_file, tmp_path, favourite):
    """Even from a model that only ever wants to open a bracket, or to close one."""
    generator = random.Random(favourite or "")
    model = untrained(vocabulary, generator.randrange(100), generator.choice(["sinusoidal", "words"]), favourite)
    parser = load(save(model, vocabulary_file, tmp_path))
    for lengths, beam in (([1, 2, 3, *generator.sample(range(4, 60), 8)], 21), ([1, generator.randint(200, 400)], 1)):
        lines = [" ".join(generator.choices(WORDS, k=length)) for length in lengths]
        expected = [line.replace("(", "-LRB-").replace(")", "-RRB-").split(" ") for line in lines]
        sentences = [parser.read(line, "") for line in lines]
        settings = SearchSettings(beam=beam, alpha=0.3, max_extra_length=generator.choice([0, 1, 50]))
        for free in (False, True):
            trees = [best[0].text for best in parser.answer(sentences, settings, free, 2048)]
            assert list(map(penn.words, trees)) == expected
            if not free:
                unrepaired = parser.symbols(sentences, settings, free)
                assert [tree.symbols for _, tree in trees_in(trees, "")] == unrepaired


@pytest.mark.parametrize("architecture", ["lstm", "convs2s", "bytenet"])
def test_a_rival_can_be_trained_and_stored_as_a_parser(vocabulary, vocabulary_file, tmp_path, architecture):
    settings = ModelSettings(**TINY, architecture=architecture, positions="words")
    training = TrainSettings(batch_tokens=40, warmup_steps=10, label_smoothing=0)
    trainer = Trainer(settings, len(vocabulary), training, choose("cpu", "fp32"), trees=vocabulary)
    trees = {"a dog": "(S (NP NN NN )NP )S", "dog , dog": "(S (NP NN )NP , (NP NN )NP )S"}
    updates = trainer.updates(pairs_of(vocabulary.encode([*trees]), vocabulary.encode_targets([*trees.values()])))
    for step in range(1, 61):
        trainer.update(step, next(updates))
    parser = load(save(trainer.model, vocabulary_file, tmp_path))
    for free in (False, True):
        found = parser.symbols([parser.read(line, "") for line in trees], SearchSettings(), free)
        assert list(map(" ".join, found)) == [*trees.values()]


def test_a_sentence_parses_the_same_alone_and_in_any_batch(vocabulary, vocabulary_file, tmp_path):
    parser = load(save(untrained(vocabulary, 1), vocabulary_file, tmp_path))
    generator, settings = random.Random(0), SearchSettings(alpha=1.5, max_extra_length=5)
    sentences = [generator.choices(["a", "dog", "cat"], k=generator.randint(1, 12)) for _ in range(16)]
    for free in (False, True):
        alone = [parser.symbols([words], settings, free)[0] for words in sentences]
        assert len(set(map(len, alone))) > 4
        in_small_batches = [best[0].pieces for best in parser.answer(sentences, settings, free, 60)]
        assert in_small_batches == parser.symbols(sentences, settings, free) == alone


def test_the_command_gives_one_line_for_each_line(vocabulary, vocabulary_file, tmp_path):
    folder = save(untrained(vocabulary, 0), vocabulary_file, tmp_path)
    text = "\ufeffa ( dog\u00a0)\r\n \t\nf(x)\na ( dog )\n" + "a " * 2049 + "\ndog\n"
    done = aiayn("parse", folder, stdin=text.encode(), ok=False)
    first, blank, third, fourth = done.stdout.splitlines()
    assert (penn.words(first), blank, penn.words(third)) == (["a", "-LRB-", "dog", "-RRB-"], "", ["f-LRB-x-RRB-"])
    assert first == fourth
    assert "standard input, line 5: 2,049 pieces" in done.stderr


def test_each_command_refuses_the_others_model(vocabulary, vocabulary_file, model_folder, tmp_path):
    folder = save(untrained(vocabulary, 0), vocabulary_file, tmp_path)
    assert "Use it with `aiayn parse`" in aiayn("translate", folder, ok=False).stderr
    assert "Use it with `aiayn translate`" in aiayn("parse", model_folder, ok=False).stderr
