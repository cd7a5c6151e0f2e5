"""The edge and region tables of the current model, cached."""

import pandas as pd

from fusionlib.biomarkers.classifier_edges import edge_table, region_table
from fusionlib.cohort.cohort import Cohort
from fusionlib.dashboard.state.results import cached, model_of
from fusionlib.evaluation.permutation import PermutationTest
from fusionlib.evaluation.results import Evaluation
from fusionlib.settings import Settings


def rankings_of(
    cohort: Cohort, settings: Settings, evaluation: Evaluation | None, permutation: PermutationTest | None
) -> tuple[pd.DataFrame, pd.DataFrame]:
    return cached(_rank, cohort, settings, evaluation, permutation, doing="Ranking the edges…")


def _rank(
    cohort: Cohort, settings: Settings, evaluation: Evaluation | None, permutation: PermutationTest | None
) -> tuple[pd.DataFrame, pd.DataFrame]:
    arguments = cohort, model_of(cohort, settings), evaluation, permutation
    return edge_table(*arguments), region_table(*arguments)
