"""Finding the text in a user's zip or tar archive, such as a download from OPUS."""

import tarfile
import zipfile
from pathlib import Path, PurePosixPath

from aiayn.data.language_names import language_of_file, same_code, same_language
from aiayn.data.lines import Member
from aiayn.errors import InputError

_SUFFIXES = (".zip", ".tar", ".tgz", ".tar.gz", ".tar.xz", ".tar.bz2")
_NOTES = ("readme", "_about", "license", "licence", "copying", "citation")


def is_archive(path: Path) -> bool:
    return path.name.lower().endswith(_SUFFIXES)


def _members(path: Path) -> list[Member]:
    """List the archive's files, except for notes such as a README and the hidden files that macOS adds."""
    try:
        if path.suffix.lower() == ".zip":
            with zipfile.ZipFile(path) as archive:
                names = [info.filename for info in archive.infolist() if not info.is_dir()]
        else:
            with tarfile.open(path) as tar:
                names = [info.name for info in tar if info.isfile()]
    except (zipfile.BadZipFile, tarfile.TarError, EOFError):
        raise InputError(f"{path}: not a whole archive.") from None
    return [Member(path, name) for name in names if not PurePosixPath(name).name.lower().startswith((".", *_NOTES))]


def texts_in(path: Path, languages: list[str]) -> list[Member]:
    """Return the archive's file if it has only one, or else the one file named after each language."""
    members = _members(path)
    if len(members) == 1:
        return members
    found = []
    for language in languages:
        for matches in (same_code, same_language):
            named = [member for member in members if matches(language_of_file(member) or "", language)]
            if named:
                break
        found += named if len(named) == 1 else []
    if not found or len(set(found)) < len(languages):
        listing = ", ".join(member.name for member in members[:10]) or "no text"
        raise InputError(
            f"{path} does not have just one file for {' and one for '.join(languages) or 'the text'}. "
            f"Unpack it, and name the files to read. It holds: {listing}."
        )
    return found
