"""The variables of the linear model: finding them by name, and coding them as columns."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fusionlib.array_types import FloatArray
from fusionlib.biomarkers.linear_model import column_basis, remove_fit
from fusionlib.cohort.balance import is_known
from fusionlib.cohort.cohort import Cohort
from fusionlib.errors import InputError
from fusionlib.wording import full_list, short_list

Variables = Mapping[str, NDArray[Any]]

DEFAULT_COVARIATES = ("site", "age", "sex", "motion")


def find_variable(cohort: Cohort, name: str) -> tuple[str, NDArray[Any]]:
    """A covariate or a column of the participants table, with its name as the cohort spells it."""
    variables = {**cohort.columns, **cohort.covariates}
    matches = [key for key in variables if key == name]
    matches = matches or [key for key in variables if key.casefold() == str(name).casefold()]
    if len(matches) != 1:
        if not variables:
            raise InputError(f"There is no column {name!r}: load the cohort with its participants table.")
        raise InputError(f"There is no column {name!r}. Choose from {short_list(variables, 30)}.")
    values = np.asarray(variables[matches[0]])
    if matches[0] == "site" or values.dtype.kind not in "fiub":
        return matches[0], np.where(is_known(values), values.astype(str), "")
    return matches[0], values.astype(float)


def is_numeric(values: NDArray[Any]) -> bool:
    return values.dtype.kind == "f"


def design_columns(variables: Variables, n_rows: int) -> FloatArray:
    """An intercept, each number standardised, and an indicator for each level of a text but the first."""
    columns = [np.ones(n_rows)]
    for values in variables.values():
        if is_numeric(values):
            columns.append((values - values.mean()) / (values.std() or 1.0))
        else:
            columns.extend(values == level for level in np.unique(values)[1:])
    return np.column_stack(columns)


def determined_by(values: NDArray[Any], others: Variables) -> str:
    """The fewest of `others` that fix `values` exactly, as words; or "" if they leave it free."""
    columns = design_columns({"": values}, len(values))

    def is_fixed(names: list[str]) -> bool:
        basis = column_basis(design_columns({name: others[name] for name in names}, len(values)))
        return bool(np.abs(remove_fit(columns, basis)).max() < 1e-6)

    needed = list(others)
    if not is_fixed(needed):
        return ""
    for name in others:
        if is_fixed(fewer := [other for other in needed if other != name]):
            needed = fewer
    return full_list(needed)


def offered_variables(cohort: Cohort) -> tuple[list[str], list[str]]:
    """The names that a menu offers to adjust for, and those of them that can be tested against.

    A column that is constant, that names people, or that repeats a covariate is left out.
    """
    offered: Variables = dict(cohort.covariates)
    for name, values in cohort.columns.items():
        n_levels = len(np.unique(values[is_known(values)]))
        repeats = any(
            name.casefold() == known or _equal(values, other) for known, other in cohort.covariates.items()
        )
        if n_levels > 1 and (is_numeric(values) or n_levels <= len(values) / 2) and not repeats:
            offered = {**offered, name: values}
    scores = [name for name, values in offered.items() if is_numeric(values) and len(np.unique(values)) > 3]
    return list(offered), scores


def _equal(first: NDArray[Any], second: NDArray[Any]) -> bool:
    return first.dtype.kind == second.dtype.kind and np.array_equal(
        first, second, equal_nan=is_numeric(first)
    )
