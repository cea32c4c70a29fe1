"""How a job tells the screen what it is doing. The job may be on another machine, so this goes through a file.

Each line of that file is one JSON object: a message, or an `Advance`. Outside a job, messages go to
standard error alone and advances go nowhere.
"""

import json
import math
import sys
import time
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, TypeVar

_T = TypeVar("_T")
_SECONDS_BETWEEN_ADVANCES = 1


@dataclass(frozen=True)
class Advance:
    done: int
    total: int | None
    unit: str
    detail: str = ""


_events: Path | None = None
_advanced_at = -math.inf


def report_to(path: Path | None) -> None:
    global _events
    _events = path


def _send(event: dict[str, Any]) -> None:
    if _events:
        # A failure to report progress must not stop the job.
        with suppress(OSError), _events.open("a", encoding="utf-8") as file:
            file.write(json.dumps(event) + "\n")


def log(line: str) -> None:
    """Write a line only to the job's log."""
    with suppress(OSError):  # A closed pipe or a full disk must not stop training from saving its state.
        print(line, file=sys.stderr, flush=True)


def say(message: str) -> None:
    """Write a line to the job's log, and to the user's screen."""
    log(message)
    _send({"message": message})


def advance(done: int, total: int | None, unit: str, detail: str = "") -> None:
    """Move the job's bar. It is cheap enough to call for every line or update."""
    global _advanced_at
    now = time.monotonic()
    if done == total or now - _advanced_at >= _SECONDS_BETWEEN_ADVANCES:
        _advanced_at = now
        _send({"advance": asdict(Advance(done, total, unit, detail))})


def track(items: Iterable[_T], total: int | None, unit: str, detail: str = "") -> Iterator[_T]:
    for done, item in enumerate(items, 1):
        yield item
        if done % 100 == 0 or done == total:
            advance(done, total, unit, detail)
