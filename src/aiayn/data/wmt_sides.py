"""Chooses the source, the references or the output among the versions of the text in one of WMT's files."""

from aiayn.data.language_names import same_language
from aiayn.data.missing import Missing
from aiayn.data.readers.columns import Side
from aiayn.data.wmt import Id, Version
from aiayn.errors import InputError

# The kinds of version that can serve in each role, best first. A set may be used in the reverse direction.
_KINDS = {
    "source": ("src", "ref", "hyp"),
    "target": ("ref", "src", "hyp"),
    "reference": ("ref", "src", "hyp"),
    "output": ("hyp", "ref", "src"),
}
_UNTRANSLATED = Missing("with no reference")


def choose(versions: list[Version], side: Side, name: object) -> list[dict[Id, str]]:
    """The segments of each version that fits this side. Each has all the file's ids, and some may be `Missing`.

    Translators often share out a set, and some documents have no reference at all.
    """
    fitting = [
        version
        for version in versions
        if not (version.language and side.language) or same_language(version.language, side.language)
        if side.column is None or side.column.casefold() == version.name.casefold()
    ]
    listing = ", ".join(" ".join(filter(None, (each.kind, each.language, each.name))) for each in versions)
    if not fitting:
        raise InputError(f"{name} has no text in {side.column or side.language}. It has: {listing}.")
    best = min((version.kind for version in fitting), key=_KINDS[side.role].index)
    chosen = [version for version in fitting if version.kind == best]
    if best == "hyp" and len(chosen) > 1:
        raise InputError(f"{name} has the output of several systems. Choose with {side.flag} from: {listing}.")
    ids = dict.fromkeys(each for version in versions for each in version.segments)
    return [{each: version.segments.get(each, _UNTRANSLATED) for each in ids} for version in chosen]


def first_of(versions: list[dict[Id, str]]) -> dict[Id, str]:
    """For each segment, its text in the first version that has any."""
    return {each: next(filter(None, (other[each] for other in versions)), text) for each, text in versions[0].items()}
