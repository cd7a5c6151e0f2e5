"""The variables of the linear model: finding them by name, choosing them, and coding them as columns."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import betainc

from fusionlib.array_types import FloatArray, Indices, Mask
from fusionlib.biomarkers.linear_model import column_basis, remove_fit
from fusionlib.cohort.balance import is_known
from fusionlib.cohort.cohort import Cohort
from fusionlib.cohort.nuisance import normal_scores
from fusionlib.errors import InputError
from fusionlib.wording import full_list, short_list

Variables = Mapping[str, NDArray[Any]]

DEFAULT_COVARIATES = ("site", "age", "sex", "motion")
# A number's rank-normalised twin is called by this prefix and its name. Beside the number, it fits a curve.
RANKED = "ranked "
_CURVE_P = 0.01


def find_variable(cohort: Cohort, name: str) -> tuple[str, NDArray[Any]]:
    """A covariate or a column of the participants table, with its name as the cohort spells it."""
    variables = {**cohort.columns, **cohort.covariates}
    matches = [key for key in variables if key == name]
    matches = matches or [key for key in variables if key.casefold() == str(name).casefold()]
    if not matches and str(name).casefold().startswith(RANKED):
        plain, numbers = find_variable(cohort, name[len(RANKED) :])
        if is_numeric(numbers):
            return RANKED + plain, normal_scores(numbers)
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


def default_covariates(
    cohort: Cohort, included: Mask, target: FloatArray, against: str | None
) -> tuple[dict[str, NDArray[Any]], list[str]]:
    """Those of site, age, sex and motion that most of each group has, and a note for each that it has not."""
    covariates, notes = {}, []
    groups = [included & (cohort.labels == label) for label in np.unique(cohort.labels[included])]
    for name in DEFAULT_COVARIATES:
        if name not in cohort.covariates:
            continue
        _, values = find_variable(cohort, name)
        known = is_known(values) & included
        if len(np.unique(values[known])) < 2:
            continue
        if any(known[group].mean() < 0.5 for group in groups):
            notes.append(
                f"The tests are not adjusted for {name}, which is missing for most of a group "
                f"({(included & ~known).sum():,} of {included.sum():,} subjects in all)."
            )
        elif against is None or not _is_same_variable(values[known], target[known]):
            covariates[name] = values
    return covariates, notes


def needed_curves(overall: FloatArray, covariates: Variables) -> dict[str, FloatArray]:
    """The ranked twin of age or motion, where mean connectivity follows it beyond the straight line.

    Motion is very skewed, so a line fits its few worst movers and leaves the rest of its effect to pass for the
    groups'. The choice reads no label.
    """
    basis = column_basis(design_columns(covariates, len(overall)))
    df = len(overall) - basis.shape[1] - 1
    curves = {}
    for name in ("age", "motion"):
        if name in covariates and RANKED + name not in covariates and df >= 10:
            ranked = normal_scores(covariates[name])
            rest, left = remove_fit(ranked, basis), remove_fit(overall, basis)
            r = rest @ left / (np.linalg.norm(rest) * np.linalg.norm(left) or 1)
            if np.linalg.norm(rest) > 1e-6 and betainc(df / 2, 0.5, max(1 - r**2, 0)) < _CURVE_P:
                curves[RANKED + name] = ranked
    return curves


def _is_same_variable(values: NDArray[Any], target: FloatArray) -> bool:
    return bool(determined_by(target, {"covariate": values}) and determined_by(values, {"target": target}))


def independent_covariates(
    covariates: Variables, *, strict: bool
) -> tuple[dict[str, NDArray[Any]], list[str]]:
    """The covariates that each add something. One that repeats the others is an error if `strict`."""
    independent: dict[str, NDArray[Any]] = {}
    notes = []
    for name, values in covariates.items():
        if len(np.unique(values)) < 2:
            notes.append(f"Everyone has the same {name}, so there is no need to adjust for it.")
        elif not (others := determined_by(values, independent)):
            independent[name] = values
        elif strict:
            raise InputError(
                f"The covariates are collinear: {name} follows exactly from {others}. Leave one of them out."
            )
        else:
            notes.append(f"Adjusting for {others} also adjusts for {name}, which follows exactly from that.")
    return independent, notes


def check_testable(
    target: FloatArray, against: str | None, covariates: Variables, nuisance: FloatArray
) -> None:
    if np.ptp(target) == 0:
        raise InputError(f"Everyone has the same {against}, so there is nothing to test.")
    if (n_terms := column_basis(nuisance).shape[1] + 1) > len(target) - 2:
        raise InputError(
            f"Adjusting for {full_list(covariates)} takes {n_terms:,} terms, which is too many for "
            f"{len(target):,} people. Adjust for fewer columns; text takes a term for each of its values."
        )
    if others := determined_by(target, covariates):
        raise InputError(
            f"{against or 'The group'} is collinear with {others}: it follows exactly from that, so their "
            f"effects cannot be told apart. Without adjusting for {others}, a finding could be due to either."
        )


def unadjusted_notes(cohort: Cohort, first: Indices, covariates: Variables, against: str | None) -> list[str]:
    """A note for each of the two strongest confounds that the model leaves in."""
    notes = []
    for name in ("site", "motion"):
        if name in cohort.covariates and name != against:
            values = find_variable(cohort, name)[1][first]
            known = is_known(values)
            model = {key: column[known] for key, column in covariates.items()}
            if len(np.unique(values[known])) > 1 and not determined_by(values[known], model):
                notes.append(f"The tests are not adjusted for {name}, which can mimic an effect.")
    return notes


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
    ranked = [RANKED + name for name in ("age", "motion") if name in scores]
    return [*offered, *ranked], scores


def _equal(first: NDArray[Any], second: NDArray[Any]) -> bool:
    return first.dtype.kind == second.dtype.kind and np.array_equal(
        first, second, equal_nan=is_numeric(first)
    )
