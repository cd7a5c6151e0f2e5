"""Stratified folds that keep all scans of a person together."""

import numpy as np
from numpy.typing import NDArray

from fusionlib.errors import InputError


def person_strata(
    labels: NDArray[np.int64], persons: NDArray[np.str_]
) -> tuple[NDArray[np.intp], NDArray[np.int64]]:
    """Each scan's person, numbered in order of appearance, and each person's label (0 if in both groups)."""
    _, first, inverse = np.unique(persons, return_index=True, return_inverse=True)
    owners = first.argsort().argsort()[inverse]
    patient, control = (np.bincount(owners, labels == group) > 0 for group in (1, -1))
    return owners, patient.astype(np.int64) - control


def smaller_group(labels: NDArray[np.int64], persons: NDArray[np.str_], at_least: int) -> int:
    """The number of people in the smaller group, which must be enough to cross-validate."""
    counts = [len(set(persons[labels == group].tolist())) for group in (1, -1)]
    if min(counts) < at_least:
        raise InputError(
            f"Cross-validation needs at least {at_least} labelled people in each group; "
            f"got {counts[0]} patients and {counts[1]} controls."
        )
    return min(counts)


def assign_folds(
    labels: NDArray[np.int64], persons: NDArray[np.str_], n_folds: int, rng: np.random.Generator
) -> NDArray[np.intp]:
    """Each scan's fold. There are fewer folds if a group is smaller, so that each holds both groups."""
    n_folds = min(n_folds, smaller_group(labels, persons, at_least=2))
    owners, strata = person_strata(labels, persons)
    dealt = np.lexsort((rng.random(len(strata)), strata))
    return (dealt.argsort() % n_folds)[owners]
