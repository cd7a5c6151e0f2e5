"""One iteration of the fusion, compiled.

Arrays are float32 and region-major, (n_regions, n_subjects, padded row), so that one row of every
subject sits in cache while it is updated and measured. The loops over neighbours read nothing new from
memory, so they prefetch the rows that are needed next.
"""

import numpy as np
from numba import njit
from numpy.typing import NDArray

from fusionlib.array_types import Float32Array, Indices
from fusionlib.compiling import compiled
from fusionlib.fusion.simd import (
    LANES,
    larger,
    largest,
    load,
    one_if_above,
    padded_zeros,
    prefetch,
    splat,
    store,
    total,
)

# The squared norms that a sweep reports for each row.
NEAR, FAR, FIT, TEMPLATE, STEP, SIZE = range(6)
# Rows that are projected together: enough for the processor to overlap, and few enough for its first cache.
_BATCH = 32
# Narrow, since they pass through the first cache with every strip.
Offsets = NDArray[np.int32]


@njit(inline="always", error_model="numpy")
def _rescale(rows: Float32Array, at: int, width: int, divisor: float) -> None:
    """Divide a row and shift its top to 0. That leaves its projection alone, and float32 then holds any scale."""
    peak = load(rows, at)
    for j in range(at + LANES, at + width, LANES):
        peak = larger(peak, load(rows, j))
    top = largest(peak)
    if divisor > 0:
        peak, scale = splat(top), splat(np.float32(1) / divisor)
        for j in range(at, at + width, LANES):
            store(rows, j, (load(rows, j) - peak) * scale)
    else:
        # A concave problem has its minimum at a corner: only the first top stays above any level.
        for j in range(at, at + width):
            is_top = rows.flat[j] == top
            rows.flat[j], top = (0, np.float32(np.inf)) if is_top else (-np.inf, top)


@njit(inline="always", error_model="numpy")
def _find_levels(
    rows: Float32Array,
    count: int,
    width: int,
    mass: float,
    levels: Float32Array,
    supports: Float32Array,
    pending: Indices,
) -> None:
    """Move each level to where the row's excess over it sums to the mass: the projection onto the simplex.

    Newton's method gets there exactly and without sorting, in about two passes from the last iteration's level.
    """
    zero = splat(0)
    for r in range(count):
        pending[r], supports[r] = r, np.inf
    attempt = 0
    while count:
        left = 0
        for turn in range(count):
            r = pending[turn]
            water, excess, above = splat(levels[r]), zero, zero
            for j in range(r * width, (r + 1) * width, LANES):
                excess = excess + larger(load(rows, j) - water, zero)
                above = above + one_if_above(load(rows, j), water)
            support = total(above)
            levels[r] += (total(excess) - mass) / support
            # Only the first step can widen the support. No branch here, as it could not be predicted.
            pending[left] = r
            left += (support < supports[r]) | ((support > supports[r]) & (attempt == 1))
            supports[r] = support
        count, attempt = left, attempt + 1


@njit(error_model="numpy")
def _to_strips(networks: Float32Array, here: int, strips: Float32Array) -> None:
    """Copy one row of every subject as (pack, subject, lane). Neighbours are then read from a small, dense strip."""
    _, n_subjects, width = networks.shape
    for m in range(n_subjects):
        for j in range(0, width, LANES):
            store(strips, j * (n_subjects + 1) + m * LANES, load(networks, here + m * width + j))


@njit(error_model="numpy")
def _pull(
    strips: Float32Array, summed: Offsets, weights: Float32Array, pulls: Float32Array, coming: Float32Array
) -> None:
    """Each moving subject's weighted sum of its near set, less that of its far set."""
    n_moving, k, _ = summed.shape
    width = strips.shape[1]
    for j in range(0, width, LANES):
        strip = j * len(strips)
        for a in range(n_moving):
            prefetch(coming, j * n_moving + a * LANES)
            near = far = splat(0)
            for p in range(k):
                near = near + load(strips, strip + summed[a, p, 0])
                far = far + load(strips, strip + summed[a, p, 1])
            store(pulls, j * n_moving + a * LANES, splat(weights[a, 2]) * near - splat(weights[a, 3]) * far)


@njit(error_model="numpy")
def _measure_sets(
    strips: Float32Array, moving: Indices, compared: Offsets, norms: Float32Array, coming: Float32Array
) -> None:
    """Add each moving subject's squared distances to its near and far sets."""
    n_moving, k, _ = compared.shape
    for j in range(0, strips.shape[1], LANES):
        strip = j * len(strips)
        for a in range(n_moving):
            prefetch(coming, j * n_moving + a * LANES)
            own, near, far = load(strips, strip + moving[a] * LANES), splat(0), splat(0)
            for p in range(k):
                gap = own - load(strips, strip + compared[a, p, 0])
                near = near + gap * gap
                gap = own - load(strips, strip + compared[a, p, 1])
                far = far + gap * gap
            norms[a, NEAR] += total(near)
            norms[a, FAR] += total(far)


@compiled(error_model="numpy")
def sweep(
    first_row: int,
    last_row: int,
    update: bool,
    networks: Float32Array,
    templates: Float32Array,
    levels: Float32Array,
    mean_views: Float32Array,
    moving: Indices,
    sources: Indices,
    groups: Indices,
    sets: Indices,
    weights: Float32Array,
    mass: float,
    norms: Float32Array,
    scratch: Float32Array,
) -> None:
    """Update these rows of the `moving` networks in place, then their templates, and measure them.

    `sources` (the subject in `mean_views`), `groups` (0, 1, or 2 if unlabelled), `sets`, `weights` (of the
    view, the template, near, far, and the divisor), `levels` and `norms` have one entry for each moving
    subject. The other subjects are frozen. Without `update` the moving ones start, as their mean views.
    """
    n_regions, n_subjects, width = networks.shape
    n_moving, _, k = sets.shape
    batch, barred, sums = scratch[:_BATCH], scratch[_BATCH], scratch[_BATCH + 1 : _BATCH + 4]
    strips, pulls = scratch[_BATCH + 4 : _BATCH + 5 + n_subjects], scratch[_BATCH + 5 + n_subjects :]
    supports, pending = np.empty(_BATCH, np.float32), np.empty(_BATCH, np.intp)
    template_level = np.empty(1, np.float32)
    zero = splat(0)
    sizes = np.zeros(3, np.float32)
    # A missing neighbour adds a row of zeros to a sum, and is the subject itself in a distance.
    summed, compared = np.empty((n_moving, k, 2), np.int32), np.empty((n_moving, k, 2), np.int32)
    for a in range(n_moving):
        sizes[groups[a]] += 1
        for side in range(2):
            for p in range(k):
                other = sets[a, side, p]
                summed[a, p, side] = LANES * (other if other >= 0 else n_subjects)
                compared[a, p, side] = LANES * (other if other >= 0 else moving[a])

    for i in range(first_row, last_row):
        here, views_here, templates_here = (
            i * n_subjects * width,
            i * mean_views.shape[1] * width,
            i * 3 * width,
        )
        for j in range(width):
            barred[j] = -np.inf if j == i or j >= n_regions else 0
            sums[0, j] = sums[1, j] = 0
        # Every pull is of the old rows, so that subject order does not matter.
        if k and update:
            _to_strips(networks, here, strips)
            _pull(strips, summed, weights, pulls, mean_views[i])

        for first in range(0, n_moving, _BATCH):
            count = min(_BATCH, n_moving - first)
            if update:
                for a in range(first, first + count):
                    view, template = views_here + sources[a] * width, templates_here + groups[a] * width
                    for j in range(0, width, LANES):
                        own = splat(weights[a, 0]) * load(mean_views, view + j)
                        own = own + splat(weights[a, 1]) * load(templates, template + j)
                        others = load(pulls, j * n_moving + a * LANES) if k else zero
                        store(batch, (a - first) * width + j, own + others + load(barred, j))
                for r in range(count):
                    _rescale(batch, r * width, width, weights[first + r, 4])
                _find_levels(batch, count, width, mass, levels[i, first:], supports, pending)

            for a in range(first, first + count):
                at, water = moving[a] * width, splat(levels[i, a])
                step = fit = size = zero
                for j in range(0, width, LANES):
                    mean = load(mean_views, views_here + sources[a] * width + j)
                    old = new = mean
                    if update:
                        old = load(networks, here + at + j)
                        new = larger(load(batch, (a - first) * width + j) - water, zero)
                    store(networks, here + at + j, new)
                    store(sums, groups[a] * width + j, load(sums, groups[a] * width + j) + new)
                    gap = new - mean
                    step, fit, size = step + (new - old) * (new - old), fit + gap * gap, size + new * new
                norms[i, a, STEP], norms[i, a, FIT], norms[i, a, SIZE] = total(step), total(fit), total(size)

        for group in range(2):
            if sizes[group] > 0:
                for j in range(0, width, LANES):
                    store(batch, j, load(sums, group * width + j) + load(barred, j))
                _rescale(batch, 0, width, sizes[group])
                template_level[0] = -mass
                _find_levels(batch, 1, width, mass, template_level, supports, pending)
                for j in range(0, width, LANES):
                    row = larger(load(batch, j) - splat(template_level[0]), zero)
                    store(templates, templates_here + group * width + j, row)

        for a in range(n_moving):
            pull = zero
            for j in range(0, width, LANES):
                own = load(networks, here + j + moving[a] * width)
                gap = own - load(templates, templates_here + groups[a] * width + j)
                pull = pull + gap * gap
                if k and update:
                    store(strips, j * len(strips) + moving[a] * LANES, own)
            norms[i, a, NEAR], norms[i, a, FAR], norms[i, a, TEMPLATE] = 0, 0, total(pull)
        if k:
            if not update:
                _to_strips(networks, here, strips)
            _measure_sets(strips, moving, compared, norms[i], networks[min(i + 1, last_row - 1)])


def new_scratch(networks: Float32Array) -> Float32Array:
    """Working memory for one thread's sweeps."""
    return padded_zeros(_BATCH + 5 + 2 * networks.shape[1], networks.shape[2])
