"""Checks a corpus for faults that would otherwise show only after training, as a poor or an inflated score."""

from aiayn import progress
from aiayn.config.settings import Tokenizer
from aiayn.data import moses
from aiayn.data.held_out import HeldOut
from aiayn.data.parallel import Pair
from aiayn.data.prepare import Languages
from aiayn.data.user_text import SentencePairs
from aiayn.errors import InputError
from aiayn.project.alignment import Lengths
from aiayn.project.tokenized import first_escape, is_tokenized

# Up to these fractions, a fault is reported but not refused. Even published corpora have short misaligned stretches,
# and their dev and test sets share a few stock phrases.
_TOLERATED_SHIFT = 0.05
_TOLERATED_OVERLAP = 0.1


def _object(problem: str, refuse: bool) -> None:
    if refuse:
        raise InputError(f"{problem} To go ahead all the same, give --force.")
    progress.say(f"Warning: {problem}")


def check_alignment(text: SentencePairs, lengths: Lengths, force: bool) -> None:
    if shift := lengths.shift():
        distance = f"{abs(shift.by)} line{'s' if abs(shift.by) > 1 else ''} {'later' if shift.by > 0 else 'earlier'}"
        _object(
            f"The two sides seem shifted against each other in {shift.share:.1%} of {text.name}. By the sentences' "
            f"lengths, translations come {distance} than their sources, starting within 100 lines of "
            f"{text.where[0](shift.start)}. Look there for a missing or an extra line.",
            refuse=shift.share > _TOLERATED_SHIFT and not force,
        )
    elif lengths.are_unrelated():
        problem = f"In {text.name}, long sentences do not have long translations. Check that the sides belong together."
        _object(problem, refuse=False)


def check_overlap(dev: list[Pair], test: list[Pair], force: bool) -> None:
    """Report sentences that the dev and test sets share, and refuse a large overlap unless `force` is true.

    Settings are tuned on the dev set, so a test set that repeats it gives inflated scores.
    """
    fewer, more = sorted(([pair for pair in pairs if all(pair)] for pairs in (test, dev)), key=len)
    larger = HeldOut(more)
    if shared := sum(pair in larger for pair in fewer):
        problem = f"The dev and test sets share a sentence in {shared:,} of {len(fewer):,} pairs."
        if shared > _TOLERATED_OVERLAP * len(fewer):
            _object(f"{problem} Give one of them, and the other is held out.", refuse=not force)
        else:
            progress.say(f"{problem} Both are kept whole.")


def check_moses_knows(languages: Languages) -> None:
    for language in languages:
        moses.check_language(language)


def choose_tokenizer(sample: list[Pair], asked: Tokenizer | None, force: bool) -> Tokenizer:
    """Return the tokenizer that the user `asked` for, or else the one that fits the text.

    The default is "none" if the target side is already tokenized, since that side is the one that is scored. Otherwise
    it is "lossless".
    """
    sources, targets = [source for source, _ in sample], [target for _, target in sample]
    tokenized = [side for side, lines in (("source", sources), ("target", targets)) if is_tokenized(lines)]
    if not tokenized or asked == "none":
        return asked or "lossless"

    escape = first_escape(sources + targets)
    finding = f"The {' and '.join(tokenized)} text is tokenized already"
    finding += f", with escapes such as {escape}." if escape else "."
    if asked == "moses":
        _object(f"{finding} Moses would tokenize it a second time, so give --tokenizer none.", refuse=not force)
    elif asked or "target" not in tokenized:
        progress.say(f"{finding} It is kept as it stands, so give `aiayn translate` text in the same form.")
    else:
        progress.say(
            f"{finding} So the config says `tokenizer: none`: it is trained on and scored as it stands, and "
            "`aiayn translate` takes and gives text in the same form. To choose otherwise, give --tokenizer."
        )
        return "none"
    return asked or "lossless"
