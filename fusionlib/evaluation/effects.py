"""Group differences. They are always taken on Pearson values: fusion writes the labels into its own."""

import numpy as np

from fusionlib.array_types import FloatArray, Labels


def group_effects(pearson: FloatArray, labels: Labels) -> tuple[FloatArray, FloatArray, FloatArray]:
    """For each column: the patients' mean, the controls' mean, and Cohen's d (0 where nothing varies)."""
    groups = pearson[labels > 0], pearson[labels < 0]
    patients, controls = (group.mean(axis=0) for group in groups)
    scatter = sum(group.var(axis=0) * len(group) for group in groups)
    pooled = np.sqrt(scatter / max(sum(map(len, groups)) - 2, 1))
    return (
        patients,
        controls,
        np.divide(patients - controls, pooled, out=np.zeros(len(patients)), where=pooled > 1e-12),
    )
