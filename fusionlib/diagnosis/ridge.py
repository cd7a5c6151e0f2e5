"""Ridge regression on edges, with a penalty that knows which regions each edge joins."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from fusionlib.fusion.edges import as_matrix, edge_ends
from fusionlib.fusion.views import map_eigenvalues
from fusionlib.parallel import chunks

Array = NDArray[np.float64]
Rows = NDArray[np.float32]

# A mode with more than this multiple of the mean variance is damped, by this power of its excess.
LOUD_MODE, DAMPING = 1.5, 0.3


def floored_spreads(X: Array) -> Array:
    """Each feature's standard deviation, plus a twentieth of the overall one."""
    spreads = X.std(axis=0)
    return spreads + 0.05 * (np.sqrt(np.mean(spreads**2)) or 1.0)


def ridge_path(
    X: Array, y: NDArray[np.int64], Cs: Sequence[float], sample_weight: Array, *, by_region: bool = True
) -> tuple[Array, Array]:
    """Weights on the edges as given, and intercepts. Without `by_region` it is plain ridge on scaled features."""
    means, offset = sample_weight @ X / sample_weight.sum(), sample_weight @ y / sample_weight.sum()
    # Half-way to unit variance: quiet edges get a voice, but silent ones are not blown up into noise.
    scales = np.sqrt(floored_spreads(X))
    roots = np.sqrt(sample_weight)
    rows, targets = np.subtract(X, means, out=np.empty(X.shape, np.float32)), roots * (y - offset)
    rows /= scales.astype(np.float32)
    rows *= roots.astype(np.float32)[:, None]
    if by_region:
        damper = _damper(rows)
        rows = _between(damper, rows)
        focus = _focus(rows, targets)
        rows *= focus
        weights = _between(damper, _solve(rows, targets, Cs) * focus)
    else:
        weights = _solve(rows, targets, Cs)
    coefs = weights / scales
    return coefs, offset - coefs @ means


def _solve(rows: Rows, targets: Array, Cs: Sequence[float]) -> Rows:
    """With one unknown a subject, and a penalty of the rows' mean squared norm over C."""
    gram = (rows @ rows.T).astype(float)
    size = gram.diagonal().mean() or 1.0
    duals = [np.linalg.solve(gram + size / C * np.eye(len(gram)), targets) for C in Cs]
    return np.array(duals, dtype=np.float32) @ rows


def _damper(rows: Rows) -> Rows:
    """A regions x regions matrix that shrinks the few sets of regions in which all people vary most."""
    stacked = (as_matrix(rows[some]) for some in chunks(len(rows), 32))
    flat = (matrices.reshape(-1, matrices.shape[-1]) for matrices in stacked)
    scatter = np.asarray(sum(part.T @ part for part in flat), dtype=float)
    damper = map_eigenvalues(
        scatter, lambda values: (values / (values.mean() or 1)).clip(LOUD_MODE) ** -DAMPING
    )
    return damper.astype(np.float32)


def _between(matrix: Rows, rows: Rows) -> Rows:
    """The edges of P X P, for each row's network X. The map is symmetric, so it also takes weights back."""
    upper = edge_ends(len(matrix)) @ [len(matrix), 1]
    result = np.empty_like(rows)
    for some in chunks(len(rows), 32):
        result[some] = (matrix @ as_matrix(rows[some]) @ matrix).reshape(-1, matrix.size).take(upper, axis=1)
    return result


def _focus(rows: Rows, targets: Array) -> Rows:
    """A factor for each edge, which is larger where its two regions carry more of a first fit."""
    shares = (
        as_matrix(_solve(rows, targets, [1.0])[0] * (targets.astype(np.float32) @ rows)).sum(axis=1).clip(0)
    )
    shares /= shares.mean() or 1
    return np.sqrt(shares[edge_ends(len(shares))].prod(axis=1))
