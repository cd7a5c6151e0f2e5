"""Linear classifiers, each fitted for a whole grid of C at once with the two groups weighted equally."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from fusionlib.diagnosis.ridge import floored_spreads, ridge_path
from fusionlib.diagnosis.svm import l1_svm_path
from fusionlib.settings import C_GRID, Settings

Array = NDArray[np.float64]
Labels = NDArray[np.int64]


@dataclass(frozen=True)
class Classifier:
    """`path(X, y, Cs, sample_weight)` gives (len(Cs), n_features) weights and (len(Cs),) intercepts."""

    path: Callable[[Array, Labels, Sequence[float], Array], tuple[Array, Array]]
    Cs: tuple[float, ...]
    sparse: bool = False

    def fit(self, X: Array, y: Labels, Cs: Sequence[float]) -> tuple[Array, Array]:
        return self.path(X, y, Cs, balanced_weights(y))

    def importance(self, X: Array, weights: Array) -> Array:
        """How much each feature matters, signed toward the patients.

        For a sparse model that is the weight per standard deviation. Dense weights also cancel noise, so they
        give way to the activation pattern (Haufe et al. 2014): each feature's covariance with the score.
        It is standardised, or the noisiest features would lead whatever the labels.
        """
        if self.sparse:
            return weights * X.std(axis=0)
        scores = X @ weights
        scores -= scores.mean()
        return scores @ X / (len(X) * (scores.std() or 1.0) * floored_spreads(X))


def balanced_weights(y: Labels) -> Array:
    patients = y > 0
    return len(y) / (2 * np.where(patients, patients.sum(), (~patients).sum()))


def logistic_path(X: Array, y: Labels, Cs: Sequence[float], sample_weight: Array) -> tuple[Array, Array]:
    """Minimise ½‖w‖² + C Σ cᵢ log(1 + exp(-yᵢ (w·xᵢ + b))) by Newton's method, with one unknown a subject."""
    means = X.mean(axis=0)
    centred = X - means
    gram = centred @ centred.T
    duals, intercepts = np.zeros((len(Cs), len(y))), np.zeros(len(Cs))
    scores = np.zeros(len(y))
    for number, C in enumerate(Cs):
        for _ in range(100):
            right = 1 / (1 + np.exp(-np.clip(y * scores, -30, 30)))
            system = gram + np.diag(1 / (C * sample_weight * right * (1 - right)))
            fit, shift = np.linalg.solve(system, np.column_stack([scores + y / right, np.ones(len(y))])).T
            intercepts[number] = fit.sum() / shift.sum()
            duals[number] = fit - intercepts[number] * shift
            change = gram @ duals[number] + intercepts[number] - scores
            # Short steps far from the optimum, where Newton's method overshoots.
            scores = scores + change / max(1.0, np.abs(change).max() / 3)
            if np.abs(change).max() < 1e-2:  # the error is about its square
                break
    coefs = duals @ centred
    return coefs, intercepts - coefs @ means


LOGISTIC = Classifier(logistic_path, C_GRID[::2])
L1_SVM = Classifier(l1_svm_path, C_GRID, sparse=True)
RIDGE = Classifier(ridge_path, (0.03, 0.1, 0.3, 1.0, 3.0))


def classifier_for(settings: Settings) -> Classifier:
    classifier = {"l1": L1_SVM, "l2": RIDGE}[settings.classifier]
    return classifier if settings.C is None else replace(classifier, Cs=(settings.C,))
