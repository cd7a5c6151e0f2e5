"""Finding the data among the named variables of a file."""

import math
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from fusionlib.cohort.limits import check_bytes, check_size
from fusionlib.errors import InputError, Question
from fusionlib.io.files import SourceFile
from fusionlib.wording import short_list


class EdgeVectors(np.ndarray):
    """Marks an array that is known to be subjects x edges."""


@contextmanager
def refusing_damage(file: SourceFile) -> Iterator[None]:
    """Turn whatever a library raises for a damaged file into a message."""
    if not file.read(1):
        raise InputError("The file is empty. Export it again.")
    try:
        yield
    except InputError:
        raise
    except Exception as error:  # the readers raise a dozen types
        raise InputError(f"It is damaged, or not a {file.suffix} file ({error}). Save it again.") from None


def choose_variable(variables: dict[str, Any], name: str | None) -> Any:
    """A 2-D or 3-D array, or a cell array of 2-D arrays as a list or a list of lists."""
    usable = {key: value for key, value in variables.items() if describe(value)}
    if not usable:
        for value in variables.values():
            if isinstance(value, np.ndarray) and value.dtype.kind == "f" and value.ndim == 1:
                refuse_one_subjects_edges(len(value))
        raise InputError(
            f"It holds no 2-D or 3-D array of real numbers, only: {short_list(variables) or 'nothing'}."
        )
    if name in usable:
        return usable[name]
    if name is None and len(usable) == 1:
        return next(iter(usable.values()))
    prompt = "Which variable holds the data?" if name is None else f"There is no array named {name!r}."
    raise Question(prompt, "variable", {key: describe(value) for key, value in usable.items()})


def vectors(variables: dict[str, Any], length: int) -> dict[str, list[str]]:
    """The variables that list this many numbers or words, as text."""
    return {
        name: [
            str(item).strip().removesuffix(".0") if np.size(item) and item == item else "" for item in value
        ]
        for name, value in variables.items()
        if (isinstance(value, list) or np.ndim(value) == 1)
        and len(value) == length
        and all(not isinstance(item, list | dict) and np.size(item) <= 1 for item in value)
    }


def without_struct_names(variables: dict[str, Any]) -> dict[str, Any]:
    """A struct's fields under their own names, such as "age" for "people.age", where those do not clash."""
    counts = Counter(name.rpartition(".")[2] for name in variables)
    renamed = {}
    for name, value in variables.items():
        field = name.rpartition(".")[2]
        is_field = re.fullmatch(r"\w+(\.[a-zA-Z]\w*)+", name) and counts[field] == 1
        renamed[field if is_field else name] = value
    return renamed


def triangle_side(n_edges: int) -> int:
    """The number of regions that have this many edges, or 0 if no four or more do."""
    side = (1 + math.isqrt(1 + 8 * n_edges)) // 2
    return side if side >= 4 and side * (side - 1) // 2 == n_edges else 0


def refuse_one_subjects_edges(length: int) -> None:
    """For a file with one line of numbers."""
    if (side := triangle_side(length)) >= 7:
        raise InputError(
            f"It holds one line of {length:,} numbers. If they are the edges of {side} regions, save the "
            "matrix, or put everyone's edges in one array with a row for each subject."
        )


def as_rows(cells: list[Any]) -> list[list[Any]]:
    """A cell array as rows of cells."""
    return [row if isinstance(row, list) else [row] for row in cells]


def describe(value: Any) -> str:
    """The size of a variable that could hold the data, and otherwise ""."""
    if not isinstance(value, list):
        return " x ".join(map(str, value.shape)) if _is_array(value, (2, 3)) else ""
    rows = as_rows(value)
    cells = [cell for row in rows for cell in row]
    is_2d = len(cells) > len(rows)
    # A missed session, or a subject who was not processed, leaves an empty cell.
    cells = [cell for cell in cells if isinstance(cell, list) or np.size(cell)]
    if not cells or not all(_is_array(cell, (2,)) for cell in cells):
        return ""
    return f"{len(rows)} x {max(map(len, rows))} cells" if is_2d else f"{len(rows)} cells"


def _is_array(value: Any, n_axes: tuple[int, ...]) -> bool:
    numeric = isinstance(value, np.ndarray) and value.dtype.kind in "fiub"
    return numeric and value.ndim in n_axes and min(value.shape) > 1


def check_shape(shape: tuple[int, ...]) -> None:
    """Refuse an array past the limits, before it is read."""
    check_bytes(8 * math.prod(shape))
    if len(shape) == 3:
        # Two equal sides are a matrix's, which leaves the subjects.
        check_size(
            shape[0] if shape[1] == shape[2] else shape[2] if shape[0] == shape[1] else min(shape[::2])
        )
