"""What a column's heading says of the text below it."""

import re
from collections.abc import Callable

from aiayn.data.language_names import language_named, same_code, same_language

# Words that say nothing of the language or the side, as in german_text or "Target sentence".
_FILLER = re.compile(r"(?<![^\W_])(texts?|sentences?|segments?|phrases?|content)(?![^\W_])", re.IGNORECASE)
_ROLES = {
    "source": ("source", "src", "original", "input"),
    "target": ("target", "tgt", "trg", "translation", "translated", "output"),
    "output": ("output", "hypothesis", "hyp", "prediction", "translation", "translated", "mt"),
    "reference": ("reference", "ref", "target", "tgt", "trg", "gold"),
}


def _label(heading: str) -> str:
    """The part that tells columns apart: de, of translation.de or text_de."""
    last = heading.rpartition(".")[2] if re.fullmatch(r"[\w-]+(\.[\w-]+)+", heading) else heading
    return _FILLER.sub("", last).strip(" _-:()") if re.match(r"\w.*\)$", last) is None else last


def language_of(heading: str) -> str | None:
    """The language of a heading such as de, German text, en US or Source (en-US)."""
    if any(has_role(heading, role) for role in _ROLES) and _label(heading).lower() != "mt":  # That is Maltese.
        return None
    label = _label(heading)
    words = re.split(r"[\s_()-]+", label.rstrip(")"))
    plain = [word for word in words if not any(word.lower() in names for names in _ROLES.values())]
    return language_named(label) or language_named("-".join(plain))


def has_role(heading: str, role: str) -> bool:
    return _label(heading).lower() in _ROLES[role]


def says_text(heading: str) -> bool:
    return bool(heading) and not _label(heading)


def tests_for(language: str | None, role: str) -> list[Callable[[str], bool]]:
    """Ways to tell that a heading stands for this side, from the surest to the least sure."""

    def has_code(heading: str) -> bool:
        return bool(language) and same_code(language_of(heading) or _label(heading), language or "")

    def has_language(heading: str) -> bool:
        return bool(language) and same_language(language_of(heading) or "", language or "")

    return [has_code, has_language, lambda heading: has_role(heading, role)]
