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


def encoding_of(head: bytes, name: object) -> str:
    """UTF-8, or one of the two others that Excel saves. Text that fits none is left to fail as UTF-8, by its line."""
    try:
        codecs.getincrementaldecoder("utf-8")().decode(head)  # The head may end inside a character.
        return "utf-8"
    except UnicodeDecodeError:
        import charset_normalizer

    match = charset_normalizer.from_bytes(head, cp_isolation=["utf_16", "cp1252"]).best()
    if not match:
        return "utf-8"
    if match.encoding == "cp1252":
        progress.say(f"{name}: not UTF-8, so it is read as Windows-1252. If letters come out wrong, give --encoding.")
    return codecs.lookup(match.encoding).name
