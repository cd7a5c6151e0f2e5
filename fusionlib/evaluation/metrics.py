"""Scores of one fold, and intervals over folds that overlap."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.special import ndtri, stdtrit

from fusionlib.array_types import FloatArray, Labels
from fusionlib.diagnosis.tuning import auc


class Metric(NamedTuple):
    title: str
    meaning: str


METRICS = {
    "auc": Metric("AUC", "The chance that a random patient scores above a random control. 0.5 is guessing."),
    "adjusted_auc": Metric(
        "Adjusted AUC", "The AUC without what site, age, sex, motion and the like explain of the scores."
    ),
    "balanced_accuracy": Metric(
        "Balanced accuracy", "The mean of sensitivity and specificity. 0.5 is guessing."
    ),
    "accuracy": Metric(
        "Accuracy", "The share of subjects that are labelled correctly. It flatters when one group is larger."
    ),
    "sensitivity": Metric("Sensitivity", "The share of patients that are called patients."),
    "specificity": Metric("Specificity", "The share of controls that are called controls."),
}


@dataclass(frozen=True)
class Estimate:
    """A figure and its 95% interval. It formats as "0.76 (0.72 to 0.80)".

    Attributes
    ----------
    value, low, high : float
        NaN where it cannot be known.
    """

    value: float
    low: float
    high: float

    def __format__(self, spec: str) -> str:
        if np.isnan(self.value):
            return "n/a"
        interval = "" if np.isnan(self.low) else f" ({self.low:{spec}} to {self.high:{spec}})"
        return f"{self.value:{spec}}{interval}"


def fold_auc(scores: FloatArray, labels: Labels) -> float:
    """NaN if a group is absent."""
    return float(auc(scores, labels)) if labels.min() < labels.max() else np.nan


def fold_metrics(scores: FloatArray, labels: Labels) -> dict[str, float]:
    """Every metric of one test set; NaN where it needs a group that is absent."""
    right = (scores > 0) == (labels > 0)
    sensitivity, specificity = (right[labels == y].mean() if y in labels else np.nan for y in (1, -1))
    return {
        "auc": fold_auc(scores, labels),
        "balanced_accuracy": (sensitivity + specificity) / 2,
        "accuracy": right.mean(),
        "sensitivity": sensitivity,
        "specificity": specificity,
    }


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
    mean = values.mean()
    margin = stdtrit(len(values) - 1, 0.975) * values.std(ddof=1) * np.sqrt(1 / len(values) + test_to_train)
    if paired:
        reach = ndtri(0.975) * np.sqrt(abs(mean) / n_trials)
        tosses = Estimate(mean, mean - reach, mean + reach)
    else:
        tosses = wilson_estimate(mean, n_trials)
    low, high = np.clip(
        [min(mean - margin, tosses.low), max(mean + margin, tosses.high)], -1 if paired else 0, 1
    )
    return Estimate(float(mean), float(low), float(high))


def wilson_estimate(share: float, n_trials: float) -> Estimate:
    """A share of independent trials, with Wilson's interval."""
    if np.isnan(share):
        return Estimate(np.nan, np.nan, np.nan)
    pull = ndtri(0.975) ** 2 / n_trials
    centre = (share + pull / 2) / (1 + pull)
    reach = np.sqrt(pull * share * (1 - share) + pull**2 / 4) / (1 + pull)
    low, high = np.clip([min(centre - reach, share), max(centre + reach, share)], 0, 1)
    return Estimate(float(share), float(low), float(high))


def roc_curve(scores: FloatArray, labels: Labels, false_positive_rates: FloatArray) -> FloatArray:
    """Sensitivity at each false positive rate, with a straight line through tied scores."""
    cuts = np.append(np.inf, np.unique(scores)[::-1])[:, None]
    rates = [(scores[labels == y] >= cuts).mean(axis=1) for y in (-1, 1)]
    return np.interp(false_positive_rates, *rates)
