"""Detects the character encoding of a user's file."""

import codecs
import re

from aiayn import progress
from aiayn.errors import InputError

HEAD_BYTES = 1 << 20  # The encoding and the format are detected from this many bytes at the start of a file.
_XML_DECLARATION = re.compile(rb"""<\?xml [^>]*encoding=["'](?!utf|ucs)([\w.-]+)""", re.IGNORECASE)
_XML_IN_UTF16 = {b"<\0": "utf-16-le", b"\0<": "utf-16-be"}


def check_encoding(name: str) -> str:
    """Check that the encoding a user typed exists, and return Python's name for it."""
    try:
        "".encode(name)
    except (LookupError, UnicodeError):
        raise InputError(f"There is no encoding {name!r}. Some common ones are utf-8, utf-16 and cp1252.") from None
    return codecs.lookup(name).name


def _is_meant_as_utf8(head: bytes) -> bool:
    """Whether a file that starts with `head` is UTF-8, perhaps with a few invalid bytes.

    Some invalid bytes are tolerated, because reading the file in another encoding would garble every valid accent.
    """
    if head.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return False
    decoder = codecs.getincrementaldecoder("utf-8")  # The head may end inside a character.
    readable = decoder("ignore").decode(head)
    bad_bytes = len(decoder("replace").decode(head)) - len(readable)
    good_accents = len(readable) - len(readable.encode("ascii", "ignore"))
    return bad_bytes <= 10 * good_accents


def encoding_of(head: bytes, name: object) -> str:
    """Detect a file's encoding from its first bytes: UTF-8, or the UTF-16 or Windows-1252 that Excel saves.

    If none fits, UTF-8 is returned, so that reading the file fails with an error that names the faulty line.
    XML may state any other encoding.
    """
    if head[:2] in _XML_IN_UTF16:
        return _XML_IN_UTF16[head[:2]]
    if (declared := _XML_DECLARATION.match(head)) and (head.isascii() or not _is_meant_as_utf8(head)):
        return check_encoding(declared[1].decode())
    if _is_meant_as_utf8(head):
        return "utf-8"
    import charset_normalizer

    match = charset_normalizer.from_bytes(head, cp_isolation=["utf_16", "cp1252"]).best()
    if not match:
        return "utf-8"
    if match.encoding == "cp1252":
        progress.say(f"{name}: not UTF-8, so it is read as Windows-1252. If letters come out wrong, give --encoding.")
    return codecs.lookup(match.encoding).name
