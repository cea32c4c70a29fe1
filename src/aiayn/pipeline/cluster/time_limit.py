"""When a training must save its state, so that the scheduler does not kill it first."""

import time

# Seconds reserved for the last update and for saving. A short job reserves a quarter of its time instead.
_MARGIN = 300


def deadline(seconds_left: float) -> float:
    return time.time() + seconds_left - min(_MARGIN, seconds_left / 4)
