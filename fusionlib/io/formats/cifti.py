"""CIFTI parcel series and matrices, as the HCP pipelines and Connectome Workbench write them."""

import re

import numpy as np

from fusionlib.errors import InputError
from fusionlib.io.files import SourceFile
from fusionlib.io.formats.record import Format
from fusionlib.io.formats.variables import check_shape, refusing_damage
from fusionlib.io.records import RegionArray, ToolName


def parse_name(base: str) -> ToolName | None:
    """Both rank below the tables that XCP-D writes beside them."""
    match = re.search(r"\.p(tseries|conn)\.nii$", base, re.I)
    return ToolName(rank=2 if match[1].lower() == "tseries" else 3) if match else None


def read_cifti(file: SourceFile) -> list[RegionArray]:
    from nibabel import cifti2

    with refusing_damage(file):
        image = cifti2.Cifti2Image.from_bytes(file.read())
        check_shape(image.shape)
        axes = [image.header.get_axis(axis) for axis in range(image.ndim)]
        values = np.asarray(image.dataobj).astype(float)
    parcels = [tuple(map(str, axis.name)) for axis in axes if isinstance(axis, cifti2.ParcelsAxis)]
    times = [axis for axis in axes if isinstance(axis, cifti2.SeriesAxis)]
    if len(axes) != 2 or not parcels or len(parcels) + len(times) != 2:
        raise InputError(
            "It is a CIFTI file, but neither a series of parcels nor a matrix between them. "
            "Make one with wb_command -cifti-parcellate."
        )
    if not times:
        return [RegionArray(values, parcels[1], parcels[0])]
    series = values if axes[0] is times[0] else values.T
    tr = float(times[0].step) if times[0].unit == "SECOND" else None
    return [RegionArray(series, parcels[0], regions_in="columns", holds="series", tr=tr)]


FORMAT = Format(
    title="CIFTI",
    description="*.ptseries.nii series or *.pconn.nii matrices, with the parcels' names and the TR.",
    suffixes=(".ptseries.nii", ".pconn.nii"),
    read=read_cifti,
    parse_name=parse_name,
    other_files=r"\.[pd](scalar|label)\.nii$",
)
