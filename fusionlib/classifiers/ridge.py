"""Ridge regression on edges, with a penalty that knows which regions each edge joins."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from fusionlib.array_types import Float32Array, FloatArray
from fusionlib.connectivity.edges import as_matrix, edge_ends, sandwich
from fusionlib.connectivity.views import map_eigenvalues
from fusionlib.parallel import chunks

# A mode with more than this multiple of the mean variance is damped, by this power of its excess.
DAMPED_ABOVE, DAMPING = 1.5, 0.3


def floored_deviations(X: FloatArray) -> FloatArray:
    """Each feature's standard deviation, plus a twentieth of the overall one."""
    deviations = X.std(axis=0)
    return deviations + 0.05 * (np.sqrt(np.mean(deviations**2)) or 1.0)


def ridge_path(
    X: FloatArray,
    y: NDArray[np.int64],
    Cs: Sequence[float],
    sample_weight: FloatArray,
    *,
    by_region: bool = True,
) -> tuple[FloatArray, FloatArray]:
    """Weights on the edges as given, and intercepts. Without `by_region` it is plain ridge on scaled features."""
    means, offset = sample_weight @ X / sample_weight.sum(), sample_weight @ y / sample_weight.sum()
    # Scaled half-way: edges that vary little still count, but nearly constant ones are not amplified.
    scales = np.sqrt(floored_deviations(X))
    roots = np.sqrt(sample_weight)
    rows, targets = np.subtract(X, means, out=np.empty(X.shape, np.float32)), roots * (y - offset)
    rows /= scales.astype(np.float32)
    rows *= roots.astype(np.float32)[:, None]
    if by_region:
        damper = _damper(rows)
        rows = sandwich(damper, rows)
        factors = _region_factors(rows, targets)
        rows *= factors
        weights = sandwich(damper, _solve(rows, targets, Cs) * factors)
    else:
        weights = _solve(rows, targets, Cs)
    coefs = weights / scales
    return coefs, offset - coefs @ means


def _solve(rows: Float32Array, targets: FloatArray, Cs: Sequence[float]) -> Float32Array:
    """With one unknown a subject, and a penalty of the rows' mean squared norm over C."""
    gram = (rows @ rows.T).astype(float)
    size = gram.diagonal().mean() or 1.0
    duals = [np.linalg.solve(gram + size / C * np.eye(len(gram)), targets) for C in Cs]
    return np.array(duals, dtype=np.float32) @ rows


def _damper(rows: Float32Array) -> Float32Array:
    """A regions x regions matrix that shrinks the few sets of regions in which all people vary most."""
    stacked = (as_matrix(rows[batch]) for batch in chunks(len(rows), 32))
    flat = (matrices.reshape(-1, matrices.shape[-1]) for matrices in stacked)
    scatter = np.asarray(sum(part.T @ part for part in flat), dtype=float)
    damper = map_eigenvalues(
        scatter, lambda values: (values / (values.mean() or 1)).clip(DAMPED_ABOVE) ** -DAMPING
    )
    return damper.astype(np.float32)


def _region_factors(rows: Float32Array, targets: FloatArray) -> Float32Array:
    """A factor for each edge, which is larger where its two regions carry more of a first fit."""
    shares = (
        as_matrix(_solve(rows, targets, [1.0])[0] * (targets.astype(np.float32) @ rows)).sum(axis=1).clip(0)
    )
    shares /= shares.mean() or 1
    return np.sqrt(shares[edge_ends(len(shares))].prod(axis=1))
