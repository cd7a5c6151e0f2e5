"""Model files and study files."""

import numpy as np

from fusionlib.cohort.cohort import Cohort
from fusionlib.cohort.regions import Regions
from fusionlib.connectivity.views import VIEWS
from fusionlib.diagnosis.model import Model
from fusionlib.evaluation.methods import METHODS
from fusionlib.evaluation.permutation import PermutationTest
from fusionlib.evaluation.results import Evaluation
from fusionlib.evaluation.splits import Design
from fusionlib.export.archive import Archive, check_finite, check_shapes
from fusionlib.export.writing import Place
from fusionlib.settings import Settings
from fusionlib.study.study import Study

MODEL_CONTENTS = (
    "The classifier, the settings, the region and group names, and each training subject's network before "
    "and after fusion. It holds no IDs, labels, covariates or series, but a network can identify a person: "
    "share it as you would the data."
)
STUDY_CONTENTS = (
    "The whole cohort, with its IDs, series and covariates, the settings, and every finished evaluation "
    "and permutation test."
)

_MODELS = Archive(Model, Settings, Regions)
_STUDIES = Archive(Study, Cohort, Settings, Regions, Evaluation, Design, PermutationTest)


def save_model(model: Model, file: Place) -> None:
    """Write a model to a path, such as "model.npz", or to a binary stream."""
    _MODELS.write(model, file)


def load_model(file: Place) -> Model:
    return _MODELS.read(file, Model, _check_model)


def save_study(study: Study, file: Place) -> None:
    """Write a study to a path, such as "thesis.study", or to a binary stream."""
    _STUDIES.write(study, file)


def load_study(file: Place) -> Study:
    return _STUDIES.read(file, Study, _check_study)


def _check_regions(regions: Regions) -> tuple[int, int]:
    """The number of regions, and of edges."""
    n = len(regions)
    check_shapes(regions, names=(n,), coordinates=(n, 3), lobes=(n,), codes=(n,))
    return n, n * (n - 1) // 2


def _check_model(model: Model) -> None:
    # The compiled kernels trust these shapes.
    n, n_edges = _check_regions(model.regions)
    stack, edges = (len(model.networks) or 1, n, n), (n_edges,)
    check_shapes(
        model, networks=stack, mean_views=stack, weights=edges, importance=edges, average_edges=edges
    )
    check_finite(model.networks, model.mean_views, model.weights, model.intercept, model.slope)
    if not model.views or set(model.views) - set(VIEWS):
        raise ValueError("its views are unknown")


def _check_study(study: Study) -> None:
    cohort = study.cohort
    n, n_edges = _check_regions(cohort.regions)
    each = (cohort.n_subjects,)
    check_shapes(cohort, subjects=each, persons=each, labels=each, tr=each, covariates=each)
    check_shapes(cohort, correlations=(*each, n, n), series=(None, n), planted_edges=(None, 2))
    check_finite(cohort.correlations, *(cohort.series or ()))
    if not np.isin(cohort.labels, (-1, 0, 1)).all():
        raise ValueError("a label is not +1, -1 or 0")
    if cohort.series is not None and len(cohort.series) != cohort.n_subjects:
        raise ValueError("a subject has no series")
    for evaluation in study.evaluations:
        n_splits = len(evaluation.roles)
        check_shapes(evaluation, subjects=each, labels=each, strata=each, selections=(n_splits, n_edges))
        check_shapes(evaluation, roles=(n_splits, *each), scores=(n_splits, *each))
        if not evaluation.methods or set(evaluation.methods) - set(METHODS):
            raise ValueError("an evaluation's methods are unknown")
    for test in study.permutations:
        check_shapes(test, null_aucs=(None,), edge_p=(n_edges,), region_p=(n,))
