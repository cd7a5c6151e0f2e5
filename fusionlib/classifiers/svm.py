"""The L1-regularised squared-hinge SVM, solved exactly for many values of C."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from fusionlib.array_types import FloatArray
from fusionlib.classifiers.active_set import solve_path
from fusionlib.classifiers.cholesky import fast_kernel
from fusionlib.errors import InputError


def l1_svm_path(
    X: ArrayLike, y: ArrayLike, Cs: ArrayLike, sample_weight: ArrayLike | None = None
) -> tuple[FloatArray, FloatArray]:
    """Minimise ‖w‖₁ + C Σ cᵢ max(0, 1 - yᵢ (w·xᵢ + b))² for each C.

    Parameters
    ----------
    X : (n_subjects, n_features).
    y : (n_subjects,) of +1 and -1.
    Cs : positive values, in any order.
    sample_weight : the cᵢ; all 1 by default.

    Returns
    -------
    coefs : (len(Cs), n_features).
    intercepts : (len(Cs),), which are not penalised.
    """
    X, y, Cs = np.asarray(X, dtype=float), np.asarray(y), np.atleast_1d(np.asarray(Cs, dtype=float))
    weights = np.ones(y.shape) if sample_weight is None else np.asarray(sample_weight, dtype=float)
    if X.ndim != 2 or y.shape != X.shape[:1] or weights.shape != y.shape:
        raise InputError(
            f"X needs a row for each label and weight; got {X.shape}, {y.shape}, {weights.shape}."
        )
    if not np.isin(y, (-1, 1)).all():
        raise InputError(f"y must hold only +1 and -1; got {np.unique(y)[:5].tolist()}.")
    if not (np.isfinite(Cs).all() and (Cs > 0).all()):
        raise InputError(f"Every C must be a positive number; got {Cs.tolist()}.")
    if not (np.isfinite(weights).all() and (weights >= 0).all() and weights.any()):
        raise InputError("sample_weight must be finite, non-negative and not all zero.")
    means = weights @ X / weights.sum()
    if not np.isfinite(means).all():
        raise InputError("X must be finite; it holds NaN or infinity.")

    varying = np.flatnonzero((X[0] != X).any(axis=0))
    columns = _signed_columns(np.ascontiguousarray(X), varying, means, y * np.sqrt(weights))
    # The search is quickest in small steps, so it climbs to the wanted values by powers of two.
    ladder = np.union1d(Cs, Cs.max() / 2.0 ** np.arange(1, 21))
    path, converged = solve_path(columns, np.sqrt(weights), 1 / (2 * ladder))
    if not converged:
        raise ArithmeticError("The L1-SVM did not reach its optimum. Scale the features, or use a smaller C.")
    path = path[np.searchsorted(ladder, Cs)]
    coefs = np.zeros((len(Cs), X.shape[1]))
    coefs[:, varying] = path[:, :-1]
    return coefs, path[:, -1] - coefs @ means


@fast_kernel
def _signed_columns(
    X: FloatArray, features: NDArray[np.intp], means: FloatArray, scales: FloatArray
) -> FloatArray:
    """The centred features as rows, then a constant for the intercept, each subject multiplied by its scale."""
    columns = np.empty((len(features) + 1, len(X)))
    for row, feature in enumerate(features):
        for i in range(len(X)):
            columns[row, i] = (X[i, feature] - means[feature]) * scales[i]
    for i in range(len(X)):
        columns[-1, i] = scales[i]
    return columns
