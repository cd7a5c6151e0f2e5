"""A progress bar for the terminal."""

import sys
from collections.abc import Callable
from typing import Any


def progress_bar(doing: str, things: str) -> Callable[..., None] | None:
    """A function of (done, total, ...) that draws on standard error, or None if that is not a terminal."""

    def draw(done: int, total: int, *_partial: Any) -> None:
        line = f"{doing} [{'#' * (30 * done // total):<30}] {done} of {total} {things}"
        print("\r" + (line if done < total else " " * len(line) + "\r"), end="", file=sys.stderr, flush=True)

    return draw if sys.stderr.isatty() else None
