"""What follows from a study. The dashboard, the command line and the report all show this one analysis."""

from functools import cached_property

import pandas as pd

from fusionlib.biomarkers.classifier_edges import edge_table, region_table
from fusionlib.cohort.cohort import Cohort
from fusionlib.diagnosis.model import Model, train
from fusionlib.evaluation.permutation import ERROR_RATE
from fusionlib.fusion.solver import Fusion, fuse
from fusionlib.study.overview import Overview, overview
from fusionlib.study.runs import Run
from fusionlib.study.study import Study
from fusionlib.wording import full_list, short_list

TOP_EDGES, TOP_REGIONS = 20, 12
# The share of subjects without a region from which its rank is in doubt.
_COVERAGE_GAP = 0.05


class Analysis:
    """The results of a study, and the words that go with them. Each part is computed when it is first asked for.

    Parameters
    ----------
    study : Study
    model : Model, default=None
        The model of the study's cohort and settings, if it is already trained.
    """

    def __init__(self, study: Study, model: Model | None = None) -> None:
        self.study = study
        self.cohort, self.settings = study.cohort, study.settings
        self.evaluation, self.permutation = study.evaluation, study.permutation
        self._model = model

    @cached_property
    def model(self) -> Model:
        """The classifier, trained on every labelled subject."""
        return self._model or train(self.cohort, self.settings)

    @cached_property
    def fusion(self) -> Fusion:
        """The networks and templates, fused with the labels."""
        return fuse(self.cohort, self.settings)

    @cached_property
    def overview(self) -> Overview:
        """The cohort summed up."""
        return overview(self.cohort)

    @cached_property
    def run(self) -> Run | None:
        """The reported evaluation, read from the side of the study's settings."""
        method = self.evaluation and self.evaluation.method_for(self.settings)
        return Run(self.study, self.evaluation, method) if self.evaluation and method else None

    @cached_property
    def site_run(self) -> Run | None:
        """The same for leaving one site out, if that was run as well."""
        sites = self.study.site_evaluation
        method = sites and sites.method_for(self.settings)
        return Run(self.study, sites, method) if sites and method else None

    @cached_property
    def edges(self) -> pd.DataFrame:
        """The classifier's edges."""
        return edge_table(self.cohort, self.model, self.evaluation, self.permutation)

    @cached_property
    def regions(self) -> pd.DataFrame:
        """The regions that they join."""
        return region_table(self.cohort, self.model, self.evaluation, self.permutation)

    @property
    def ranking(self) -> str:
        """What the edges and regions are ranked by."""
        return self.settings.estimator.importance_title

    @property
    def beats_chance(self) -> bool:
        """Whether the settings were cross-validated, and beat chance after the nuisance checks."""
        return self.run is not None and self.run.beats_chance

    @property
    def verdict(self) -> str:
        """How well the settings diagnose, in words."""
        if self.run:
            return self.run.verdict
        others = (
            " Other runs were made, but none of exactly these settings." if self.study.evaluations else ""
        )
        return f"Fusion, {self.settings.title}: not cross-validated on this cohort.{others}"

    @property
    def headline(self) -> str:
        """The verdict, with its figures."""
        sentences = [self.run.headline, self.verdict] if self.run else [self.verdict]
        if sites := self.site_run:
            sentences.append(
                f"Leaving one site out, the AUC is {sites.evaluation.estimate(sites.method):.2f}."
            )
        return " ".join(sentences)

    @cached_property
    def warning(self) -> str:
        """The warning that belongs beside the classifier's edges, or "" if none is due."""
        run, test = self.run, self.permutation
        noise = "These edges may be noise"
        if run and not run.beats_chance:
            if names := run.evaluation.inseparable:
                return (
                    f"These edges may reflect {full_list(names)}, which cannot be told apart from the groups."
                )
            return f"{noise}: these settings did not beat chance on this cohort."
        if test and test.p_value > ERROR_RATE:
            return f"{noise}: these settings did not beat chance on this cohort."
        if not run and (not test or test.unbalanced):
            return f"{noise}: these settings have not been evaluated on this cohort."
        if test and not test.edge_marks.any():
            return "The classifier beats chance, but no single edge is selected more often than by chance."
        return ""

    @cached_property
    def warnings(self) -> tuple[str, ...]:
        """Everything that a reader of these results should beware of."""
        tops = self.edges.head(TOP_EDGES), self.regions.head(TOP_REGIONS)
        warnings = [
            *self.overview.warnings,
            *self.model.notes,
            *(self.run.warnings if self.run else ()),
            self.warning,
            coverage_note(
                self.cohort, pd.concat([top.filter(["i", "j"]).stack() for top in tops]).to_frame("i")
            ),
        ]
        return tuple(dict.fromkeys(filter(None, warnings)))


def coverage_note(cohort: Cohort, ranking: pd.DataFrame) -> str:
    """The warning that these ranked edges or regions rest on a region that some scans lack, or ""."""
    lacking = cohort.dead_regions.sum(axis=0)
    gaps = [
        f"{cohort.regions.names[region]} (in {lacking[region]})"
        for region in pd.unique(ranking.filter(["i", "j"]).to_numpy().ravel())
        if lacking[region] >= _COVERAGE_GAP * cohort.n_subjects
    ]
    if not gaps:
        return ""
    return (
        f"Constant or missing in some subjects: {short_list(gaps, 3)}. "
        "Their rank may reflect coverage, not connectivity."
    )
