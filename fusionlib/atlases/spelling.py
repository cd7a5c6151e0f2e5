"""Comparing names that people and tools spell differently."""

import re


def simplified(name: object) -> str:
    """A name without case, spaces or punctuation."""
    return re.sub(r"[\W_]+", "", str(name).casefold())


def region_key(name: str) -> str:
    """A region's name, without what tools differ on: Schaefer's prefix, AAL's spelling, a code's prefix."""
    name = re.sub(r"^(\d+networks|(nz)?mean(?=\d)|region(?=\d))", "", simplified(name))
    return name.replace("cerebellum", "cerebelum").lstrip("0")
