"""The columns of the participants table that tell something new about the subjects."""

import re
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fusionlib.cohort.balance import is_known
from fusionlib.cohort.cohort import Cohort

# Among fewer subjects, a real measure can be a run of whole numbers by chance.
_FEWEST_ROW_NUMBERS = 12


def informative_columns(cohort: Cohort) -> dict[str, NDArray[Any]]:
    """Every column but those that are constant, name people, or repeat the group or a covariate."""
    return {
        name: values
        for name, values in cohort.columns.items()
        if name.casefold() not in cohort.covariates
        and _varies_within_a_group(values, cohort)
        and not _names_people(values, cohort)
        and not any(_same_levels(values, covariate) for covariate in cohort.covariates.values())
    }


def _varies_within_a_group(values: NDArray[Any], cohort: Cohort) -> bool:
    known = is_known(values)
    return any(len(np.unique(values[known & (cohort.labels == group)])) > 1 for group in (1, -1))


def _names_people(values: NDArray[Any], cohort: Cohort) -> bool:
    """Whether it is free text, an ID or a row number."""
    levels = np.unique(values[is_known(values)])
    if values.dtype.kind in "UO":
        return len(levels) > len(values) / 2
    if len(levels) != len(set(cohort.persons)) or (levels % 1).any():
        return False
    if len(levels) >= _FEWEST_ROW_NUMBERS and (np.diff(levels) == 1).mean() > 0.7:
        return True
    numbers_in_names = ({float(digits) for digits in re.findall("[0-9]+", name)} for name in cohort.subjects)
    return all(value in numbers for value, numbers in zip(values, numbers_in_names, strict=True))


def _same_levels(first: NDArray[Any], second: NDArray[Any]) -> bool:
    """Whether two variables are one, even if one is held as numbers and the other as text."""
    known = is_known(first)
    if not np.array_equal(known, is_known(second)):
        return False
    first_levels, second_levels = (np.unique(one[known], return_inverse=True)[1] for one in (first, second))
    return np.array_equal(first_levels, second_levels)
