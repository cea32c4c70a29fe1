from collections import Counter, defaultdict
from itertools import islice, product

import pytest
import sacrebleu

from aiayn.config.load import load_suite
from aiayn.data.lines import read_lines
from aiayn.data.synthetic import grammar, lexicon


def words(sentence):
    return sentence.replace(",", " ,").replace(".", " .").split()


@pytest.fixture(scope="module")
def demo():
    sizes = load_suite("demo").corpora["demo-en-de"].synthetic
    pairs = grammar.sentence_pairs(sizes.seed)
    return {split: list(islice(pairs, getattr(sizes, split))) for split in ("test", "dev", "train")}


def test_size_of_the_language(demo):
    assert 180 < len({word.lower() for en, _ in demo["train"] for word in words(en)}) < 220
    assert max(len(side.split()) for pair in demo["train"] for side in pair) == 20


def test_no_sentence_is_in_two_sets(demo, finished):
    sentences = [side for pairs in demo.values() for pair in pairs for side in pair]
    assert len(set(sentences)) == len(sentences)
    written = [line for path in finished[0].glob("results/demo/data/*/clean/*.[ed][ne]") for line in read_lines(path)]
    assert len(set(written)) == len(written) == 2 * (600 + 12 + 20)


@pytest.mark.parametrize(
    ("stem", "noun", "plural", "expected"),
    [
        ("d", "Hund", False, "der alte Hund, den alten Hund, dem alten Hund"),
        ("ein", "Hund", False, "ein alter Hund, einen alten Hund, einem alten Hund"),
        ("mein", "Pferd", False, "mein altes Pferd, mein altes Pferd, meinem alten Pferd"),
        ("dies", "Pferd", False, "dieses alte Pferd, dieses alte Pferd, diesem alten Pferd"),
        ("unser", "Katze", False, "unsere alte Katze, unsere alte Katze, unserer alten Katze"),
        ("d", "Kind", True, "die alten Kinder, die alten Kinder, den alten Kindern"),
        ("ein", "Frau", True, "einige alte Frauen, einige alte Frauen, einigen alten Frauen"),
    ],
)
def test_german_declension(stem, noun, plural, expected):
    [noun] = [entry for entry in lexicon.BEINGS if entry.de == noun]
    form = 3 if plural else "mfn".index(noun.gender)
    assert ", ".join(grammar._german_noun_phrase(stem, "alt", noun, form, c) for c in ("nom", "acc", "dat")) == expected


@pytest.mark.parametrize(
    ("words", "expected"),
    [
        ("à le chien de les femmes", "au chien des femmes"),
        ("à le enfant de le homme", "à l'enfant de l'homme"),
        ("parce que une femme voit ce oiseau", "parce qu'une femme voit cet oiseau"),
        ("près de des écoles", "près d'écoles"),
    ],
)
def test_french_elides_and_contracts(words, expected):
    assert grammar._join_french(words) == expected


def test_word_for_word_translation_fails(demo):
    """Each word becomes its likeliest translation under IBM Model 1."""
    train = [(words(en), words(de)) for en, de in demo["train"][:5000]]
    table = defaultdict(lambda: defaultdict(lambda: 1.0))
    for _ in range(5):
        counts = defaultdict(Counter)
        for source, target in train:
            totals = {de: sum(table[en][de] for en in source) for de in target}
            for en, de in product(source, target):
                counts[en][de] += table[en][de] / totals[de]
        table = {en: {de: n / total for de, n in row.items()} for en, row in counts.items() for total in [row.total()]}
    best = {en: max(row, key=row.get) for en, row in table.items()}
    assert (best["dog"], best["because"], best["sees"]) == ("Hund", "weil", "sieht"), "the baseline must be a fair one"
    outputs = [" ".join(best[word] for word in words(en)) for en, _ in demo["test"]]
    bleu = sacrebleu.corpus_bleu(outputs, [[de for _, de in demo["test"]]], force=True).score
    print(f"word for word: {bleu:.1f} sacreBLEU")
    assert bleu < 25
