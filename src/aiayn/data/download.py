"""Fetching one file, from a mirror folder or its address, and checking it."""

import shutil
from pathlib import Path

import requests
import tenacity
import urllib3

from aiayn import progress
from aiayn.config.catalog import Download
from aiayn.errors import InputError
from aiayn.files import sha256

_TIMEOUT = (4, 8)  # Seconds to connect, and to wait for more bytes.
# Seconds without a new byte before giving up: the first if the server has sent nothing yet, otherwise the second.
_PATIENCE = (3, 120)


def fetch(name: str, download: Download, mirror: Path | None, path: Path, partial: Path) -> None:
    """Download the file to `path`. Incomplete data is kept in `partial`, so that a later call can resume."""
    by_hand = f"Get the file some other way, save it as {mirror or 'DIR'}/{name}, and pass --mirror {mirror or 'DIR'}."
    if copy := in_mirror(name, download, mirror):
        origin = str(copy)
        shutil.copyfile(copy, partial)
    else:
        origin = download.url
        if problem := _download(download, partial):
            raise InputError(f"Could not download {origin}: {problem}. {by_hand}")
    found = (partial.stat().st_size, sha256(partial))
    if found != (download.bytes, download.sha256):
        with partial.open("rb") as file:
            is_page = file.read(512).lstrip().lower().startswith((b"<!doctype html", b"<html"))
        partial.unlink()
        raise InputError(
            f"{origin} is {'an HTML page, ' * is_page}not the expected file: it has {found[0]:,} bytes and SHA-256 "
            f"{found[1]}, not {download.bytes:,} and {download.sha256}. {by_hand}"
        )
    partial.replace(path)


def in_mirror(name: str, download: Download, mirror: Path | None) -> Path | None:
    """Find the file in the mirror, under its full name or, if the size matches, under its base name."""
    if not mirror:
        return None
    whole, bare = mirror / name, mirror / Path(name).name
    return whole if whole.exists() else bare if bare.is_file() and bare.stat().st_size == download.bytes else None


class _PassingFault(Exception):
    """A temporary failure, which is worth retrying."""


def _download(download: Download, partial: Path) -> str | None:
    """Keep retrying as long as the download makes progress. Returns what went wrong, if anything."""
    partial.touch()
    at_start = partial.stat().st_size
    while (size := partial.stat().st_size) < download.bytes:
        retrying = tenacity.Retrying(
            retry=tenacity.retry_if_exception_type(_PassingFault),
            wait=tenacity.wait_exponential(multiplier=0.5, max=30),
            stop=tenacity.stop_after_delay(_PATIENCE[size > at_start]),
            reraise=True,
        )
        try:
            if retrying(_get_beyond, size, download, partial):
                break
        except requests.HTTPError as error:
            return _answer(error)
        except _PassingFault as fault:
            size = partial.stat().st_size
            return f"{fault}. The same command resumes from byte {size:,}" if size else str(fault)
    return None


def _answer(error: requests.HTTPError) -> str:
    assert error.response is not None
    return f"the server answers {error.response.status_code} {error.response.reason}"


def _get_beyond(size: int, download: Download, partial: Path) -> bool:
    """One request. Returns whether the server sent all that it has, and raises if the file did not grow past `size`."""
    try:
        _request(download, partial)
        return True
    except requests.HTTPError as error:
        assert error.response is not None
        status = error.response.status_code
        if status == 416:  # The server's file is shorter than what we already have.
            partial.write_bytes(b"")
        elif status < 500 and status not in (408, 429):
            raise
        problem = _answer(error)
    except requests.exceptions.SSLError:
        problem = "no trusted TLS connection could be made"
    except (requests.RequestException, urllib3.exceptions.HTTPError):
        problem = "the connection broke" if partial.stat().st_size else "the server does not answer"
    reached = partial.stat().st_size
    if reached <= size:
        raise _PassingFault(problem)
    progress.say(f"{download.url}: {problem} at byte {reached:,} of {download.bytes:,}. Resuming.")
    return False


def _request(download: Download, partial: Path) -> None:
    """Request the rest of the file and append it.

    If the server ignores the range, the file is written from the start.
    """
    have = partial.stat().st_size
    headers = {"Accept-Encoding": "identity"} | ({"Range": f"bytes={have}-"} if have else {})
    with requests.get(download.url, headers=headers, stream=True, timeout=_TIMEOUT) as response:
        response.raise_for_status()
        is_page = "html" in response.headers.get("Content-Type", "")
        if have and is_page:  # A maintenance page must not overwrite gigabytes of downloaded data.
            raise requests.ConnectionError
        with partial.open("ab" if response.status_code == 206 else "wb") as file:
            # The raw stream, because some servers label a .tgz as gzip-encoded and requests would unpack it.
            for block in response.raw.stream(1 << 16, decode_content=False):
                file.write(block)
                progress.advance(file.tell(), download.bytes, "bytes")
                if file.tell() > download.bytes + (1 << 20):
                    return
            if not is_page and "Content-Length" not in response.headers and file.tell() < download.bytes:
                # Without Content-Length, a broken connection looks like the end of the file.
                raise requests.ConnectionError
