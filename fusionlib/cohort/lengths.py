"""Scans of unequal length. A shorter scan is noisier, and a classifier can tell groups apart by that alone."""

from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from fusionlib.array_types import Indices, Labels
from fusionlib.cohort.balance import numbers_p_value, separation
from fusionlib.cohort.cleaning import correlate, zero_dead_regions

if TYPE_CHECKING:
    from fusionlib.cohort.cohort import Cohort

# Lengths differ by group if they do so beyond chance and by enough to matter: a few short scans in one group
# are no reason to cut everyone's, and the adjusted AUC allows for them. The pairs are (p, AUC of length).
DIFFERENT, ALIKE = (0.05, 0.6), (0.2, 0.55)
# Cutting below this would leave too little of anyone's scan.
FEWEST_VOLUMES = 30


def equalise_lengths(cohort: "Cohort") -> "Cohort":
    """If the groups' scan lengths differ, cut every scan to the most volumes at which they no longer do."""
    if cohort.volumes is None or not _differ(cohort.volumes, cohort.labels, *DIFFERENT):
        return cohort
    volumes, labels = cohort.volumes, cohort.labels
    candidates = (n for n in np.unique(volumes)[::-1].tolist() if n >= FEWEST_VOLUMES)
    limit = next((n for n in candidates if not _differ(np.minimum(volumes, n), labels, *ALIKE)), None)
    if limit is None:
        return cohort
    patients, controls = (volumes[labels == label].mean() for label in (1, -1))
    note = (
        f"The groups' scan lengths differed (a mean of {patients:.0f} volumes in patients and {controls:.0f} in "
        f"controls), so {(volumes > limit).sum()} of the scans were trimmed to their first {limit} volumes."
    )
    advice = (
        f"{note} To keep more, leave out the shortest scans, such as {cohort.subjects[volumes.argmin()]}."
    )
    return replace(
        trim(cohort, limit),
        notes=(*cohort.notes, advice),
        cautions=(*cohort.cautions, advice),
        preparation=(*cohort.preparation, note),
    )


def trim(cohort: "Cohort", n_volumes: int) -> "Cohort":
    """The cohort with no scan longer than this. A cohort of matrices is left as it is."""
    if cohort.series is None:
        return cohort
    series = tuple(scan[:n_volumes].copy() for scan in cohort.series)
    for scan in series:
        zero_dead_regions(scan)
    return replace(cohort, series=series, correlations=correlate(series), max_volumes=n_volumes)


def _differ(volumes: Indices, labels: Labels, p_value: float, auc: float) -> bool:
    patients, controls = volumes[labels > 0], volumes[labels < 0]
    if not (len(patients) and len(controls)):
        return False
    return (
        abs(separation(patients, controls) - 0.5) >= auc - 0.5
        and numbers_p_value(patients, controls) < p_value
    )
