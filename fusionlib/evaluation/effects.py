"""Group differences. They are always taken on Pearson values: fusion writes the labels into its own."""

import numpy as np

from fusionlib.array_types import FloatArray, Labels


def group_effects(pearson: FloatArray, labels: Labels) -> tuple[FloatArray, FloatArray, FloatArray]:
    """For each column: the patients' mean, the controls' mean, and Cohen's d (0 where nothing varies).

    A correlation of exactly 0 is a dead region's, and is left out.
    """
    means, scatter, df = [], np.zeros(pearson.shape[1]), np.full(pearson.shape[1], -2)
    for group in (pearson[labels > 0], pearson[labels < 0]):
        measured = group != 0
        means.append(group.sum(axis=0) / np.maximum(measured.sum(axis=0), 1))
        scatter += ((group - means[-1]) ** 2).sum(axis=0, where=measured)
        df += measured.sum(axis=0)
    patients, controls = means
    pooled = np.sqrt(scatter / np.maximum(df, 1))
    comparable = (pooled > 1e-12) & (patients != 0) & (controls != 0)
    return (
        patients,
        controls,
        np.divide(patients - controls, pooled, out=np.zeros(len(pooled)), where=comparable),
    )
