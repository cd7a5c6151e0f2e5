"""Nuisance variables: what besides the diagnosis can make two groups' scans differ."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import ndtri

from fusionlib.array_types import FloatArray, Labels
from fusionlib.cohort.balance import UNBALANCED_P, balance_table, is_known
from fusionlib.cohort.cohort import Cohort

Variables = Mapping[str, NDArray[Any]]

# A variable that predicts the group with this AUC leaves too little overlap for any adjustment to work.
INSEPARABLE_AUC = 0.95
# The same for several together, by the share of the label's variance that they explain.
INSEPARABLE_SHARE = 0.9
# Numbers with no more values than this, such as the TR, are fitted value by value.
_FEW_VALUES = 4
_MOST_MISSING_REGIONS = 5


def nuisance_variables(cohort: Cohort) -> dict[str, NDArray[Any]]:
    """The cohort's covariates, and its scan length, TR and missing regions where those vary."""
    acquisition = {
        "scan length": cohort.volumes,
        "TR": cohort.tr,
        "missing regions": cohort.dead_regions.sum(axis=1),
    }
    varying = {
        name: values.astype(float)
        for name, values in acquisition.items()
        if values is not None and len(np.unique(values[cohort.labels != 0])) > 1
    }
    return {**cohort.covariates, **varying, **_missing_by_group(cohort)}


def unbalanced_variables(cohort: Cohort) -> dict[str, float]:
    """The nuisance variables in which the groups differ, with their p-values."""
    table = balance_table(nuisance_variables(cohort), cohort.labels)
    return {name: p for name, p in zip(table["Covariate"], table["p"], strict=True) if p < UNBALANCED_P}


def comparable(variables: Variables, labels: Labels) -> dict[str, NDArray[Any]]:
    """The variables that vary, and are known for two or more subjects of each group."""
    return {
        name: values
        for name, values in variables.items()
        if all((is_known(values) & (labels == group)).sum() >= 2 for group in (1, -1))
        and len(np.unique(values[is_known(values) & (labels != 0)])) > 1
    }


def regressors(values: NDArray[Any], labels: Labels) -> FloatArray:
    """A variable as (n_subjects, n_columns): categories as indicators, and numbers both raw and rank-normalised.

    An unknown value takes its group's mean, so that gaps do not hide a difference between the groups.
    """
    known = is_known(values)
    levels, level_of, counts = np.unique(values[known], return_inverse=True, return_counts=True)
    if values.dtype.kind in "UO" or len(levels) <= _FEW_VALUES:
        given = np.eye(len(levels))[level_of, 1:]
    else:
        ranks = (counts.cumsum() - counts / 2)[level_of] / known.sum()
        given = np.column_stack([values[known] / values[known].std(), ndtri(ranks)])
    columns = np.zeros((len(values), given.shape[1]))
    columns[known] = given
    for group in (1, -1):
        columns[~known & (labels == group)] = columns[known & (labels == group)].mean(axis=0)
    return columns


def all_regressors(variables: Variables, labels: Labels) -> FloatArray:
    return np.hstack([regressors(values, labels) for values in variables.values()])


def explained_share(columns: FloatArray, labels: Labels) -> float:
    """R² of the labelled subjects' group on these columns."""
    labelled = labels != 0
    return float(_fitted(columns[labelled], labels[labelled]).var() / labels[labelled].var())


def inseparable(variables: Variables, labels: Labels) -> list[str]:
    """The variables that all but give away the group: each one that does alone, or else those that do together."""
    variables = comparable(variables, labels)
    alone = [name for name, values in variables.items() if _separation(values, labels) >= INSEPARABLE_AUC]
    if alone or not variables:
        return alone

    def share(names: list[str]) -> float:
        return explained_share(all_regressors({name: variables[name] for name in names}, labels), labels)

    together = list(variables)
    if share(together) < INSEPARABLE_SHARE:
        return []
    for name in variables:
        rest = [other for other in together if other != name]
        if rest and share(rest) >= INSEPARABLE_SHARE:
            together = rest
    return together


def _separation(values: NDArray[Any], labels: Labels) -> float:
    """The AUC of the best guess at the group from this variable, among those for whom it is known."""
    rows = is_known(values) & (labels != 0)
    guesses = _fitted(regressors(values, labels)[rows], labels[rows]).round(9)
    patients, controls = guesses[labels[rows] > 0], np.sort(guesses[labels[rows] < 0])
    below, not_above = (
        np.searchsorted(controls, patients, "left"),
        np.searchsorted(controls, patients, "right"),
    )
    return float((below + not_above).mean() / (2 * len(controls)))


def _fitted(columns: FloatArray, target: NDArray[Any]) -> FloatArray:
    centred = columns - columns.mean(axis=0)
    return centred @ np.linalg.lstsq(centred, target - target.mean(), rcond=1e-9)[0]


def _missing_by_group(cohort: Cohort) -> dict[str, NDArray[Any]]:
    """The regions that one group lacks more often. Two groups can lack as many regions, but not the same ones."""
    patterns, first = np.unique(cohort.dead_regions[cohort.labels != 0], axis=1, return_index=True)
    patients = cohort.labels[cohort.labels != 0] > 0
    p_values = {}
    for region, lacking in zip(first, patterns.T, strict=True):
        if lacking.any():
            from scipy.stats import fisher_exact

            table = [[(lacking & group).sum(), (~lacking & group).sum()] for group in (patients, ~patients)]
            p_values[region] = fisher_exact(table).pvalue
    uneven = [region for region, p in p_values.items() if p < UNBALANCED_P / len(p_values)]
    return {
        f"missing region {cohort.regions.names[region]}": np.where(
            cohort.dead_regions[:, region], "yes", "no"
        )
        for region in sorted(uneven, key=p_values.__getitem__)[:_MOST_MISSING_REGIONS]
    }
