"""Tangent-space connectivity (Dadi et al. 2019), equal to nilearn's `ConnectivityMeasure(kind="tangent")`.

nilearn's own holds the GIL, so its folds would run one at a time and stall the dashboard.
"""

import numpy as np
from sklearn.covariance import ledoit_wolf

from fusionlib.array_types import FloatArray, Indices
from fusionlib.cohort.cohort import Cohort
from fusionlib.connectivity.edges import edge_features
from fusionlib.connectivity.views import map_eigenvalues, standardised
from fusionlib.parallel import chunks, parallel_map

MATRIX_SHRINKAGE = 0.1


def covariances(cohort: Cohort) -> FloatArray:
    """nilearn's default estimate, Ledoit-Wolf's. Without series, the matrices shrunk by a fixed amount.

    The series are standardised first, as in nilearn's examples; on raw amplitudes the method does worse.
    """
    if cohort.series is None:
        return map_eigenvalues(
            cohort.correlations, lambda v: (1 - MATRIX_SHRINKAGE) * v.clip(0) + MATRIX_SHRINKAGE
        )
    return np.array(parallel_map(lambda scan: ledoit_wolf(standardised(scan))[0], cohort.series))


def tangent_features(matrices: FloatArray, train: Indices) -> FloatArray:
    """Every subject, in the tangent space at the geometric mean of the training subjects."""
    whitening = _whiten_by_geometric_mean(matrices[train])
    return np.vstack(
        [edge_features(_logarithms(matrices[rows], whitening)) for rows in chunks(len(matrices), 32)]
    )


def _logarithms(matrices: FloatArray, whitening: FloatArray) -> FloatArray:
    return map_eigenvalues(whitening @ matrices @ whitening.T, lambda values: np.log(values.clip(1e-300)))


def _whiten_by_geometric_mean(matrices: FloatArray) -> FloatArray:
    """The mean's inverse square root, by gradient descent with Barzilai-Borwein steps."""
    whitening = map_eigenvalues(matrices.mean(axis=0), lambda values: values**-0.5)
    step, previous = 1.0, None
    for _ in range(30):
        gradient = sum(
            _logarithms(matrices[rows], whitening).sum(axis=0) for rows in chunks(len(matrices), 32)
        )
        gradient = np.asarray(gradient) / len(matrices)
        if previous is not None:
            step = min(1.0, abs(step * np.vdot(previous, previous) / np.vdot(previous, previous - gradient)))
        whitening, previous = map_eigenvalues(-step / 2 * gradient, np.exp) @ whitening, gradient
        if np.abs(gradient).max() < 1e-3:
            break
    return map_eigenvalues(whitening.T @ whitening, np.sqrt)
