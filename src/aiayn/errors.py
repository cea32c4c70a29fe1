"""Errors that the user can fix, and how a command reports them."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager


class InputError(ValueError):
    """A file, setting or machine that cannot be used. The message names the cause."""


@contextmanager
def plain_errors() -> Iterator[None]:
    """Exit with one message and no traceback on an InputError or OSError. Other exceptions are bugs, and propagate."""
    try:
        yield
    except InputError as error:
        sys.exit(f"Error: {error}")
    except BrokenPipeError:
        raise  # The pipe was closed, for example by `head`. The command-line library exits quietly.
    except OSError as error:
        sys.exit(f"Error: {error.filename}: {error.strerror}" if error.filename else f"Error: {error}")
