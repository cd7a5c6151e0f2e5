"""Tangent-space connectivity, as nilearn computes it (Dadi et al. 2019)."""

from typing import Self

import numpy as np
from nilearn.connectome import ConnectivityMeasure
from sklearn.base import BaseEstimator
from sklearn.covariance import ledoit_wolf

from fusionlib.data.cohort import Cohort
from fusionlib.diagnosis.classifiers import Array
from fusionlib.diagnosis.tuning import Indices

MATRIX_SHRINKAGE = 0.1


class _AlreadyEstimated(BaseEstimator):
    """Lets nilearn take covariances that were estimated once for all folds."""

    def fit(self, covariance: Array) -> Self:
        self.covariance_ = covariance
        return self


def covariances(cohort: Cohort) -> list[Array]:
    """nilearn's default estimate, Ledoit-Wolf's. Without series, the matrices shrunk by a fixed amount."""
    if cohort.series is not None:
        return [ledoit_wolf(scan)[0] for scan in cohort.series]
    values, vectors = np.linalg.eigh(cohort.correlations)
    values = (1 - MATRIX_SHRINKAGE) * np.maximum(values, 0) + MATRIX_SHRINKAGE
    return list((vectors * values[:, None, :]) @ vectors.transpose(0, 2, 1))


def tangent_features(matrices: list[Array], train: Indices) -> Array:
    """Every subject, in the tangent space at the geometric mean of the training subjects."""
    measure = ConnectivityMeasure(_AlreadyEstimated(), kind="tangent", vectorize=True, discard_diagonal=True)
    return measure.fit([matrices[subject] for subject in train]).transform(matrices)
