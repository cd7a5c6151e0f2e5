"""An evaluation as tables for people to read. Each cell is a mean over folds with its 95% interval."""

import pandas as pd

from fusionlib.evaluation.metrics import METRICS
from fusionlib.evaluation.results import Evaluation


def score_table(evaluation: Evaluation) -> pd.DataFrame:
    return pd.DataFrame(
        {"Method": evaluation.title(method)}
        | {
            METRICS[metric].title: f"{evaluation.estimate(method, metric):.2f}"
            for metric in evaluation.metrics
        }
        for method in evaluation.methods
    )


def difference_table(evaluation: Evaluation, method: str) -> pd.DataFrame:
    """How far one method is above each other one, on the same folds."""
    return pd.DataFrame(
        {"Compared with": evaluation.title(other)}
        | {
            METRICS[metric].title: f"{evaluation.difference(method, other, metric):+.3f}"
            for metric in ("auc", "balanced_accuracy")
        }
        for other in evaluation.methods
        if other != method
    )
