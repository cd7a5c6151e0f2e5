"""One subject's array made fit to use, or refused; and one person's runs combined."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from fusionlib.errors import InputError
from fusionlib.io.grids import Grid
from fusionlib.io.orientation import TOLERANCE, is_symmetric, off_diagonal

MOST_MISSING = 0.1
LARGEST_Z = 5.0  # r = 0.9999


def clean_series(grid: Grid) -> tuple[Grid, bool]:
    """Delete volumes with no values, and fill small gaps with the region's mean. Says whether it filled."""
    values, filled = grid.values, False
    if not (present := np.isfinite(values)).all():
        kept = np.flatnonzero(present.any(axis=1))
        values, present = values[kept], present[kept]
        mendable = ~present & (present.sum(axis=0) >= (1 - MOST_MISSING) * len(values))
        means = np.where(present, values, 0).sum(axis=0) / np.maximum(present.sum(axis=0), 1)
        values, filled = np.where(mendable, means, values), bool(mendable.any())
        grid = replace(grid, values=values, deleted=grid.deleted or bool((np.diff(kept) > 1).any()))
    if len(values) < 3:
        raise InputError(f"It has {len(values)} volumes with values, too few for a correlation.")
    side = min(values.shape)
    if max(values.shape) <= side + 2 and side > 2 and is_symmetric(values[:side, :side]):
        raise InputError("It is a connectivity matrix among series, or one with a row or column to spare.")
    if (values[0] > values[1]).sum() < 2 and (values.max(axis=0) > values.min(axis=0)).sum() < 2:
        raise InputError("Its regions are constant or missing. Extract the series again.")
    return grid, filled


def clean_matrix(grid: Grid, holds: str) -> Grid:
    """Pearson values, with NaN where there is none."""
    values = grid.values
    if values.shape[0] != values.shape[1]:
        raise InputError(f"It is {values.shape[0]} x {values.shape[1]}, and a connectivity matrix is square.")
    edges = np.abs(off_diagonal(values))
    if not edges.any():
        raise InputError("The matrix is all NaN or zero, as for a subject that was not processed.")
    if not is_symmetric(values):
        raise InputError(
            "The matrix is not symmetric. Export whole matrices of Pearson r or Fisher z, "
            "not one triangle, regression weights or semipartial correlations."
        )
    diagonal = np.diag(values)
    variances = diagonal[np.isfinite(diagonal) & (diagonal > 0) & (diagonal < LARGEST_Z)]
    is_covariance = len(np.unique(variances.round(3))) > 2
    if is_covariance or np.quantile(edges, 0.9, method="lower") > LARGEST_Z:
        raise InputError("It looks like covariances or counts. Export Pearson r or Fisher z.")
    if holds == "r" and edges.max() > 1 + TOLERANCE:
        raise InputError(f"It holds {edges.max():.3g}, and Pearson r lies within ±1. Is it Fisher z?")
    values = np.tanh(values) if holds == "z" else np.clip(values, -1, 1)
    return replace(grid, values=(values + values.T) / 2)


def combine_series(runs: Sequence[NDArray[np.float64]]) -> NDArray[np.float64]:
    """Runs end to end, each standardised so that a step between runs is not taken for signal."""
    if len(runs) == 1:
        return runs[0]
    standard = []
    for run in runs:
        alive = np.isfinite(run).all(axis=0) & (run != run[0]).any(axis=0)
        standard.append(np.zeros_like(run))
        standard[-1][:, alive] = (run[:, alive] - run[:, alive].mean(axis=0)) / run[:, alive].std(axis=0)
    return np.vstack(standard)


def combine_matrices(runs: Sequence[NDArray[np.float64]]) -> NDArray[np.float64]:
    """The mean over runs in Fisher z, of the values that are there."""
    if len(runs) == 1:
        return runs[0]
    z = np.arctanh(np.clip(runs, -1 + 1e-12, 1 - 1e-12))
    return np.tanh(np.nansum(z, axis=0) / np.maximum((~np.isnan(z)).sum(axis=0), 1))
