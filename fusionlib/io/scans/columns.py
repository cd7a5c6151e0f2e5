"""Giving every scan the same regions in the same order, and keeping those that the user wants."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from fusionlib.array_types import Indices
from fusionlib.atlases.spelling import simplified
from fusionlib.errors import InputError, Question
from fusionlib.io.records import RegionArray
from fusionlib.wording import pluralise, short_list


def usual_regions(arrays: Sequence[RegionArray]) -> tuple[int, tuple[str, ...] | None]:
    """The number and the names of the regions that most scans have."""
    count = Counter(array.values.shape[1] for array in arrays).most_common(1)[0][0]
    names = Counter(g.column_names for g in arrays if g.column_names and g.values.shape[1] == count)
    return count, names.most_common(1)[0][0] if names else None


def aligned(array: RegionArray, count: int, names: tuple[str, ...] | None, is_matrix: bool) -> RegionArray:
    if (own := array.values.shape[1]) != count:
        raise InputError(
            f"It has {own} regions where most files have {count}. Extract all with one atlas, laid out alike."
        )
    if names is None or array.column_names in (None, names):
        return array
    columns = {simplified(name): column for column, name in enumerate(array.column_names or ())}
    order = [columns.get(simplified(name), -1) for name in names]
    if min(order) < 0 or len(set(order)) < count:
        lacking = short_list(name for name, column in zip(names, order, strict=True) if column < 0)
        raise InputError(
            f"Its regions are not those of the other files: it lacks {lacking or 'their order'}."
        )
    return take_regions(array, np.array(order), is_matrix)


def with_rows_as_columns(matrix: RegionArray) -> RegionArray:
    """A matrix whose rows are in the order of its columns, which bear the regions' names if either do."""
    rows, columns = matrix.row_names, matrix.column_names
    if rows and columns and rows != columns and sorted(rows) == sorted(set(columns)):
        return replace(
            matrix, values=matrix.values[[rows.index(name) for name in columns]], row_names=columns
        )
    return replace(matrix, column_names=columns or rows)


def take_regions(array: RegionArray, order: Indices, is_matrix: bool) -> RegionArray:
    return replace(array, values=array.values[np.ix_(order, order)] if is_matrix else array.values[:, order])


def choose_columns(wanted: str | None, count: int, sets: Mapping[str, list[int]]) -> Indices:
    """The columns of a named set, or of ranges such as "1-90, 95", counted from 1."""
    choices = {name: pluralise(len(columns), "region") for name, columns in sets.items()}
    choices[f"1-{count}"] = "all"
    if not wanted:
        if len(sets) > 1:
            raise Question(
                "The files hold several sets of regions side by side. Which one?", "columns", choices
            )
        return np.arange(count)
    if wanted in sets:
        return np.array(sets[wanted])
    columns: list[int] = []
    for part in str(wanted).split(","):
        match = re.fullmatch(r"\s*(\d+)\s*(?:[-–:]\s*(\d+)\s*)?", part)
        if not match or not 1 <= int(match[1]) <= int(match[2] or match[1]) <= count:
            raise Question(f"{wanted!r} is not a range within the {count} columns.", "columns", choices)
        columns += range(int(match[1]) - 1, int(match[2] or match[1]))
    return np.array(list(dict.fromkeys(columns)))
