"""What follows from a study. Each part is computed once, when it is first asked for."""

from functools import cached_property

import pandas as pd

from fusionlib.biomarkers.classifier_edges import edge_table, region_table
from fusionlib.diagnosis.model import Model, train
from fusionlib.evaluation.verdict import trust_note
from fusionlib.fusion.solver import Fusion, fuse
from fusionlib.study.study import Study

TOP_EDGES, TOP_REGIONS = 20, 12


class Analysis:
    """`command` is the command line that repeats it, if known. Pass a `model` that is already trained."""

    def __init__(self, study: Study, command: str = "", model: Model | None = None) -> None:
        self.study, self.command = study, command
        self.cohort, self.settings = study.cohort, study.settings
        self.evaluation, self.permutation = study.evaluation, study.permutation
        self.model = model or train(self.cohort, self.settings)

    @cached_property
    def fusion(self) -> Fusion:
        return fuse(self.cohort, self.settings)

    @cached_property
    def edges(self) -> pd.DataFrame:
        return edge_table(self.cohort, self.model, self.evaluation, self.permutation)

    @cached_property
    def regions(self) -> pd.DataFrame:
        return region_table(self.cohort, self.model, self.evaluation, self.permutation)

    @cached_property
    def warning(self) -> str:
        return trust_note(self.settings, self.evaluation, self.permutation)

    @property
    def ranking(self) -> str:
        """What the edges and regions are ranked by."""
        return self.settings.estimator.importance_title
