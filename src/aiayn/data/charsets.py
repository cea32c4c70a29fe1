"""The encoding of a file that a user saved."""

import codecs

from aiayn import progress
from aiayn.errors import InputError

HEAD_BYTES = 1 << 20  # So much of a file decides its encoding and its format.


def check_encoding(name: str) -> str:
    """Python's name for the encoding that a user typed."""
    try:
        "".encode(name)
    except (LookupError, UnicodeError):
        raise InputError(f"There is no encoding {name!r}. Some common ones are utf-8, utf-16 and cp1252.") from None
    return codecs.lookup(name).name


def _is_meant_as_utf8(head: bytes) -> bool:
    """A few bad bytes do not make it another encoding, in which every good accent would come out as two letters."""
    if head.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return False
    decoder = codecs.getincrementaldecoder("utf-8")  # The head may end inside a character.
    readable = decoder("ignore").decode(head)
    bad_bytes = len(decoder("replace").decode(head)) - len(readable)
    good_accents = len(readable) - len(readable.encode("ascii", "ignore"))
    return bad_bytes <= 10 * good_accents


def encoding_of(head: bytes, name: object) -> str:
    """UTF-8, or one of the two others that Excel saves. Text that fits none is left to fail as UTF-8, by its line."""
    if _is_meant_as_utf8(head):
        return "utf-8"
    import charset_normalizer

    match = charset_normalizer.from_bytes(head, cp_isolation=["utf_16", "cp1252"]).best()
    if not match:
        return "utf-8"
    if match.encoding == "cp1252":
        progress.say(f"{name}: not UTF-8, so it is read as Windows-1252. If letters come out wrong, give --encoding.")
    return codecs.lookup(match.encoding).name
