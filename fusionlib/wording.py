"""Counts, lists and citations, as they read in a sentence."""

from collections.abc import Iterable
from typing import NamedTuple


def pluralise(count: int, noun: str) -> str:
    """A count with its noun: "1 edge", "1,200 edges"."""
    return f"{count:,} {noun}" if count == 1 else f"{count:,} {noun}s"


def short_list(items: Iterable[object], limit: int = 5) -> str:
    """The first few items: "a, b and 7 more"."""
    words = [str(item) for item in items]
    shown = ", ".join(words[:limit])
    return f"{shown} and {len(words) - limit:,} more" if len(words) > limit else shown


def full_list(items: Iterable[object]) -> str:
    """Every item: "a, b and c"."""
    words = [str(item) for item in items]
    return f"{', '.join(words[:-1])} and {words[-1]}" if len(words) > 1 else "".join(words)


def value_range(values: Iterable[float]) -> str:
    """The smallest and largest value: "78 to 316", or "150" if they are equal."""
    values = list(values)
    low, high = min(values), max(values)
    return f"{low:g}" if low == high else f"{low:g} to {high:g}"


class Citation(NamedTuple):
    """A published work: how a sentence names it ("Wu et al. 2019"), and the rest of its reference."""

    label: str
    details: str
