"""How the hot loops are compiled."""

from collections.abc import Callable
from typing import Any

from numba import njit


def compiled(**options: Any) -> Callable[[Callable[..., Any]], Any]:
    """numba's `njit` with these options, releasing the GIL and keeping the machine code on disk."""
    return njit(nogil=True, cache=True, **options)
