"""Flat views of the MNI template: three slices, and the cortex from outside and inside."""

from dataclasses import dataclass
from functools import cache

import numpy as np

from fusionlib.array_types import FloatArray
from fusionlib.atlases.shapes import labels_at
from fusionlib.cohort.regions import LabelImage

# The brain's extent along x, y and z, in millimetres.
BOUNDS = ((-76, 76), (-110, 76), (-70, 86))
_PIXEL_MM = 1.5
_SAMPLES_PER_SIDE = 7


@dataclass(frozen=True, eq=False)
class BrainView:
    """A picture, with rows from the bottom up.

    `shades` runs from 0 to 1 and is NaN outside the brain. `points` holds each pixel's MNI coordinates.
    `sides` names the picture's left and right.
    """

    title: str
    shades: FloatArray
    points: FloatArray
    sides: tuple[str, str]


def slice_views(cuts: tuple[int, ...]) -> list[BrainView]:
    """The sagittal, coronal and axial slices through a point. The left hemisphere is on the left."""
    views = []
    for axis, cut in enumerate(cuts):
        across, up = (other for other in range(3) if other != axis)
        columns, rows = np.meshgrid(np.arange(*BOUNDS[across], _PIXEL_MM), np.arange(*BOUNDS[up], _PIXEL_MM))
        points = np.full((*rows.shape, 3), float(cut))
        points[..., across], points[..., up] = columns, rows
        shades = labels_at(_template(), points) / 255
        shades[shades < 0.2] = np.nan
        views.append(BrainView(f"{'xyz'[axis]} = {cut}", shades, points, ("L", "R") if axis else ("P", "A")))
    return views


@cache
def surface_views() -> list[BrainView]:
    return [
        _surface_view("Left, outside", "left", -1),
        _surface_view("Left, inside", "left", 1),
        _surface_view("Right, inside", "right", -1),
        _surface_view("Right, outside", "right", 1),
    ]


@cache
def _template() -> LabelImage:
    """The T1 template, as grey levels from 0 to 255."""
    from nilearn.datasets import load_mni152_template

    image = load_mni152_template()
    return LabelImage((np.asarray(image.dataobj) * 255).astype(np.uint8), image.affine)


def _surface_view(title: str, hemisphere: str, viewer_x: int) -> BrainView:
    """The pial surface seen along x, from the right if `viewer_x` is 1 and from the left if it is -1."""
    from nilearn.datasets import load_fsaverage

    meshes = load_fsaverage("fsaverage5")
    pial, white = (meshes[name].parts[hemisphere] for name in ("pial", "white_matter"))
    corners = pial.coordinates[pial.faces]
    normals = np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0])
    light = np.abs(normals[:, 0]) / np.linalg.norm(normals, axis=1).clip(1e-9)

    # Each triangle is covered with points, and each pixel takes the one nearest to the viewer.
    n = _SAMPLES_PER_SIDE
    weights = np.array([(a, b, n - a - b) for a in range(n + 1) for b in range(n + 1 - a)]) / n
    samples = (weights @ corners).reshape(-1, 3)
    pixels = np.column_stack([samples[:, 2], viewer_x * samples[:, 1]])
    rows, columns = ((pixels - pixels.min(axis=0)) / _PIXEL_MM).astype(int).T
    depths = np.full((rows.max() + 1, columns.max() + 1), -np.inf)
    np.maximum.at(depths, (rows, columns), viewer_x * samples[:, 0])
    seen = np.flatnonzero(viewer_x * samples[:, 0] == depths[rows, columns])

    shades, points = np.full(depths.shape, np.nan), np.full((*depths.shape, 3), 1000.0)
    shades[rows[seen], columns[seen]] = 0.45 + 0.5 * light[seen // len(weights)]
    # Atlases label the grey matter, so it is looked up halfway between the two surfaces.
    middle = (corners + white.coordinates[white.faces]) / 2
    points[rows[seen], columns[seen]] = (weights @ middle).reshape(-1, 3)[seen]
    return BrainView(title, shades, points, ("P", "A") if viewer_x > 0 else ("A", "P"))
