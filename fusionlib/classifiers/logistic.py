"""L2-regularised logistic regression, which the comparison methods use."""

from collections.abc import Sequence

import numpy as np

from fusionlib.array_types import FloatArray, Labels


def logistic_path(
    X: FloatArray, y: Labels, Cs: Sequence[float], sample_weight: FloatArray
) -> tuple[FloatArray, FloatArray]:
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
