"""How the hot loops are compiled, and how an interface learns that this is going on.

numba is imported with the first kernel, so that a command that needs none starts at once.
"""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import copy_context
from functools import cache
from typing import Any

_POLL_SECONDS = 0.2

# The kernels that are being compiled, outermost first. numba compiles on one thread at a time.
_in_progress: list[Any] = []
_nowhere_to_cache = threading.Event()


def compiled(**options: Any) -> Callable[[Callable[..., Any]], Any]:
    """numba's `njit` with these options, releasing the GIL and keeping the machine code on disk if it can."""
    from numba import njit

    _listen_to_numba()

    def decorate(function: Callable[..., Any]) -> Any:
        try:
            return njit(nogil=True, cache=True, **options)(function)
        except RuntimeError:  # neither the package's folder nor the user's cache folder can be written
            _nowhere_to_cache.set()
            return njit(nogil=True, **options)(function)

    return decorate


def compiling_notice() -> str:
    """What to tell the user if numba is compiling now, on any thread, or else "". Loading from disk is not."""
    if not _in_progress:
        return ""
    if _nowhere_to_cache.is_set():
        return (
            "Compiling for this computer, which can take a minute. To do this only once, "
            "set NUMBA_CACHE_DIR to a folder that you can write in."
        )
    return "Compiling for this computer. This happens once, and can take a minute."


@contextmanager
def when_compiling(tell: Callable[[str], None]) -> Iterator[None]:
    """Call `tell` with the notice, once and from another thread, if numba compiles during the block."""
    finished = threading.Event()

    def watch() -> None:
        while not finished.wait(_POLL_SECONDS):
            if notice := compiling_notice():
                tell(notice)
                return

    watcher = threading.Thread(target=copy_context().run, args=[watch], name="fusionlib-watcher", daemon=True)
    watcher.start()
    try:
        yield
    finally:
        finished.set()
        watcher.join()


@cache
def _listen_to_numba() -> None:
    from numba.core import event

    class Listener(event.Listener):
        def on_start(self, started: event.Event) -> None:
            _in_progress.append(started.data["dispatcher"])

        def on_end(self, _ended: event.Event) -> None:
            _in_progress.pop()

    event.register("numba:compile", Listener())
