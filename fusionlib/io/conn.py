"""CONN's ROI files."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from fusionlib.errors import InputError
from fusionlib.io.grids import Grid

TISSUES = ("grey matter", "gray matter", "white matter", "csf")


def is_conn(variables: dict[str, Any]) -> bool:
    return {"data", "names", "xyz"} <= variables.keys() or {"Z", "names", "names2"} <= variables.keys()


def read_conn(variables: dict[str, Any]) -> list[Grid]:
    """One grid for each subject in the file, without the tissue and covariate entries."""
    try:
        return _matrices(variables) if "Z" in variables else [_series(variables)]
    except (ValueError, IndexError, TypeError) as error:
        raise InputError(f"Its variables do not fit together as CONN writes them ({error}).") from None


def _series(variables: dict[str, Any]) -> Grid:
    regions = _regions(variables["names"], variables["xyz"])
    # Each entry is time x components, and the first component is the region's mean.
    entries = [np.asarray(variables["data"][index], float) for index, _ in regions.values()]
    values = np.column_stack([entry.reshape(len(entry), -1)[:, 0] for entry in entries])
    weights = variables.get("conditionweights", np.ones(len(values)))
    kept = np.flatnonzero(np.ravel(weights[0] if isinstance(weights, list) else weights) > 0)
    coordinates = np.array([xyz for _, xyz in regions.values()])
    gaps = bool((np.diff(kept) > 1).any())
    return Grid(values[kept], tuple(regions), None, "columns", "series", coordinates, deleted=gaps)


def _matrices(variables: dict[str, Any]) -> list[Grid]:
    targets = _regions(variables["names2"], variables.get("xyz"))
    sources = {str(name).strip(): row for row, name in enumerate(variables["names"])}
    names = tuple(name for name in sources if name in targets)
    cells = np.ix_([sources[name] for name in names], [targets[name][0] for name in names])
    coordinates = np.array([targets[name][1] for name in names]) if "xyz" in variables else None
    stack = np.moveaxis(np.atleast_3d(np.asarray(variables["Z"], float))[cells], 2, 0)
    return [Grid(matrix, names, holds="z", coordinates=coordinates) for matrix in stack]


def _regions(names: list[str], places: Any) -> dict[str, tuple[int, NDArray[np.float64]]]:
    """Each brain region's position in the file and in the brain. A covariate has no place."""
    places = np.zeros((len(names), 3)) if places is None else places
    entries = zip((str(name).strip() for name in names), (np.ravel(xyz) for xyz in places), strict=True)
    return {
        name: (index, xyz.astype(float))
        for index, (name, xyz) in enumerate(entries)
        if name.casefold() not in TISSUES and xyz.size == 3 and np.isfinite(xyz).all()
    }
