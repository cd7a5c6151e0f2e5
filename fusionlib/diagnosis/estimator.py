"""The method as a scikit-learn estimator."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.validation import check_is_fitted

from fusionlib.cohort.cohort import Cohort
from fusionlib.diagnosis.model import Predictions, train
from fusionlib.errors import InputError
from fusionlib.settings import PRESETS, Settings


class FusionClassifier(ClassifierMixin, BaseEstimator):
    """Multi-graph fusion and a linear classifier.

    `X` holds one array a subject: a (n_volumes, n_regions) series, or a Pearson matrix. `y` holds any two
    values; as usual in scikit-learn, scores favour the one that sorts last.

    Parameters
    ----------
    preset : "paper" or "extended".
    alpha, beta, neighbours, mass, max_iter, tol, C, views, classifier : as in `Settings`; None keeps the preset's.
    tr : seconds between volumes, for the frequency bands.
    random_state : the seed of the inner folds.

    Attributes
    ----------
    classes_ : the two labels.
    model_ : the trained `Model`.
    coef_ : (1, n_edges) weights, in the order of `numpy.triu_indices(n_regions, 1)`.
    """

    def __init__(
        self,
        *,
        preset: str = "paper",
        alpha: float | None = None,
        beta: float | None = None,
        neighbours: int | None = None,
        mass: float | None = None,
        max_iter: int | None = None,
        tol: float | None = None,
        C: float | None = None,
        views: tuple[str, ...] | None = None,
        classifier: str | None = None,
        tr: float | None = None,
        random_state: int = 0,
    ) -> None:
        self.preset = preset
        self.alpha = alpha
        self.beta = beta
        self.neighbours = neighbours
        self.mass = mass
        self.max_iter = max_iter
        self.tol = tol
        self.C = C
        self.views = views
        self.classifier = classifier
        self.tr = tr
        self.random_state = random_state

    def fit(self, X: Sequence[ArrayLike], y: ArrayLike, groups: ArrayLike | None = None) -> Self:
        """`groups` names each scan's person, so that the inner folds keep a person's scans together."""
        if self.preset not in PRESETS:
            raise InputError(f"preset must be one of {', '.join(PRESETS)}; got {self.preset!r}.")
        changes = {name: value for name, value in self.get_params().items() if hasattr(Settings, name)}
        del changes["preset"]
        settings = replace(PRESETS[self.preset], **{k: v for k, v in changes.items() if v is not None})
        classes, positions = np.unique(np.asarray(y), return_inverse=True)
        if len(classes) != 2:
            raise InputError(f"y must hold exactly two values; got {classes[:5].tolist()}.")
        details = {} if groups is None else {"persons": groups}
        cohort = self._cohort(
            X, 2 * positions - 1, negative=str(classes[0]), positive=str(classes[1]), **details
        )
        self.model_ = train(cohort, settings, seed=self.random_state)
        self.classes_, self.coef_ = classes, self.model_.weights[None]
        return self

    def decision_function(self, X: Sequence[ArrayLike]) -> NDArray[np.float64]:
        return self._predictions(X).scores

    def predict(self, X: Sequence[ArrayLike]) -> NDArray[Any]:
        is_last = self.decision_function(X) > 0
        return self.classes_[is_last.astype(int)]

    def predict_proba(self, X: Sequence[ArrayLike]) -> NDArray[np.float64]:
        probabilities = self._predictions(X).probabilities
        return np.column_stack([1 - probabilities, probabilities])

    def _predictions(self, X: Sequence[ArrayLike]) -> Predictions:
        check_is_fitted(self)
        return self.model_.predict(self._cohort(X, np.zeros(len(X))))

    def _cohort(self, X: Sequence[ArrayLike], labels: ArrayLike, **details: Any) -> Cohort:
        arrays = [np.asarray(subject, dtype=float) for subject in X]
        # No series is its own transpose.
        if all(
            a.ndim == 2 and a.shape == a.T.shape and np.allclose(a, a.T, atol=1e-4, equal_nan=True)
            for a in arrays
        ):
            return Cohort.from_matrices(arrays, labels, **details)
        return Cohort.from_series(arrays, labels, tr=self.tr, **details)
