"""A progress bar for the terminal."""

import sys
from collections.abc import Callable
from typing import Any

_BAR_WIDTH = 30


def progress_bar(doing: str, things: str) -> Callable[..., None] | None:
    """A function of (done, total, ...) that draws on standard error, or None if that is not a terminal."""
    if not sys.stderr.isatty():
        return None

    def draw(done: int, total: int, *_partial: Any) -> None:
        bar = "#" * (_BAR_WIDTH * done // total)
        line = f"{doing} [{bar:<{_BAR_WIDTH}}] {done} of {total} {things}"
        if done == total:
            line = " " * len(line)
        # The cursor goes back to the start, so that the next line is written over the bar.
        sys.stderr.write(f"{line}\r")
        sys.stderr.flush()

    return draw
