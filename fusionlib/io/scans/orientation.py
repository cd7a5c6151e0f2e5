"""What the arrays are, decided across the cohort: series or matrices, and which axis is which."""

from collections import Counter
from collections.abc import Collection, Sequence

import numpy as np

from fusionlib.array_types import FloatArray
from fusionlib.atlases.bundled import ATLASES
from fusionlib.errors import Question
from fusionlib.io.records import RegionArray

TOLERANCE = 1e-4
VALUES = {"series": "region time series", "r": "Pearson correlations", "z": "Fisher z"}


def is_symmetric(values: FloatArray) -> bool:
    square = values.shape[0] == values.shape[1]
    return square and np.allclose(values, values.T, rtol=TOLERANCE, atol=TOLERANCE, equal_nan=True)


def subject_axis(stack: FloatArray, sizes: Collection[int], n_rows: Collection[int]) -> str:
    """`sizes` are the expected numbers of regions, and `n_rows` the lengths of the participants tables."""
    first, middle, last = stack.shape
    clues = (
        (_has_symmetric_slice(stack), _has_symmetric_slice(np.moveaxis(stack, 2, 0))),
        (first in n_rows, last in n_rows),
        (middle == last != first, first == middle != last),
        (last in sizes and middle not in sizes, first in sizes and middle not in sizes),
    )
    for is_first, is_last in clues:
        if is_first != is_last:
            return "first" if is_first else "last"
    choices = {"first": f"{first} subjects", "last": f"{last} subjects"}
    raise Question(
        f"The array is {first} x {middle} x {last}. Which axis counts the subjects?", "subject_axis", choices
    )


def what_values(arrays: Sequence[RegionArray]) -> str:
    """Whether the arrays hold "series", Pearson "r" or Fisher "z"."""
    if arrays[0].holds:
        return arrays[0].holds
    squares = [array.values for array in arrays if array.values.shape[0] == array.values.shape[1]]
    matrices = [values for values in squares if _has_flat_diagonal(values) or is_symmetric(values)]
    if 2 * len(matrices) < len(arrays):
        if len(squares) == len(arrays):
            raise Question("The arrays are square but not symmetric. What do they hold?", "values", VALUES)
        return "series"
    beyond = np.array([np.abs(off_diagonal(values)).max(initial=0) > 1 + TOLERANCE for values in matrices])
    is_z = beyond | [(np.diag(values) > 1 + TOLERANCE).mean() > 0.5 for values in matrices]
    is_r = ~is_z & [np.allclose(np.diag(values), 1) for values in matrices]
    if not is_z.any():
        return "r"
    if is_r.any() or is_z.mean() < 0.5:
        prompt = f"{is_z.sum()} of {len(matrices)} matrices have values beyond ±1. What do the matrices hold?"
        raise Question(prompt, "values", {key: VALUES[key] for key in "rz"})
    return "z"


def regions_axis(arrays: Sequence[RegionArray], sizes: Collection[int]) -> tuple[str, str]:
    """Whether regions are in "columns" or "rows", and how that is known."""
    rows, columns = (Counter(array.values.shape[axis] for array in arrays) for axis in (0, 1))
    n_rows, n_columns = rows.most_common(1)[0][0], columns.most_common(1)[0][0]

    def most(test: list[bool]) -> bool:
        return 2 * sum(test) > len(test)

    clues = {
        "the file format": [most([g.regions_in == way for g in arrays]) for way in ("columns", "rows")],
        "the names in the files": [
            most([g.column_names is not None for g in arrays]) and not _varies(columns),
            most([g.row_names is not None for g in arrays]) and not _varies(rows),
        ],
        "the axis that is the same for all": [_varies(rows), _varies(columns)],
        "the size of the atlas": [n_columns in sizes, n_rows in sizes],
    }
    for reason, (in_columns, in_rows) in clues.items():
        if in_columns != in_rows:
            return "columns" if in_columns else "rows", reason
    choices = {
        "columns": f"{n_columns} regions, {n_rows} volumes",
        "rows": f"{n_rows} regions, {n_columns} volumes",
    }
    prompt = f"The series have {n_rows} rows and {n_columns} columns. Are the regions in columns or in rows?"
    raise Question(prompt, "regions_in", choices)


def off_diagonal(matrix: FloatArray) -> FloatArray:
    """The values off the diagonal that are not NaN."""
    return matrix[~np.eye(len(matrix), dtype=bool) & ~np.isnan(matrix)]


def _varies(lengths: Counter[int]) -> bool:
    """Whether these are scan lengths. A few odd files, or two atlases mixed, also make an axis vary."""
    odd = lengths.total() - lengths.most_common(1)[0][1]
    atlas_sizes = {atlas.size for atlas in ATLASES.values()}
    return odd >= 2 and (len(lengths) > 3 or 3 * odd >= lengths.total()) and not lengths.keys() <= atlas_sizes


def _has_flat_diagonal(values: FloatArray) -> bool:
    return len(np.unique(np.diag(values).round(4))) == 1


def _has_symmetric_slice(stack: FloatArray) -> bool:
    return any(is_symmetric(values) and np.isfinite(values).any() for values in stack[:5])
