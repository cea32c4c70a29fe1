"""Fetching one file, from a mirror folder or from any of its addresses, and checking it."""

import shutil
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import requests
import urllib3

from aiayn import progress
from aiayn.config.catalog import Download
from aiayn.errors import InputError
from aiayn.files import sha256


@dataclass(frozen=True)
class _Patience:
    timeout: tuple[float, float]  # Seconds to connect, and to wait for more bytes.
    seconds: float  # How long to keep trying when no new byte comes.


# A server that has never answered is probably out of reach. One that has answered is probably just busy.
_UNANSWERED = _Patience(timeout=(4, 8), seconds=3)
_ANSWERED = _Patience(timeout=(20, 60), seconds=600)
_FIRST_WAIT, _LONGEST_WAIT = 0.5, 30


@dataclass
class _Address:
    """One address of the file, and how the requests to it have gone."""

    url: str
    patience: _Patience = _UNANSWERED
    problem: str = ""
    furthest: int = 0  # The largest size that the partial file has reached from this address.
    failures: int = 0  # The number of requests in a row that brought no new byte.
    failing_since: float = 0
    next_try: float = 0
    started_afresh: bool = False
    given_up: bool = False

    def give_up(self, problem: str) -> None:
        self.problem, self.given_up = problem, True

    def try_later(self, problem: str, started: float, retry_after: float) -> None:
        """Note that the request made at `started` has failed. Every address gets a second try, even after a timeout."""
        if not self.failures:
            self.failing_since = started
        wait = max(retry_after, min(_FIRST_WAIT * 2**self.failures, _LONGEST_WAIT))
        self.problem, self.failures, self.next_try = problem, self.failures + 1, time.monotonic() + wait
        if retry_after > self.patience.seconds:
            self.give_up(f"{problem}, and asks for a wait of {retry_after:,.0f} s")
        elif self.failures > 1 and time.monotonic() - self.failing_since > self.patience.seconds:
            self.give_up(problem)
        elif self.patience is _ANSWERED:
            progress.say(f"{self.url}: {problem}. Trying again in {wait:.1f} s.")


def fetch(name: str, download: Download, mirror: Path | None, path: Path, partial: Path) -> None:
    """Download the file to `path`. Incomplete data is kept in `partial`, so that a later call can resume."""
    by_hand = f"Get the file some other way, save it as {mirror or 'DIR'}/{name}, and pass --mirror {mirror or 'DIR'}."
    if copy := in_mirror(name, download, mirror):
        shutil.copyfile(copy, partial)
        if mismatch := _mismatch(download, partial):
            partial.unlink()
            raise InputError(f"{copy} is {mismatch}. {by_hand}")
    elif problems := _download(download, partial):
        size = partial.stat().st_size
        resumes = f" The same command resumes from byte {size:,}." if size else ""
        raise InputError(f"Could not download {'; nor '.join(problems)}.{resumes} {by_hand}")
    partial.replace(path)


def in_mirror(name: str, download: Download, mirror: Path | None) -> Path | None:
    """Find the file in the mirror, under its full name or, if the size matches, under its base name."""
    if not mirror:
        return None
    whole, bare = mirror / name, mirror / Path(name).name
    return whole if whole.exists() else bare if bare.is_file() and bare.stat().st_size == download.bytes else None


def _mismatch(download: Download, partial: Path) -> str | None:
    """Say how the file differs from the expected one, if it does."""
    size, checksum = partial.stat().st_size, sha256(partial)
    if (size, checksum) == (download.bytes, download.sha256):
        return None
    with partial.open("rb") as file:
        is_page = file.read(512).lstrip().lower().startswith((b"<!doctype html", b"<html"))
    return (
        f"{'an HTML page, ' * is_page}not the expected file: it has {size:,} bytes and SHA-256 {checksum}, "
        f"not {download.bytes:,} and {download.sha256}"
    )


def _download(download: Download, partial: Path) -> list[str]:
    """Get the right file into `partial`. If no address gives it, return what went wrong at each."""
    partial.touch()
    addresses = [_Address(url) for url in download.url]
    while left := [address for address in addresses if not address.given_up]:
        address = min(left, key=lambda address: address.next_try)  # While one must wait, another is tried.
        time.sleep(max(address.next_try - time.monotonic(), 0))
        had = partial.stat().st_size
        if had < download.bytes and not _get_rest(address, download.bytes, partial):
            continue
        mismatch = _mismatch(download, partial)
        if not mismatch:
            return []
        partial.write_bytes(b"")
        # The wrong bytes may have come from another address or an earlier command, so this one gets a fresh start.
        if had and not address.started_afresh:
            address.started_afresh, address.furthest = True, 0
        else:
            address.give_up(f"it is {mismatch}")
    return [f"{address.url}: {address.problem}" for address in addresses]


def _get_rest(address: _Address, size: int, partial: Path) -> bool:
    """Make one request, and return whether the server sent all that it has. If not, `address` notes the cause."""
    started, had, retry_after = time.monotonic(), partial.stat().st_size, 0.0
    try:
        _request(address, size, partial)
        return True
    except requests.HTTPError as error:
        assert error.response is not None
        status, retry_after = error.response.status_code, _retry_after(error.response)
        problem = f"the server answers {status} {error.response.reason}"
        if status == 416:  # The server's file is shorter than what we already have.
            partial.write_bytes(b"")
        elif status < 500 and status not in (408, 429) and not retry_after:
            address.give_up(problem)
            return False
    except requests.exceptions.SSLError:
        problem = "no trusted TLS connection could be made"
    except (requests.RequestException, urllib3.exceptions.HTTPError):
        problem = "the connection broke" if address.patience is _ANSWERED else "the server does not answer"
    reached = partial.stat().st_size
    if reached > max(had, address.furthest):
        address.failures, address.furthest = 0, reached
        progress.say(f"{address.url}: {problem} at byte {reached:,} of {size:,}. Resuming.")
    else:
        address.try_later(problem, started, retry_after)
    return False


def _retry_after(response: requests.Response) -> float:
    """The seconds that the server asks us to wait, which it may state as a number or as a date."""
    with suppress(urllib3.exceptions.InvalidHeader):
        return urllib3.Retry().get_retry_after(response.raw) or 0
    return 0


def _request(address: _Address, size: int, partial: Path) -> None:
    """Request the rest of the file and append it.

    If the server ignores the range, the file is written from the start.
    """
    have = partial.stat().st_size
    headers = {"Accept-Encoding": "identity"} | ({"Range": f"bytes={have}-"} if have else {})
    with requests.get(address.url, headers=headers, stream=True, timeout=address.patience.timeout) as response:
        address.patience = _ANSWERED
        response.raise_for_status()
        is_page = "html" in response.headers.get("Content-Type", "")
        if have and is_page:  # A maintenance page must not overwrite gigabytes of downloaded data.
            raise requests.ConnectionError
        with partial.open("ab" if response.status_code == 206 else "wb") as file:
            # The raw stream, because some servers label a .tgz as gzip-encoded and requests would unpack it.
            for block in response.raw.stream(1 << 16, decode_content=False):
                file.write(block)
                progress.advance(file.tell(), size, "bytes")
                if file.tell() > size + (1 << 20):
                    return
            if not is_page and "Content-Length" not in response.headers and file.tell() < size:
                # Without Content-Length, a broken connection looks like the end of the file.
                raise requests.ConnectionError
