"""Identifies the language named by a command-line flag, a file name or a column heading."""

import re

import langcodes

from aiayn.data.lines import Text
from aiayn.data.saved_file import unpacked_name
from aiayn.errors import InputError

_CODE = re.compile(r"[A-Za-z]{2,3}([-_][A-Za-z0-9]{2,8})*")
_FORMATS = re.compile(r"(\.(txt|sgm|csv|tsv|xlsx|json|jsonl|ndjson|tok|new|bak))+$", re.IGNORECASE)


def typed_code(typed: str) -> str:
    """Check that the user typed something shaped like a language code, and lower-case its leading capitals.

    Examples are de, deu and pt-BR. The code need not be a registered one.
    """
    if not _CODE.fullmatch(typed):
        known = language_named(typed)
        hint = f"For that language, give {known}." if known else "Give one such as de, deu or pt-BR."
        raise InputError(f"{typed!r} is not a language code. {hint}")
    return re.sub("^[A-Z]+", lambda match: match[0].lower(), typed)


def _is_likely_code(word: str) -> bool:
    """Whether a word is probably meant as a language code.

    Most three-letter words, such as src and raw, are the code of some rare language. So a three-letter code counts only
    if langcodes knows of people who speak that language.
    """
    if not (_CODE.fullmatch(word) and langcodes.tag_is_valid(word)):
        return False
    language = langcodes.get(word).language or ""
    return len(language) == 2 or (bool(language) and langcodes.get(language).speaking_population() > 0)


def language_named(label: str) -> str | None:
    """The language code for a label such as en-US, deu, German, Deutsch or English (UK), or None if it has none."""
    if _is_likely_code(label):
        return label
    # Check the label's shape first, since langcodes.find accepts any sentence that begins with a language's name.
    if len(label) < 4 or not re.fullmatch(r"[^\s.,!?]+( [^\s.,!?]+)?( \(.*\))?", label):
        return None
    try:
        code = langcodes.find(label).to_tag()
    except LookupError:
        return None
    return code if _is_likely_code(code) else None


def language_of_file(text: Text) -> str | None:
    """The language code at the end of a file name such as corpus.de, corpus.deu.txt.gz or de.csv, or None."""
    name = _FORMATS.sub("", str(unpacked_name(text.name)))
    code = name.rpartition(".")[2]
    return typed_code(code) if _is_likely_code(code) and ("." in name or len(code) == 2) else None


def has_variant(code: str) -> bool:
    """Whether a code has more than a language, such as the region in pt-BR."""
    return "-" in code or "_" in code


def same_code(one: str, other: str) -> bool:
    """Whether two codes are spellings of the same language tag, as deu and DE are."""
    if langcodes.tag_is_valid(one) and langcodes.tag_is_valid(other):
        return langcodes.get(one) == langcodes.get(other)
    return one.lower() == other.lower()


def same_language(one: str, other: str) -> bool:
    """Whether two codes name the same language, ignoring region and script.

    Very close codes, such as cmn and zh, or nb and no, count as the same language.
    """
    one, other = (re.split("[-_]", code)[0] for code in (one, other))
    if langcodes.tag_is_valid(one) and langcodes.tag_is_valid(other):
        return langcodes.tag_distance(one, other, ignore_script=True) <= 1
    return one.lower() == other.lower()
