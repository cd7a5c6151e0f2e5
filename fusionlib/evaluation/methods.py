"""The methods that can be compared. To add one, write a function like `l1svm` and list it in `METHODS`."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import product
from typing import Any

import numpy as np

from fusionlib.array_types import FloatArray, Indices, Labels
from fusionlib.classifiers.classifier import Classifier
from fusionlib.classifiers.registry import L1_SVM, LOGISTIC
from fusionlib.cohort.cohort import Cohort
from fusionlib.connectivity.edges import edge_features
from fusionlib.diagnosis.fused import fused_recipe
from fusionlib.diagnosis.tuning import Recipe, Representation
from fusionlib.errors import InputError
from fusionlib.evaluation.rivals.hofc import high_order
from fusionlib.fusion.prepared import prepare
from fusionlib.settings import PRESETS, WEIGHT_GRID, Settings

# A method's function does the work that all folds share. Where it must also learn something from each
# outer fold's training subjects (without their labels), it returns a function of those.
Plan = Recipe | Callable[[Indices], Recipe]


@dataclass(frozen=True)
class Task:
    """What a method is given. It must not read the cohort's labels: each fold hands it those that it may use."""

    cohort: Cohort
    settings: Settings
    personalized: bool


@dataclass(frozen=True)
class Method:
    """`cost` is a fold's time on one core, in seconds at 150 x 100 and as powers of subjects and of regions."""

    title: str
    plan: Callable[[Task], Plan]
    cost: tuple[float, float, float] = (0.1, 2, 2)
    has_edges: bool = False


def fixed(features: FloatArray, classifier: Classifier) -> Recipe:
    """A recipe for features that are the same in every inner fold."""
    return Recipe(lambda train, _labels, test, _variants: [(features[train], features[test])], classifier)


def fusion(task: Task, preset: str | None = None, **changes: Any) -> Recipe:
    settings = replace(PRESETS[preset] if preset else task.settings, **changes)
    return fused_recipe(prepare(task.cohort, settings.views), [settings], task.personalized)


def search(task: Task) -> Recipe:
    grid = [replace(task.settings, alpha=a, beta=b, C=None) for a, b in product(WEIGHT_GRID, repeat=2)]
    return fused_recipe(prepare(task.cohort, task.settings.views), grid, task.personalized)


def l1svm(task: Task) -> Recipe:
    return fixed(edge_features(task.cohort.correlations), L1_SVM)


def hofc(task: Task) -> Recipe:
    return fixed(edge_features(np.array([high_order(matrix) for matrix in task.cohort.correlations])), L1_SVM)


def scp(task: Task) -> Plan:
    from fusionlib.evaluation.rivals.scp import LINEAR_SVM, learn_patterns, pattern_loads

    correlations = task.cohort.correlations
    return lambda train: fixed(pattern_loads(correlations, learn_patterns(correlations[train])), LINEAR_SVM)


def sgc(task: Task, on: Callable[[Task], Recipe] = l1svm) -> Recipe:
    from fusionlib.evaluation.rivals.sgc import HOPS, convolve

    base, personalized = on(task), task.personalized

    def represent(
        train: Indices, labels: Labels, test: Indices, hops: Sequence[int]
    ) -> Iterator[tuple[FloatArray, FloatArray]]:
        ((X, X_test),) = base.represent(train, labels, test, base.variants)
        return convolve(X, X_test, hops, personalized)

    return Recipe(represent, LOGISTIC, HOPS)


def tangent(task: Task) -> Plan:
    from fusionlib.evaluation.rivals.tangent import covariances, tangent_features

    matrices = covariances(task.cohort)
    return lambda train: fixed(tangent_features(matrices, train), LOGISTIC)


def covariates(task: Task) -> Recipe:
    if not task.cohort.covariates:
        raise InputError(
            "The covariates baseline needs a site, age, sex or motion column; this cohort has none."
        )
    columns = [
        values[:, None] == np.unique(values) if values.dtype.kind in "UO" else values[:, None]
        for values in task.cohort.covariates.values()
    ]
    return Recipe(_standardised(np.hstack(columns).astype(float)), LOGISTIC)


def _standardised(table: FloatArray) -> Representation:
    """Scaled by the training subjects alone, with a missing value at their mean."""

    def represent(
        train: Indices, _labels: Labels, test: Indices, _variants: Any
    ) -> list[tuple[FloatArray, FloatArray]]:
        known = np.ma.masked_invalid(table)
        scaled = ((known - known[train].mean(axis=0)) / known[train].std(axis=0)).filled(0.0)
        return [(scaled[train], scaled[test])]

    return represent


METHODS = {
    "custom": Method("Fusion, your settings", fusion, (0.15, 1.4, 2), has_edges=True),
    "paper": Method("Fusion, Paper preset", partial(fusion, preset="paper"), (0.15, 1.4, 2), has_edges=True),
    "extended": Method(
        "Fusion, Extended preset", partial(fusion, preset="extended"), (0.13, 1.4, 2.2), has_edges=True
    ),
    "no_groups": Method("Fusion with α = β = 0", partial(fusion, alpha=0, beta=0), (0.08, 1.4, 2)),
    "search": Method("Fusion, α and β searched", search, (9, 1.4, 2)),
    "l1svm": Method("L1-SVM", l1svm, (0.035, 1.8, 1.5)),
    "hofc": Method("HOFC", hofc, (0.035, 1.8, 1.5)),
    "scp": Method("SCP", scp, (0.3, 0.8, 1.5)),
    "sgc": Method("SGC", sgc, (0.17, 1.8, 1.2)),
    "tangent": Method("Tangent (nilearn)", tangent, (0.5, 1.15, 2.3)),
    "fused_l1svm": Method(
        "L1-SVM on fused networks", partial(fusion, classifier="l1", C=None), (0.15, 1.4, 2)
    ),
    "fused_sgc": Method("SGC on fused networks", partial(sgc, on=fusion), (0.3, 1.6, 1.7)),
    "covariates": Method("Covariates only", covariates, (0.03, 2, 0)),
}
