"""Which scans are not independent: one person's, also under two IDs, and relatives'. No label is read."""

from dataclasses import dataclass
from weakref import WeakKeyDictionary

import numpy as np

from fusionlib.array_types import Float32Array, Indices, Names
from fusionlib.cohort.cohort import Cohort
from fusionlib.parallel import chunks, parallel_map
from fusionlib.wording import short_list

# How far a pair's likeness stands above that of each scan's next closest, in standard deviations of all pairs.
# In three public cohorts, the halves of one scan stood at 6.7 or more, and all but a few strangers below 4.
SAME_PERSON, SAME_FOLD = 6.3, 4.0
_NEXT_CLOSEST = 8
# A person with more scans than that has no stranger among them, and must stand out from all pairs by this much.
_UNMISTAKABLE = 15


@dataclass(frozen=True, eq=False)
class Relatedness:
    """Two partitions of the scans. Each part bears the name of one of its persons.

    Attributes
    ----------
    persons : ndarray of str, shape (n_subjects,)
        The cohort's persons, with those joined whose scans are as alike as one person's.
    clusters : ndarray of str, shape (n_subjects,)
        What must stay in one fold: persons, joined with relatives and with scans that are unusually alike.
    notes : tuple of str
        What was joined.
    """

    persons: Names
    clusters: Names
    notes: tuple[str, ...]


_cache: WeakKeyDictionary[Cohort, Relatedness] = WeakKeyDictionary()


def relatedness(cohort: Cohort) -> Relatedness:
    """Find the scans that are not independent. The answer is kept for as long as the cohort lives."""
    if cohort not in _cache:
        _cache[cohort] = _find(cohort)
    return _cache[cohort]


def _find(cohort: Cohort) -> Relatedness:
    same, alike = (
        pairs[cohort.persons[pairs[:, 0]] != cohort.persons[pairs[:, 1]]] for pairs in _alike_pairs(cohort)
    )
    persons = _joined(cohort.persons, same)
    families = _joined(persons, _relatives(cohort))
    alike = alike[families[alike[:, 0]] != families[alike[:, 1]]]
    clusters = _joined(families, alike)

    def named(pairs: Indices) -> str:
        return short_list((" ~ ".join(pair) for pair in np.sort(cohort.subjects[pairs])), 3)

    notes = []
    if len(set(cohort.persons)) < cohort.n_subjects:
        notes.append("Some people have several scans, which stay together in every fold.")
    if len(same):
        notes.append(
            f"Some scans look like the same person under two IDs, and stay in one fold: {named(same)}."
        )
    if (n_relatives := len(set(persons[np.isin(families, families[families != persons])]))) > 0:
        notes.append(f"Relatives stay in one fold: {n_relatives} people have one in the cohort.")
    if len(alike):
        notes.append(f"Scans that are far more alike than strangers' stay in one fold: {named(alike)}.")
    return Relatedness(persons, clusters, tuple(notes))


def _relatives(cohort: Cohort) -> Indices:
    """Each scan that has a family, paired with that family's first."""
    if cohort.families is None:
        return np.empty((0, 2), np.intp)
    _, first, family = np.unique(cohort.families, return_index=True, return_inverse=True)
    return np.column_stack([first[family], np.arange(cohort.n_subjects)])[cohort.families != ""]


def _joined(names: Names, pairs: Indices) -> Names:
    """The partition that `names` gives, with the parts of each pair made one, under the name that sorts first."""
    names = names.copy()
    for pair in pairs:
        first, second = sorted(names[pair])
        names[names == second] = first
    return names


def _alike_pairs(cohort: Cohort) -> tuple[Indices, Indices]:
    """The (n_pairs, 2) scans that look like one person's, and those that are merely unusually alike."""
    n_subjects = cohort.n_subjects
    if n_subjects < 6 or cohort.n_regions < 6:
        return np.empty((0, 2), np.intp), np.empty((0, 2), np.intp)
    profiles = _individual_profiles(cohort)
    likeness = profiles @ profiles.T
    upper = np.triu(np.ones(likeness.shape, bool), 1)
    low, median, high = np.percentile(likeness[upper], [25, 50, 75])
    deviation = max((high - low) / 1.349, profiles.shape[1] ** -0.5)
    # A site or a missing region makes a scan resemble many others, so a pair is judged against those.
    rank = n_subjects - 2 - min(_NEXT_CLOSEST, n_subjects // 3)
    usual = np.partition(likeness, rank, axis=1)[:, rank]
    excess = (likeness - (usual[:, None] + usual) / 2) / deviation
    same = (excess > SAME_PERSON) | (likeness > 0.99)
    alike = (excess > SAME_FOLD) | (likeness > median + _UNMISTAKABLE * deviation)
    return np.argwhere(upper & same), np.argwhere(upper & alike)


def _individual_profiles(cohort: Cohort) -> Float32Array:
    """Each scan's partial correlations less the cohort's, as a unit vector. They identify a person well."""
    rows, columns = np.triu_indices(cohort.n_regions, 1)
    profiles = np.empty((cohort.n_subjects, len(rows)), np.float32)

    def fill(subjects: slice) -> None:
        precisions = np.linalg.inv(cohort.correlations[subjects] + np.eye(cohort.n_regions))
        scales = np.sqrt(np.abs(np.einsum("mii->mi", precisions)))
        profiles[subjects] = (precisions / scales[:, None] / scales[:, :, None])[:, rows, columns]

    parallel_map(fill, chunks(cohort.n_subjects, 8))
    measured = profiles != 0  # the edges of a dead region are not
    profiles -= profiles.sum(axis=0) / np.maximum(measured.sum(axis=0), 1).astype(np.float32)
    profiles *= measured
    profiles /= profiles.std(axis=0) + np.float32(1e-6)
    profiles -= profiles.mean(axis=1, keepdims=True)
    profiles /= np.maximum(np.linalg.norm(profiles, axis=1, keepdims=True), np.float32(1e-12))
    return profiles
