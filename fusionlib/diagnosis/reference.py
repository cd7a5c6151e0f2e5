"""What a model remembers of its training cohort in order to vet new scans. No part describes one subject."""

import hashlib
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from fusionlib.array_types import Float32Array, FloatArray, Mask
from fusionlib.connectivity.edges import edge_features

# A scan is known by many hashes, each of a few coarsely rounded correlations. Saving it as text changes some
# of them, but hardly ever all. A stranger's correlation rounds alike one time in ten, so a whole hash never does.
_N_HASHES, _EDGES_PER_HASH, _ROUNDING = 48, 24, 0.05
_MATCHES_NEEDED = 2


@dataclass(frozen=True, eq=False, kw_only=True)
class Reference:
    """Summaries of a training cohort.

    Attributes
    ----------
    n_subjects : int
    centre : ndarray of shape (n_edges,)
        The mean of everyone's mean view.
    fences : ndarray of shape (2,)
        Tukey's outer fences of the distance from the centre, and of the unlikeness to its pattern.
    deviations : ndarray of shape (n_edges,)
        Each fused edge's standard deviation.
    hashes : ndarray of uint64
        The one-way hashes of all scans, pooled and sorted. Empty in a model from format version 1.
    """

    n_subjects: int
    centre: FloatArray
    fences: FloatArray
    deviations: FloatArray
    hashes: NDArray[np.uint64]

    def is_unusual(self, mean_views: Float32Array) -> Mask:
        """Who is far outside the training cohort, in distance from its mean or in pattern."""
        return np.any(_oddness(edge_features(mean_views), self.centre) > self.fences, axis=1)

    def has_seen(self, correlations: FloatArray) -> Mask:
        """Whose Pearson matrix is one of the training cohort's, allowing for rounding."""
        return is_among(correlations, self.hashes)


def is_among(correlations: FloatArray, hashes: NDArray[np.uint64]) -> Mask:
    """Which Pearson matrices are of the scans that gave these hashes."""
    return np.asarray(np.isin(scan_hashes(correlations), hashes).sum(axis=1) >= _MATCHES_NEEDED)


def summarise(mean_views: Float32Array, networks: Float32Array, hashes: NDArray[np.uint64]) -> Reference:
    """The summaries of the training subjects' networks before and after fusion."""
    edges = edge_features(mean_views)
    centre = edges.mean(axis=0)
    lower, upper = np.percentile(_oddness(edges, centre), [25, 75], axis=0)
    return Reference(
        n_subjects=len(edges),
        centre=centre,
        fences=upper + 3 * (upper - lower),
        deviations=edge_features(networks).std(axis=0),
        hashes=np.unique(hashes),
    )


def scan_hashes(correlations: FloatArray) -> NDArray[np.uint64]:
    """The (n_subjects, n_hashes) hashes of Pearson matrices. Saved models depend on every detail of this."""
    rows, columns = np.triu_indices(correlations.shape[1], 1)
    # Drawn from a hash, because NumPy's random streams may change between its releases.
    stream = hashlib.shake_256(b"fusionlib scan hashes").digest(2 * 4 * _N_HASHES * _EDGES_PER_HASH)
    picks, shifts = np.frombuffer(stream, "<u4").reshape(2, _N_HASHES, _EDGES_PER_HASH)
    edges = picks % np.uint32(len(rows))
    hashes = np.empty((len(correlations), _N_HASHES), np.uint64)
    for subject, matrix in enumerate(correlations):
        rounded = np.floor(matrix[rows[edges], columns[edges]] / _ROUNDING + shifts / 2**32).astype(np.int8)
        for number, values in enumerate(rounded):
            digest = hashlib.sha256(bytes([number]) + values.tobytes()).digest()
            hashes[subject, number] = int.from_bytes(digest[:8], "little")
    return hashes


def _oddness(edges: FloatArray, centre: FloatArray) -> FloatArray:
    likeness = edges @ (centre - centre.mean()) / np.maximum(edges.std(axis=1), 1e-12)
    return np.column_stack([np.linalg.norm(edges - centre, axis=1), -likeness])
