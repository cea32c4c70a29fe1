"""Reads outputs, sources and references, and lines them up for scoring."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import tee, zip_longest
from pathlib import Path

from aiayn import progress
from aiayn.data import moses, own_corpus, wmt
from aiayn.data.lines import Text, side_by_side
from aiayn.data.missing import why_missing
from aiayn.data.parallel import Pair
from aiayn.data.readers.columns import Side
from aiayn.data.user_text import Reading, Sentences, in_one_order, open_sentences, open_versions
from aiayn.errors import InputError

Line = tuple[str, ...]  # An output or a source, and then its references.

_SGML = re.compile(r"<(seg|doc|refset|srcset|tstset)[ >]", re.IGNORECASE)


def _checked(text: Sentences) -> Iterator[str]:
    for number, line in enumerate(text.read(), 1):
        moses.check_length(line, text.where(number))
        if _SGML.match(line):
            raise InputError(f"{text.where(number)}: this is SGML. Give plain text, one sentence on each line.")
        yield line


def _joined(pairs: Sequence[Iterable[Pair]], name: object) -> Iterator[Line]:
    """Join several pairings of one text, each with another reference. Lines with no reference are counted instead."""
    left_out, has_text = Counter[str | None](), False
    for row in zip_longest(*pairs, fillvalue=("", "")):  # Only blank lines at the end can differ in number.
        references = [reference for _, reference in row]
        if all(why_missing([reference]) for reference in references):
            left_out[why_missing(references)] += 1
        else:
            has_text = has_text or any(references)
            yield (row[0][0], *references)
    if not has_text:
        raise InputError(f"{name} holds no text.")
    for reason, number in left_out.items():
        progress.say(f"{name}: left out: {number:,} {reason}.")


def _line_up(first: Sentences, references: list[Sentences]) -> Iterator[Line]:
    copies = tee(_checked(first), len(references))
    pairs = [
        side_by_side(lines, _checked(reference), first.name, reference.name)
        for lines, reference in zip(copies, references, strict=True)
    ]
    return _joined(pairs, references[0].name)


def _matched(first: Sentences, references: list[Sentences]) -> Sentences:
    """Put an output or a source in the order of its references, if they have WMT's ids.

    WMT's XML has segments that nobody translated. The text may have lines for them, or leave them all out.
    """
    versions = [reference.segments for reference in references if reference.segments]
    if not versions:
        return first
    translated = [each for each in versions[0] if not all(why_missing([version[each]]) for version in versions)]
    segments = first.segments
    if not segments:
        lines = list(first.read())
        if len(translated) == len(versions[0]) or len(lines) < len(translated) or any(lines[len(translated) :]):
            return first
        segments = dict(zip(translated, lines, strict=False))
    segments = dict.fromkeys(versions[0].keys() - translated, "") | segments
    owner = next(reference for reference in references if reference.segments)
    return in_one_order([owner, Sentences.of_segments(first.name, segments)])[1]


def read_scored(
    output: Path,
    references: Sequence[Path],
    language: str,
    output_column: str | None,
    reference_columns: Sequence[str],
    reading: Reading,
) -> Iterator[Line]:
    """Yield each output with its references. They may be columns of one table.

    A file of references gives one for each of `reference_columns` or, in WMT's formats, for each translator.
    """
    outputs = open_sentences(output, Side("output", language, "--output-column", output_column), reading)
    columns: Sequence[str | None] = reference_columns or [None]
    sides = [Side("reference", language, "--reference-column", column) for column in columns]
    texts = in_one_order([text for path in references for side in sides for text in open_versions(path, side, reading)])
    return _line_up(_matched(outputs, texts), texts)


def _open_marked_up(source: Text, references: Sequence[Text], languages: tuple[str, str]) -> list[Sentences]:
    """The source and then every reference, all in the source's order."""
    sides = own_corpus.sides_of(languages)
    texts = [open_sentences(source, sides[0], Reading())]
    return in_one_order(texts + [text for path in references for text in open_versions(path, sides[1], Reading())])


def read_test_set(source: Text, references: Sequence[Text], languages: tuple[str, str]) -> Iterator[Line]:
    """Yield each source of a test set that a config names, with all the references that its files hold."""
    if any(map(wmt.is_markup, references)):
        first, *others = _open_marked_up(source, references, languages)
        return _line_up(_matched(first, others), others)
    return _joined([own_corpus.read_part(source, path, languages=languages) for path in references], references[0])


def read_outputs(output: Text, source: Text, references: Sequence[Text], languages: tuple[str, str]) -> Iterator[str]:
    """Yield an outside system's translations of a test set, in the order that `read_test_set` gives."""
    outputs = open_sentences(output, Side("output", languages[1], "a column headed `output`", None), Reading())
    if not any(map(wmt.is_markup, references)):
        return _checked(outputs)
    _, *others = _open_marked_up(source, references, languages)
    return (line[0] for line in _line_up(_matched(outputs, others), others))
