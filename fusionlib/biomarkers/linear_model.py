"""One linear model for many measures at once, each fitted on the people in whom it was measured."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import special

from fusionlib.array_types import FloatArray, Indices, Mask
from fusionlib.parallel import chunks

Z_95 = 1.959964


@dataclass(frozen=True, eq=False)
class Design:
    """The right-hand side of the model, with a row for each person.

    Attributes
    ----------
    target : what is tested: 1 for a patient and 0 for a control, or a score.
    nuisance : (n_people, n_columns) the intercept and the covariates.
    families : a number that relatives share.
    blocks : a number that those share who may be shuffled with each other, such as a site.
    two_groups : whether the target is the group.
    """

    target: FloatArray
    nuisance: FloatArray
    families: Indices
    blocks: Indices
    two_groups: bool

    @property
    def has_relatives(self) -> bool:
        return len(np.unique(self.families)) < len(self.families)

    @property
    def robust_errors(self) -> bool:
        """Whether relatives are so many that, were they identical, a variance would be 5% too small."""
        return bool(np.sum(np.bincount(self.families) ** 2) > 1.05 * len(self.families))

    def take(self, rows: Indices | Mask) -> "Design":
        return Design(
            self.target[rows], self.nuisance[rows], self.families[rows], self.blocks[rows], self.two_groups
        )


@dataclass(frozen=True, eq=False)
class Fit:
    """The target's effect on each measure. Every value is NaN for a measure that cannot be tested.

    Attributes
    ----------
    effect : Cohen's d for two groups (the adjusted difference over the residual SD), or the partial r.
    scale : what the slope is divided by to give the effect.
    slope_error : the slope's standard error, widened where relatives resemble each other.
    t, df : the slope over that error, and its degrees of freedom.
    plain_t, plain_df : the same if everyone is taken as independent. Shuffles are compared with these.
    two_groups : whether the effect is d.
    """

    effect: FloatArray
    scale: FloatArray
    slope_error: FloatArray
    t: FloatArray
    df: FloatArray
    plain_t: FloatArray
    plain_df: FloatArray
    two_groups: bool

    @property
    def p(self) -> FloatArray:
        return 2 * special.stdtr(self.df, -np.abs(self.t))

    def interval(self) -> tuple[FloatArray, FloatArray]:
        """The effect's 95% confidence limits."""
        if not self.two_groups:
            centre = np.arctanh(self.effect.clip(-1 + 1e-12, 1 - 1e-12))
            widening = np.divide(self.plain_t, self.t, out=np.ones(len(self.t)), where=self.t != 0)
            margin = Z_95 * widening / np.sqrt(self.df - 1)
            return np.tanh(centre - margin), np.tanh(centre + margin)
        # The normal approximation to the noncentral t distribution, solved for its noncentrality.
        centre = self.t * (1 - 1 / (4 * self.df))
        margin = Z_95 * np.sqrt(1 + self.t**2 / (2 * self.df))
        unit = self.slope_error / self.scale
        return (centre - margin) * unit, (centre + margin) * unit


def column_basis(columns: FloatArray) -> FloatArray:
    """Orthonormal columns with the same span."""
    vectors, sizes, _ = np.linalg.svd(columns, full_matrices=False)
    return vectors[:, sizes > 1e-8 * np.sqrt(len(columns))]


def remove_fit(values: NDArray[Any], basis: NDArray[Any]) -> NDArray[Any]:
    """The residuals of a least-squares fit on orthonormal columns."""
    return values - basis @ (basis.T @ values)


def remove_covariates(measures: FloatArray, design: Design) -> FloatArray:
    """Each column without the covariates' fit, and NaN where it was. The target is not read."""
    residuals = np.full(measures.shape, np.nan)
    for rows, columns, basis in _complete_cases(measures, design):
        cells = _cells(rows, columns)
        residuals[cells] = remove_fit(measures[cells], basis)
    return residuals


def critical_t(design: Design) -> float:
    """The standard errors on either side of a 95% interval."""
    return float(
        special.stdtrit(max(len(design.target) - column_basis(design.nuisance).shape[1] - 1, 1), 0.975)
    )


def fit_model(measures: FloatArray, design: Design) -> Fit:
    """Test the target in each column of (n_people, n_measures), where NaN was not measured."""
    values = np.full((7, measures.shape[1]), np.nan)
    for rows, columns, basis in _complete_cases(measures, design):
        target = remove_fit(design.target[rows], basis)
        target_squares, plain_df = target @ target, len(target) - basis.shape[1] - 1
        if plain_df < 2 or target_squares < 1e-10:
            continue
        residuals = remove_fit(measures[_cells(rows, columns)], basis)
        total = np.einsum("ij,ij->j", residuals, residuals)
        total[total < 1e-18] = np.nan
        slope = target @ residuals / target_squares
        deviation = np.sqrt(np.maximum(total - slope**2 * target_squares, 1e-14 * total) / plain_df)
        plain_error = deviation / np.sqrt(target_squares)
        error, df = plain_error, plain_df
        if design.robust_errors:
            _, families = np.unique(design.families[rows], return_inverse=True)
            robust = _family_error(residuals - np.outer(target, slope), target, families, plain_df)
            error, df = np.maximum(error, robust), max(min(df, families.max()), 2)
        scale = deviation if design.two_groups else np.sqrt(total / target_squares)
        values[:, columns] = np.broadcast_arrays(
            slope / scale, scale, error, slope / error, df, slope / plain_error, plain_df
        )
    effect, scale, error, t, dfs, plain_t, plain_dfs = values
    return Fit(effect, scale, error, t, dfs, plain_t, plain_dfs, design.two_groups)


def false_discovery_rate(p: FloatArray) -> FloatArray:
    """Benjamini and Hochberg's q for each p that is not NaN."""
    order = np.argsort(p)[: np.isfinite(p).sum()]
    q = np.full(len(p), np.nan)
    scaled = p[order] * len(order) / np.arange(1, len(order) + 1)
    q[order] = np.minimum.accumulate(scaled[::-1])[::-1]
    return q


def _family_error(residuals: FloatArray, target: FloatArray, families: Indices, df: int) -> FloatArray:
    """The slope's cluster-robust standard error (Liang and Zeger 1986)."""
    n_families = families.max() + 1
    by_family = ((families == np.arange(n_families)[:, None]) * target) @ residuals
    correction = n_families / max(n_families - 1, 1) * (len(target) - 1) / df
    return np.sqrt(correction * (by_family**2).sum(axis=0)) / (target @ target)


def _complete_cases(measures: FloatArray, design: Design) -> Iterator[tuple[Mask, Indices, FloatArray]]:
    """Sets of columns that were measured in the same people: those rows, the columns, the covariates' basis."""
    missing = np.isnan(measures)
    incomplete = missing.any(axis=0)
    sets: dict[bytes, list[int]] = {}
    for column in np.flatnonzero(incomplete).tolist():
        sets.setdefault(missing[:, column].tobytes(), []).append(column)
    for columns in [np.flatnonzero(~incomplete), *map(np.array, sets.values())]:
        if len(columns) and (rows := ~missing[:, columns[0]]).any():
            basis = column_basis(design.nuisance[rows])
            for piece in chunks(len(columns), 512):
                yield rows, columns[piece], basis


def _cells(rows: Mask, columns: Indices) -> tuple[Any, ...]:
    """An index of those rows and columns, which in the usual case needs no copy."""
    if rows.all() and columns[-1] - columns[0] == len(columns) - 1:
        return slice(None), slice(columns[0], columns[-1] + 1)
    return np.ix_(rows, columns)
