"""An evaluation as tables for people to read. Each cell is a mean over folds with its 95% interval."""

from collections.abc import Mapping

import pandas as pd

from fusionlib.evaluation.methods import METHODS
from fusionlib.evaluation.metrics import METRIC_TITLES
from fusionlib.evaluation.results import Evaluation


def score_table(evaluation: Evaluation) -> pd.DataFrame:
    return _table(evaluation, METRIC_TITLES)


def matched_table(evaluation: Evaluation) -> pd.DataFrame:
    """The AUC over all patient-control pairs, and over those that a covariate cannot tell apart."""
    words = {"site": "Same site", "sex": "Same sex"}
    matched = {f"auc_same_{name}": words.get(name, f"Similar {name}") for name in evaluation.strata}
    return _table(evaluation, {"auc": "All pairs", **matched})


def difference_table(evaluation: Evaluation, method: str | None = None) -> pd.DataFrame:
    """How far one method, by default the first, is above each other one on the same folds."""
    method = method or evaluation.methods[0]
    return pd.DataFrame(
        {"Compared with": METHODS[other].title}
        | {
            METRIC_TITLES[metric]: f"{evaluation.difference(method, other, metric):+.3f}"
            for metric in ("auc", "balanced_accuracy")
        }
        for other in evaluation.methods
        if other != method
    )


def _table(evaluation: Evaluation, columns: Mapping[str, str]) -> pd.DataFrame:
    return pd.DataFrame(
        {"Method": METHODS[method].title}
        | {title: f"{evaluation.estimate(method, metric):.2f}" for metric, title in columns.items()}
        for method in evaluation.methods
    )
