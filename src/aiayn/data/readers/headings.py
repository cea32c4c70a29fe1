"""Works out a column's language and role, such as source or target, from its heading."""

import re
from collections.abc import Callable
from functools import partial

from aiayn.data.language_names import language_named, same_code, same_language

# Words that say nothing of the language or the side, as in german_text or "Target sentence".
_FILLER = re.compile(r"(?<![^\W_])(texts?|sentences?|segments?|phrases?|content)(?![^\W_])", re.IGNORECASE)
_ROLES = {
    "source": ("source", "src", "original", "input"),
    "target": ("target", "tgt", "trg", "translation", "translated", "output"),
    "output": ("output", "hypothesis", "hyp", "prediction", "translation", "translated"),
    "reference": ("reference", "ref", "target", "tgt", "trg", "gold"),
}


def _label(heading: str) -> str:
    """The part of a heading that distinguishes its column, such as de in translation.de or text_de."""
    last = heading.rpartition(".")[2] if re.fullmatch(r"[\w-]+(\.[\w-]+)+", heading) else heading
    label = _FILLER.sub("", last).strip(" _-:")
    return label[1:-1] if label.startswith("(") and label.endswith(")") else label


def language_of(heading: str) -> str | None:
    """The language of a heading such as de, German text, en US or Source (en-US)."""
    label = _label(heading)
    words = re.split(r"[\s_()-]+", label.rstrip(")"))
    plain = [word for word in words if not any(word.lower() in names for names in _ROLES.values())]
    if not plain:
        return None
    return language_named(label) or language_named("-".join(plain))


def has_role(heading: str, role: str) -> bool:
    return _label(heading).lower() in _ROLES[role]


def is_of_the_target(heading: str) -> bool:
    """Whether a heading such as tgt_lang, targetLanguage or `to` belongs to the side that was translated into."""
    return any(word.lower() in (*_ROLES["target"], "to") for word in re.findall("[A-Z]?[a-z]+|[A-Z]+", heading))


def says_text(heading: str) -> bool:
    return bool(heading) and not _label(heading)


def tests_for(language: str | None, role: str) -> list[Callable[[str], bool]]:
    """Return functions that test whether a heading names this side, ordered from most to least reliable."""

    def has_code(heading: str) -> bool:
        return bool(language) and same_code(language_of(heading) or _label(heading), language or "")

    def has_language(heading: str) -> bool:
        return bool(language) and same_language(language_of(heading) or "", language or "")

    names_role = partial(has_role, role=role)
    if role in ("output", "reference"):  # Outputs and references share a language, so the role is tested first.
        return [names_role, has_code, has_language]
    return [has_code, has_language, names_role]
