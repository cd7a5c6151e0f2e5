"""Scans of unequal length. A shorter scan is noisier, and a classifier can tell groups apart by that alone."""

from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from fusionlib.array_types import Indices, Labels
from fusionlib.cohort.balance import numbers_p_value
from fusionlib.cohort.cleaning import correlate, zero_dead_regions

if TYPE_CHECKING:
    from fusionlib.cohort.cohort import Cohort

# Lengths differ by group below the first p, and are cut until they are above the second.
DIFFERENT_P, ALIKE_P = 0.05, 0.2
# Cutting below this would leave too little of anyone's scan.
FEWEST_VOLUMES = 30


def equalise_lengths(cohort: "Cohort") -> "Cohort":
    """If the groups' scan lengths differ, cut every scan to the most volumes at which they no longer do."""
    if cohort.volumes is None or _p_value(cohort.volumes, cohort.labels) >= DIFFERENT_P:
        return cohort
    volumes, labels = cohort.volumes, cohort.labels
    candidates = (n for n in np.unique(volumes)[::-1].tolist() if n >= FEWEST_VOLUMES)
    limit = next((n for n in candidates if _p_value(np.minimum(volumes, n), labels) > ALIKE_P), None)
    if limit is None:
        return cohort
    patients, controls = (volumes[labels == label].mean() for label in (1, -1))
    note = (
        f"The groups' scan lengths differed (a mean of {patients:.0f} volumes in patients and {controls:.0f} in "
        f"controls), so {(volumes > limit).sum()} of the scans were trimmed to their first {limit} volumes."
    )
    return replace(
        trim(cohort, limit),
        notes=(*cohort.notes, note),
        cautions=(*cohort.cautions, note),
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


def _p_value(volumes: Indices, labels: Labels) -> float:
    patients, controls = volumes[labels > 0], volumes[labels < 0]
    if not (len(patients) and len(controls)) or np.ptp(volumes[labels != 0]) == 0:
        return 1.0
    return numbers_p_value(patients, controls)
