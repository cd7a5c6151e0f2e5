"""Signs that a scan is not in MNI space. Only plain ones: a poor normalisation shows in the overlay alone."""

from collections import defaultdict
from collections.abc import Collection

import numpy as np

from fusionlib.array_types import FloatArray
from fusionlib.atlases.space import in_mni_brain
from fusionlib.errors import InputError
from fusionlib.io.images.nifti import Grid, Header

MOST_TILT_DEGREES = 1.0
LARGEST_VOXEL_MM = 20
MOST_OUTSIDE = 0.25
# A larger foreground is a whole head, or noise, and says nothing of where the brain is.
LARGEST_BRAIN_LITRES = 2.6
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


def check_shared_grids(grids: Collection[Grid]) -> None:
    """Normalised scans of one size share a grid, and a scanner puts each person's somewhere else."""
    origins = defaultdict(set)
    for grid in grids:
        origins[grid.shape, grid.affine[:3, :3].round(2).tobytes()].add(tuple(grid.affine[:3, 3].round(1)))
    if max(map(len, origins.values()), default=0) > max(3, len(grids) / 2):
        raise InputError(f"The images are not in MNI space: each lies in a place of its own. {REMEDY}")


def check_brain(points: FloatArray, grid: Grid) -> None:
    """`points` are the millimetres of the voxels that look like brain."""
    litres = len(points) * abs(np.linalg.det(grid.affine)) / 1e6
    if 0 < litres < LARGEST_BRAIN_LITRES and (outside := 1 - in_mni_brain(points).mean()) > MOST_OUTSIDE:
        raise InputError(
            f"It is not in MNI space: {outside:.0%} of its brain lies outside the template's. {REMEDY}"
        )
