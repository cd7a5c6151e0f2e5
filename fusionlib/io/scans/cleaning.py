"""One subject's array made fit to use, or refused; and one person's runs combined."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from fusionlib.array_types import FloatArray
from fusionlib.errors import InputError
from fusionlib.io.records import RegionArray
from fusionlib.io.scans.orientation import (
    LARGEST_Z,
    TOLERANCE,
    has_varying_diagonal,
    is_symmetric,
    off_diagonal,
)

LARGEST_MEDIAN_Z = 2.5  # r = 0.99


def refuse_matrix(values: FloatArray) -> None:
    """Refuse an array that is read as a series, but is symmetric."""
    side = min(values.shape)
    if max(values.shape) <= side + 2 and side > 2 and is_symmetric(values[:side, :side]):
        raise InputError("It is a connectivity matrix among series, or one with a row or column to spare.")


def clean_matrix(array: RegionArray, holds: str, stated: bool) -> RegionArray:
    """Pearson values, with NaN where there is none. If `holds` was `stated`, the diagonal is not looked at."""
    values = array.values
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
    # Zeros say nothing: a sparse matrix of streamline counts is mostly zeros.
    nonzero = edges[edges > 0]
    is_counts = len(values) > 2 and (nonzero == nonzero.round()).all()
    too_large = np.quantile(nonzero, 0.9, method="lower") > LARGEST_Z or np.median(nonzero) > LARGEST_MEDIAN_Z
    if is_counts or too_large or (not stated and has_varying_diagonal(values)):
        raise InputError(
            "It looks like covariances or counts, not correlations. Export Pearson r or Fisher z."
        )
    if holds == "r" and edges.max() > 1 + TOLERANCE:
        raise InputError(f"It holds {edges.max():.3g}, and Pearson r lies within ±1. Is it Fisher z?")
    values = np.tanh(values) if holds == "z" else np.clip(values, -1, 1)
    return replace(array, values=(values + values.T) / 2)


def combine_series(runs: Sequence[FloatArray]) -> FloatArray:
    """Runs end to end, each standardised so that a step between runs is not taken for signal."""
    if len(runs) == 1:
        return runs[0]
    standard = []
    for run in runs:
        alive = np.isfinite(run).all(axis=0) & (run != run[0]).any(axis=0)
        standard.append(np.zeros_like(run))
        standard[-1][:, alive] = (run[:, alive] - run[:, alive].mean(axis=0)) / run[:, alive].std(axis=0)
    return np.vstack(standard)


def combine_matrices(runs: Sequence[FloatArray]) -> FloatArray:
    """The mean over runs in Fisher z, of the values that are there."""
    if len(runs) == 1:
        return runs[0]
    z = np.arctanh(np.clip(runs, -1 + 1e-12, 1 - 1e-12))
    return np.tanh(np.nansum(z, axis=0) / np.maximum((~np.isnan(z)).sum(axis=0), 1))
