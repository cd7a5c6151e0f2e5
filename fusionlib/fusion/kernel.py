"""One iteration of the fusion, compiled.

Arrays are float32 and region-major, (n_regions, n_subjects, padded row), so that one row of every
subject sits in cache while it is updated and measured.
"""

import numpy as np
from numba import njit
from numpy.typing import NDArray

from fusionlib.fusion.simd import LANES, larger, largest, load, one_if_above, splat, store, total

Floats = NDArray[np.float32]
Indices = NDArray[np.intp]

# The squared norms that a sweep reports for each row.
NEAR, FAR, FIT, TEMPLATE, STEP, SIZE = range(6)


@njit(inline="always", error_model="numpy")
def _project(
    row: Floats, width: int, mass: float, divisor: float, level: float, out: Floats, at: int
) -> float:
    """Write the projection of `row / divisor` onto the simplex to `out` at `at`, and return its level.

    The level is the threshold, measured from the row's top so that float32 holds it for any scale of row.
    Newton's method finds it exactly without sorting, in about two passes from the last iteration's level.
    """
    zero = splat(0)
    peak = load(row, 0)
    for j in range(LANES, width, LANES):
        peak = larger(peak, load(row, j))
    top = largest(peak)

    if divisor <= 0:
        # A concave problem has its minimum at a corner.
        for j in range(0, width, LANES):
            store(out, at + j, zero)
        for j in range(width):
            if row[j] == top:
                out.flat[at + j] = mass
                break
        return -mass

    peak, scale = splat(top), splat(np.float32(1) / divisor)
    for j in range(0, width, LANES):
        store(row, j, (load(row, j) - peak) * scale)
    last_count = np.float32(np.inf)
    for attempt in range(width + 2):
        water, kept, counts = splat(level), zero, zero
        for j in range(0, width, LANES):
            value = load(row, j)
            above = larger(value - water, zero)
            store(out, at + j, above)
            kept = kept + above
            counts = counts + one_if_above(value, water)
        count = total(counts)
        # Only the first step can widen the support.
        if count == last_count or (count > last_count and attempt > 1):
            break
        level += (total(kept) - mass) / count
        last_count = count
    return level


@njit(nogil=True, cache=True, error_model="numpy")
def sweep(
    first_row: int,
    last_row: int,
    update: bool,
    networks: Floats,
    templates: Floats,
    levels: Floats,
    mean_views: Floats,
    moving: Indices,
    sources: Indices,
    groups: Indices,
    sets: Indices,
    set_sizes: Indices,
    weights: Floats,
    mass: float,
    norms: Floats,
    scratch: Floats,
) -> None:
    """Update these rows of the `moving` networks in place, then their templates, and measure them.

    `sources` (the subject in `mean_views`), `groups` (0, 1, or 2 if unlabelled), `sets`, `set_sizes`,
    `weights` (of the view, the template, near, far, and the divisor), `levels` and `norms` have one entry
    for each moving subject. The other subjects are frozen. Without `update` it only measures.
    """
    n_regions, n_subjects, width = networks.shape
    n_moving = len(moving)
    row, barred, sums, fresh = scratch[0], scratch[1], scratch[2:5], scratch[5:]
    zero = splat(0)
    barred[n_regions:] = -np.inf
    sizes = np.bincount(groups, minlength=3).astype(np.float32)

    for i in range(first_row, last_row):
        here, views_here, templates_here = (
            i * n_subjects * width,
            i * mean_views.shape[1] * width,
            i * 3 * width,
        )
        barred[:n_regions] = 0
        barred[i] = -np.inf

        for a in range(n_moving if update else 0):
            view, template = views_here + sources[a] * width, templates_here + groups[a] * width
            for j in range(0, width, LANES):
                near = far = zero
                for p in range(set_sizes[a, 0]):
                    near = near + load(networks, here + j + sets[a, 0, p] * width)
                for q in range(set_sizes[a, 1]):
                    far = far + load(networks, here + j + sets[a, 1, q] * width)
                own = splat(weights[a, 0]) * load(mean_views, view + j)
                own = own + splat(weights[a, 1]) * load(templates, template + j)
                others = splat(weights[a, 2]) * near - splat(weights[a, 3]) * far
                store(row, j, own + others + load(barred, j))
            levels[i, a] = _project(row, width, mass, weights[a, 4], levels[i, a], fresh, a * width)

        # The new rows replace the old only now, so that subject order does not matter.
        sums[:] = 0
        for a in range(n_moving):
            at, step = here + moving[a] * width, zero
            for j in range(0, width, LANES):
                old = load(networks, at + j)
                new = load(fresh, a * width + j) if update else old
                step = step + (new - old) * (new - old)
                store(networks, at + j, new)
                store(sums, groups[a] * width + j, load(sums, groups[a] * width + j) + new)
            norms[i, a, STEP] = total(step)

        for group in range(2):
            if sizes[group] > 0:
                for j in range(0, width, LANES):
                    store(row, j, load(sums, group * width + j) + load(barred, j))
                _project(row, width, mass, sizes[group], -mass, templates, templates_here + group * width)

        for a in range(n_moving):
            view, template = views_here + sources[a] * width, templates_here + groups[a] * width
            near = far = fit = pull = size = zero
            for j in range(0, width, LANES):
                own = load(networks, here + j + moving[a] * width)
                for p in range(set_sizes[a, 0]):
                    gap = own - load(networks, here + j + sets[a, 0, p] * width)
                    near = near + gap * gap
                for q in range(set_sizes[a, 1]):
                    gap = own - load(networks, here + j + sets[a, 1, q] * width)
                    far = far + gap * gap
                gap = own - load(mean_views, view + j)
                fit = fit + gap * gap
                gap = own - load(templates, template + j)
                pull = pull + gap * gap
                size = size + own * own
            norms[i, a, NEAR], norms[i, a, FAR] = total(near), total(far)
            norms[i, a, FIT], norms[i, a, TEMPLATE], norms[i, a, SIZE] = total(fit), total(pull), total(size)
