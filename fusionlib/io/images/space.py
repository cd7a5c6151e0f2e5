"""Signs that a scan is not in MNI space. Only plain ones: a poor normalisation shows in the overlay alone."""

import math
from collections import Counter, defaultdict
from collections.abc import Mapping
from functools import cache
from typing import Any

import numpy as np

from fusionlib.array_types import FloatArray
from fusionlib.atlases.space import MARGIN_MM, in_mni_brain
from fusionlib.errors import InputError
from fusionlib.io.images.nifti import Grid, Header

MOST_TILT_DEGREES = 1.0
LARGEST_VOXEL_MM = 20
MOST_OUTSIDE = 0.25
MOST_SHIFT_MM = 6
# A larger foreground is a whole head, or noise, and says nothing of where the brain is.
LARGEST_BRAIN_LITRES = 2.6
# Of the template's width and length. Normalising stretches every brain to them.
SMALLEST_SHARE = 0.9
LATTICE_MM = 4
REMEDY = "Normalise the scans to MNI space first."


def check_header(header: Header) -> None:
    from nibabel.affines import obliquity, voxel_sizes

    affine = header.grid.affine
    if not (header.is_placed and np.isfinite(affine).all() and np.linalg.det(affine)):
        raise InputError(f"Its header does not say where it lies, or even which side is left. {REMEDY}")
    if (size := voxel_sizes(affine).max()) > LARGEST_VOXEL_MM:
        raise InputError(f"It is not in MNI space: its voxels are {size:g} mm wide. {REMEDY}")
    if (tilt := np.degrees(obliquity(affine)).max()) > MOST_TILT_DEGREES:
        raise InputError(f"It is not in MNI space: it is tilted by {tilt:.0f}°, as in the scanner. {REMEDY}")


def misplaced_scans(grids: Mapping[str, Grid]) -> dict[str, str]:
    """Normalised scans of one size share a grid, and a scanner puts each person's somewhere else.

    Returns the cause for each scan that lies apart from most of its size. If none agree, all are refused.
    """
    origins: dict[Any, dict[str, tuple[float, ...]]] = defaultdict(dict)
    for name, grid in grids.items():
        origins[grid.shape, grid.affine[:3, :3].round(2).tobytes()][name] = tuple(grid.affine[:3, 3].round(1))
    causes = {}
    for own in origins.values():
        counts = Counter(own.values())
        if len(counts) > max(3, len(grids) / 2):
            raise InputError(f"The images are not in MNI space: each lies in a place of its own. {REMEDY}")
        usual, n_usual = counts.most_common(1)[0]
        for name, origin in own.items():
            if n_usual > 2 * counts[origin] and (shift := math.dist(origin, usual)) > MOST_SHIFT_MM:
                causes[name] = (
                    f"It is not in MNI space: it lies {shift:.0f} mm from the other scans. {REMEDY}"
                )
    return causes


def could_be_brain(n_voxels: int, grid: Grid) -> bool:
    return bool(0 < n_voxels * abs(np.linalg.det(grid.affine)) / 1e6 < LARGEST_BRAIN_LITRES)


def check_brain(points: FloatArray, grid: Grid) -> None:
    """`points` are the millimetres of the voxels that look like brain."""
    if (outside := 1 - in_mni_brain(points).mean()) > MOST_OUTSIDE:
        raise InputError(
            f"It is not in MNI space: {outside:.0%} of its brain lies outside the template's. {REMEDY}"
        )
    _check_brain_size(points, grid)


def _check_brain_size(points: FloatArray, grid: Grid) -> None:
    """A smaller brain lies inside the template, as a slab or a few masked structures of a normalised one do.

    But a slab is as wide and long as the template at its height, and structures lack a brain's proportions.
    """
    from nibabel.affines import voxel_sizes

    template = _template_points()
    heights = template[:, 2]
    slab = template[(heights >= points[:, 2].min()) & (heights <= points[:, 2].max())]
    if not len(slab):
        return
    full_width, full_length = np.ptp(slab[:, :2], axis=0) + LATTICE_MM - 2 * MARGIN_MM
    # The quantiles pass over stray voxels.
    ends = np.quantile(points[:, :2], (0.0005, 0.9995), axis=0)
    width, length = ends[1] - ends[0] + voxel_sizes(grid.affine).max()
    is_smaller = width < SMALLEST_SHARE * full_width and length < SMALLEST_SHARE * full_length
    if is_smaller and 0.6 * length < width < 0.95 * length:
        raise InputError(
            f"It is not in MNI space: its brain is {length:.0f} mm long and {width:.0f} mm wide, and the "
            f"template's {full_length:.0f} and {full_width:.0f} mm. {REMEDY}"
        )


@cache
def _template_points() -> FloatArray:
    lattice = np.mgrid[-100:101:LATTICE_MM, -120:101:LATTICE_MM, -80:101:LATTICE_MM].reshape(3, -1).T
    return lattice[in_mni_brain(lattice)]
