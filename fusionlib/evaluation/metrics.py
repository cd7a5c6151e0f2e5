"""Scores of one fold, and intervals over folds that overlap."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.special import ndtri, stdtrit

from fusionlib.array_types import FloatArray, Labels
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


def fold_metrics(scores: FloatArray, labels: Labels) -> dict[str, float]:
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


def matched_auc(scores: FloatArray, labels: Labels, strata: NDArray[np.intp]) -> float:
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


def chance_variance(metric: str, n_patients: FloatArray, n_controls: FloatArray) -> FloatArray:
    """A metric's variance in test sets of these sizes, for a classifier that guesses; infinite if undefined."""
    with np.errstate(divide="ignore"):
        return {
            "accuracy": 0.25 / (n_patients + n_controls),
            "sensitivity": 0.25 / n_patients,
            "specificity": 0.25 / n_controls,
            "balanced_accuracy": (1 / n_patients + 1 / n_controls) / 16,
        }.get(metric, (n_patients + n_controls + 1) / (12 * n_patients * n_controls))


def corrected_estimate(
    values: FloatArray, test_to_train: float, n_trials: float, paired: bool = False
) -> Estimate:
    """The corrected resampled t interval (Nadeau and Bengio 2003), which more repeats cannot shrink to nothing.

    A few small folds can agree by luck. So it is widened, if need be, to what `n_trials` independent coin tosses
    would give: Wilson's interval or, for `paired` differences, McNemar's with no toss going the other way.
    """
    values = values[~np.isnan(values)]
    if len(values) < 2:
        return Estimate(float(values[0]) if len(values) else np.nan, np.nan, np.nan)
    mean, share = values.mean(), ndtri(0.975) ** 2 / n_trials
    margin = stdtrit(len(values) - 1, 0.975) * values.std(ddof=1) * np.sqrt(1 / len(values) + test_to_train)
    if paired:
        centre, reach = mean, np.sqrt(share * abs(mean))
    else:
        centre = (mean + share / 2) / (1 + share)
        reach = np.sqrt(share * mean * (1 - mean) + share**2 / 4) / (1 + share)
    low, high = np.clip(
        [min(mean - margin, centre - reach), max(mean + margin, centre + reach)], -1 * paired, 1
    )
    return Estimate(float(mean), float(low), float(high))


def roc_curve(scores: FloatArray, labels: Labels, false_positive_rates: FloatArray) -> FloatArray:
    """Sensitivity at each false positive rate, with a straight line through tied scores."""
    cuts = np.append(np.inf, np.unique(scores)[::-1])[:, None]
    rates = [(scores[labels == y] >= cuts).mean(axis=1) for y in (-1, 1)]
    return np.interp(false_positive_rates, *rates)
