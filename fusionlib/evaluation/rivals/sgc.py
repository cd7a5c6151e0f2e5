"""Simple graph convolution (Wu et al. 2019) over a nearest-neighbour graph of subjects."""

from collections.abc import Iterator, Sequence

import numpy as np
from scipy import sparse

from fusionlib.array_types import FloatArray

HOPS = (0, 1, 2)
NEIGHBOURS = 10


def convolve(
    train: FloatArray, test: FloatArray, hops: Sequence[int], personalized: bool
) -> Iterator[tuple[FloatArray, FloatArray]]:
    """Both sets' features after each of the ascending numbers of hops.

    Unless `personalized`, a test subject only listens, and only to training subjects.
    """
    # Centred, or else a subject's degree would scale the large part that all subjects share.
    features = np.vstack([train, test]) - train.mean(axis=0)
    graph = _normalised_graph(features, len(features) if personalized else len(train)) if max(hops) else None
    for hop in range(max(hops) + 1):
        if hop and graph is not None:
            features = graph @ features
        if hop in hops:
            yield features[: len(train)], features[len(train) :]


def _normalised_graph(features: FloatArray, n_linked: int) -> sparse.csr_array:
    products = features @ features[:n_linked].T
    distances = products.diagonal() - 2 * products  # less each row's own norm, which keeps its order
    np.fill_diagonal(distances, np.inf)
    nearest = distances.argsort(axis=1, kind="stable")[:, : min(NEIGHBOURS, n_linked - 1)]
    links = np.eye(len(features), dtype=bool)
    np.put_along_axis(links, nearest, True, axis=1)
    links[:n_linked, :n_linked] |= links[:n_linked, :n_linked].T
    scales = links.sum(axis=1) ** -0.5
    return sparse.csr_array(links * scales[:, None] * scales)
