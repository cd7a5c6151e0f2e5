"""Scores of one test set, such as a site or a second cohort, with intervals from its number of people."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from scipy.special import ndtri

from fusionlib.array_types import FloatArray, Labels, Names
from fusionlib.evaluation.metrics import Estimate, fold_metrics, wilson_estimate

SET_METRICS = ("auc", "sensitivity", "specificity")
_AUC_GRID = np.linspace(0, 1, 10_001)


def person_means(scores: FloatArray, labels: Labels, persons: Names) -> tuple[FloatArray, Labels]:
    """One score for each person, since two scans of one are not two tests."""
    means = pd.Series(scores).groupby([persons, labels], sort=False).mean()
    return means.to_numpy(), means.index.get_level_values(1).to_numpy()


def set_estimates(rounds: Sequence[FloatArray], labels: Labels, persons: Names) -> dict[str, Estimate]:
    """The AUC, sensitivity and specificity, averaged over rounds of scores in which NaN was not tested."""
    metrics = pd.DataFrame(
        fold_metrics(*person_means(scores[tested], labels[tested], persons[tested]))
        for scores in rounds
        if (tested := ~np.isnan(scores)).any()
    ).mean()
    n_patients, n_controls = group_sizes(labels, persons)
    return {
        "auc": auc_estimate(metrics["auc"], n_patients, n_controls),
        "sensitivity": wilson_estimate(metrics["sensitivity"], n_patients),
        "specificity": wilson_estimate(metrics["specificity"], n_controls),
    }


def group_sizes(labels: Labels, persons: Names) -> tuple[int, int]:
    return len(set(persons[labels > 0])), len(set(persons[labels < 0]))


def auc_estimate(auc: float, n_patients: int, n_controls: int) -> Estimate:
    """Every true AUC that is within 1.96 of its own Hanley-McNeil standard errors of this one.

    Like Wilson's interval, and unlike DeLong's, it does not shrink to nothing when a few people are all in order.
    """
    if np.isnan(auc):
        return Estimate(np.nan, np.nan, np.nan)
    true, others = _AUC_GRID, (n_patients + n_controls) / 2 - 1
    shared = (1 - true) / (2 - true) + true / (1 + true)
    variances = true * (1 - true) * (1 + others * shared) / (n_patients * n_controls)
    plausible = np.append(true[(true - auc) ** 2 <= ndtri(0.975) ** 2 * variances], auc)
    return Estimate(float(auc), float(plausible.min()), float(plausible.max()))


def site_table(rounds: Sequence[FloatArray], labels: Labels, persons: Names, sites: Names) -> pd.DataFrame:
    """`set_estimates` of those who were tested at each site. See `Evaluation.site_table`."""
    tested = ~np.isnan(rounds).all(axis=0)
    rows = []
    for site in np.unique(sites[tested & (sites != "")]).tolist():
        here = tested & (sites == site)
        estimates = set_estimates([scores[here] for scores in rounds], labels[here], persons[here])
        cells = [cell for one in estimates.values() for cell in (one.value, one.low, one.high)]
        rows.append([site, *group_sizes(labels[here], persons[here]), *cells])
    columns = [f"{metric}{end}" for metric in SET_METRICS for end in ("", "_low", "_high")]
    return pd.DataFrame(rows, columns=["site", "patients", "controls", *columns])


def site_estimates(table: pd.DataFrame, metric: str) -> list[Estimate]:
    """One metric of a `site_table`."""
    return [Estimate(*row) for row in table[[metric, f"{metric}_low", f"{metric}_high"]].to_numpy().tolist()]
