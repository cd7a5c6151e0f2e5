"""Giving every scan the same regions in the same order, and keeping those that the user wants."""

import re
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from fusionlib.errors import InputError, Question
from fusionlib.io.grids import Grid
from fusionlib.wording import pluralise, short_list


def usual_regions(grids: Sequence[Grid]) -> tuple[int, tuple[str, ...] | None]:
    """The number and the names of the regions that most scans have."""
    count = Counter(grid.values.shape[1] for grid in grids).most_common(1)[0][0]
    names = Counter(g.column_names for g in grids if g.column_names and g.values.shape[1] == count)
    return count, names.most_common(1)[0][0] if names else None


def aligned(grid: Grid, count: int, names: tuple[str, ...] | None, is_matrix: bool) -> Grid:
    if (own := grid.values.shape[1]) != count:
        raise InputError(
            f"It has {own} regions where most files have {count}. Extract all with one atlas, laid out alike."
        )
    if names is None or grid.column_names in (None, names):
        return grid
    columns = {name.casefold(): column for column, name in enumerate(grid.column_names or ())}
    order = [columns.get(name.casefold(), -1) for name in names]
    if min(order) < 0 or len(set(order)) < count:
        lacking = short_list(name for name, column in zip(names, order, strict=True) if column < 0)
        raise InputError(
            f"Its regions are not those of the other files: it lacks {lacking or 'their order'}."
        )
    return take_regions(grid, np.array(order), is_matrix)


def take_regions(grid: Grid, order: NDArray[np.intp], is_matrix: bool) -> Grid:
    return replace(grid, values=grid.values[np.ix_(order, order)] if is_matrix else grid.values[:, order])


def conn_sets(names: Sequence[str]) -> dict[str, list[int]]:
    """CONN's sets of regions differ by prefix, as in "atlas.FP r" and "networks.Salience.ACC"."""
    sets = defaultdict(list)
    for column, name in enumerate(names):
        sets[name.partition(".")[0] if "." in name else "single regions"].append(column)
    return sets


def choose_columns(wanted: str | None, count: int, sets: Mapping[str, list[int]]) -> NDArray[np.intp]:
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
