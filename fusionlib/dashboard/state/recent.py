"""A store that forgets what was used longest ago."""

import threading
from collections.abc import Callable, Collection, Hashable, Iterable
from typing import Generic, TypeVar

Value = TypeVar("Value")


def array_bytes(values: Iterable[object]) -> int:
    """The size of these arrays, or of the arrays among these objects' attributes, such as a cohort's series."""
    total = 0
    for value in values:
        for part in (value, *getattr(value, "__dict__", {}).values()):
            arrays = part if isinstance(part, tuple) else (part,)
            total += sum(getattr(array, "nbytes", 0) for array in arrays)
    return total


class Recent(Generic[Value]):
    """At most `max_items` values, which together `weigh` at most `max_bytes`. The newest always stays."""

    def __init__(self, max_items: int, max_bytes: float, weigh: Callable[[Collection[Value]], int]) -> None:
        self._max_items, self._max_bytes, self._weigh = max_items, max_bytes, weigh
        self._items: dict[Hashable, Value] = {}
        self._lock = threading.Lock()

    def get(self, key: Hashable) -> Value | None:
        with self._lock:
            if key in self._items:
                self._items[key] = self._items.pop(key)
            return self._items.get(key)

    def put(self, key: Hashable, value: Value) -> None:
        with self._lock:
            items = self._items
            items.pop(key, None)
            items[key] = value
            while len(items) > self._max_items or (
                len(items) > 1 and self._weigh(items.values()) > self._max_bytes
            ):
                del items[next(iter(items))]
