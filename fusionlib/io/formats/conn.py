"""CONN's ROI files."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from fusionlib.array_types import FloatArray
from fusionlib.errors import InputError
from fusionlib.io.formats.record import Format, Variables
from fusionlib.io.records import RegionArray, ToolName

SCAN_FILE = re.compile(r"((?:results)?ROI_)(?:(Subject\d+)_)?(Condition\d+\.mat)", re.I)
TISSUES = ("grey matter", "gray matter", "white matter", "csf")


def parse_name(base: str) -> ToolName | None:
    if not (match := SCAN_FILE.fullmatch(base)):
        return None
    prefix, subject, condition = match.groups()
    if condition.endswith("000.mat"):  # the record of all conditions together
        rank = 3
    elif prefix.startswith("results"):
        rank = 1 if subject else 2
    else:
        rank = 0
    return ToolName(
        subject=subject or base.removesuffix(".mat"),
        kind=f"{prefix}Subject*_{condition}" if subject else base,
        rank=rank,
        position=int(subject[len("Subject") :]) if subject else None,
        one_project=True,
        several_atlases=True,
    )


def unpack(variables: Variables) -> list[RegionArray] | None:
    """One array for each subject in the file, without the tissue and covariate entries."""
    if not ({"data", "names", "xyz"} <= variables.keys() or {"Z", "names", "names2"} <= variables.keys()):
        return None
    try:
        arrays = _matrices(variables) if "Z" in variables else [_series(variables)]
    except (ValueError, IndexError, TypeError) as error:
        raise InputError(f"Its variables do not fit together as CONN writes them ({error}).") from None
    return [replace(array, region_sets=_region_sets(array.column_names or ())) for array in arrays]


def _series(variables: Variables) -> RegionArray:
    regions = _regions(variables["names"], variables["xyz"])
    # Each entry is time x components, and the first component is the region's mean.
    entries = [np.asarray(variables["data"][index], float) for index, _ in regions.values()]
    values = np.column_stack([entry.reshape(len(entry), -1)[:, 0] for entry in entries])
    weights = variables.get("conditionweights", np.ones(len(values)))
    kept = np.flatnonzero(np.ravel(weights[0] if isinstance(weights, list) else weights) > 0)
    coordinates = np.array([xyz for _, xyz in regions.values()])
    gaps = bool((np.diff(kept) > 1).any())
    return RegionArray(values[kept], tuple(regions), None, "columns", "series", coordinates, has_gaps=gaps)


def _matrices(variables: Variables) -> list[RegionArray]:
    targets = _regions(variables["names2"], variables.get("xyz"))
    sources = {str(name).strip(): row for row, name in enumerate(variables["names"])}
    names = tuple(name for name in sources if name in targets)
    cells = np.ix_([sources[name] for name in names], [targets[name][0] for name in names])
    coordinates = np.array([targets[name][1] for name in names]) if "xyz" in variables else None
    stack = np.moveaxis(np.atleast_3d(np.asarray(variables["Z"], float))[cells], 2, 0)
    return [RegionArray(matrix, names, holds="z", coordinates=coordinates) for matrix in stack]


def _regions(names: list[str], places: Any) -> dict[str, tuple[int, FloatArray]]:
    """Each brain region's position in the file and in the brain. A covariate has no place."""
    places = np.zeros((len(names), 3)) if places is None else places
    entries = zip((str(name).strip() for name in names), (np.ravel(xyz) for xyz in places), strict=True)
    return {
        name: (index, xyz.astype(float))
        for index, (name, xyz) in enumerate(entries)
        if name.casefold() not in TISSUES and xyz.size == 3 and np.isfinite(xyz).all()
    }


def _region_sets(names: Sequence[str]) -> dict[str, list[int]]:
    """CONN's sets of regions differ by prefix, as in "atlas.FP r" and "networks.Salience.ACC"."""
    sets = defaultdict(list)
    for column, name in enumerate(names):
        sets[name.partition(".")[0] if "." in name else "single regions"].append(column)
    return sets


FORMAT = Format(
    title="CONN",
    description="ROI_Subject* series or resultsROI_* matrices, with the regions' names and coordinates.",
    unpack=unpack,
    parse_name=parse_name,
    results_folder="firstlevel/",
)
