"""The brain's shape in MNI millimetres, from the files that nilearn ships.

They are read directly, since importing nilearn's plotting takes seconds.
"""

import json
from functools import cache
from importlib.util import find_spec
from math import comb
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from fusionlib.array_types import Float32Array, FloatArray, Mask

VIEWS = ("left", "top", "right")
# The scale and shift with which nilearn fits each of its drawings to the MNI template.
_TO_MNI = {"side": ((0.38, 0.38), (-108, -70)), "top": ((0.36, 0.37), (-71, -107))}
# A region this close to the midline shows from both sides.
_MIDLINE_MM = 3


def project(coordinates: FloatArray, view: str) -> FloatArray:
    """(n, 3) coordinates as (n, 2) points, for someone who looks at the brain from one of the `VIEWS`."""
    x, y, z = coordinates.T
    return np.column_stack({"left": (-y, z), "top": (x, y), "right": (y, z)}[view])


def visible(coordinates: FloatArray, view: str) -> Mask:
    """Which regions a view shows: a side shows its own hemisphere."""
    x = coordinates[:, 0]
    if view == "left":
        return x <= _MIDLINE_MM
    if view == "right":
        return x >= -_MIDLINE_MM
    return np.ones(len(x), dtype=bool)


@cache
def outline(view: str) -> tuple[FloatArray, FloatArray]:
    """The glass brain's main lines and its fine ones, as projected points with NaN between strokes."""
    drawing = "top" if view == "top" else "side"
    file = _nilearn_folder() / f"plotting/glass_brain_files/brain_schematics_{drawing}.json"
    main: list[FloatArray] = []
    fine: list[FloatArray] = []
    for path in json.loads(file.read_bytes())["paths"]:
        lines = main if path["edgecolor"] == "#000000" else fine
        for item in path["items"]:
            controls = np.array(item["pts"])
            if lines and np.abs(lines[-1][-1] - controls[0]).max() > 0.01:
                lines.append(np.full((1, 2), np.nan))
            lines.append(bezier(controls, 4))
    scale, shift = _TO_MNI[drawing]
    mirror = (-1, 1) if view == "left" else (1, 1)
    return (np.vstack(main) * scale + shift) * mirror, (np.vstack(fine) * scale + shift) * mirror


@cache
def cortex() -> tuple[Float32Array, NDArray[np.int32]]:
    """The vertices and triangles of the fsaverage5 pial surface, both hemispheres."""
    from nibabel.gifti import GiftiImage

    folder = _nilearn_folder() / "datasets/data/fsaverage5"
    left_vertices, left_triangles = GiftiImage.from_filename(folder / "pial_left.gii.gz").agg_data()
    right_vertices, right_triangles = GiftiImage.from_filename(folder / "pial_right.gii.gz").agg_data()
    triangles = np.vstack([left_triangles, right_triangles + len(left_vertices)])
    return np.vstack([left_vertices, right_vertices]), triangles


def bezier(controls: FloatArray, n_points: int) -> FloatArray:
    return _bernstein(len(controls) - 1, n_points) @ controls


@cache
def _bernstein(degree: int, n_points: int) -> FloatArray:
    t = np.linspace(0, 1, n_points)
    return np.column_stack([comb(degree, k) * t**k * (1 - t) ** (degree - k) for k in range(degree + 1)])


def _nilearn_folder() -> Path:
    spec = find_spec("nilearn")
    assert spec is not None and spec.origin is not None
    return Path(spec.origin).parent
