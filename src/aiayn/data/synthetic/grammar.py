"""The demo's synthetic corpus: a seeded grammar that says each thing in English, German and French.

Word-for-word translation fails on it. German marks gender, number and case on articles and
adjectives; its finite verb comes second in a main clause and last in any other; and the
recipient precedes the thing given. French puts its adjectives last, and elides and contracts.
The English is built as a Penn tree, from which its text is read off.
"""

import random
import re
from collections.abc import Iterator
from typing import NamedTuple

from aiayn.data.synthetic import lexicon
from aiayn.data.synthetic.lexicon import FRENCH, Noun

MAX_WORDS = 20

# The endings of "dieser", for masculine, feminine, neuter and plural.
_STRONG = {"nom": ("er", "e", "es", "e"), "acc": ("en", "e", "es", "e"), "dat": ("em", "er", "em", "en")}
_ARTICLE = {"nom": "der die das die", "acc": "den die das die", "dat": "dem der dem den"}
# French elisions and contractions between two words, in the order in which they apply.
_BEFORE_VOWEL = {"le": "l'", "la": "l'", "ma": "mon ", "ce": "cet ", "de": "d'", "que": "qu'"}
_CONTRACTIONS = {"à le": "au", "à les": "aux", "de le": "du", "de les": "des", "de des": "de"}


class _Phrase(NamedTuple):
    en: str
    de: str
    fr: str
    form: int = 0  # The column to use in the two tables above.


class _Predicate(NamedTuple):
    en: str
    finite: str  # The German finite verb, whose position depends on the clause.
    rest: str
    fr: str


def _german_noun_phrase(stem: str, adjective: str, noun: Noun, form: int, case: str) -> str:
    strong, plural = _STRONG[case][form], form == 3
    if stem == "ein" and plural:  # "Einige" leaves the adjective its strong ending.
        determiner, ending = "einig" + strong, strong
    elif stem not in ("d", "dies") and strong in ("er", "es") and case != "dat":
        determiner, ending = stem, strong
    else:
        determiner = _ARTICLE[case].split()[form] if stem == "d" else stem + strong
        ending = "en" if plural or case == "dat" or strong == "en" else "e"
    word = noun.de_plural if plural else noun.de
    if plural and case == "dat" and not word.endswith("n"):
        word += "n"
    return f"{determiner} {adjective}{ending} {word}" if adjective else f"{determiner} {word}"


def _noun_phrase(r: random.Random, nouns: list[Noun], case: str) -> _Phrase:
    noun, plural = r.choice(nouns), r.random() < 0.35
    form = 3 if plural else "mfn".index(noun.gender)
    *determiners, stem = r.choice(lexicon.DETERMINERS)
    en_adjective, de_adjective = r.choice(lexicon.ADJECTIVES) if r.random() < 0.35 else ("", "")
    determiner = "an" if determiners[plural] == "a" and (en_adjective or noun.en)[0] in "aeiou" else determiners[plural]
    en = f"({'PRP$' if determiner in ('my', 'our') else 'DT'} {determiner}) "
    en += f"(JJ {en_adjective}) " * bool(en_adjective) + (f"(NNS {noun.en_plural})" if plural else f"(NN {noun.en})")
    gender, *forms = FRENCH[noun.en]
    agreeing = 2 * plural + (gender == "f")
    fr = f"{FRENCH[determiners[0]][agreeing]} {forms[plural]} {FRENCH[en_adjective][agreeing] if en_adjective else ''}"
    return _Phrase(f"(NP {en})", _german_noun_phrase(stem, de_adjective, noun, form, case), fr.strip(), form)


def _predicate(r: random.Random, subject: _Phrase) -> _Predicate:
    verb = r.choice(lexicon.ON_BEINGS + lexicon.ON_THINGS + lexicon.GIVING)
    en, de, fr, _ = _noun_phrase(r, lexicon.BEINGS if verb in lexicon.ON_BEINGS else lexicon.THINGS, verb.case)
    if verb in lexicon.GIVING:
        recipient = _noun_phrase(r, lexicon.BEINGS, "dat")
        en, de, fr = f"{en} (PP (TO to) {recipient.en})", f"{recipient.de} {de}", f"{fr} à {recipient.fr}"
    elif r.random() < 0.25:
        (en_word, de_word), place = r.choice(lexicon.PREPOSITIONS), _noun_phrase(r, lexicon.PLACES, "dat")
        en = f"{en} (PP (IN {en_word}) {place.en})"
        de, fr = f"{de_word} {place.de} {de}", f"{fr} {FRENCH[en_word][0]} {place.fr}"
    plural, fr_forms = subject.form == 3, FRENCH[verb.en]
    finite = "VBP" if plural else "VBZ"
    if r.random() < 0.4:
        en_verb, de_verb = (verb.en, verb.de) if plural else (verb.en_third, verb.de_third)
        return _Predicate(f"(VP ({finite} {en_verb}) {en})", de_verb, de, f"{fr_forms[1 + plural]} {fr}")
    auxiliary = r.choice(lexicon.AUXILIARIES)
    perfect = auxiliary[0] == "has"
    en_verb, de_verb = (verb.en_participle, verb.de_participle) if perfect else (verb.en, verb.de)
    fr = f"{FRENCH[auxiliary[0]][plural]} {fr_forms[3 if perfect else 0]} {fr}"
    tags = (finite, "VBN") if perfect else ("MD", "VB")
    en = f"(VP ({tags[0]} {auxiliary[plural]}) (VP ({tags[1]} {en_verb}) {en}))"
    return _Predicate(en, auxiliary[2 + plural], f"{de} {de_verb}", fr)


def _sentence(r: random.Random) -> dict[str, str]:
    subject = _noun_phrase(r, lexicon.BEINGS, "nom")
    if r.random() < 0.15:
        relative, pronoun = _predicate(r, subject), _ARTICLE["nom"].split()[subject.form]
        de = f"{subject.de}, {pronoun} {relative.rest} {relative.finite},"
        en = f"(NP {subject.en} (SBAR (WHNP (WDT that)) (S {relative.en})))"
        subject = _Phrase(en, de, f"{subject.fr} qui {relative.fr}", subject.form)
    main = _predicate(r, subject)
    en, de, fr = f"{subject.en} {main.en}", f"{subject.de} {main.finite} {main.rest}", f"{subject.fr} {main.fr}"
    inverted = f"{main.finite} {subject.de} {main.rest}"
    shape = r.random()
    if shape < 0.3:
        en_word, de_word = r.choice(lexicon.ADVERBS)
        en, de, fr = f"(ADVP (RB {en_word})) {en}", f"{de_word} {inverted}", f"{FRENCH[en_word][0]}, {fr}"
    elif shape < 0.7:
        (en_word, de_word), other = r.choice(lexicon.CONJUNCTIONS), _noun_phrase(r, lexicon.BEINGS, "nom")
        said = _predicate(r, other)
        clause = _Phrase(
            f"(SBAR (IN {en_word}) (S {other.en} {said.en}))",
            f"{de_word} {other.de} {said.rest} {said.finite}",
            f"{FRENCH[en_word][0]} {other.fr} {said.fr}",
        )
        if shape < 0.5:
            en, de, fr = f"{clause.en} (, ,) {en}", f"{clause.de}, {inverted}", f"{clause.fr}, {fr}"
        else:
            en, de, fr = f"{en} {clause.en}", f"{de}, {clause.de}", f"{fr} {clause.fr}"
    tree = re.sub("[a-z]", lambda letter: letter[0].upper(), f"(TOP (S {en} (. .)))", count=1)
    en = re.sub(r"\(\S+ |\)", "", en).replace(" ,", ",")
    return {"en": _finish(en), "de": _finish(de), "fr": _finish(_join_french(fr)), "tree": tree}


def _join_french(words: str) -> str:
    def elide(text: str) -> str:
        return re.sub(r"\b(le|la|ma|ce|de|que) (?=[aeiouhéœ])", lambda m: _BEFORE_VOWEL[m[1]], text)

    return elide(re.sub(r"\b(à les?|de les?|de des)\b", lambda m: _CONTRACTIONS[m[1]], elide(words)))


def _finish(words: str) -> str:
    return words[0].upper() + words[1:] + "."


def sentence_pairs(seed: int, target: str = "de") -> Iterator[tuple[str, str]]:
    """Endless pairs of English and its `target`: "de", "fr" or "tree". No sentence comes twice."""
    generator = random.Random(seed)
    seen: set[str] = set()
    while True:
        sentence = _sentence(generator)
        pair = sentence["en"], sentence[target]
        texts = pair[:1] if target == "tree" else pair
        if seen.isdisjoint(pair) and all(len(text.split()) <= MAX_WORDS for text in texts):
            seen.update(pair)
            yield pair
