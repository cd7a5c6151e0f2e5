"""Scores of one fold, and intervals over folds that overlap."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.special import stdtrit

from fusionlib.diagnosis.classifiers import Array, Labels
from fusionlib.diagnosis.tuning import auc

METRIC_TITLES = {
    "auc": "AUC",
    "balanced_accuracy": "Balanced accuracy",
    "accuracy": "Accuracy",
    "sensitivity": "Sensitivity",
    "specificity": "Specificity",
}


@dataclass(frozen=True)
class Estimate:
    """A mean over folds and its 95% interval. What cannot be known is NaN."""

    value: float
    low: float
    high: float

    def __format__(self, spec: str) -> str:
        if np.isnan(self.value):
            return "n/a"
        interval = "" if np.isnan(self.low) else f" ({self.low:{spec}} to {self.high:{spec}})"
        return f"{self.value:{spec}}{interval}"


def fold_metrics(scores: Array, labels: Labels) -> dict[str, float]:
    """Every metric of one test set; NaN where it needs a group that is absent."""
    right = (scores > 0) == (labels > 0)
    sensitivity, specificity = (right[labels == y].mean() if y in labels else np.nan for y in (1, -1))
    return {
        "auc": np.nan if np.isnan(sensitivity + specificity) else float(auc(scores, labels)),
        "balanced_accuracy": (sensitivity + specificity) / 2,
        "accuracy": right.mean(),
        "sensitivity": sensitivity,
        "specificity": specificity,
    }


def matched_auc(scores: Array, labels: Labels, strata: NDArray[np.intp]) -> float:
    """The AUC over patient-control pairs that share a stratum. Stratum -1 is unknown and matches nobody."""
    patients, controls = labels > 0, labels < 0
    matched = (strata[patients, None] == strata[controls]) & (strata[controls] >= 0)
    order = np.sign(scores[patients, None] - scores[controls])[matched]
    return 0.5 + order.mean() / 2 if len(order) else np.nan


def covariate_strata(values: NDArray[np.generic]) -> NDArray[np.intp]:
    """Text as its categories and numbers as their quintiles, with -1 for a missing value."""
    if values.dtype.kind in "UO":
        return np.where(values == "", -1, np.unique(values, return_inverse=True)[1])
    numbers = values.astype(float)
    known = np.isfinite(numbers)
    cuts = np.quantile(numbers[known], [0.2, 0.4, 0.6, 0.8]) if known.any() else np.empty(0)
    return np.where(known, np.searchsorted(cuts, numbers), -1)


def corrected_estimate(values: Array, test_to_train: float, lowest: float = 0.0) -> Estimate:
    """The corrected resampled t interval (Nadeau and Bengio 2003), which more repeats cannot shrink to nothing."""
    values = values[~np.isnan(values)]
    if len(values) < 2:
        return Estimate(float(values[0]) if len(values) else np.nan, np.nan, np.nan)
    mean = float(values.mean())
    margin = stdtrit(len(values) - 1, 0.975) * values.std(ddof=1) * np.sqrt(1 / len(values) + test_to_train)
    return Estimate(mean, float(max(mean - margin, lowest)), float(min(mean + margin, 1.0)))


def roc_curve(scores: Array, labels: Labels, false_positive_rates: Array) -> Array:
    """Sensitivity at each false positive rate, with a straight line through tied scores."""
    cuts = np.append(np.inf, np.unique(scores)[::-1])[:, None]
    rates = [(scores[labels == y] >= cuts).mean(axis=1) for y in (-1, 1)]
    return np.interp(false_positive_rates, *rates)
