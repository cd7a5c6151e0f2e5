"""Freedman-Lane permutations, and what each gives for the edges, the regions and the components."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

from fusionlib.array_types import Float32Array, FloatArray, Indices
from fusionlib.biomarkers.linear_model import Design, column_basis, remove_fit
from fusionlib.compiling import compiled
from fusionlib.parallel import chunks, cores_available, parallel_map

Item = TypeVar("Item")
Result = TypeVar("Result")

# Called with the steps done, their total and the name of the stage, always on the caller's thread.
Progress = Callable[[int, int, str], None]

BATCH = 256


@dataclass(frozen=True, eq=False)
class NullDistribution:
    """Statistics with a row for each shuffle. They are of squared partial correlations, which rise with |t|.

    Attributes
    ----------
    edge_maxima : the largest of any edge.
    region_sums : (n_shuffles, n_regions) the sum over each region's edges.
    component_sizes : the most edges, beyond the threshold and of one sign, that are connected.
    """

    edge_maxima: Float32Array
    region_sums: Float32Array
    component_sizes: NDArray[np.int32]


def map_with_progress(
    work: Callable[[Item], Result], items: Sequence[Item], progress: Progress | None, stage: str
) -> Iterator[Result]:
    """`parallel_map`, in rounds between which progress is reported."""
    if progress is None:
        yield from parallel_map(work, items)
        return
    progress(0, len(items), stage)
    for piece in chunks(len(items), cores_available()):
        yield from parallel_map(work, items[piece])
        progress(piece.stop, len(items), stage)


def null_distribution(
    residuals: FloatArray,
    design: Design,
    n_regions: int,
    threshold: float,
    n_shuffles: int,
    seed: int,
    progress: Progress | None,
) -> NullDistribution:
    """Refit every edge to shuffled residuals. `threshold` is the components', as a partial correlation."""
    basis = column_basis(design.nuisance)
    target = remove_fit(design.target, basis)
    target = (target / np.linalg.norm(target)).astype(np.float32)
    # A shuffle keeps the residuals orthogonal to whatever is constant within blocks, so that needs no refit.
    block_basis = column_basis((design.blocks[:, None] == np.unique(design.blocks)).astype(float))
    covariates = column_basis(remove_fit(basis, block_basis)).astype(np.float32)
    by_edge = residuals.T.astype(np.float32)
    by_edge[np.isnan(by_edge)] = 0
    lengths = np.sqrt(np.einsum("ij,ij->i", by_edge, by_edge))
    by_edge /= np.where(lengths > 1e-9, lengths, np.inf)[:, None]
    families = _exchangeable_families(design)

    def run(batch: slice) -> tuple[Float32Array, Float32Array, NDArray[np.int32]]:
        # Shuffling the design's rows equals shuffling the residuals the other way, and is far cheaper.
        orders = _draw(families, batch.stop - batch.start, np.random.default_rng([seed, batch.start])).T
        correlations = by_edge @ target[orders]
        if covariates.size:
            unexplained = np.ones_like(correlations)
            for covariate in covariates.T:
                explained = by_edge @ covariate[orders]
                unexplained -= np.square(explained, out=explained)
            correlations /= np.sqrt(unexplained.clip(1e-6, None, out=unexplained), out=unexplained)
        return _summarise(correlations, n_regions, np.float32(threshold**2))

    batches = map_with_progress(run, chunks(n_shuffles, BATCH), progress, "Shuffling")
    return NullDistribution(*map(np.concatenate, zip(*batches, strict=True)))


def family_wise_p(observed: FloatArray, maxima: NDArray[np.number]) -> FloatArray:
    """The share of the shuffles, counting the data as one, whose maximum reaches each observed value."""
    # The margin makes a tie count although the shuffles are in single precision.
    below = np.searchsorted(np.sort(maxima), observed - 1e-5 * np.abs(observed))
    return np.where(np.isnan(observed), np.nan, (len(maxima) - below + 1) / (len(maxima) + 1))


def _exchangeable_families(design: Design) -> list[tuple[Indices, Indices]]:
    """For each kind of family (its members' blocks): the (n_families, size) rows, and those blocks."""
    members: dict[int, list[int]] = {}
    for row in np.argsort(design.blocks, kind="stable"):
        members.setdefault(design.families[row], []).append(row)
    kinds: dict[tuple[int, ...], list[list[int]]] = {}
    for rows in members.values():
        kinds.setdefault(tuple(design.blocks[rows]), []).append(rows)
    return [(np.array(rows), np.array(blocks)) for blocks, rows in kinds.items()]


def _draw(families: list[tuple[Indices, Indices]], n_shuffles: int, rng: np.random.Generator) -> Indices:
    """(n_shuffles, n_people) orders. Families of a kind swap as wholes, and their members among themselves."""
    orders = np.empty((n_shuffles, sum(rows.size for rows, _ in families)), dtype=np.intp)
    for rows, blocks in families:
        moved = rows[rng.permuted(np.tile(np.arange(len(rows)), (n_shuffles, 1)), axis=1)]
        if len(blocks) > 1:
            moved = np.take_along_axis(moved, np.argsort(blocks + rng.random(moved.shape)), axis=2)
        orders[:, rows] = moved
    return orders


@compiled()
def _summarise(
    correlations: Float32Array, n_regions: int, threshold_squared: float
) -> tuple[Float32Array, Float32Array, NDArray[np.int32]]:
    """The fields of a `NullDistribution`, from (n_edges, n_shuffles) partial correlations."""
    n_shuffles = correlations.shape[1]
    maxima = np.zeros(n_shuffles, np.float32)
    sums = np.zeros((n_regions, n_shuffles), np.float32)
    # A union-find forest for each shuffle. Negative edges join a second copy of the regions.
    parents = np.full((n_shuffles, 2 * n_regions), -1, np.int32)
    sizes = np.zeros((n_shuffles, 2 * n_regions), np.int32)
    largest = np.zeros(n_shuffles, np.int32)
    edge = 0
    for i in range(n_regions):
        for j in range(i + 1, n_regions):
            values, sums_i, sums_j = correlations[edge], sums[i], sums[j]
            edge += 1
            # No branch, so that this loop is vectorised across the shuffles.
            n_beyond = 0
            for shuffle in range(n_shuffles):
                square = values[shuffle] * values[shuffle]
                maxima[shuffle] = max(maxima[shuffle], square)
                sums_i[shuffle] += square
                sums_j[shuffle] += square
                n_beyond += square > threshold_squared
            shuffle = -1
            for _ in range(n_beyond):
                shuffle += 1
                while values[shuffle] * values[shuffle] <= threshold_squared:
                    shuffle += 1
                offset = n_regions if values[shuffle] < 0 else 0
                a, b = i + offset, j + offset
                while parents[shuffle, a] >= 0:
                    a = parents[shuffle, a]
                while parents[shuffle, b] >= 0:
                    b = parents[shuffle, b]
                if sizes[shuffle, a] < sizes[shuffle, b]:
                    a, b = b, a
                if a != b:
                    parents[shuffle, b] = a
                    sizes[shuffle, a] += sizes[shuffle, b]
                sizes[shuffle, a] += 1
                largest[shuffle] = max(largest[shuffle], sizes[shuffle, a])
    return maxima, sums.T.copy(), largest
