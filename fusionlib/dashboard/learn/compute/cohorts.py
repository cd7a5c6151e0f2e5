"""The cohorts that the lessons use."""

from dataclasses import replace
from functools import lru_cache

import numpy as np

from fusionlib.array_types import FloatArray, Indices
from fusionlib.cohort.cohort import Cohort
from fusionlib.connectivity.views import compute_view
from fusionlib.datasets.simulation import simulate_cohort
from fusionlib.diagnosis.folds import assign_folds
from fusionlib.settings import Settings

N_PEOPLE = 40
N_FOLDS = 5
EFFECT = 1.0
# The lessons follow the first patient, and that person's first region.
PERSON, REGION = 0, 0
# With groups of 20, the usual 10 neighbours would be half of a group.
SETTINGS = Settings(neighbours=5)


@lru_cache(maxsize=64)
def lesson_cohort(seed: int, effect: float = EFFECT) -> Cohort:
    """20 patients and 20 controls on 12 regions."""
    half = N_PEOPLE // 2
    return with_plain_names(
        simulate_cohort(small=True, n_patients=half, n_controls=half, effect=effect, seed=seed)
    )


def with_plain_names(cohort: Cohort) -> Cohort:
    """Regions named like "Frontal L (1)", for readers who do not know the atlas."""
    assert cohort.regions.lobes is not None
    places = enumerate(zip(cohort.regions.lobes, cohort.regions.names, strict=True), 1)
    names = [f"{lobe} {name[-1]} ({number})" for number, (lobe, name) in places]
    return replace(cohort, regions=replace(cohort.regions, names=np.array(names)))


def views_of(cohort: Cohort) -> FloatArray:
    """The full network and the 1-NN graph of the person whom the lessons follow."""
    return np.array([compute_view(cohort, name)[PERSON] for name in SETTINGS.views])


def folds_of(cohort: Cohort, seed: int) -> Indices:
    return assign_folds(cohort.labels, cohort.persons, N_FOLDS, np.random.default_rng(seed))


def group_difference(cohort: Cohort) -> FloatArray:
    """The patients' mean correlations less the controls'."""
    patients, controls = (cohort.correlations[cohort.labels == group].mean(axis=0) for group in (1, -1))
    return patients - controls
